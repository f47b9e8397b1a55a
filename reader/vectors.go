package reader

import (
	"fmt"
	"iter"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/float16"
)

// Number is the element type of a numeric list.
type Number interface {
	int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64 | float16.Num | float32 | float64
}

// Vectors iterates over the rows of a numeric list column, as [File.Arrays] gives it, and allocates
// nothing for a row. A slice aliases its array: it must not be changed, and under [ReuseBuffers] it
// lasts only for its step of the loop. A null row is nil, and an empty one is not. A null element is
// an error, since a slice cannot hold it. An error is the last step.
func Vectors[T Number](arrays iter.Seq2[arrow.Array, error]) iter.Seq2[[]T, error] {
	return func(yield func([]T, error) bool) {
		var rows int64
		for a, err := range arrays {
			more := false
			if err == nil {
				more, err = eachVector(a, rows, yield)
			}
			if err != nil {
				yield(nil, err)
			}
			if !more {
				return
			}
			rows += int64(a.Len())
		}
	}
}

func eachVector[T Number](a arrow.Array, firstRow int64, yield func([]T, error) bool) (more bool, err error) {
	// A selector such as a.b gives the list inside a struct of one field.
	for inside, ok := a.(*array.Struct); ok && inside.NumField() == 1; inside, ok = a.(*array.Struct) {
		a = inside.Field(0)
	}
	lists, ok := a.(array.ListLike)
	if !ok || lists.ListValues().DataType().ID() != arrow.GetDataType[T]().ID() {
		return false, fmt.Errorf("the column is %s, not a list of %s", a.DataType(), arrow.GetDataType[T]())
	}
	elements, values := lists.ListValues(), []T{}
	if elements.Len() > 0 {
		values = arrow.GetValues[T](elements.Data(), 1)
	}
	if fixed, ok := a.DataType().(*arrow.FixedSizeListType); ok && fixed.Len() > 0 && a.NullN()+elements.NullN() == 0 {
		width := int(fixed.Len())
		for rest := values[a.Data().Offset()*width:][:a.Len()*width]; len(rest) > 0; rest = rest[width:] {
			if !yield(rest[:width:width], nil) {
				return false, nil
			}
		}
		return true, nil
	}
	for i := range a.Len() {
		var row []T
		if a.IsValid(i) {
			from, to := lists.ValueOffsets(i)
			for at := from; at < to && elements.NullN() > 0; at++ {
				if elements.IsNull(int(at)) {
					return false, fmt.Errorf("row %d has a null element", firstRow+int64(i))
				}
			}
			row = values[from:to:to]
		}
		if !yield(row, nil) {
			return false, nil
		}
	}
	return true, nil
}
