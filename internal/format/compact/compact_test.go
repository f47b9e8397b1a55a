package compact

import (
	"bytes"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/apache/thrift/lib/go/thrift"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/chevron/chevron/internal/testing/testfile"
	"github.com/chevron/chevron/thriftgen"
)

func metadata(n int64, bound string) *thriftgen.ColumnMetaData {
	return &thriftgen.ColumnMetaData{
		NumValues: n, DataPageOffset: math.MinInt64, Encodings: make([]thriftgen.Encoding, 20), PathInSchema: []string{"a", "b"},
		Statistics:           &thriftgen.Statistics{MinValue: []byte(bound), IsMinValueExact: new(true), IsMaxValueExact: new(false)},
		GeospatialStatistics: &thriftgen.GeospatialStatistics{Bbox: &thriftgen.BoundingBox{Xmin: -1.5, Ymax: float64(n)}},
	}
}

func TestDecodeReadsWhatThriftWrote(t *testing.T) {
	for into, want := range map[thrift.TStruct]thrift.TStruct{
		new(thriftgen.ColumnMetaData): metadata(math.MaxInt64, "x"),
		new(thriftgen.LogicalType):    &thriftgen.LogicalType{INTEGER: &thriftgen.IntType{BitWidth: -64, IsSigned: true}},
		new(thriftgen.RowGroup):       &thriftgen.RowGroup{Columns: []*thriftgen.ColumnChunk{{FileOffset: 3}}, Ordinal: new(int16(-300))},
	} {
		data := testfile.Thrift(want)
		for n := range data {
			short := New(data[:n])
			require.ErrorIs(t, short.Decode(into), ErrShort)
			short = New(data[:n])
			short.Skip(Struct)
			require.ErrorIs(t, short.Err(), ErrShort)
		}
		c := New(append(data, 0xff))
		require.NoError(t, c.Decode(into))
		assert.Equal(t, want, into)
		assert.Equal(t, len(data), c.Pos())
	}
}

func TestMalformedData(t *testing.T) {
	for name, data := range map[string][]byte{
		"unknown type":   {0xfe, 0},
		"endless varint": append([]byte{0x16}, bytes.Repeat([]byte{0xff}, 20)...),
		"deep structs":   bytes.Repeat([]byte{0xfc}, 1<<20),
		"deep lists":     bytes.Repeat([]byte{0x19}, 1<<20),
		"untyped list":   {0x19, 0x10, 0, 0},
	} {
		c := New(data)
		c.Skip(Struct)
		require.ErrorIs(t, c.Err(), ErrMalformed, name)
		c = New(data)
		require.ErrorIs(t, c.Decode(new(thriftgen.StringType)), ErrMalformed, name)
	}
	c := New([]byte{0xff, 0xff, 0xff, 0xff, 0x7f})
	assert.Zero(t, c.Int32())
	require.ErrorIs(t, c.Err(), ErrMalformed)
}

func TestCursorAllocatesNothing(t *testing.T) {
	data := testfile.Thrift(metadata(1, "x"))
	assert.Zero(t, testing.AllocsPerRun(10, func() {
		c := New(data)
		c.Skip(Struct)
	}))
}

// skipBothWays checks that matching layouts stops wherever parsing does.
func skipBothWays(t *testing.T, data []byte) (parsed int) {
	t.Helper()
	var shapes Shapes
	fast, plain := New(data), New(data)
	var want []uint32
	for plain.Pos() < len(data) {
		want = append(want, uint32(plain.Pos()))
		plain.Skip(Struct)
	}
	got := make([]uint32, len(want))
	shapes.Index(&fast, got)
	require.True(t, slices.Equal(want, got), "%v, %v", want, got)
	require.Equal(t, plain, fast)
	return shapes.Parsed
}

func TestShapesEqualParsing(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var data []byte
	for range 200 {
		data = append(data, testfile.Thrift(metadata(random.Int64N(200), []string{"ab", "cd", "efg"}[random.IntN(3)]))...)
	}
	assert.LessOrEqual(t, skipBothWays(t, data), 6, "four layouts, and the last structs")

	long := bytes.Repeat(testfile.Thrift(metadata(1, string(make([]byte, shapeBytes)))), 3)
	assert.Equal(t, 3, skipBothWays(t, long))

	one := testfile.Thrift(metadata(100, "ab"))
	for bit := range 8 * len(one) {
		damaged := bytes.Repeat(one, 3)
		damaged[len(one)+bit/8] ^= 1 << (bit % 8)
		skipBothWays(t, damaged)
	}
}

func FuzzCursor(f *testing.F) {
	f.Add(bytes.Repeat(testfile.Thrift(metadata(1, "x")), 3))
	f.Add([]byte("\x1b\x01\x85\x01a\x02\x19\x21\x01\x02\x00"))
	f.Fuzz(func(t *testing.T, data []byte) {
		skipBothWays(t, data)
		for _, into := range []thrift.TStruct{new(thriftgen.ColumnChunk), new(thriftgen.ColumnIndex), new(thriftgen.LogicalType)} {
			c := New(data)
			_ = c.Decode(into)
			require.LessOrEqual(t, c.Pos(), len(data))
		}
	})
}
