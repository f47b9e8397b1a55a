package reader_test

import (
	"bytes"
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chevron/chevron/internal/testing/testfile"
	"github.com/chevron/chevron/reader"
	"github.com/chevron/chevron/reader/filter"
	"github.com/chevron/chevron/thriftgen"
)

// filterLayout scans one column, with no statistics to help, and returns the rows and the counts.
func filterLayout(t *testing.T, column testfile.Column, layout testfile.Layout, where filter.Expr) ([]any, reader.Stats) {
	t.Helper()
	layout.NoStatistics = true
	data := testfile.File{Columns: []testfile.Column{column}, Layout: layout}.Bytes()
	f, err := reader.NewFile(t.Context(), bytes.NewReader(data), int64(len(data)))
	require.NoError(t, err)
	scan, err := f.Scan(t.Context(), reader.Where(where))
	require.NoError(t, err)
	defer scan.Release()
	rows, err := testfile.ReadAll(scan)
	require.NoError(t, err)
	return rows, scan.Stats()
}

func TestDeltaBoundsDecideBlocksAndEqualPlainPages(t *testing.T) {
	const n = 30_000
	unsigned := testfile.Int32("x").Converted(thriftgen.ConvertedType_UINT_32)
	for name, c := range map[string]struct {
		node  testfile.Node
		value func(i int) any
		where string
	}{
		"rising":  {testfile.Int64("x"), func(i int) any { return 3*i + i%3 }, "x BETWEEN 20000 AND 70000"},
		"falling": {testfile.Int32("x"), func(i int) any { return 9000 - i - i%2 }, "x < 0"},
		"nulls": {testfile.Int64("x").Optional(), func(i int) any {
			if i%7 == 0 {
				return nil
			}
			return i
		}, "x > 20000 OR x IS NULL"},
		"signed wrap":   {testfile.Int32("x"), func(i int) any { return int(int32(math.MaxInt32 - 15_000 + i)) }, "x > 0"},
		"unsigned wrap": {unsigned, func(i int) any { return uint64(uint32(i - 15_000)) }, "x < 100"},
	} {
		t.Run(name, func(t *testing.T) {
			where, err := filter.Parse(c.where)
			require.NoError(t, err)
			column := c.node.With(testfile.Series(n, c.value)...)
			want, _ := filterLayout(t, column, testfile.Layout{}, where)
			got, stats := filterLayout(t, column, testfile.Layout{Encoding: thriftgen.Encoding_DELTA_BINARY_PACKED}, where)
			require.NotEmpty(t, want)
			require.NoError(t, testfile.Diff(want, got))
			require.Positive(t, stats.DeltaBlocksDecided)
		})
	}
}

func TestARunOfOneCodeTakesOneVerdict(t *testing.T) {
	column := testfile.Int64("x").With(testfile.Series(30_000, func(i int) any { return i / 10_000 })...)
	want, _ := filterLayout(t, column, testfile.Layout{}, filter.Equal("x", 1))
	got, stats := filterLayout(t, column, testfile.Layout{Encoding: thriftgen.Encoding_RLE_DICTIONARY}, filter.Equal("x", 1))
	require.Len(t, got, 10_000)
	require.NoError(t, testfile.Diff(want, got))
	require.Positive(t, stats.CodedPagesTested)
	require.Positive(t, stats.RunsTested)
}
