package table

import (
	"encoding/binary"
	"maps"
	"math"
	"math/big"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/chevron/chevron/internal/base/errs"
)

// Value is one value of a field. A nil *Value is null.
type Value struct {
	// Bytes are a primitive as Arrow lays it out, with a whole byte for a boolean.
	Bytes []byte `json:"bytes,omitempty"`
	// Fields are a struct's values, by name.
	Fields map[string]*Value `json:"fields,omitempty"`
	// Items are a list's elements, or a map's entries as structs of "key" and "value".
	Items []*Value `json:"items,omitempty"`
}

// Size is about the bytes that the value takes in each row.
func (v *Value) Size() int64 {
	if v == nil {
		return 0
	}
	size := int64(len(v.Bytes))
	for _, inner := range slices.AppendSeq(slices.Clip(v.Items), maps.Values(v.Fields)) {
		size += 4 + inner.Size()
	}
	return size
}

// Integer returns a value of an integer, date, time or timestamp type. It is nil if the type is too narrow.
func Integer(t arrow.DataType, n int64) *Value {
	bits := t.(arrow.FixedWidthDataType).BitWidth()
	if bits > 64 || n<<(64-bits)>>(64-bits) != n {
		return nil
	}
	return &Value{Bytes: binary.LittleEndian.AppendUint64(nil, uint64(n))[:bits/8]}
}

// Float returns a value of a float type, rounded to it.
func Float(t arrow.DataType, x float64) *Value {
	if t.ID() == arrow.FLOAT32 {
		return &Value{Bytes: binary.LittleEndian.AppendUint32(nil, math.Float32bits(float32(x)))}
	}
	return &Value{Bytes: binary.LittleEndian.AppendUint64(nil, math.Float64bits(x))}
}

// Boolean returns a boolean's value.
func Boolean(b bool) *Value {
	if b {
		return &Value{Bytes: []byte{1}}
	}
	return &Value{Bytes: []byte{0}}
}

// Decimal returns a decimal's value from its digits. It is nil if they pass 128 bits.
func Decimal(unscaled *big.Int) *Value {
	if unscaled.BitLen() > 127 {
		return nil
	}
	n := decimal128.FromBigInt(unscaled)
	low := binary.LittleEndian.AppendUint64(nil, n.LowBits())
	return &Value{Bytes: binary.LittleEndian.AppendUint64(low, uint64(n.HighBits()))}
}

// ParseNumber returns a boolean, an integer, a float or a decimal. It is nil for any other type, and for
// text that is not of the type.
func ParseNumber(t arrow.DataType, text string) *Value {
	switch t := t.(type) {
	case *arrow.BooleanType:
		if b, err := strconv.ParseBool(text); err == nil {
			return Boolean(b)
		}
	case *arrow.Int8Type, *arrow.Int16Type, *arrow.Int32Type, *arrow.Int64Type:
		if n, err := strconv.ParseInt(text, 10, 64); err == nil {
			return Integer(t, n)
		}
	case *arrow.Float32Type, *arrow.Float64Type:
		if x, err := strconv.ParseFloat(text, t.(arrow.FixedWidthDataType).BitWidth()); err == nil {
			return Float(t, x)
		}
	case *arrow.Decimal128Type:
		if n, ok := Unscaled(text, t.Scale); ok && n.IsInt() {
			return Decimal(n.Num())
		}
	}
	return nil
}

// maxNumberText bounds a number's spelling, with room for the 38 digits of a decimal and an exponent.
const maxNumberText = 128

// Unscaled parses a decimal number, and moves its point to the right by a scale.
func Unscaled(text string, scale int32) (*big.Rat, bool) {
	// A float is parsed first, since it refuses the exponents that would make a vast rational.
	x, _, err := big.ParseFloat(text, 10, 64, big.ToNearestEven)
	if len(text) > maxNumberText || err != nil || x.MantExp(nil) > 1024 || x.MantExp(nil) < -1024 {
		return nil, false
	}
	if x.Sign() == 0 {
		return new(big.Rat), true
	}
	n, ok := new(big.Rat).SetString(text)
	if !ok {
		return nil, false
	}
	return n.Mul(n, new(big.Rat).SetInt(new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale)), nil))), true
}

// Array returns the value as an array of one row, in any layout of its type.
func (v *Value) Array(t arrow.DataType, mem memory.Allocator) (arrow.ArrayData, error) {
	builder := array.NewBuilder(mem, t)
	defer builder.Release()
	if !v.appendTo(builder) {
		return nil, errs.Corrupt("a value in the table's metadata is not a %s", t)
	}
	built := builder.NewArray()
	defer built.Release()
	built.Data().Retain()
	return built.Data(), nil
}

func (v *Value) appendTo(builder array.Builder) bool {
	if v == nil {
		builder.AppendNull()
		return true
	}
	switch b := builder.(type) {
	case *array.StructBuilder:
		b.Append(true)
		for i, f := range b.Type().(*arrow.StructType).Fields() {
			if !v.Fields[f.Name].appendTo(b.FieldBuilder(i)) {
				return false
			}
		}
		return true
	case *array.FixedSizeListBuilder:
		return false
	case *array.MapBuilder:
		b.Append(true)
		for _, entry := range v.Items {
			if entry == nil || entry.Fields["key"] == nil || !entry.Fields["key"].appendTo(b.KeyBuilder()) || !entry.Fields["value"].appendTo(b.ItemBuilder()) {
				return false
			}
		}
		return true
	case array.VarLenListLikeBuilder:
		b.AppendWithSize(true, len(v.Items))
		for _, item := range v.Items {
			if !item.appendTo(b.ValueBuilder()) {
				return false
			}
		}
		return true
	}
	return appendBytes(builder, v.Bytes)
}

func appendBytes(builder array.Builder, value []byte) bool {
	t := builder.Type()
	if d, ok := t.(*arrow.DictionaryType); ok {
		t = d.ValueType
	}
	if text, ok := t.(arrow.BinaryDataType); ok && text.IsUtf8() && !utf8.Valid(value) {
		return false
	}
	if fixed, ok := t.(arrow.FixedWidthDataType); ok && len(value) != (fixed.BitWidth()+7)/8 {
		return false
	}
	switch b := builder.(type) {
	case interface{ AppendString(string) }:
		b.AppendString(string(value))
	case interface{ AppendString(string) error }: // a dictionary
		return b.AppendString(string(value)) == nil
	case *array.FixedSizeBinaryBuilder:
		b.Append(value)
	case *array.BooleanBuilder:
		b.Append(value[0] != 0)
	default:
		return appendAs[int8](b, value) || appendAs[int16](b, value) || appendAs[int32](b, value) || appendAs[int64](b, value) ||
			appendAs[float32](b, value) || appendAs[float64](b, value) || appendAs[decimal128.Num](b, value) ||
			appendAs[arrow.Date32](b, value) || appendAs[arrow.Time64](b, value) || appendAs[arrow.Timestamp](b, value)
	}
	return true
}

func appendAs[T arrow.FixedWidthType](builder array.Builder, value []byte) bool {
	b, ok := builder.(interface{ Append(T) })
	if ok {
		aligned := make([]T, 1)
		copy(arrow.GetBytes(aligned), value)
		b.Append(aligned[0])
	}
	return ok
}
