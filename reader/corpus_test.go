package reader_test

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/chevron/chevron/internal/base/pool"
	"github.com/chevron/chevron/internal/testing/testenv"
	"github.com/chevron/chevron/internal/testing/testfile"
	"github.com/chevron/chevron/reader"
)

const trapFolder = "../testdata/traps"

func publicPath(t *testing.T, name string) string {
	t.Helper()
	return testenv.Corpus(t, "parquet-testing", "data", name)
}

func openOrFail(t *testing.T, path string) *os.File {
	t.Helper()
	file, err := os.Open(path)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, file.Close()) })
	return file
}

// streamAtPath reads an Arrow IPC stream.
func streamAtPath(t *testing.T, path string) (schema *arrow.Schema, rows []any) {
	t.Helper()
	stream, err := ipc.NewReader(openOrFail(t, path))
	require.NoError(t, err)
	defer stream.Release()
	for stream.Next() {
		rows = append(rows, testfile.Rows(stream.RecordBatch())...)
	}
	require.NoError(t, stream.Err())
	return stream.Schema(), rows
}

func TestTrapsWithoutAPredicate(t *testing.T) {
	var cases []struct{ Name, File, Where, Expect string }
	require.NoError(t, json.NewDecoder(openOrFail(t, filepath.Join(trapFolder, "cases.json"))).Decode(&cases))
	require.NotEmpty(t, cases)
	for _, c := range cases {
		if c.Where != "" {
			continue
		}
		t.Run(c.Name, func(t *testing.T) {
			expected, want := streamAtPath(t, filepath.Join(trapFolder, c.Expect))
			f := fileAtPath(t, filepath.Join(trapFolder, c.File))
			for i, field := range scanRows(t, f).is(t, want).schema.Fields() {
				assert.Equal(t, shapeOf(expected.Field(i).Type), shapeOf(field.Type))
			}
			scanRows(t, f, reader.FixedLists(), reader.BatchRows(9)).is(t, want)
		})
	}
}

// The command's conformance check holds the plain scan of these files to pyarrow's.
func TestPublicFilesReadTheSameInEveryWay(t *testing.T) {
	var paths []string
	for _, pattern := range []string{"*.parquet", "*/*.parquet"} {
		matches, err := filepath.Glob(publicPath(t, pattern))
		require.NoError(t, err)
		paths = append(paths, matches...)
	}
	require.Greater(t, len(paths), 60)
	for seed, path := range paths {
		if strings.Contains(path, "large_string_map") {
			continue
		}
		t.Run(filepath.Base(path), func(t *testing.T) {
			f := fileAtPath(t, path)
			plain := scanRows(t, f)
			if strings.Contains(path, "corrupt-checksum") {
				plain.fails(t, reader.ErrCorrupt, "checksum")
				return
			}
			require.NoError(t, plain.err)
			require.Len(t, plain.rows, int(f.NumRows()))
			q := randomRequest(testfile.Seeded(seed), plain.schema, len(plain.rows))
			q.Tight = false
			q.check(t, f, plain.rows)
		})
	}
}

func TestDeltaFilesMatchTheirExpectedValues(t *testing.T) {
	for _, name := range []string{"binary_packed", "byte_array", "encoding_optional_column", "encoding_required_column"} {
		records, err := csv.NewReader(openOrFail(t, publicPath(t, "delta_"+name+"_expect.csv"))).ReadAll()
		require.NoError(t, err)
		o := scanRows(t, fileAtPath(t, publicPath(t, "delta_"+name+".parquet")))
		require.NoError(t, o.err)
		require.Len(t, o.rows, len(records)-1)
		for i, row := range o.rows {
			record := make([]string, len(row.([]any)))
			for k, value := range row.([]any) {
				if value != nil {
					record[k] = fmt.Sprint(value)
				}
			}
			require.Equal(t, records[i+1], record, "%s, row %d", name, i)
		}
	}
}

func TestInt96FromSpark(t *testing.T) {
	o := scanRows(t, fileAtPath(t, publicPath(t, "int96_from_spark.parquet"))).is(t, asRows(
		1704141296123456, 1704070800000000, 253402225200000000, 1735599600000000, nil, 9089380393200000000))
	assert.Equal(t, "timestamp[us]", o.schema.Field(0).Type.String())
}

func TestStringsPast2GiBEndTheBatchEarly(t *testing.T) {
	f := fileAtPath(t, publicPath(t, "large_string_map.brotli.parquet"))
	scanRows(t, f).fails(t, reader.ErrLimit, "MemoryLimit")
	if testing.Short() {
		return // the rest takes 4 GiB
	}
	defer pool.Poison.Store(pool.Poison.Swap(false))
	scan, err := f.Scan(t.Context(), reader.MemoryLimit(8<<30), reader.BatchBytes(8<<30), reader.Parallelism(1))
	require.NoError(t, err)
	defer scan.Release()
	batches := 0
	for ; scan.Next(); batches++ {
		entries := scan.RecordBatch().Column(0).(*array.Map)
		require.Equal(t, []int32{1}, entries.Items().(*array.Int32).Int32Values())
		key := entries.Keys().(*array.String).Value(0)
		require.Equal(t, []int{1 << 30, 1 << 30}, []int{len(key), strings.Count(key, "a")})
	}
	require.NoError(t, scan.Err())
	assert.Equal(t, 2, batches)
}
