package schema

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/chevron/chevron/internal/base/errs"
	"github.com/chevron/chevron/internal/format/footer"
	"github.com/chevron/chevron/thriftgen"
)

// convertedNull is not in the format. Old parquet-cpp wrote it for Arrow's null type.
const convertedNull thriftgen.ConvertedType = 24

// The digits that Arrow's decimals hold.
const maxDigits128, maxDigits256 = 38, 76

// leafType returns a leaf's type before hints and options. With an error it returns a placeholder.
func leafType(e *footer.Element) (arrow.DataType, error) {
	stored := physicalType(e)
	if stored == nil {
		return arrow.Null, errs.Unsupported("physical type %d", e.Type)
	}
	if e.Type == thriftgen.Type_FIXED_LEN_BYTE_ARRAY && e.TypeLength <= 0 {
		return arrow.Null, errs.Corrupt("a FIXED_LEN_BYTE_ARRAY of length %d", e.TypeLength)
	}
	annotated, err := annotatedType(e)
	if annotated == nil {
		return stored, err
	}
	return annotated, nil
}

func physicalType(e *footer.Element) arrow.DataType {
	switch e.Type {
	case thriftgen.Type_BOOLEAN:
		return arrow.FixedWidthTypes.Boolean
	case thriftgen.Type_INT32:
		return arrow.PrimitiveTypes.Int32
	case thriftgen.Type_INT64:
		return arrow.PrimitiveTypes.Int64
	case thriftgen.Type_INT96:
		return &arrow.TimestampType{Unit: arrow.Nanosecond}
	case thriftgen.Type_FLOAT:
		return arrow.PrimitiveTypes.Float32
	case thriftgen.Type_DOUBLE:
		return arrow.PrimitiveTypes.Float64
	case thriftgen.Type_BYTE_ARRAY:
		return arrow.BinaryTypes.Binary
	case thriftgen.Type_FIXED_LEN_BYTE_ARRAY:
		return &arrow.FixedSizeBinaryType{ByteWidth: int(e.TypeLength)}
	default:
		return nil
	}
}

// annotatedType returns the type that a leaf's annotation gives it. That is nil if there is
// none, or it is unknown, or it does not apply to the physical type.
func annotatedType(e *footer.Element) (arrow.DataType, error) {
	l := e.Logical
	switch {
	case l == nil && e.Converted == thriftgen.ConvertedType_DECIMAL:
		return decimalType(e, e.Precision, e.Scale)
	case l == nil:
		return convertedType(e), nil
	case l.DECIMAL != nil:
		return decimalType(e, l.DECIMAL.Precision, l.DECIMAL.Scale)
	default:
		return logicalType(e, l), nil
	}
}

func logicalType(e *footer.Element, l *thriftgen.LogicalType) arrow.DataType {
	switch {
	case l.UNKNOWN != nil:
		return arrow.Null
	case l.STRING != nil, l.JSON != nil:
		return on(e, thriftgen.Type_BYTE_ARRAY, arrow.BinaryTypes.String)
	case l.ENUM != nil, l.BSON != nil, l.GEOMETRY != nil, l.GEOGRAPHY != nil:
		return on(e, thriftgen.Type_BYTE_ARRAY, arrow.BinaryTypes.Binary)
	case l.DATE != nil:
		return on(e, thriftgen.Type_INT32, arrow.FixedWidthTypes.Date32)
	case l.INTEGER != nil:
		return integerOn(e, int(l.INTEGER.BitWidth), l.INTEGER.IsSigned)
	case l.UUID != nil:
		return onFixed(e, 16, physicalType(e))
	case l.FLOAT16 != nil:
		return onFixed(e, 2, arrow.FixedWidthTypes.Float16)
	case l.TIME != nil:
		if unit, ok := timeUnit(l.TIME.Unit); ok {
			return timeOn(e, unit)
		}
	case l.TIMESTAMP != nil:
		if unit, ok := timeUnit(l.TIMESTAMP.Unit); ok {
			return timestampOn(e, unit, l.TIMESTAMP.IsAdjustedToUTC)
		}
	}
	return nil
}

func convertedType(e *footer.Element) arrow.DataType {
	switch c := e.Converted; c {
	case thriftgen.ConvertedType_UTF8, thriftgen.ConvertedType_JSON:
		return on(e, thriftgen.Type_BYTE_ARRAY, arrow.BinaryTypes.String)
	case thriftgen.ConvertedType_ENUM, thriftgen.ConvertedType_BSON:
		return on(e, thriftgen.Type_BYTE_ARRAY, arrow.BinaryTypes.Binary)
	case thriftgen.ConvertedType_DATE:
		return on(e, thriftgen.Type_INT32, arrow.FixedWidthTypes.Date32)
	case thriftgen.ConvertedType_TIME_MILLIS:
		return timeOn(e, arrow.Millisecond)
	case thriftgen.ConvertedType_TIME_MICROS:
		return timeOn(e, arrow.Microsecond)
	case thriftgen.ConvertedType_TIMESTAMP_MILLIS:
		return timestampOn(e, arrow.Millisecond, true)
	case thriftgen.ConvertedType_TIMESTAMP_MICROS:
		return timestampOn(e, arrow.Microsecond, true)
	case thriftgen.ConvertedType_UINT_8, thriftgen.ConvertedType_UINT_16, thriftgen.ConvertedType_UINT_32, thriftgen.ConvertedType_UINT_64:
		return integerOn(e, 8<<(c-thriftgen.ConvertedType_UINT_8), false)
	case thriftgen.ConvertedType_INT_8, thriftgen.ConvertedType_INT_16, thriftgen.ConvertedType_INT_32, thriftgen.ConvertedType_INT_64:
		return integerOn(e, 8<<(c-thriftgen.ConvertedType_INT_8), true)
	case convertedNull:
		return arrow.Null
	case thriftgen.ConvertedType_INTERVAL:
		return onFixed(e, 12, physicalType(e))
	default:
		return nil
	}
}

// on returns t if the leaf has the physical type, else nil.
func on(e *footer.Element, physical thriftgen.Type, t arrow.DataType) arrow.DataType {
	if e.Type != physical {
		return nil
	}
	return t
}

func onFixed(e *footer.Element, length int32, t arrow.DataType) arrow.DataType {
	if e.TypeLength != length {
		return nil
	}
	return on(e, thriftgen.Type_FIXED_LEN_BYTE_ARRAY, t)
}

var (
	signedTypes = map[int]arrow.DataType{
		8: arrow.PrimitiveTypes.Int8, 16: arrow.PrimitiveTypes.Int16, 32: arrow.PrimitiveTypes.Int32, 64: arrow.PrimitiveTypes.Int64,
	}
	unsignedTypes = map[int]arrow.DataType{
		8: arrow.PrimitiveTypes.Uint8, 16: arrow.PrimitiveTypes.Uint16, 32: arrow.PrimitiveTypes.Uint32, 64: arrow.PrimitiveTypes.Uint64,
	}
)

// integerType returns nil for a width that Arrow lacks.
func integerType(bits int, signed bool) arrow.DataType {
	if signed {
		return signedTypes[bits]
	}
	return unsignedTypes[bits]
}

func integerOn(e *footer.Element, bits int, signed bool) arrow.DataType {
	if bits == 64 {
		return on(e, thriftgen.Type_INT64, integerType(bits, signed))
	}
	return on(e, thriftgen.Type_INT32, integerType(bits, signed))
}

func timeUnit(u *thriftgen.TimeUnit) (arrow.TimeUnit, bool) {
	switch {
	case u == nil:
		return 0, false
	case u.MILLIS != nil:
		return arrow.Millisecond, true
	case u.MICROS != nil:
		return arrow.Microsecond, true
	default:
		return arrow.Nanosecond, u.NANOS != nil
	}
}

func timeOn(e *footer.Element, unit arrow.TimeUnit) arrow.DataType {
	if unit == arrow.Millisecond {
		return on(e, thriftgen.Type_INT32, &arrow.Time32Type{Unit: unit})
	}
	return on(e, thriftgen.Type_INT64, &arrow.Time64Type{Unit: unit})
}

func timestampOn(e *footer.Element, unit arrow.TimeUnit, utc bool) arrow.DataType {
	t := &arrow.TimestampType{Unit: unit}
	if utc {
		t.TimeZone = "UTC"
	}
	if e.Logical != nil && onFixed(e, 12, t) != nil {
		return t
	}
	return on(e, thriftgen.Type_INT64, t)
}

// decimalType refuses what it cannot represent, since the unscaled integers would pass for values.
func decimalType(e *footer.Element, precision, scale int32) (arrow.DataType, error) {
	switch e.Type {
	case thriftgen.Type_INT32, thriftgen.Type_INT64, thriftgen.Type_BYTE_ARRAY, thriftgen.Type_FIXED_LEN_BYTE_ARRAY:
	default:
		return nil, nil
	}
	switch {
	case precision < 1 || scale < 0 || scale > precision:
		return nil, errs.Corrupt("a decimal of precision %d and scale %d", precision, scale)
	case precision > maxDigits256:
		return nil, errs.Unsupported("a decimal of %d digits; Arrow holds 76", precision)
	case precision > maxDigits128:
		return &arrow.Decimal256Type{Precision: precision, Scale: scale}, nil
	default:
		return &arrow.Decimal128Type{Precision: precision, Scale: scale}, nil
	}
}
