package testfile

import (
	"fmt"
	"math/big"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/decimal256"
	"github.com/apache/arrow-go/v18/arrow/float16"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// Batch builds an Arrow batch, on Go's heap, from rows in the form of [Rows].
func Batch(schema *arrow.Schema, rows []any) arrow.RecordBatch {
	b := array.NewRecordBuilder(memory.DefaultAllocator, schema)
	defer b.Release()
	for _, row := range rows {
		for i, value := range row.([]any) {
			build(b.Field(i), value)
		}
	}
	return b.NewRecordBatch()
}

type appender[T any] interface{ Append(T) }

func build(builder array.Builder, value any) {
	if value == nil {
		builder.AppendNull()
		return
	}
	switch b := builder.(type) {
	case *array.StructBuilder:
		b.Append(true)
		for i, field := range value.([]any) {
			build(b.FieldBuilder(i), field)
		}
	case array.ListLikeBuilder:
		b.Append(true)
		for _, element := range value.([]any) {
			build(b.ValueBuilder(), element)
		}
	case *array.BinaryDictionaryBuilder:
		must(0, b.AppendString(value.(string)))
	case appender[string]:
		b.Append(value.(string))
	case appender[[]byte]:
		b.Append([]byte(value.(string)))
	case appender[bool]:
		b.Append(value.(bool))
	case appender[float16.Num]:
		b.Append(value.(float16.Num))
	case appender[float32]:
		b.Append(value.(float32))
	case appender[float64]:
		b.Append(value.(float64))
	case appender[decimal128.Num]:
		b.Append(decimal128.FromBigInt(value.(*big.Int)))
	case appender[decimal256.Num]:
		b.Append(decimal256.FromBigInt(value.(*big.Int)))
	case appender[arrow.Date32]:
		b.Append(arrow.Date32(value.(int64)))
	case appender[arrow.Time32]:
		b.Append(arrow.Time32(value.(int64)))
	case appender[arrow.Time64]:
		b.Append(arrow.Time64(value.(int64)))
	case appender[arrow.Timestamp]:
		b.Append(arrow.Timestamp(value.(int64)))
	case appender[arrow.Duration]:
		b.Append(arrow.Duration(value.(int64)))
	default:
		must(0, b.AppendValueFromString(fmt.Sprint(value)))
	}
}
