package write

import (
	"bytes"
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/chevron/chevron/internal/testing/testfile"
	"github.com/chevron/chevron/reader"
)

func written(t *testing.T, batch arrow.RecordBatch) *reader.File {
	var out bytes.Buffer
	f, err := NewFile(&out, batch.Schema().Fields(), 1, func(int) bool { return true })
	require.NoError(t, err)
	require.NoError(t, f.Append(batch.Columns()))
	metadata, err := Metadata(batch.Schema())
	require.NoError(t, err)
	require.NoError(t, f.Close(metadata))
	file, err := reader.NewFile(t.Context(), bytes.NewReader(out.Bytes()), int64(out.Len()))
	require.NoError(t, err)
	return file
}

func rowsOf(t *testing.T, f *reader.File) []any {
	scan, err := f.Scan(t.Context())
	require.NoError(t, err)
	defer scan.Release()
	rows, err := testfile.ReadAll(scan)
	require.NoError(t, err)
	return rows
}

func oneColumn(t arrow.DataType, values ...any) arrow.RecordBatch {
	s := arrow.NewSchema([]arrow.Field{{Name: "c", Type: t, Nullable: true}}, nil)
	return testfile.Batch(s, testfile.Series(len(values), func(i int) any { return []any{values[i]} }))
}

func TestRandomBatchesComeBack(t *testing.T) {
	for seed := range 60 {
		r := testfile.Seeded(seed)
		s := testfile.RandomSchema(r, 2, true)
		rows := testfile.RandomFile(r, s, 300).Rows()
		require.NoError(t, testfile.Diff(rows[3:], rowsOf(t, written(t, testfile.Batch(s, rows).NewSlice(3, 300)))), "seed %d", seed)
	}
}

func TestEachEncodingIsChosenWhereItWins(t *testing.T) {
	r := testfile.Seeded(1)
	for encoding, batch := range map[string]arrow.RecordBatch{
		"DELTA_BINARY_PACKED":     oneColumn(arrow.PrimitiveTypes.Int32, testfile.Series(5000, func(i int) any { return int32(math.MaxInt32 - 999 + 3*i) })...),
		"BYTE_STREAM_SPLIT":       oneColumn(arrow.PrimitiveTypes.Float32, testfile.Series(5000, func(int) any { return r.Float32() })...),
		"DELTA_LENGTH_BYTE_ARRAY": oneColumn(arrow.BinaryTypes.Binary, testfile.Series(5000, func(int) any { return string(rune(r.IntN(999))) })...),
	} {
		f := written(t, batch)
		chunk, err := f.Metadata().Chunk(0, 0)
		require.NoError(t, err)
		assert.Contains(t, chunk.Encodings, encoding)
		require.NoError(t, testfile.Diff(testfile.Rows(batch), rowsOf(t, f)))
	}
}

func TestUnitsThatParquetLacks(t *testing.T) {
	for typ, c := range map[arrow.DataType]struct {
		json string
		want int
	}{
		arrow.FixedWidthTypes.Timestamp_s: {"[-5]", -5000}, arrow.FixedWidthTypes.Time32s: {"[5]", 5000},
		arrow.FixedWidthTypes.Date64: {"[172800000]", 2}, arrow.FixedWidthTypes.Duration_s: {"[5]", 5},
	} {
		s := arrow.NewSchema([]arrow.Field{{Name: "c", Type: typ}}, nil)
		a, _, err := array.FromJSON(memory.DefaultAllocator, typ, bytes.NewReader([]byte(c.json)))
		require.NoError(t, err)
		assert.NoError(t, testfile.Diff([]any{[]any{c.want}}, rowsOf(t, written(t, array.NewRecordBatch(s, []arrow.Array{a}, 1)))), typ)
	}
}

func TestBounds(t *testing.T) {
	for want, batch := range map[string]arrow.RecordBatch{
		"-3 7":         oneColumn(arrow.PrimitiveTypes.Int8, 7, nil, -3),
		"1 4294967295": oneColumn(arrow.PrimitiveTypes.Uint32, uint32(math.MaxUint32), uint32(1)),
		"-0 2":         oneColumn(arrow.PrimitiveTypes.Float64, 0.0, 2.0),
		"":             oneColumn(arrow.PrimitiveTypes.Float64, 1.0, math.NaN()),
	} {
		chunk, err := written(t, batch).Metadata().Chunk(0, 0)
		require.NoError(t, err)
		got := ""
		if s := chunk.Statistics; s.Min != nil {
			got = s.Min.Text + " " + s.Max.Text
		}
		assert.Equal(t, want, got)
	}
}

func TestFramesWithoutMatches(t *testing.T) {
	r := testfile.Seeded(1)
	noise, skewed := make([]byte, 3000), make([]byte, 300_000)
	for i := range skewed {
		noise[i%len(noise)], skewed[i] = byte(r.Uint32()), byte(r.ExpFloat64())
	}
	c, err := newCompressor()
	require.NoError(t, err)
	decoder, err := zstd.NewReader(nil)
	require.NoError(t, err)
	defer decoder.Close()
	for most, parts := range map[int][][]byte{9: nil, 3012: {noise}, 3030: {slices.Concat(noise[:9], make([]byte, 999), noise[9:])}, 90_000: {skewed, noise}} {
		f := c.withoutMatches(parts)
		assert.LessOrEqual(t, len(f.bytes), most)
		got, err := decoder.DecodeAll(f.bytes, nil)
		require.NoError(t, err)
		assert.True(t, bytes.Equal(slices.Concat(parts...), got))
	}
}

type fullDisk struct{}

var errFull = errors.New("no space")

func (fullDisk) Write([]byte) (int, error) { return 0, errFull }

func TestAFailedWriteIsReported(t *testing.T) {
	batch := oneColumn(arrow.PrimitiveTypes.Int32, 1)
	f, err := NewFile(fullDisk{}, batch.Schema().Fields(), 1, func(int) bool { return false })
	require.NoError(t, err)
	assert.ErrorIs(t, f.Append(batch.Columns()), errFull)
	assert.ErrorIs(t, f.Close(nil), errFull)
}
