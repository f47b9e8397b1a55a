package footer

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"os"
	"path/filepath"
	"testing"

	"github.com/apache/thrift/lib/go/thrift"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/chevron/chevron/internal/testing/testenv"
	"github.com/chevron/chevron/internal/testing/testfile"
	"github.com/chevron/chevron/thriftgen"
)

// decodeWithThrift is the plain route: generated code on Thrift's own protocol.
func decodeWithThrift(t *testing.T, data []byte, into thrift.TStruct) {
	t.Helper()
	buffer := &thrift.TMemoryBuffer{Buffer: bytes.NewBuffer(data)}
	require.NoError(t, into.Read(t.Context(), thrift.NewTCompactProtocolConf(buffer, nil)))
}

func TestPublicFilesMatchTheGeneratedDecoder(t *testing.T) {
	var names []string
	for _, pattern := range []string{"parquet-testing/data/*.parquet", "parquet-testing/data/*/*.parquet", "traps/*.parquet"} {
		found, err := filepath.Glob(testenv.Corpus(t, pattern))
		require.NoError(t, err)
		names = append(names, found...)
	}
	require.Greater(t, len(names), 70)
	for _, name := range names {
		t.Run(filepath.Base(name), func(t *testing.T) {
			file, err := os.ReadFile(name)
			require.NoError(t, err)
			matchGenerated(t, file, true)
		})
	}
}

func matchGenerated(t *testing.T, file []byte, hasPages bool) {
	t.Helper()
	end := len(file) - trailerBytes
	var want thriftgen.FileMetaData
	decodeWithThrift(t, file[end-int(binary.LittleEndian.Uint32(file[end:])):end], &want)
	f, err := read(file, Options{})
	require.NoError(t, err)

	assert.Equal(t, want.Version, f.Version)
	assert.Equal(t, want.GetCreatedBy(), f.CreatedBy)
	require.Len(t, f.Keys(), len(want.KeyValueMetadata))
	for i, kv := range want.KeyValueMetadata {
		assert.Equal(t, kv.Key, f.Keys()[i])
		assert.Equal(t, kv.GetValue(), string(f.ValueAt(i)))
	}
	for leaf, order := range want.ColumnOrders {
		assert.Equal(t, order.IsSetTYPE_ORDER(), f.ColumnOrder(leaf) == OrderType)
		assert.Equal(t, order.IsSetIEEE_754_TOTAL_ORDER(), f.ColumnOrder(leaf) == OrderIEEE754)
		assert.Equal(t, order.IsSetINT96_TIMESTAMP_ORDER(), f.ColumnOrder(leaf) == OrderInt96)
	}
	require.Len(t, f.Elements, len(want.Schema))
	for i, e := range want.Schema {
		if i == 0 || e.GetNumChildren() > 0 {
			e.Type = nil
		}
		assert.Equal(t, Element{
			Name: e.Name, Type: *cmp.Or(e.Type, new(thriftgen.Type(-1))), TypeLength: e.GetTypeLength(),
			NumChildren: e.GetNumChildren(), Scale: e.GetScale(), Precision: e.GetPrecision(),
			Repetition: e.GetRepetitionType(), Converted: *cmp.Or(e.ConvertedType, new(thriftgen.ConvertedType(-1))),
			Logical: e.LogicalType, FieldID: e.GetFieldID(), HasFieldID: e.IsSetFieldID(),
		}, f.Elements[i])
	}
	require.Len(t, f.RowGroups, len(want.RowGroups))
	for g, group := range want.RowGroups {
		got := f.RowGroups[g]
		assert.Equal(t, []int64{group.NumRows, group.TotalByteSize, group.GetTotalCompressedSize()},
			[]int64{got.NumRows, got.UncompressedSize, got.CompressedSize})
		assert.ElementsMatch(t, group.SortingColumns, got.Sorting)
		for leaf, column := range group.Columns {
			chunk, err := f.Chunk(g, leaf)
			require.NoError(t, err)
			matchChunk(t, file, column, chunk)
			if hasPages && chunk.NumValues > 0 {
				decodeWithThrift(t, file[chunk.Start:chunk.End], new(thriftgen.PageHeader))
			}
		}
	}
}

func matchChunk(t *testing.T, file []byte, want *thriftgen.ColumnChunk, got *Chunk) {
	t.Helper()
	m, r := want.MetaData, bytes.NewReader(file)
	details, err := got.Details()
	require.NoError(t, err)
	assert.Equal(t, testfile.Thrift(m), testfile.Thrift(details))
	assert.Equal(t, m.Codec, got.Codec)
	assert.Equal(t, m.NumValues, got.NumValues)
	assert.Equal(t, m.TotalUncompressedSize, got.UncompressedSize)
	if m.NumValues == 0 {
		return
	}
	assert.Equal(t, m.TotalCompressedSize, got.End-got.Start)

	columnIndex, err := got.ReadColumnIndex(r)
	require.NoError(t, err)
	require.Equal(t, want.IsSetColumnIndexOffset(), columnIndex != nil)
	if columnIndex != nil {
		var index thriftgen.ColumnIndex
		decodeWithThrift(t, file[want.GetColumnIndexOffset():], &index)
		assert.Equal(t, &index, columnIndex)
	}

	pages, err := got.ReadOffsetIndex(r)
	require.NoError(t, err)
	require.Equal(t, want.IsSetOffsetIndexOffset(), pages != nil)
	if pages != nil {
		var index thriftgen.OffsetIndex
		decodeWithThrift(t, file[want.GetOffsetIndexOffset():], &index)
		require.Len(t, pages, len(index.PageLocations))
		for i, p := range index.PageLocations {
			assert.Equal(t, PageLocation{p.Offset, int64(p.CompressedPageSize), p.FirstRowIndex}, pages[i])
		}
	}

	bits, err := got.ReadBloom(r)
	require.NoError(t, err)
	require.Equal(t, m.IsSetBloomFilterOffset(), bits != nil)
	if bits != nil {
		var header thriftgen.BloomFilterHeader
		decodeWithThrift(t, file[m.GetBloomFilterOffset():], &header)
		assert.Equal(t, file[m.GetBloomFilterOffset():][len(testfile.Thrift(&header)):][:header.NumBytes], bits)
	}
}
