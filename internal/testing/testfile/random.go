package testfile

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/float16"

	"github.com/chevron/chevron/thriftgen"
)

// Seeded returns a random source that depends on the seed alone.
func Seeded(seed int) *rand.Rand { return rand.New(rand.NewPCG(uint64(seed), 0)) } //nolint:gosec // tests must repeat

// Pick returns one of the choices.
func Pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

// OneIn is true once in n calls.
func OneIn(r *rand.Rand, n int) bool { return r.IntN(n) == 0 }

// RandomFile describes a file of random values in a random layout, with schema as its ARROW:schema.
func RandomFile(r *rand.Rand, schema *arrow.Schema, rows int) File {
	f := File{ArrowSchema: schema, GroupRows: Pick(r, 0, 0, rows/2+1, rows/5+1)}
	for _, field := range schema.Fields() {
		f.Columns = append(f.Columns, NodeOf(field).With(RandomValues(r, field, rows)...))
	}
	f.LayoutOf = func(_ string, physical thriftgen.Type) Layout { return RandomLayout(r, physical) }
	return f
}

// RandomLayout returns a layout that a reader must accept for the type.
func RandomLayout(r *rand.Rand, physical thriftgen.Type) Layout {
	l := Layout{
		Codec: Pick(r, Codecs...), Encoding: Pick(r, Encodings(physical)...), V2: OneIn(r, 2),
		DictionaryPages: Pick(r, 0, 0, 1, 3), CodeBits: Pick(r, 0, 0, r.IntN(33)),
		PageValues: Pick(r, 0, 3, 20, 64, 150, 1000), PageIndex: OneIn(r, 2), PageStatistics: OneIn(r, 4),
		Checksums: OneIn(r, 4), Bloom: OneIn(r, 4), NoStatistics: OneIn(r, 8),
		BitPackedLevels: OneIn(r, 8), UnpaddedRuns: OneIn(r, 4), WideDeltas: OneIn(r, 4),
	}
	l.SpanRows = !l.V2 && !l.PageIndex && OneIn(r, 2)
	l.EmptyPages = !l.PageIndex && OneIn(r, 12)
	if OneIn(r, 2) {
		l.Random = r
	}
	return l
}

// LeafTypes are the types that RandomSchema draws on, beside decimals and fixed-size binaries.
var LeafTypes = []arrow.DataType{
	arrow.FixedWidthTypes.Boolean, arrow.BinaryTypes.String, arrow.BinaryTypes.Binary,
	arrow.PrimitiveTypes.Int8, arrow.PrimitiveTypes.Int16, arrow.PrimitiveTypes.Int32, arrow.PrimitiveTypes.Int64,
	arrow.PrimitiveTypes.Uint8, arrow.PrimitiveTypes.Uint16, arrow.PrimitiveTypes.Uint32, arrow.PrimitiveTypes.Uint64,
	arrow.FixedWidthTypes.Float16, arrow.PrimitiveTypes.Float32, arrow.PrimitiveTypes.Float64,
	arrow.FixedWidthTypes.Date32, arrow.FixedWidthTypes.Time32ms, arrow.FixedWidthTypes.Time64us,
	arrow.FixedWidthTypes.Timestamp_ms, &arrow.TimestampType{Unit: arrow.Nanosecond},
}

// RandomSchema returns columns c0, c1... that nest up to depth deep. With hinted, they include
// types that only ARROW:schema can restore: large, view, dictionary and fixed-size ones.
func RandomSchema(r *rand.Rand, depth int, hinted bool) *arrow.Schema {
	return arrow.NewSchema(randomFields(r, "c", depth, hinted), nil)
}

func randomFields(r *rand.Rand, prefix string, depth int, hinted bool) []arrow.Field {
	fields := make([]arrow.Field, 1+r.IntN(3))
	for i := range fields {
		fields[i] = randomField(r, fmt.Sprint(prefix, i), depth, hinted)
	}
	return fields
}

func randomField(r *rand.Rand, name string, depth int, hinted bool) arrow.Field {
	f := arrow.Field{Name: name, Nullable: !OneIn(r, 3)}
	child := func(name string) arrow.Field { return randomField(r, name, depth-1, hinted) }
	switch kind := r.IntN(9); {
	case depth == 0 || kind < 3:
		f.Type = randomLeafType(r, hinted)
		f.Nullable = f.Nullable || f.Type.ID() == arrow.NULL
	case kind < 5:
		f.Type = arrow.StructOf(randomFields(r, "f", depth-1, hinted)...)
	case kind == 5:
		key := arrow.Field{Name: "key", Type: Pick[arrow.DataType](r, arrow.BinaryTypes.String, arrow.PrimitiveTypes.Int32)}
		f.Type = arrow.MapOfFields(key, child("value"))
	case kind == 6 && hinted && OneIn(r, 3):
		f.Type = arrow.LargeListOfField(child("element"))
	case kind == 6 && hinted:
		f.Type = arrow.FixedSizeListOfField(1+r.Int32N(4), child("element"))
	default:
		f.Type = arrow.ListOfField(child("element"))
	}
	return f
}

func randomLeafType(r *rand.Rand, hinted bool) arrow.DataType {
	switch kind := r.IntN(16); {
	case kind < 2:
		return arrow.BinaryTypes.String
	case kind == 2:
		return &arrow.FixedSizeBinaryType{ByteWidth: 1 + r.IntN(20)}
	case kind == 3:
		return &arrow.Decimal128Type{Precision: 2 + r.Int32N(37), Scale: 2}
	case kind == 4 && hinted:
		return &arrow.Decimal256Type{Precision: 39 + r.Int32N(38)}
	case kind < 8 && hinted:
		return Pick[arrow.DataType](r, arrow.BinaryTypes.LargeString, arrow.BinaryTypes.LargeBinary, arrow.Null,
			arrow.BinaryTypes.StringView, arrow.BinaryTypes.BinaryView, arrow.FixedWidthTypes.Duration_us,
			&arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int32, ValueType: arrow.BinaryTypes.String})
	}
	return Pick(r, LeafTypes...)
}

// RandomValues returns n values for a field. Each call picks, at every depth, how dense the nulls
// are, how many distinct values there are, and whether lists keep one length.
func RandomValues(r *rand.Rand, field arrow.Field, n int) []any {
	next := fieldSource(r, field)
	return Series(n, func(int) any { return next() })
}

func fieldSource(r *rand.Rand, field arrow.Field) func() any {
	next := typeSource(r, field.Type)
	if !field.Nullable {
		return next
	}
	share, streak, null := Pick(r, 0, 0, 0.01, 0.3, 0.3, 0.9), Pick(r, 1, 1, 40), false
	return func() any {
		if OneIn(r, streak) {
			null = r.Float64() < share
		}
		if null {
			return nil
		}
		return next()
	}
}

func typeSource(r *rand.Rand, dt arrow.DataType) func() any {
	switch t := dt.(type) {
	case *arrow.StructType:
		fields := each(t.Fields(), func(f arrow.Field) func() any { return fieldSource(r, f) })
		return func() any { return each(fields, func(next func() any) any { return next() }) }
	case arrow.ListLikeType:
		element, usual, odd := fieldSource(r, t.ElemField()), 1+r.IntN(4), Pick(r, 0, 0.01, 1, 1)
		if fixed, ok := t.(*arrow.FixedSizeListType); ok {
			usual, odd = int(fixed.Len()), 0
		}
		return func() any {
			n := usual
			if r.Float64() < odd {
				n = r.IntN(1 + usual<<r.IntN(2))
			}
			return Series(n, func(int) any { return element() })
		}
	case *arrow.DictionaryType:
		return typeSource(r, t.ValueType)
	}
	bits := Pick(r, 64, 64, 1+r.IntN(64))
	fresh := func(int) any { return randomValue(r, dt, bits) }
	if distinct := Series(Pick(r, 0, 0, 1, 5, 100), fresh); len(distinct) > 0 {
		return func() any { return Pick(r, distinct...) }
	}
	return func() any { return fresh(0) }
}

// randomValue returns a value in the form of [Values]. bits bounds its magnitude or length.
func randomValue(r *rand.Rand, dt arrow.DataType, bits int) any {
	special := Pick(r, math.NaN(), math.Inf(-1), math.Copysign(0, -1), 0, r.NormFloat64(), r.NormFloat64(), r.NormFloat64())
	switch t := dt.(type) {
	case *arrow.NullType:
		return nil
	case *arrow.BooleanType:
		return OneIn(r, 2)
	case *arrow.Float16Type:
		return float16.New(float32(special))
	case *arrow.Float32Type:
		return float32(special)
	case *arrow.Float64Type:
		return special
	case *arrow.Time32Type, *arrow.Time64Type:
		return r.Int64N(86_400_000)
	case *arrow.FixedSizeBinaryType:
		return string(randomBytes(r, t.ByteWidth))
	case arrow.DecimalType:
		return new(big.Int).Rem(twosComplement(randomBytes(r, 1+bits/2)), powerOfTen(t.GetPrecision()))
	case arrow.BinaryDataType:
		if !t.IsUtf8() {
			return string(randomBytes(r, r.IntN(bits)))
		}
		text := strings.Repeat(Pick(r, "a", "é", "東", "🙂"), r.IntN(bits)>>r.IntN(5))
		return text + Pick(r, "", "\x00", fmt.Sprint(r.IntN(1000)))
	}
	shift := 64 - min(bits, dt.(arrow.FixedWidthDataType).BitWidth())
	if arrow.IsUnsignedInteger(dt.ID()) {
		return r.Uint64() >> shift
	}
	return int64(r.Uint64()) >> shift
}

func randomBytes(r *rand.Rand, n int) []byte {
	out := make([]byte, n)
	for i := range out {
		out[i] = byte(r.Uint32() >> Pick(r, 0, 31))
	}
	return out
}
