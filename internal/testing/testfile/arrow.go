package testfile

import (
	"fmt"
	"math/big"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/chevron/chevron/thriftgen"
)

// FromArrow describes a file of the batch, with its schema as the ARROW:schema hint.
func FromArrow(batch arrow.RecordBatch) File {
	f := File{ArrowSchema: batch.Schema()}
	for i, field := range batch.Schema().Fields() {
		f.Columns = append(f.Columns, NodeOf(field).With(Values(batch.Column(i))...))
	}
	return f
}

// NodeOf returns the Parquet field that usually stores an Arrow field.
func NodeOf(field arrow.Field) Node {
	n := requiredNode(field.Name, field.Type)
	if field.Nullable {
		return n.Optional()
	}
	return n
}

func requiredNode(name string, dt arrow.DataType) Node {
	switch t := dt.(type) {
	case *arrow.StructType:
		return Group(name, each(t.Fields(), NodeOf)...)
	case *arrow.MapType:
		return Map(name, NodeOf(t.KeyField()), NodeOf(t.ItemField()))
	case arrow.ListLikeType:
		return List(name, NodeOf(t.ElemField()))
	case *arrow.DictionaryType:
		return requiredNode(name, t.ValueType)
	case *arrow.NullType:
		return Int32(name).Logical(thriftgen.LogicalType{UNKNOWN: &thriftgen.NullType{}})
	case *arrow.BooleanType:
		return Leaf(name, thriftgen.Type_BOOLEAN)
	case *arrow.Float16Type:
		return Fixed(name, 2).Logical(thriftgen.LogicalType{FLOAT16: &thriftgen.Float16Type{}})
	case *arrow.Float32Type:
		return Leaf(name, thriftgen.Type_FLOAT)
	case *arrow.Float64Type:
		return Leaf(name, thriftgen.Type_DOUBLE)
	case *arrow.FixedSizeBinaryType:
		return Fixed(name, t.ByteWidth)
	case arrow.BinaryDataType:
		if t.IsUtf8() {
			return String(name)
		}
		return Binary(name)
	case arrow.DecimalType:
		return decimalNode(name, t.GetPrecision()).Decimal(t.GetPrecision(), t.GetScale())
	case *arrow.Date32Type:
		return Int32(name).Logical(thriftgen.LogicalType{DATE: &thriftgen.DateType{}})
	case *arrow.Time32Type:
		return Int32(name).Logical(thriftgen.LogicalType{TIME: &thriftgen.TimeType{Unit: Unit(t.Unit)}})
	case *arrow.Time64Type:
		return Int64(name).Logical(thriftgen.LogicalType{TIME: &thriftgen.TimeType{Unit: Unit(t.Unit)}})
	case *arrow.TimestampType:
		return Int64(name).Logical(thriftgen.LogicalType{
			TIMESTAMP: &thriftgen.TimestampType{IsAdjustedToUTC: t.TimeZone != "", Unit: Unit(t.Unit)},
		})
	case *arrow.DurationType:
		return Int64(name)
	}
	if !arrow.IsInteger(dt.ID()) {
		panic(fmt.Sprint("testfile: cannot store ", dt))
	}
	n, width := Int32(name), dt.(arrow.FixedWidthDataType).BitWidth()
	if width == 64 {
		n = Int64(name)
	}
	return n.Logical(thriftgen.LogicalType{
		INTEGER: &thriftgen.IntType{BitWidth: int8(width), IsSigned: arrow.IsSignedInteger(dt.ID())},
	})
}

// decimalNode picks by precision, so that a range of precisions covers all four physical types.
func decimalNode(name string, precision int32) Node {
	switch {
	case precision%3 == 1:
		return Binary(name)
	case precision%3 == 2 || precision > 18:
		return Fixed(name, powerOfTen(precision).BitLen()/8+1)
	case precision > 9:
		return Int64(name)
	}
	return Int32(name)
}

func powerOfTen(n int32) *big.Int { return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil) }

// Unit returns Parquet's name for a unit other than seconds.
func Unit(unit arrow.TimeUnit) *thriftgen.TimeUnit {
	return map[arrow.TimeUnit]*thriftgen.TimeUnit{
		arrow.Millisecond: {MILLIS: &thriftgen.MilliSeconds{}},
		arrow.Microsecond: {MICROS: &thriftgen.MicroSeconds{}},
		arrow.Nanosecond:  {NANOS: &thriftgen.NanoSeconds{}},
	}[unit]
}

// Values copies an array into Go values, whatever its layout. Integers and times become int64, or
// uint64 if unsigned, all bytes become strings, and decimals their unscaled *big.Int.
func Values(a arrow.Array) []any {
	value := getter(a)
	return Series(a.Len(), func(i int) any {
		if a.DataType().ID() == arrow.NULL || a.IsNull(i) {
			return nil
		}
		return value(i)
	})
}

type indexed[T any] interface{ Value(i int) T }

func getter(in arrow.Array) func(i int) any {
	switch a := in.(type) {
	case *array.Null:
		return nil
	case array.ExtensionArray:
		return getter(a.Storage())
	case *array.Struct:
		fields := make([][]any, a.NumField())
		for k := range fields {
			fields[k] = Values(a.Field(k))
		}
		return func(i int) any { return each(fields, func(field []any) any { return field[i] }) }
	case array.ListLike:
		elements := Values(a.ListValues())
		return func(i int) any {
			from, to := a.ValueOffsets(i)
			return elements[from:to:to]
		}
	case *array.Dictionary:
		entries := Values(a.Dictionary())
		return func(i int) any { return entries[a.GetValueIndex(i)] }
	case indexed[string]:
		return func(i int) any { return string([]byte(a.Value(i))) }
	case indexed[[]byte]:
		return func(i int) any { return string(a.Value(i)) }
	case *array.Boolean:
		return func(i int) any { return a.Value(i) }
	case *array.Float16:
		return func(i int) any { return a.Value(i) }
	case *array.Float32:
		return func(i int) any { return a.Value(i) }
	case *array.Float64:
		return func(i int) any { return a.Value(i) }
	}
	return integerGetter(in.Data())
}

// integerGetter reads little-endian integers of any width.
func integerGetter(d arrow.ArrayData) func(i int) any {
	id, width := d.DataType().ID(), d.DataType().(arrow.FixedWidthDataType).Bytes()
	return func(i int) any {
		v := d.Buffers()[1].Bytes()[(d.Offset()+i)*width:][:width]
		if _, ok := d.DataType().(arrow.DecimalType); ok {
			bigEndian := make([]byte, width)
			for k, b := range v {
				bigEndian[width-1-k] = b
			}
			return twosComplement(bigEndian)
		}
		if width > 8 {
			return string(v)
		}
		var word [8]byte
		copy(word[:], v)
		if arrow.IsUnsignedInteger(id) {
			return le.Uint64(word[:])
		}
		return int64(le.Uint64(word[:])) << (64 - 8*width) >> (64 - 8*width)
	}
}
