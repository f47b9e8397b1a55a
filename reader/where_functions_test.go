package reader_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/stretchr/testify/require"

	"github.com/chevron/chevron/internal/testing/testfile"
	"github.com/chevron/chevron/reader"
	"github.com/chevron/chevron/reader/filter"
	"github.com/chevron/chevron/thriftgen"
)

// folderOf writes files at their paths in a new folder, and opens it.
func folderOf(t *testing.T, files map[string]testfile.File) *reader.Dataset {
	t.Helper()
	folder := t.TempDir()
	for name, file := range files {
		path := filepath.Join(folder, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		require.NoError(t, os.WriteFile(path, file.Bytes(), 0o600))
	}
	d, err := reader.OpenDataset(t.Context(), []string{folder})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, d.Close()) })
	return d
}

func TestColumnsAreComparedInFilesThatDiffer(t *testing.T) {
	d := folderOf(t, map[string]testfile.File{
		"low=1/high=5/a.parquet": {Columns: []testfile.Column{
			testfile.Int64("id").With(0, 1), testfile.Int32("n").With(1, 7), testfile.Int32("d").Decimal(5, 2).With(100, 699),
		}},
		"low=9/high=8/b.parquet": {Columns: []testfile.Column{testfile.Int64("id").With(2, 3), testfile.Int64("n").With(8, 10)}},
	})
	for text, want := range map[string][]any{
		"n = d": {0}, "NOT n = d": {1}, "d < n": {1}, "n > low": {1, 3}, "low >= n": {0, 2}, "low < high": {0, 1},
		"n BETWEEN low AND high": {0}, "NOT low < d": {0}, "low > high OR n != d": {1, 2, 3},
	} {
		scanRows(t, d, reader.Columns("id"), whereText(t, text)).is(t, asRows(want...), text)
	}
	require.ErrorContains(t, scanRows(t, d, whereText(t, `n = "Oslo"`)).err, "single quotes")
}

func TestValuesFromAScanFindTheirRowsInFilesOfOtherUnits(t *testing.T) {
	d := folderOf(t, map[string]testfile.File{
		"a.parquet": {Columns: []testfile.Column{
			testfile.Int64("id").With(0, 1), testfile.Int32("d").Decimal(5, 1).With(15, 150),
			testfile.Int64("t").Converted(thriftgen.ConvertedType_TIMESTAMP_MILLIS).With(2, 2000),
		}},
		"b.parquet": {Columns: []testfile.Column{
			testfile.Int64("id").With(2, 3), testfile.Int32("d").Decimal(5, 2).With(15, 150),
			testfile.Int64("t").Converted(thriftgen.ConvertedType_TIMESTAMP_MICROS).With(2, 2000),
		}},
	})
	for _, where := range []filter.Expr{
		filter.Equal("t", arrow.Timestamp(2000)), filter.Equal("d", decimal128.FromI64(150)), filter.Equal("d", "1.5"),
	} {
		scanRows(t, d, reader.Columns("id"), reader.Where(where)).is(t, asRows(0, 3), where.String())
	}
}
