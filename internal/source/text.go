package source

import (
	"errors"
	"fmt"
	"regexp"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// textArray parses values as a type.
func textArray(values []*string, t arrow.DataType, mem memory.Allocator) (arrow.ArrayData, error) {
	if _, nested := t.(arrow.NestedType); nested || t.ID() == arrow.NULL {
		return nil, fmt.Errorf("a path cannot hold a %s", t)
	}
	builder := array.NewBuilder(mem, t)
	defer builder.Release()
	for _, value := range values {
		if value == nil {
			builder.AppendNull()
		} else if err := appendText(builder, *value); err != nil {
			return nil, fmt.Errorf("%q is not a %s: %w", *value, t, err)
		}
	}
	built := builder.NewArray()
	defer built.Release()
	built.Data().Retain()
	return built.Data(), nil
}

// trailingZeros matches those of a fraction of a second, which pyarrow writes whatever the unit.
var trailingZeros = regexp.MustCompile(`(:\d\d)(?:\.0+|(\.\d*[1-9])0+)\b`)

func appendText(builder array.Builder, text string) error {
	if isText(builder.Type()) && !utf8.ValidString(text) {
		return errors.New("invalid UTF-8")
	}
	switch b := builder.(type) {
	case interface{ AppendString(string) }:
		b.AppendString(text)
		return nil
	case interface{ AppendString(string) error }: // a dictionary
		return b.AppendString(text)
	case *array.TimestampBuilder, *array.Time32Builder, *array.Time64Builder:
		text = trailingZeros.ReplaceAllString(text, "$1$2")
	}
	return builder.AppendValueFromString(text)
}
