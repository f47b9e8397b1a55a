package testfile

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
	"math/big"
	"reflect"
	"slices"

	"github.com/apache/arrow-go/v18/arrow/float16"
	"github.com/cespare/xxhash/v2"

	"github.com/chevron/chevron/thriftgen"
)

var le = binary.LittleEndian

// width returns the size of a value, or 0 for BYTE_ARRAY.
func (l *leaf) width() int {
	return [...]int{1, 4, 8, 12, 4, 8, 0, int(l.GetTypeLength())}[*l.Type]
}

func (l *leaf) isBytes() bool { return *l.Type >= thriftgen.Type_BYTE_ARRAY }

func (l *leaf) physical(value any) []byte {
	switch v := value.(type) {
	case string:
		return append([]byte{}, v...)
	case []byte:
		return append([]byte{}, v...)
	case float16.Num:
		return le.AppendUint16(nil, v.Uint16())
	case float32:
		return le.AppendUint32(nil, math.Float32bits(v))
	case float64:
		if *l.Type == thriftgen.Type_FLOAT {
			return l.physical(float32(v))
		}
		return le.AppendUint64(nil, math.Float64bits(v))
	case bool:
		if v {
			return []byte{1}
		}
		return []byte{0}
	case *big.Int:
		if !l.isBytes() {
			return l.physical(v.Int64())
		}
		size := cmp.Or(l.width(), v.BitLen()/8+1)
		return new(big.Int).Mod(v, new(big.Int).Lsh(big.NewInt(1), uint(8*size))).FillBytes(make([]byte, size))
	case int, int8, int16, int32, int64:
		if l.isBytes() {
			return l.physical(big.NewInt(reflect.ValueOf(v).Int()))
		}
		return le.AppendUint64(nil, uint64(reflect.ValueOf(v).Int()))[:l.width()]
	case uint8, uint16, uint32, uint64:
		return le.AppendUint64(nil, reflect.ValueOf(v).Uint())[:l.width()]
	}
	panic(fmt.Sprintf("testfile: %v cannot hold %#v", l.path, value))
}

func signed(v []byte) int64 {
	if len(v) == 4 {
		return int64(int32(le.Uint32(v)))
	}
	return int64(le.Uint64(v))
}

func twosComplement(bigEndian []byte) *big.Int {
	v := new(big.Int).SetBytes(bigEndian)
	if len(bigEndian) > 0 && bigEndian[0] >= 0x80 {
		v.Sub(v, new(big.Int).Lsh(big.NewInt(1), uint(8*len(bigEndian))))
	}
	return v
}

func (l *leaf) logical() thriftgen.LogicalType {
	return *cmp.Or(l.LogicalType, &thriftgen.LogicalType{})
}

func (l *leaf) convertedIn(from, to thriftgen.ConvertedType) bool {
	return l.ConvertedType != nil && *l.ConvertedType >= from && *l.ConvertedType <= to
}

// float returns the value as a number, if the column holds floats.
func (l *leaf) float(v []byte) (float64, bool) {
	switch {
	case *l.Type == thriftgen.Type_FLOAT:
		return float64(math.Float32frombits(le.Uint32(v))), true
	case *l.Type == thriftgen.Type_DOUBLE:
		return math.Float64frombits(le.Uint64(v)), true
	case l.logical().FLOAT16 != nil:
		return float64(float16.FromBits(le.Uint16(v)).Float32()), true
	}
	return 0, false
}

// compare is the order that the column's type defines.
func (l *leaf) compare(a, b []byte) int {
	if x, ok := l.float(a); ok {
		y, _ := l.float(b)
		return cmp.Compare(x, y)
	}
	logical := l.logical()
	switch {
	case l.isBytes() && (logical.DECIMAL != nil || l.GetConvertedType() == thriftgen.ConvertedType_DECIMAL):
		return twosComplement(a).Cmp(twosComplement(b))
	case *l.Type != thriftgen.Type_INT32 && *l.Type != thriftgen.Type_INT64:
		return bytes.Compare(a, b)
	case logical.INTEGER != nil && !logical.INTEGER.IsSigned,
		l.convertedIn(thriftgen.ConvertedType_UINT_8, thriftgen.ConvertedType_UINT_64):
		return cmp.Compare(uint64(signed(a)), uint64(signed(b)))
	}
	return cmp.Compare(signed(a), signed(b))
}

func valuesOf(entries []entry) [][]byte {
	var values [][]byte
	for _, e := range entries {
		if e.value != nil {
			values = append(values, e.value)
		}
	}
	return values
}

// statistics are true, and leave NaN out of the bounds.
func (l *leaf) statistics(entries []entry) *thriftgen.Statistics {
	values := valuesOf(entries)
	s := &thriftgen.Statistics{NullCount: new(int64(len(entries) - len(values)))}
	values = slices.DeleteFunc(values, func(v []byte) bool {
		x, _ := l.float(v)
		return math.IsNaN(x)
	})
	if len(values) > 0 {
		s.MinValue, s.MaxValue = slices.MinFunc(values, l.compare), slices.MaxFunc(values, l.compare)
	}
	return s
}

// bloomFilter returns a split-block filter of the values, with its header.
func bloomFilter(values [][]byte) []byte {
	salts := [...]uint32{0x47b6137b, 0x44974d91, 0x8824ad5b, 0xa2b7289d, 0x705495c7, 0x2df1424b, 0x9efc4947, 0x5c6bfb31}
	blocks := uint64(1)
	for blocks*8 < uint64(len(values)) {
		blocks *= 2
	}
	bitset := make([]byte, 32*blocks)
	for _, v := range values {
		hash := xxhash.Sum64(v)
		block := bitset[hash>>32*blocks>>32*32:]
		for word, salt := range salts {
			bit := uint32(hash) * salt >> 27
			block[4*word+int(bit/8)] |= 1 << (bit % 8)
		}
	}
	return append(Thrift(&thriftgen.BloomFilterHeader{
		NumBytes:    int32(len(bitset)),
		Algorithm:   &thriftgen.BloomFilterAlgorithm{BLOCK: &thriftgen.SplitBlockAlgorithm{}},
		Hash:        &thriftgen.BloomFilterHash{XXHASH: &thriftgen.XxHash{}},
		Compression: &thriftgen.BloomFilterCompression{UNCOMPRESSED: &thriftgen.Uncompressed{}},
	}), bitset...)
}
