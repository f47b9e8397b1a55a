package writers_test

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/chevron/chevron/internal/testing/tabletest"
	"github.com/chevron/chevron/internal/testing/testenv"
	"github.com/chevron/chevron/internal/testing/testfile"
	"github.com/chevron/chevron/reader"
)

// The public tables lie beside the public files, in a folder named tables.

func unpack(t *testing.T, archive string) string {
	f, err := os.Open(archive)
	require.NoError(t, err)
	defer f.Close()
	plain, err := zstd.NewReader(f)
	require.NoError(t, err)
	defer plain.Close()
	into := tabletest.Folder{T: t, Root: t.TempDir()}
	for entries := tar.NewReader(plain); ; {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return into.Root
		}
		require.NoError(t, err)
		if header.Typeflag == tar.TypeReg && filepath.IsLocal(header.Name) {
			data, err := io.ReadAll(entries)
			require.NoError(t, err)
			into.Put(header.Name, data)
		}
	}
}

func TestDeltasGoldenTables(t *testing.T) {
	archives, err := filepath.Glob(testenv.Corpus(t, "../tables/delta/*.tar.zst"))
	require.NoError(t, err)
	require.NotEmpty(t, archives)
	for _, archive := range archives {
		name := strings.TrimSuffix(filepath.Base(archive), ".tar.zst")
		root := filepath.Join(unpack(t, archive), name)
		if _, err := os.Stat(root + "/expected"); err != nil {
			assert.Error(t, tabletest.Error(t, root+"/delta"), name)
			continue
		}
		want, _, err := tabletest.Scan(t, tabletest.Open(t, root+"/expected"), reader.Int96Unit(arrow.Microsecond))
		require.NoError(t, err, name)
		table := tabletest.Open(t, root+"/delta")
		got, _, err := tabletest.Scan(t, table)
		require.NoError(t, err, name)
		assert.NoError(t, testfile.Diff(tabletest.Sorted(want), tabletest.Sorted(got)), name)
		assert.NoError(t, testfile.Diff(got, tabletest.BySplits(t, table)), name)
	}
}

// These are the tables that pyiceberg cannot read, or reads wrongly. The rows are those that DuckDB's tests expect.
func TestDuckDBsIcebergTables(t *testing.T) {
	root := unpack(t, testenv.Corpus(t, "../tables/iceberg/tables.tar.zst")) + "/data/persistent/"
	for name, want := range map[string]string{
		"equality_deletes/warehouse/mydb/mytable":                                      "[[4 d 20092] [5 e 20093]]",
		"equality_deletes/warehouse/mydb/mytable_partitioned":                          "[[1 a 20089] [4 d 20092] [5 e 20093]]",
		"equality_delete_cross_partition/warehouse/ns/t/metadata/vfinal.metadata.json": "[[0 999 p0-k999] [1 100 p1-k100] [1 888 p1-k888]]",
	} {
		rows, _, err := tabletest.Scan(t, tabletest.Open(t, root+name))
		require.NoError(t, err, name)
		assert.Equal(t, want, fmt.Sprint(tabletest.Sorted(rows)), name)
	}
}
