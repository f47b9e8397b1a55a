package testfile

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"math/big"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
)

// ErrInvalid marks a batch that fails validation, as against an error from the reader.
var ErrInvalid = errors.New("invalid Arrow data")

// Diff returns nil if two values are equal, and otherwise says where they first differ. Floats
// are compared by their bits. An int in want equals an int64.
func Diff(want, got any) error {
	equal := false
	switch w := want.(type) {
	case []any:
		if g, ok := got.([]any); ok {
			return diffLists(w, g)
		}
	case int:
		equal = int64(w) == got || want == got
	case float32:
		g, ok := got.(float32)
		equal = ok && math.Float32bits(w) == math.Float32bits(g)
	case float64:
		g, ok := got.(float64)
		equal = ok && math.Float64bits(w) == math.Float64bits(g)
	case *big.Int:
		g, ok := got.(*big.Int)
		equal = ok && w.Cmp(g) == 0
	default:
		equal = want == got
	}
	if !equal {
		return fmt.Errorf(" want %T %.200s, got %T %.200s", want, fmt.Sprintf("%#v", want), got, fmt.Sprintf("%#v", got))
	}
	return nil
}

func diffLists(want, got []any) error {
	for i := range min(len(want), len(got)) {
		if err := Diff(want[i], got[i]); err != nil {
			return fmt.Errorf("[%d]%w", i, err)
		}
	}
	if len(want) != len(got) {
		return fmt.Errorf(" want %d elements, got %d", len(want), len(got))
	}
	return nil
}

// Rows copies a batch into Go values: a []any of columns for each row.
func Rows(batch arrow.RecordBatch) []any {
	return transpose(each(batch.Columns(), Values), int(batch.NumRows()))
}

// Rows returns the file's values in the form of the function [Rows].
func (f File) Rows() []any {
	return transpose(each(f.Columns, func(c Column) []any { return c.Values }), len(f.Columns[0].Values))
}

func transpose(columns [][]any, rows int) []any {
	return Series(rows, func(i int) any { return each(columns, func(column []any) any { return column[i] }) })
}

// ReadAll validates each batch of a stream, and returns the rows up to its end or its first error.
func ReadAll(stream array.RecordReader) ([]any, error) {
	rows := []any{}
	for stream.Next() {
		batch := stream.RecordBatch()
		if !batch.Schema().Equal(stream.Schema()) {
			return rows, fmt.Errorf("%w: a batch has the %s, and its stream the %s", ErrInvalid, batch.Schema(), stream.Schema())
		}
		if err := Validate(batch); err != nil {
			return rows, err
		}
		rows = append(rows, Rows(batch)...)
	}
	return rows, stream.Err()
}

// Validate checks every column of a batch with [ValidateArray].
func Validate(batch arrow.RecordBatch) error {
	for i, field := range batch.Schema().Fields() {
		if n := batch.Column(i).Len(); int64(n) != batch.NumRows() {
			return fmt.Errorf("%w: %q has %d of %d rows", ErrInvalid, field.Name, n, batch.NumRows())
		}
		if err := ValidateArray(field, batch.Column(i)); err != nil {
			return err
		}
	}
	return nil
}

// ValidateArray runs Arrow's full validation. It adds, at every depth, that the type is the field's,
// the offset 0, a field that is not nullable free of nulls, and unused bits and slots zero.
func ValidateArray(field arrow.Field, a arrow.Array) error {
	err := array.ValidateFull(a)
	if err == nil {
		err = validateData(field, a.Data())
	}
	if err != nil {
		return fmt.Errorf("%w: %q: %w", ErrInvalid, field.Name, err)
	}
	return nil
}

func validateData(field arrow.Field, d arrow.ArrayData) error {
	switch {
	case !arrow.TypeEqual(field.Type, d.DataType()):
		return fmt.Errorf("the type is %s in a field of %s", d.DataType(), field.Type)
	case d.Offset() != 0:
		return fmt.Errorf("the offset is %d", d.Offset())
	case d.NullN() < 0:
		return fmt.Errorf("the null count is unknown among %d values", d.Len())
	case d.NullN() > 0 && !field.Nullable && field.Type.ID() != arrow.NULL:
		return fmt.Errorf("%d nulls in a field that is not nullable", d.NullN())
	}
	if err := validateUnused(d); err != nil {
		return err
	}
	if nested, ok := d.DataType().(arrow.NestedType); ok {
		for i, child := range nested.Fields() {
			if err := validateData(child, d.Children()[i]); err != nil {
				return fmt.Errorf("%q: %w", child.Name, err)
			}
		}
	}
	if t, ok := d.DataType().(*arrow.DictionaryType); ok {
		return validateData(arrow.Field{Type: t.ValueType}, d.Dictionary())
	}
	return nil
}

// validateUnused finds stale memory where no value lies.
func validateUnused(d arrow.ArrayData) error {
	buffers, n := d.Buffers(), d.Len()
	bitmaps := buffers[:min(len(buffers), 1)]
	if d.DataType().ID() == arrow.BOOL {
		bitmaps = buffers
	}
	for _, bitmap := range bitmaps {
		if bitmap != nil && n%8 != 0 && bitmap.Bytes()[n/8]>>(n%8) != 0 {
			return fmt.Errorf("a bitmap has bits set past its %d", n)
		}
	}
	t, ok := d.DataType().(arrow.FixedWidthDataType)
	if !ok || d.NullN() == 0 || t.BitWidth() < 8 || t.ID() == arrow.DICTIONARY { // merging may recode a null's 0
		return nil
	}
	zero := make([]byte, t.Bytes())
	for i := range n {
		if slot := buffers[1].Bytes()[i*len(zero):][:len(zero)]; !bitutil.BitIsSet(buffers[0].Bytes(), i) && !bytes.Equal(slot, zero) {
			return fmt.Errorf("the null %s at %d holds %x", t, i, slot)
		}
	}
	return nil
}
