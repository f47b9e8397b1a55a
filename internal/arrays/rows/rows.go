// Package rows turns Arrow batches into Go values.
//
// Reflection is used to bind a Go type to a schema, once. The result is a tree of functions, each of
// which copies a stretch of one array into one field of many values:
//
//	binder  for a Go type and an Arrow type; takes hold of a batch's array, and gives a
//	filler  which writes some of that array's values to evenly spaced addresses
//
// Everything is copied, so no value depends on its batch. Arrays have offset 0 at every level.
package rows

import (
	"fmt"
	"reflect"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// slabBytes is about the size of the allocations that neighbouring strings or slices share, and of the
// rows that are filled at a time. It keeps the work in the cache, and bounds what a kept value holds alive.
const slabBytes = 32 << 10

// slots are zeroed Go values of one type, a fixed distance apart.
type slots struct {
	first  unsafe.Pointer
	stride uintptr
}

func slotsOf[T any](values []T) slots {
	return slots{unsafe.Pointer(unsafe.SliceData(values)), unsafe.Sizeof(values[0])}
}

// allocate returns n new values of the element type of a slice type.
func allocate(slice reflect.Type, n int) slots {
	return slots{reflect.MakeSlice(slice, n, n).UnsafePointer(), slice.Elem().Size()}
}

func (s slots) at(i int) unsafe.Pointer { return unsafe.Add(s.first, uintptr(i)*s.stride) }
func (s slots) skip(n int) slots        { return slots{s.at(n), s.stride} }

// field returns the same field of each value.
func (s slots) field(offset uintptr) slots { return slots{unsafe.Add(s.first, offset), s.stride} }

type (
	binder func(d arrow.ArrayData) filler
	// filler writes the n > 0 values from an index on.
	filler func(dst slots, from, n int) *fault
)

// fault is a value that its field cannot hold. Each list above it turns index into its own.
type fault struct {
	index int
	err   error
}

// Decoder gives the rows of one scan's batches as values of T. It is for one goroutine.
type Decoder[T any] struct {
	rowType *arrow.StructType
	bind    binder
	block   []T
	given   int64 // rows
}

// NewDecoder binds T to a schema. T is a struct, a pointer to one, or a map by column name; or else
// the schema has one column, and T is its value.
func NewDecoder[T any](s *arrow.Schema) (*Decoder[T], error) {
	t, rowType := reflect.TypeFor[T](), arrow.StructOf(s.Fields()...)
	top := pair{goType: t, field: arrow.Field{Type: rowType}, goPath: pointee(t).Name()}
	d := &Decoder[T]{rowType: rowType}
	var err error
	switch {
	case isRecord(t):
		d.bind, err = top.bind()
	case s.NumFields() == 1:
		var only binder
		only, err = top.child(t, "", s.Field(0)).bind()
		d.bind = func(row arrow.ArrayData) filler { return only(row.Children()[0]) }
	default:
		err = fmt.Errorf("a row of %d columns needs a struct or a map[string]any, not %s", s.NumFields(), t)
	}
	if err != nil {
		return nil, err
	}
	d.block = make([]T, max(slabBytes/max(t.Size(), 32), 1))
	return d, nil
}

// isRecord reports whether a type stands for a whole row.
func isRecord(t reflect.Type) bool {
	t = pointee(t)
	return hasFields(t) || isAny(t) || t.Kind() == reflect.Map && t.Key().Kind() == reflect.String
}

// Each yields the rows of a batch, and reports whether to go on. A value that its field cannot hold
// is yielded as an error, after the rows before it.
func (d *Decoder[T]) Each(batch arrow.RecordBatch, yield func(T, error) bool) bool {
	columns := make([]arrow.ArrayData, batch.NumCols())
	for i, column := range batch.Columns() {
		columns[i] = column.Data()
	}
	row := array.NewData(d.rowType, int(batch.NumRows()), nil, columns, 0, 0)
	defer row.Release()
	fill := d.bind(row)
	for from := 0; from < row.Len(); from += len(d.block) {
		block, err := d.fillBlock(fill, from, min(len(d.block), row.Len()-from))
		for i := range block {
			if !yield(block[i], nil) {
				return false
			}
		}
		d.given += int64(len(block))
		if err != nil {
			var zero T
			yield(zero, fmt.Errorf("row %d: %w", d.given, err))
			return false
		}
	}
	return true
}

// fillBlock returns n rows, or those before the first fault. A column stops at its own first fault,
// and a later column may have an earlier one, so it tries again with fewer rows until none is left.
func (d *Decoder[T]) fillBlock(fill filler, from, n int) (_ []T, err error) {
	for n > 0 {
		clear(d.block[:n])
		f := fill(slotsOf(d.block), from, n)
		if f == nil {
			break
		}
		n, err = f.index-from, f.err
	}
	return d.block[:n], err
}
