package footer

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/chevron/chevron/internal/testing/testfile"
	"github.com/chevron/chevron/thriftgen"
)

func TestOddThriftIsAccepted(t *testing.T) {
	const statistics = "\x3c\x58"  // field 12 of the ColumnMetaData, after field 9
	const resumed = "\x0c\x18\x58" // the same with its id in full
	for name, file := range map[string][]byte{
		"unknown fields of every type": patched(t, statistics, "\x01\xc8\x01"+"\x12"+"\x13\x07"+"\x14\x02"+"\x17abcdefgh"+
			"\x18\x02ab"+"\x19\x21\x01\x02"+"\x1a\x15\x02"+"\x1b\x01\x85\x01a\x02"+"\x1b\x00"+"\x1c\x15\x02\x00"+"\x1d0123456789abcdef"+resumed),
		"a list where bloom_filter_length is an i32": patched(t, statistics, "\x69\x1c\x00"+resumed),
		"an empty list of element type 0":            patched(t, statistics, "\x49\x00"+resumed),
		"an empty key-value list of element type 0":  patched(t, "\x28\x14sample", "\x19\x00\x18\x14sample"),
		"no path_in_schema":                          patched(t, "\x19\x18\x02c0\x15", "\x25"),
		"no encodings":                               patched(t, "\x19\x15\x00\x19\x18", "\x19\x05\x19\x18"),
		"no file_offset":                             patched(t, "\x26\x00\x1c", "\x3c"),
	} {
		t.Run(name, func(t *testing.T) {
			f, chunk := firstChunk(t, file)
			assert.Equal(t, "sample", f.Writer.Name)
			assert.Equal(t, []int64{100, 300, 10}, []int64{chunk.Start, chunk.End, chunk.NumValues})
			assert.Zero(t, chunk.Bloom)
			details, err := chunk.Details()
			require.NoError(t, err)
			assert.Len(t, details.Statistics.MinValue, 4)
		})
	}
}

func TestUnknownAnnotationsOpen(t *testing.T) {
	f, _ := firstChunk(t, patched(t, "\x38\x02c0", "\x38\x02c0\x6c\x0c\xfe\x01\x00\x00"))
	assert.Equal(t, new(thriftgen.LogicalType), f.Elements[1].Logical)
	assert.Equal(t, OrderAbsent, f.ColumnOrder(0))

	for orders, want := range map[string]Order{
		"\x1c\x1c\x00\x00": OrderType, "\x1c\x2c\x00\x00": OrderIEEE754, "\x1c\x3c\x00\x00": OrderInt96,
		"\x1c\x9c\x00\x00": OrderUnknown, "\x2c\x1c\x00\x00\x1c\x00\x00": OrderUnknown,
	} {
		f, _ = firstChunk(t, patched(t, "1.0.0", "1.0.0\x19"+orders))
		assert.Equal(t, want, f.ColumnOrder(0))
	}

	_, chunk := firstChunk(t, edited(t, func(_ *thriftgen.FileMetaData, c *thriftgen.ColumnChunk) {
		c.MetaData.Codec, c.MetaData.Encodings = 99, []thriftgen.Encoding{77}
	}, nil))
	assert.EqualValues(t, 99, chunk.Codec)
}

func TestChunkPlacement(t *testing.T) {
	type M = thriftgen.FileMetaData
	type C = thriftgen.ColumnChunk
	for name, test := range map[string]struct {
		change edit
		want   [3]int64
	}{
		"dictionary first":         {func(_ *M, c *C) { c.MetaData.DictionaryPageOffset = new(int64(40)) }, [3]int64{40, 240, 240}},
		"dictionary offset of 0":   {func(_ *M, c *C) { c.MetaData.DictionaryPageOffset = new(int64(0)) }, [3]int64{100, 300, 300}},
		"dictionary offset higher": {func(_ *M, c *C) { c.MetaData.DictionaryPageOffset = new(int64(150)) }, [3]int64{100, 300, 300}},
		"stray file_offset":        {func(_ *M, c *C) { c.FileOffset = -7 }, [3]int64{100, 300, 300}},
		"empty file_path":          {func(_ *M, c *C) { c.FilePath = new("") }, [3]int64{100, 300, 300}},
		"old parquet-mr":           {func(m *M, _ *C) { m.CreatedBy = new("parquet-mr version 1.2.8") }, [3]int64{100, 300, 400}},
		"fixed parquet-mr":         {func(m *M, _ *C) { m.CreatedBy = new("parquet-mr version 1.2.9") }, [3]int64{100, 300, 300}},
		"no writer":                {func(m *M, _ *C) { m.CreatedBy = nil }, [3]int64{100, 300, 400}},
		"root with a type":         {func(m *M, _ *C) { m.Schema[0].Type = new(thriftgen.Type_BOOLEAN) }, [3]int64{100, 300, 300}},
		"leaf with 0 children":     {func(m *M, _ *C) { m.Schema[1].NumChildren = new(int32(0)) }, [3]int64{100, 300, 300}},
		"empty group, no columns":  {func(m *M, _ *C) { m.RowGroups[0] = new(thriftgen.RowGroup) }, [3]int64{}},
		"empty group at offset 0": {func(m *M, c *C) {
			m.RowGroups[0].NumRows, c.MetaData.NumValues, c.MetaData.DataPageOffset = 0, 0, 0
		}, [3]int64{}},
	} {
		_, c := firstChunk(t, edited(t, test.change, nil))
		assert.Equal(t, test.want, [3]int64{c.Start, c.End, c.Limit}, name)
	}
}

func TestRowsAreSummedAndValuesMayBeAbsent(t *testing.T) {
	m := sample(3, 1)
	m.NumRows = 0
	m.KeyValueMetadata = []*thriftgen.KeyValue{{Key: "bare"}, {Key: "full", Value: new("x")}}
	f, _ := firstChunk(t, frame(testfile.Thrift(m), nil))
	assert.EqualValues(t, 30, f.NumRows)
	assert.EqualValues(t, 20, f.RowGroups[2].FirstRow)
	for key, want := range map[string]string{"bare": "", "full": "x", "other": ""} {
		value, found := f.Value(key)
		assert.Equal(t, want, string(value))
		assert.Equal(t, key != "other", found)
	}
}

func TestParseWriter(t *testing.T) {
	for text, want := range map[string]Writer{
		"":                                     {},
		"Polars":                               {Name: "polars"},
		"parquet-mr":                           {Name: "parquet-mr"},
		"parquet-mr (build 6aa21f8)":           {Name: "parquet-mr"},
		"parquet-mr version (build abc)":       {Name: "parquet-mr"},
		"parquet-mr version 1.8.1 (build 4ab)": {"parquet-mr", 1, 8, 1, true},
		"parquet-mr version 1.5.0-cdh5.7.0":    {"parquet-mr", 1, 5, 0, true},
		"parquet-cpp version 1.5.1-SNAPSHOT":   {"parquet-cpp", 1, 5, 1, true},
		"impala version 1.3-INTERNAL (build)":  {"impala", 1, 3, 0, true},
		"DuckDB version v1.5.1 (build 7db)":    {"duckdb", 1, 5, 1, true},
		"parquet-go version 18.7.0":            {"arrow-go", 18, 7, 0, true},
		"parquet-go version latest":            {Name: "parquet-go"},
		"x version 99999999999999999999":       {Name: "x"},
		"My Tool 2":                            {Name: "my tool 2"},
	} {
		assert.Equal(t, want, ParseWriter(text), text)
	}
	w := ParseWriter("parquet-mr version 1.9.0")
	assert.True(t, w.Before("parquet-mr", 1, 10, 0))
	assert.False(t, w.Before("parquet-mr", 1, 9, 0))
	assert.False(t, w.Before("impala", 9, 0, 0))
	assert.True(t, ParseWriter("parquet-mr").Before("parquet-mr", 1, 8, 0))
}

// withOffsetIndex makes a file whose offset index has these offsets and first rows, and sizes of 1.
func withOffsetIndex(t testing.TB, pages ...[2]int64) []byte {
	t.Helper()
	var index thriftgen.OffsetIndex
	for _, p := range pages {
		index.PageLocations = append(index.PageLocations, &thriftgen.PageLocation{Offset: p[0], FirstRowIndex: p[1], CompressedPageSize: 1})
	}
	stored := testfile.Thrift(&index)
	return edited(t, func(_ *thriftgen.FileMetaData, c *thriftgen.ColumnChunk) {
		c.OffsetIndexOffset, c.OffsetIndexLength = new(int64(500)), new(int32(len(stored)))
	}, stored)
}

func TestOffsetIndex(t *testing.T) {
	for name, test := range map[string]struct {
		stored [][2]int64
		want   []PageLocation
	}{
		"pages end at the next": {[][2]int64{{120, 0}, {200, 5}}, []PageLocation{{120, 80, 0}, {200, 100, 5}}},
		"no pages":              {},
		"before the chunk":      {stored: [][2]int64{{99, 0}}},
		"past the chunk":        {stored: [][2]int64{{100, 0}, {300, 5}}},
		"offsets descend":       {stored: [][2]int64{{200, 0}, {100, 5}}},
		"rows repeat":           {stored: [][2]int64{{100, 0}, {200, 0}}},
		"rows start late":       {stored: [][2]int64{{100, 1}}},
		"rows past the group":   {stored: [][2]int64{{100, 0}, {200, 10}}},
	} {
		file := withOffsetIndex(t, test.stored...)
		_, chunk := firstChunk(t, file)
		pages, err := chunk.ReadOffsetIndex(bytes.NewReader(file))
		require.NoError(t, err)
		assert.Equal(t, test.want, pages, name)
		index, err := chunk.ReadColumnIndex(nil)
		require.NoError(t, err)
		assert.Nil(t, index)
	}
}

func twoPageIndex() *thriftgen.ColumnIndex {
	return &thriftgen.ColumnIndex{NullPages: []bool{true, false}, MinValues: [][]byte{{}, {1}}, MaxValues: [][]byte{{}, {2}}}
}

func withColumnIndex(t testing.TB, stored []byte) []byte {
	t.Helper()
	return edited(t, func(_ *thriftgen.FileMetaData, c *thriftgen.ColumnChunk) {
		c.ColumnIndexOffset, c.ColumnIndexLength = new(int64(500)), new(int32(len(stored)))
	}, stored)
}

func TestColumnIndex(t *testing.T) {
	load := func(stored []byte) *thriftgen.ColumnIndex {
		file := withColumnIndex(t, stored)
		_, chunk := firstChunk(t, file)
		index, err := chunk.ReadColumnIndex(bytes.NewReader(file))
		require.NoError(t, err)
		return index
	}
	stored := testfile.Thrift(twoPageIndex())
	for _, booleans := range []string{"\x21\x01\x02", "\x21\x01\x00", "\x22\x01\x02", "\x22\x01\x00"} {
		copy(stored[1:], booleans)
		assert.Equal(t, twoPageIndex(), load(stored))
	}
	assert.Nil(t, load(stored[:len(stored)-1]))
	assert.Nil(t, load(make([]byte, bodyBytes)), "it runs into the footer")

	uneven := twoPageIndex()
	uneven.NullCounts = []int64{1}
	assert.Equal(t, twoPageIndex(), load(testfile.Thrift(uneven)))
	uneven.MaxValues = uneven.MaxValues[:1]
	assert.Nil(t, load(testfile.Thrift(uneven)))
}

func bloomHeader(size int32) *thriftgen.BloomFilterHeader {
	return &thriftgen.BloomFilterHeader{
		NumBytes:    size,
		Algorithm:   &thriftgen.BloomFilterAlgorithm{BLOCK: new(thriftgen.SplitBlockAlgorithm)},
		Hash:        &thriftgen.BloomFilterHash{XXHASH: new(thriftgen.XxHash)},
		Compression: &thriftgen.BloomFilterCompression{UNCOMPRESSED: new(thriftgen.Uncompressed)},
	}
}

func withBloom(t testing.TB, size int32, hasLength bool) []byte {
	t.Helper()
	header := testfile.Thrift(bloomHeader(size))
	return edited(t, func(_ *thriftgen.FileMetaData, c *thriftgen.ColumnChunk) {
		c.MetaData.BloomFilterOffset = new(int64(500))
		if hasLength {
			c.MetaData.BloomFilterLength = new(int32(len(header)) + size)
		}
	}, append(header, bytes.Repeat([]byte{7}, 480)...))
}

func TestBloom(t *testing.T) {
	for _, test := range []struct {
		size        int32
		hasLength   bool
		want, reads int
	}{{64, false, 64, 1}, {320, false, 320, 2}, {320, true, 320, 1}, {33, true, 0, 1}, {-32, false, 0, 1}, {1 << 30, false, 0, 1}} {
		r := &countingReader{file: withBloom(t, test.size, test.hasLength)}
		_, chunk := firstChunk(t, r.file)
		bits, err := chunk.ReadBloom(r)
		require.NoError(t, err)
		assert.Equal(t, string(bytes.Repeat([]byte{7}, test.want)), string(bits), "%+v", test)
		assert.Equal(t, test.reads, r.reads, "%+v", test)
	}
}
