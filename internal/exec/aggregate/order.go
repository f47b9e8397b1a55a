package aggregate

import (
	"encoding/binary"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/bitutil"

	"github.com/chevron/chevron/internal/base/pool"
)

type kind uint8

const (
	unordered kind = iota
	nothing        // Arrow's null type
	boolean
	unsigned
	signed // dates, times and narrow decimals too
	float
	wide // a decimal of 16 or 32 bytes
	text
)

// order turns a type's values into a form that sorts as they do: an unsigned ordinal for those of
// up to 8 bytes, and bytes for the others.
type order struct {
	kind  kind
	width int
	typ   arrow.DataType // not a dictionary
}

func orderOf(t arrow.DataType) order {
	if dictionary, ok := t.(*arrow.DictionaryType); ok {
		t = dictionary.ValueType
	}
	o := order{typ: t}
	if fixed, ok := t.(arrow.FixedWidthDataType); ok {
		o.width = (fixed.BitWidth() + 7) / 8
	}
	_, timed := t.(arrow.TemporalWithUnit)
	_, bytes := t.(arrow.BinaryDataType)
	switch id := t.ID(); {
	case id == arrow.NULL:
		o.kind = nothing
	case id == arrow.BOOL:
		o.kind = boolean
	case arrow.IsUnsignedInteger(id):
		o.kind = unsigned
	case arrow.IsDecimal(id) && o.width > 8:
		o.kind = wide
	case arrow.IsSignedInteger(id), arrow.IsDecimal(id), timed, id == arrow.DATE32, id == arrow.DATE64:
		o.kind = signed
	case id == arrow.FLOAT16, id == arrow.FLOAT32, id == arrow.FLOAT64:
		o.kind = float
	case bytes, id == arrow.FIXED_SIZE_BINARY:
		o.kind = text
	}
	return o
}

// sumType returns nil for a type that cannot be added up.
func (o order) sumType() arrow.DataType {
	switch id := o.typ.ID(); {
	case id == arrow.DECIMAL256:
		return &arrow.Decimal256Type{Precision: 76, Scale: o.scale()}
	case arrow.IsDecimal(id):
		return &arrow.Decimal128Type{Precision: 38, Scale: o.scale()}
	case id == arrow.DURATION:
		return o.typ
	case arrow.IsSignedInteger(id), o.kind == nothing:
		return arrow.PrimitiveTypes.Int64
	case o.kind == unsigned, o.kind == boolean:
		return arrow.PrimitiveTypes.Uint64
	case o.kind == float:
		return arrow.PrimitiveTypes.Float64
	}
	return nil
}

func (o order) scale() int32 {
	if decimal, ok := o.typ.(arrow.DecimalType); ok {
		return decimal.GetScale()
	}
	return 0
}

// words fills dst with the values from a row on, extended to 64 bits. It may return the array's own memory instead.
func (o order) words(dst []uint64, d arrow.ArrayData, from int) []uint64 {
	values := d.Buffers()[1].Bytes()
	switch {
	case o.kind == boolean:
		for i := range dst {
			if dst[i] = 0; bitutil.BitIsSet(values, from+i) {
				dst[i] = 1
			}
		}
	case o.width == 8:
		return pool.As[uint64](values)[from:][:len(dst)]
	default:
		widenings[o.kind == unsigned][o.width](dst, values[from*o.width:])
	}
	return dst
}

var widenings = map[bool][5]func([]uint64, []byte){
	false: {1: widen[int8], 2: widen[int16], 4: widen[int32]},
	true:  {1: widen[uint8], 2: widen[uint16], 4: widen[uint32]},
}

func widen[T int8 | int16 | int32 | uint8 | uint16 | uint32](dst []uint64, values []byte) {
	for i, value := range pool.As[T](values)[:len(dst)] {
		dst[i] = uint64(value)
	}
}

const top = 1 << 63

// ordinals is words, in order. Floats are in IEEE 754's total order, but every NaN becomes nan.
func (o order) ordinals(dst []uint64, d arrow.ArrayData, from int, nan uint64) []uint64 {
	words := o.words(dst, d, from)
	switch o.kind {
	case signed:
		for i, word := range words {
			dst[i] = word ^ top
		}
	case float:
		magnitude, infinity := o.magnitude(), infinities[o.width]
		for i, word := range words {
			if dst[i] = word ^ uint64(int64(word)>>63)&magnitude ^ top; word&magnitude > infinity {
				dst[i] = nan
			}
		}
	default:
		return words
	}
	return dst
}

var infinities = [...]uint64{2: 0x7c00, 4: 0x7f800000, 8: 0x7ff << 52}

// magnitude masks all of a float's bits but its sign.
func (o order) magnitude() uint64 { return 1<<(8*o.width-1) - 1 }

// quietNaN is the ordinal of the usual NaN, which is above every number's.
func (o order) quietNaN() uint64 {
	if o.kind != float {
		return 0
	}
	infinity := infinities[o.width]
	return top | infinity | infinity>>1
}

// value returns the Arrow bytes of an ordinal, in spare. A boolean takes one byte.
func (o order) value(ordinal uint64, spare *[8]byte) []byte {
	if o.kind == signed || o.kind == float {
		ordinal ^= top
	}
	if o.kind == float {
		ordinal ^= uint64(int64(ordinal)>>63) & o.magnitude()
	}
	return binary.LittleEndian.AppendUint64(spare[:0], ordinal)[:o.width]
}

// sortable returns bytes that sort as the value does. It may use scratch.
func (o order) sortable(value []byte, scratch *[32]byte) []byte {
	if o.kind == wide {
		value = append(scratch[:0], value...)
		slices.Reverse(value)
		value[0] ^= 0x80
	}
	return value
}

// unsortable undoes sortable.
func (o order) unsortable(key string) []byte {
	value := append([]byte{}, key...)
	if o.kind == wide {
		value[0] ^= 0x80
		slices.Reverse(value)
	}
	return value
}
