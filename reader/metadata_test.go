package reader_test

import (
	"encoding/json"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/chevron/chevron/internal/testing/testenv"
	"github.com/chevron/chevron/internal/testing/testfile"
	"github.com/chevron/chevron/reader"
	"github.com/chevron/chevron/thriftgen"
)

func metadataOf(t *testing.T, name string) *reader.Metadata {
	t.Helper()
	f, err := reader.Open(t.Context(), name)
	require.NoError(t, err)
	require.NoError(t, f.Close())
	return f.Metadata()
}

func TestMetadata(t *testing.T) {
	m := metadataOf(t, testfile.File{
		Columns: []testfile.Column{
			testfile.List("tags", testfile.String("element")).With([]any{"a"}, []any{}, []any{"b", "c"}),
			testfile.Int32("price").Decimal(5, 2).Optional().ID(7).With(150, nil, -3),
		},
		GroupRows: 2, CreatedBy: "a writer",
		Layout: testfile.Layout{Codec: thriftgen.CompressionCodec_ZSTD, PageIndex: true},
		EditFooter: func(m *thriftgen.FileMetaData) {
			m.KeyValueMetadata = []*thriftgen.KeyValue{{Key: "k", Value: new("1")}, {Key: "k"}}
			m.RowGroups[1].SortingColumns = []*thriftgen.SortingColumn{{ColumnIdx: 1, Descending: true}, {ColumnIdx: 9}, {}}
			m.RowGroups[1].Columns[1].MetaData.Statistics = &thriftgen.Statistics{Min: []byte{0xfd, 0xff, 0xff, 0xff}}
		},
	}.Write(t))

	assert.EqualValues(t, 3, m.NumRows)
	assert.Equal(t, "a writer", m.CreatedBy)
	assert.Zero(t, m.Encryption)
	assert.Equal(t, []reader.KeyValue{{Key: "k", Value: "1"}, {Key: "k"}}, m.KeyValues)
	assert.Equal(t, []reader.SchemaElement{
		{Name: "tags", Repetition: "REQUIRED", Logical: "LIST"},
		{Name: "list", Depth: 1, Repetition: "REPEATED"},
		{Name: "element", Depth: 2, Repetition: "REQUIRED", Physical: "BYTE_ARRAY", Logical: "STRING"},
		{Name: "price", Repetition: "OPTIONAL", Physical: "INT32", Logical: "DECIMAL(5, 2)", FieldID: new(int32(7))},
	}, m.Schema)
	assert.Equal(t, reader.ColumnMetadata{
		Path: "tags.list.element", Physical: "BYTE_ARRAY", Logical: "STRING", MaxDefinition: 1, MaxRepetition: 1,
	}, m.Columns[0])
	require.Len(t, m.RowGroups, 2)
	assert.EqualValues(t, 2, m.RowGroups[1].FirstRow)
	assert.Equal(t, []reader.SortKey{{Path: "price", Descending: true}}, m.RowGroups[1].SortedBy)

	tags, err := m.Chunk(0, 0)
	require.NoError(t, err)
	price, err := m.Chunk(0, 1)
	require.NoError(t, err)
	assert.Equal(t, tags.Offset+tags.CompressedSize, price.Offset)
	assert.Equal(t, "ZSTD", price.Codec)
	assert.Contains(t, price.Encodings, "PLAIN")
	assert.True(t, price.HasColumnIndex && price.HasOffsetIndex && !price.HasBloomFilter && !price.Encrypted)
	assert.Equal(t, "1.50", price.Statistics.Max.Text)
	assert.Equal(t, new(int64(1)), price.Statistics.NullCount)

	old, err := m.Chunk(1, 1)
	require.NoError(t, err)
	assert.Equal(t, reader.Statistics{Min: &reader.Bound{Text: "-0.03", Stored: []byte{0xfd, 0xff, 0xff, 0xff}}, Legacy: true}, old.Statistics)

	for _, at := range [][2]int{{-1, 0}, {2, 0}, {0, -1}, {0, 2}} {
		_, err = m.Chunk(at[0], at[1])
		require.ErrorContains(t, err, "in 2 row groups of 2 columns")
	}
}

func TestMetadataOfPublicFiles(t *testing.T) {
	names, err := filepath.Glob(testenv.Corpus(t, "parquet-testing/data/*.parquet"))
	require.NoError(t, err)
	require.NotEmpty(t, names)
	for _, name := range names {
		m := metadataOf(t, name)
		all := []any{m}
		for i := range len(m.RowGroups) * len(m.Columns) {
			chunk, err := m.Chunk(i/len(m.Columns), i%len(m.Columns))
			require.NoError(t, err)
			assert.LessOrEqual(t, chunk.Offset+chunk.CompressedSize, m.Size, name)
			all = append(all, chunk)
		}
		_, err = json.Marshal(all)
		require.NoError(t, err, name)
	}
}
