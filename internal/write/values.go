package write

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"

	tg "github.com/chevron/chevron/thriftgen"
)

// width returns the bytes in a stored value, or 0 for booleans and byte arrays.
func (l *leaf) width() int {
	switch l.element.GetType() {
	case tg.Type_INT32, tg.Type_FLOAT:
		return 4
	case tg.Type_INT64, tg.Type_DOUBLE:
		return 8
	default:
		return int(l.element.GetTypeLength())
	}
}

// plain returns the values of a at the given indices, in the PLAIN encoding.
func (l *leaf) plain(a arrow.Array, at []int32) ([]byte, error) {
	if len(at) == 0 {
		return nil, nil
	}
	var out []byte
	switch a := a.(type) {
	case *array.Boolean:
		out = make([]byte, (len(at)+7)/8)
		for i, index := range at {
			bitutil.SetBitTo(out, i, a.Value(int(index)))
		}
	case interface{ Value(int) string }:
		out = withLengths(at, a.Value)
	case interface{ ValueString(int) string }:
		out = withLengths(at, a.ValueString)
	default:
		return l.fixed(a.Data(), at)
	}
	return out, nil
}

func withLengths(at []int32, value func(int) string) (out []byte) {
	for _, index := range at {
		v := value(int(index))
		out = append(binary.LittleEndian.AppendUint32(out, uint32(len(v))), v...)
	}
	return out
}

// fixed stores values of a fixed width, which may not be Arrow's width, unit or byte order.
func (l *leaf) fixed(d arrow.ArrayData, at []int32) ([]byte, error) {
	t := d.DataType().(arrow.FixedWidthDataType)
	from, to := t.Bytes(), l.width()
	src := d.Buffers()[1].Bytes()[d.Offset()*from:]
	out := make([]byte, 0, len(at)*to+8)
	multiplier, divisor := scaleOf(t)
	isDecimal := arrow.IsDecimal(t.ID())
	for _, index := range at {
		v := src[int(index)*from:][:from]
		switch {
		case isDecimal && to > 8:
			out = append(out, v[:to]...)
			slices.Reverse(out[len(out)-to:])
		case isDecimal || from == to && multiplier == 1:
			out = append(out, v[:to]...)
		default:
			n := integerOf(v, !arrow.IsUnsignedInteger(t.ID()))
			if limit := int64(math.MaxInt64) >> (64 - 8*to); n/divisor > limit/multiplier || n/divisor < -limit/multiplier {
				return nil, fmt.Errorf("the %s value %d is out of Parquet's range", t, n)
			}
			out = binary.LittleEndian.AppendUint64(out, uint64(n/divisor*multiplier))[:len(out)+to]
		}
	}
	return out, nil
}

// scaleOf returns how a type's unit becomes the stored one.
func scaleOf(t arrow.DataType) (multiplier, divisor int64) {
	if t.ID() == arrow.DATE64 {
		return 1, 86_400_000
	}
	if temporal, ok := t.(arrow.TemporalWithUnit); ok && t.ID() != arrow.DURATION && temporal.TimeUnit() == arrow.Second {
		return 1000, 1
	}
	return 1, 1
}

// integerOf reads up to eight little-endian bytes.
func integerOf(v []byte, signed bool) int64 {
	var word [8]byte
	spare := 64 - 8*copy(word[:], v)
	n := int64(binary.LittleEndian.Uint64(word[:]))
	if signed {
		return n << spare >> spare
	}
	return n
}

// longestBound is the length past which a byte array makes its chunk go without bounds.
const longestBound = 256

// bounds follows the least and the greatest value of a chunk.
type bounds struct {
	min, max []byte
	void     bool // a value has no place in the order, or is too long to repeat in the footer
}

// add takes in a page of PLAIN values.
func (b *bounds) add(l *leaf, plain []byte) {
	compare := l.order()
	b.void = b.void || compare == nil
	for width := l.width(); len(plain) > 0 && !b.void; {
		size := width
		if width == 0 {
			size, plain = int(binary.LittleEndian.Uint32(plain)), plain[4:]
		}
		v := plain[:size]
		plain = plain[size:]
		b.void = size > longestBound || compare(v, v) != 0
		if b.min == nil || compare(v, b.min) < 0 {
			b.min = bytes.Clone(v)
		}
		if b.max == nil || compare(v, b.max) > 0 {
			b.max = bytes.Clone(v)
		}
	}
}

// store sets the statistics' bounds. A zero stands for both zeros, as the format asks.
func (b *bounds) store(l *leaf, statistics *tg.Statistics) {
	if b.void || b.min == nil {
		return
	}
	if t := l.element.GetType(); t == tg.Type_FLOAT || t == tg.Type_DOUBLE {
		last, zero := len(b.min)-1, make([]byte, len(b.min))
		if l.order()(b.min, zero) == 0 {
			b.min[last] = 0x80
		}
		if l.order()(b.max, zero) == 0 {
			b.max[last] = 0
		}
	}
	statistics.MinValue, statistics.MaxValue = b.min, b.max
}

// order returns the type's comparison of stored values, or nil if we write no bounds for the type.
func (l *leaf) order() func(a, b []byte) int {
	logical := cmp.Or(l.element.LogicalType, &tg.LogicalType{})
	unsigned := logical.INTEGER != nil && !logical.INTEGER.IsSigned
	switch t := l.element.GetType(); {
	case t == tg.Type_INT32 && unsigned:
		return compareAs[uint32]
	case t == tg.Type_INT32:
		return compareAs[int32]
	case t == tg.Type_INT64 && unsigned:
		return compareAs[uint64]
	case t == tg.Type_INT64:
		return compareAs[int64]
	case t == tg.Type_FLOAT:
		return compareAs[float32]
	case t == tg.Type_DOUBLE:
		return compareAs[float64]
	case t == tg.Type_BOOLEAN || logical.DECIMAL != nil || logical.FLOAT16 != nil || logical.GEOMETRY != nil || logical.GEOGRAPHY != nil:
		return nil
	default:
		return bytes.Compare
	}
}

// compareAs finds a NaN unequal to itself.
func compareAs[T cmp.Ordered](a, b []byte) int {
	switch x, y := *(*T)(unsafe.Pointer(&a[0])), *(*T)(unsafe.Pointer(&b[0])); {
	case x == y:
		return 0
	case x < y:
		return -1
	}
	return 1
}
