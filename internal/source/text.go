package source

import (
	"errors"
	"fmt"
	"math/big"
	"slices"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/google/uuid"

	"github.com/chevron/chevron/internal/source/unify"
)

// ParseValues reads a partition's values as a type. One that is not of the type becomes null, and
// misfits says why, by its position.
func ParseValues(values []*string, t arrow.DataType, mem memory.Allocator) (data arrow.ArrayData, misfits map[int]error) {
	builder := array.NewBuilder(mem, t)
	defer builder.Release()
	misfits = map[int]error{}
	for i, value := range values {
		if value != nil {
			if err := appendText(builder, *value); err != nil {
				misfits[i] = fmt.Errorf("%q is not a %s: %w", *value, t, err)
			}
		}
		if builder.Len() == i { // some builders add a null of their own for what they refuse
			builder.AppendNull()
		}
	}
	built := builder.NewArray()
	defer built.Release()
	built.Data().Retain()
	return built.Data(), misfits
}

func appendText(builder array.Builder, text string) error {
	t := builder.Type()
	if arrow.IsNested(t.ID()) || t.ID() == arrow.NULL {
		return errors.New("a path cannot hold one")
	}
	if unify.IsText(t) && !utf8.ValidString(text) {
		return errors.New("invalid UTF-8")
	}
	if decimal, ok := t.(arrow.DecimalType); ok && !hasScale(text, decimal.GetScale()) {
		return errors.New("it would be rounded")
	}
	switch b := builder.(type) {
	case interface{ AppendString(string) }:
		b.AppendString(text)
		return nil
	case interface{ AppendString(string) error }: // a dictionary
		return b.AppendString(text)
	case *array.FixedSizeBinaryBuilder:
		return appendFixed(b, text)
	}
	if slices.Contains(timeTypes, t.ID()) {
		ticks, err := parseTime(text, t)
		if err != nil {
			return err
		}
		appendTicks(builder, ticks)
		return nil
	}
	if text == array.NullValueStr {
		return errors.New("invalid syntax")
	}
	return builder.AppendValueFromString(text)
}

// appendFixed takes the bytes themselves, or a UUID's usual text.
func appendFixed(builder *array.FixedSizeBinaryBuilder, text string) error {
	value, width := []byte(text), builder.Type().(*arrow.FixedSizeBinaryType).ByteWidth
	if id, err := uuid.Parse(text); err == nil && width == len(id) {
		value = id[:]
	}
	if len(value) != width {
		return fmt.Errorf("it has %d bytes", len(value))
	}
	builder.Append(value)
	return nil
}

// hasScale reports whether a number has at most so many digits after the point, or is no number at all.
func hasScale(text string, scale int32) bool {
	number, ok := new(big.Rat).SetString(text)
	return !ok || number.Mul(number, new(big.Rat).SetInt(new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale)), nil))).IsInt()
}
