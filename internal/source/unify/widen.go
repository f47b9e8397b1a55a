package unify

import (
	"github.com/apache/arrow-go/v18/arrow"
)

func valuesOf(t arrow.DataType) arrow.DataType {
	if d, ok := t.(*arrow.DictionaryType); ok {
		return d.ValueType
	}
	return t
}

// IsText reports whether t is any layout of strings.
func IsText(t arrow.DataType) bool {
	id := valuesOf(t).ID()
	return id == arrow.STRING || id == arrow.LARGE_STRING || id == arrow.STRING_VIEW
}

// isBytes reports whether t is a layout of BYTE_ARRAY values. The decoder gives any of them.
func isBytes(t arrow.DataType) bool {
	id := valuesOf(t).ID()
	return IsText(t) || id == arrow.BINARY || id == arrow.LARGE_BINARY || id == arrow.BINARY_VIEW
}

func bitsOf(t arrow.DataType) int { return t.(arrow.FixedWidthDataType).BitWidth() }

// widen returns the narrowest type that holds every value of two leaf types, or nil.
func widen(a, b arrow.DataType) arrow.DataType {
	if a.ID() > b.ID() { // so integers come before floats, and floats before decimals
		a, b = b, a
	}
	x, y := a.ID(), b.ID()
	switch {
	case x == arrow.NULL || arrow.TypeEqual(a, b):
		return b
	case isBytes(a) && isBytes(b):
		return widenBytes(a, b)
	case arrow.IsInteger(x) && arrow.IsInteger(y):
		return widenIntegers(a, b)
	case arrow.IsFloating(x) && arrow.IsFloating(y):
		return b
	case arrow.IsInteger(x) && arrow.IsFloating(y): // cast refuses a 64-bit integer that a float64 would round
		if bitsOf(a) <= 16 && y != arrow.FLOAT64 {
			return arrow.PrimitiveTypes.Float32
		}
		return arrow.PrimitiveTypes.Float64
	case (arrow.IsInteger(x) || arrow.IsDecimal(x)) && arrow.IsDecimal(y):
		return widenDecimals(a, b)
	}
	return widenTimes(a, b)
}

func widenBytes(a, b arrow.DataType) arrow.DataType {
	t := arrow.DataType(arrow.BinaryTypes.Binary)
	if IsText(a) && IsText(b) {
		t = arrow.BinaryTypes.String
	}
	if a.ID() == arrow.DICTIONARY && b.ID() == arrow.DICTIONARY {
		ordered := a.(*arrow.DictionaryType).Ordered && b.(*arrow.DictionaryType).Ordered
		return &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int32, ValueType: t, Ordered: ordered}
	}
	return t
}

var signedOf = map[int]arrow.DataType{16: arrow.PrimitiveTypes.Int16, 32: arrow.PrimitiveTypes.Int32, 64: arrow.PrimitiveTypes.Int64}

func widenIntegers(a, b arrow.DataType) arrow.DataType {
	if arrow.IsSignedInteger(a.ID()) == arrow.IsSignedInteger(b.ID()) {
		return b
	}
	if arrow.IsSignedInteger(a.ID()) {
		a, b = b, a
	}
	if t, ok := signedOf[max(2*bitsOf(a), bitsOf(b))]; ok {
		return t
	}
	return widenDecimals(a, b)
}

var integerDigits = map[arrow.Type]int32{
	arrow.INT8: 3, arrow.UINT8: 3, arrow.INT16: 5, arrow.UINT16: 5, arrow.INT32: 10, arrow.UINT32: 10, arrow.INT64: 19, arrow.UINT64: 20,
}

// digitsOf returns the digits of an integer or a decimal, before and after the point.
func digitsOf(t arrow.DataType) (whole, scale int32) {
	if d, ok := t.(arrow.DecimalType); ok {
		return d.GetPrecision() - d.GetScale(), d.GetScale()
	}
	return integerDigits[t.ID()], 0
}

func widenDecimals(a, b arrow.DataType) arrow.DataType {
	wholeA, scaleA := digitsOf(a)
	wholeB, scaleB := digitsOf(b)
	scale := max(scaleA, scaleB)
	switch precision := max(wholeA, wholeB) + scale; {
	case precision > 76:
		return nil
	case precision > 38:
		return &arrow.Decimal256Type{Precision: precision, Scale: scale}
	default:
		return &arrow.Decimal128Type{Precision: precision, Scale: scale}
	}
}

// widenTimes takes the finer unit. An instant and a wall-clock time do not mix.
func widenTimes(a, b arrow.DataType) arrow.DataType {
	x, okA := a.(arrow.TemporalWithUnit)
	y, okB := b.(arrow.TemporalWithUnit)
	if !okA || !okB || a.ID() != b.ID() && (a.ID() != arrow.TIME32 || b.ID() != arrow.TIME64) {
		return nil
	}
	if x.TimeUnit() > y.TimeUnit() {
		x, y = y, x
	}
	finer, ok := y.(*arrow.TimestampType)
	if !ok {
		return y
	}
	switch zone := x.(*arrow.TimestampType).TimeZone; {
	case zone == finer.TimeZone:
		return finer
	case zone != "" && finer.TimeZone != "":
		return &arrow.TimestampType{Unit: finer.Unit, TimeZone: "UTC"}
	}
	return nil
}

// holds reports whether every value of the leaf type have can be given as want.
func holds(want, have arrow.DataType) bool {
	wide := widen(want, have)
	switch w := wide.(type) {
	case nil:
		return false
	case arrow.DecimalType:
		whole, scale := digitsOf(want)
		return arrow.IsDecimal(want.ID()) && whole+scale == w.GetPrecision()
	case *arrow.TimestampType:
		t, ok := want.(*arrow.TimestampType)
		return ok && t.Unit == w.Unit
	}
	return isBytes(want) || arrow.TypeEqual(wide, want)
}
