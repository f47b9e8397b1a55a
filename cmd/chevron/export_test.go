package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/chevron/chevron/cmd/chevron/internal/render"
)

// linesOf returns the rows of an IPC stream as JSON Lines, and its schema.
func linesOf(t *testing.T, stream string) (string, *arrow.Schema) {
	t.Helper()
	rows, err := ipc.NewReader(strings.NewReader(stream))
	require.NoError(t, err)
	defer rows.Release()
	var lines strings.Builder
	require.NoError(t, render.JSONLines(&lines, rows))
	return lines.String(), rows.Schema()
}

// streamIn returns the stream that an IPC file holds.
func streamIn(t *testing.T, file string) string {
	t.Helper()
	require.True(t, strings.HasPrefix(file, "ARROW1") && strings.HasSuffix(file, "ARROW1"))
	return file[8:]
}

func TestExportFormatFollowsTheName(t *testing.T) {
	want, dir := printed(t, "cat", trips, "-f", "jsonl"), t.TempDir()
	file, stream := filepath.Join(dir, "out.arrow"), filepath.Join(dir, "out.arrows")
	assert.Empty(t, printed(t, "export", trips, "-o", file, "--dictionaries", "city", "--compression", "lz4"))
	assert.Empty(t, printed(t, "export", trips, "-o", stream, "--string-views", "--compression", "ZSTD"))
	plain := printed(t, "export", trips, "-o", "-")
	for _, data := range []string{streamIn(t, contentOf(t, file)), contentOf(t, stream), plain} {
		got, _ := linesOf(t, data)
		assert.Equal(t, want, got)
	}
	assert.Less(t, len(printed(t, "export", trips, "-o", "-", "--compression", "zstd")), len(plain)/2)
}

func TestExportLayouts(t *testing.T) {
	_, schema := linesOf(t, printed(t, "export", trips, "-o", "-", "-c", "city,driver.name,dropoff",
		"--dictionaries", "city", "--string-views", "--fixed-lists"))
	assert.Equal(t, arrow.DICTIONARY, schema.Field(0).Type.ID())
	assert.Equal(t, "struct<name: string_view>", render.TypeName(schema.Field(1)))
	assert.Equal(t, "list<float32>[2]", render.TypeName(schema.Field(2)))
}

func TestExportRefusesToReplaceItsInput(t *testing.T) {
	path := tempFile(t, "trips.data", contentOf(t, trips))
	for _, source := range []string{path, filepath.Join(filepath.Dir(path), "t*"), "-"} {
		stdin, err := os.Open(path)
		require.NoError(t, err)
		cmd := command(t, "export", source, "-o", path)
		cmd.Stdin = stdin
		r := finish(t, cmd)
		require.NoError(t, stdin.Close())
		assert.Equal(t, exitFailure, r.status)
		assert.Contains(t, r.stderr, "also an input")
		assert.Equal(t, contentOf(t, trips), contentOf(t, path))
	}
}

func TestAggregate(t *testing.T) {
	assert.Equal(t, "count(*),max(id)\n400,400\n", printed(t, "aggregate", trips, "--agg", "count(*), MAX(id)", "-f", "csv"))

	args := []string{"aggregate", trips, "--by", "city", "--agg", "count(*) as n", "--agg", "sum(id)", "--where", "id <= 5", "--offset", "1"}
	const want = `{"city":"Lima","n":1,"sum(id)":1}` + "\n" + `{"city":"Oslo","n":3,"sum(id)":9}` + "\n"
	assert.Equal(t, want, printed(t, append(args, "-f", "jsonl")...))
	got, _ := linesOf(t, printed(t, append(args, "-o", "-")...))
	assert.Equal(t, want, got)

	for _, wrong := range [][]string{{}, {"--agg", "median(fare)"}, {"--by", "city", "-c", "id"}, {"--by", "city", "-o", "-", "-f", "csv"}} {
		assert.Equal(t, exitUsage, chevron(t, append([]string{"aggregate", trips}, wrong...)...).status, wrong)
	}
}

func TestNoFileIsWrittenUnderTheNameOfAnotherFormat(t *testing.T) {
	dir := t.TempDir()
	for name, args := range map[string][]string{
		"out.pq": {"export"}, "out.TSV": {"export"}, "out.csv.gz": {"export"}, "out.arrow.zst": {"export"}, "out.xlsx": {"aggregate", "--by", "city"},
		"out.csv": {"hybrid", "unpack"}, "out.arrow": {"hybrid", "pack", "--column", "features"},
	} {
		r := chevron(t, append(args, trips, "-o", filepath.Join(dir, name))...)
		assert.Equal(t, exitUsage, r.status, name)
		assert.Contains(t, strings.ToLower(r.stderr), "not "+strings.ToLower(filepath.Ext(name)))
		assert.NoFileExists(t, filepath.Join(dir, name))
	}
}
