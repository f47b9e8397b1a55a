package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/chevron/chevron/hybrid"
	"github.com/chevron/chevron/reader"
)

const hybridSource = "../../testdata/trips.parquet"

func TestHybridAdvisePackAndUnpack(t *testing.T) {
	dir := t.TempDir()
	groups, packed, unpacked := filepath.Join(dir, "groups.json"), filepath.Join(dir, "packed.parquet"), filepath.Join(dir, "plain.parquet")
	advised := chevron(t, "hybrid", "advise", hybridSource, "--column", "`features`", "--requests", "../../testdata/requests.jsonl", "-o", groups)
	require.Zero(t, advised.status, advised.stderr)
	assert.Contains(t, advised.stderr, "3 distinct requests: 1 held back")
	printed(t, "hybrid", "pack", hybridSource, "--column", `"features"`, "--groups", groups, "--batch-rows", "64", "-o", packed)
	printed(t, "hybrid", "unpack", packed, "-o", unpacked)
	assert.Contains(t, printed(t, "inspect", packed), "g0")

	for _, flags := range [][]string{nil, {"--columns", "id,features[7],features[2]", "--keys-as-struct", "--where", "fare > 20", "--offset", "70"}} {
		cat := func(file string) string {
			return printed(t, append([]string{"cat", file, "--format", "jsonl"}, flags...)...)
		}
		want := cat(hybridSource)
		require.NotEmpty(t, want)
		assert.Equal(t, want, cat(packed))
		assert.Equal(t, want, cat(unpacked))
	}
}

func TestFormat1OpensInEveryCommandAndIsUpgraded(t *testing.T) {
	const old = "../../hybrid/testdata/v1/trips.parquet"
	dir := t.TempDir()
	upgraded, exported := filepath.Join(dir, "new.parquet"), filepath.Join(dir, "plain.parquet")
	printed(t, "hybrid", "pack", old, "-o", upgraded)
	printed(t, "export", old, "-o", exported)
	for _, file := range []string{old, upgraded, exported} {
		for _, args := range [][]string{{"cat", "-f", "jsonl"}, {"aggregate", "--by", "city", "--agg", "sum(id),max(features[7])", "-w", "fare > 20"}} {
			assert.Equal(t, printed(t, append(args, hybridSource)...), printed(t, append(args, file)...))
		}
	}
	for format, file := range []string{old, upgraded} {
		var report struct {
			Maps []reader.HybridMap `json:"hybrid_maps"`
		}
		require.NoError(t, json.Unmarshal([]byte(printed(t, "inspect", file, "--json")), &report))
		m := report.Maps[0]
		assert.Equal(t, fmt.Sprint(format+1, " 64 3 [1 2] [3 7]"), fmt.Sprint(m.Format, m.BatchRows, len(m.Groups), m.Groups[0].Keys, m.Groups[1].Keys))
	}
}

func TestPackTakesAPartitionedFolder(t *testing.T) {
	dir, packed := t.TempDir(), filepath.Join(t.TempDir(), "packed.parquet")
	for _, day := range []string{"day=1", "day=2"} {
		require.NoError(t, os.Mkdir(filepath.Join(dir, day), 0o700))
		printed(t, "export", hybridSource, "-o", filepath.Join(dir, day, "part.parquet"))
	}
	printed(t, "hybrid", "pack", dir, "--column", "features", "--partition-types", "day=string", "--bloom", "id", "-o", packed)
	assert.Equal(t, printed(t, "cat", dir, "--partition-types", "day=string", "-f", "jsonl"), printed(t, "cat", packed, "-f", "jsonl"))
}

func TestHybridFailuresLeaveTheOutputAlone(t *testing.T) {
	out := tempFile(t, "out", "before")
	for message, c := range map[string]struct {
		status int
		args   []string
	}{
		"both have key 2":          {1, []string{"pack", "--column", "features", "--groups", tempFile(t, "g.json", `{"groups": [[1, 2], [2]]}`)}},
		"g.json: line 1":           {1, []string{"pack", "--column", "features", "--groups", tempFile(t, "g.json", `1, 2`)}},
		"limit of 2 distinct keys": {1, []string{"pack", "--column", "features", "--limits", "HybridKeys=2"}},
		`did you mean "features"?`: {1, []string{"pack", "--column", "feature"}},
		"log.jsonl: no request":    {1, []string{"advise", "--column", "features", "--requests", tempFile(t, "log.jsonl", "\n")}},
		"named twice":              {1, []string{"pack", "--column", "features", "--column", "`features`"}},
		"--column is needed":       {2, []string{"pack"}},
		"1 or more":                {2, []string{"pack", "--column", "features", "--batch-rows", "0"}},
	} {
		r := chevron(t, append([]string{"hybrid", c.args[0], hybridSource, "-o", out}, c.args[1:]...)...)
		assert.Contains(t, r.stderr, message)
		assert.Equal(t, c.status, r.status, message)
		assert.Equal(t, "before", contentOf(t, out))
		files, err := os.ReadDir(filepath.Dir(out))
		require.NoError(t, err)
		assert.Len(t, files, 1)
	}
}

func TestAdvisedKeysAreSafeToShowAndReadBack(t *testing.T) {
	groups := [][]hybrid.Key{{hybrid.StringKey("a\u009b2J\u202e")}}
	var text strings.Builder
	require.NoError(t, writeGroups(&text, groups))
	assert.Contains(t, text.String(), `"a\u009b2J\u202e"`)
	read, err := hybrid.ReadGroups(strings.NewReader(text.String()))
	require.NoError(t, err)
	assert.Equal(t, groups, read)
}
