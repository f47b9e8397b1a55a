//go:build !nopeer

package reader_test

import (
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/stretchr/testify/require"

	"github.com/chevron/chevron/internal/testing/testfile"
	"github.com/chevron/chevron/internal/testing/testfile/peer"
)

// In these tests arrow-go writes the files. Its writer is slow to compile, so a build tag can leave them out.

func TestRandomFilesFromArrowGoReadBackEqual(t *testing.T) {
	eachSeed(t, 100, func(t *testing.T, r *rand.Rand) {
		schema := testfile.RandomSchema(r, r.IntN(4), false)
		want := testfile.RandomFile(r, schema, randomRowCount(r)).Rows()
		data, err := peer.Write(testfile.Batch(schema, want), peer.RandomProperties(r)...)
		require.NoError(t, err)
		randomRequest(r, schema, len(want)).check(t, fileOfBytes(t, data), want)
	})
}

func TestEveryListLengthFromArrowGo(t *testing.T) {
	values := countingValues()
	for _, first := range firstLengths() {
		var fields []arrow.Field
		var columns []arrow.Array
		for n := first; n < first+lengthsInAFile; n++ {
			b := array.NewListBuilder(memory.DefaultAllocator, arrow.PrimitiveTypes.Float32)
			for row := range rowsOfLengths(first) {
				b.Append(true)
				b.ValueBuilder().(*array.Float32Builder).AppendValues(values[row*n:][:n], nil)
			}
			fields, columns = append(fields, arrow.Field{Name: strconv.Itoa(n), Type: b.Type(), Nullable: true}), append(columns, b.NewArray())
		}
		version := []parquet.DataPageVersion{parquet.DataPageV1, parquet.DataPageV2}[first/lengthsInAFile%2]
		data, err := peer.Write(array.NewRecordBatch(arrow.NewSchema(fields, nil), columns, -1),
			parquet.WithDataPageVersion(version), parquet.WithDataPageSize(16384), parquet.WithDictionaryDefault(false))
		require.NoError(t, err)
		checkLengths(t, fileOfBytes(t, data), first)
	}
}
