//go:build cgo

package main

import (
	"errors"
	"fmt"
	"math"
	"math/bits"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/float16"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/chevron/chevron/hybrid"
	"github.com/chevron/chevron/internal/arrays/take"
	"github.com/chevron/chevron/internal/base/errs"
	"github.com/chevron/chevron/internal/base/pool"
)

// widthKey is the field metadata that has a sparse matrix's number of columns.
const widthKey = "chevron:width"

// matrix turns a map of numbers into a matrix with a column for each of some keys. With a fill value it is
// dense: a FixedSizeList. Without, it is sparse: a map from column to value, whose buffers are the parts of CSR.
// A null value counts as absent. Of a key that a row repeats, the last value counts, as in a filter.
type matrix struct {
	Keys []hybrid.Key `json:"keys"`
	Fill *string      `json:"fill"` // text, since JSON has no NaN
}

// boundMatrix is a matrix for one type of map.
type boundMatrix struct {
	field    arrow.Field
	value    arrow.DataType
	width    int
	dense    bool
	fillBits uint64
	columns  keyColumns
}

// withMatrices converts those of in's columns that have a matrix.
func withMatrices(in batches, matrices map[string]matrix) (batches, error) {
	fields, metadata := in.Schema().Fields(), in.Schema().Metadata()
	bound := make([]*boundMatrix, len(fields))
	for i, field := range fields {
		if m, ok := matrices[field.Name]; ok {
			var err error
			if bound[i], err = m.bind(field); err != nil {
				return nil, fmt.Errorf("column %q as a matrix: %w", field.Name, err)
			}
			fields[i] = bound[i].field
		}
	}
	schema := arrow.NewSchema(fields, &metadata)
	next := func() (arrow.RecordBatch, error) {
		if !in.Next() {
			return nil, in.Err()
		}
		batch := in.RecordBatch()
		return build(schema, batch.NumRows(), func(i int) (arrow.ArrayData, error) {
			data := batch.Column(i).Data()
			if bound[i] == nil {
				data.Retain()
				return data, nil
			}
			return bound[i].convert(data)
		})
	}
	return &pulled{schema: schema, next: next, stop: in.Release}, nil
}

func (m matrix) bind(field arrow.Field) (*boundMatrix, error) {
	maps, ok := field.Type.(*arrow.MapType)
	if !ok || !arrow.IsInteger(maps.ItemType().ID()) && !arrow.IsFloating(maps.ItemType().ID()) {
		return nil, fmt.Errorf("it takes a map of integers or floats, not %s", field.Type)
	}
	if len(m.Keys) == 0 {
		return nil, errors.New("it needs a key")
	}
	b := &boundMatrix{value: maps.ItemType(), width: len(m.Keys), dense: m.Fill != nil}
	var err error
	if b.columns, err = newKeyColumns(m.Keys); err != nil {
		return nil, err
	}
	if !b.dense {
		metadata := arrow.NewMetadata([]string{widthKey}, []string{strconv.Itoa(b.width)})
		b.field = arrow.Field{Name: field.Name, Type: arrow.MapOf(arrow.PrimitiveTypes.Int32, b.value), Metadata: metadata}
		return b, nil
	}
	b.field = arrow.Field{Name: field.Name, Type: arrow.FixedSizeListOf(int32(b.width), b.value)}
	if b.fillBits, err = parseBits(*m.Fill, b.value); err != nil {
		return nil, fmt.Errorf("its values are %s, which cannot hold the fill value %s", b.value, *m.Fill)
	}
	return b, nil
}

// parseBits returns a number as the bits that an array of type t has for it.
func parseBits(text string, t arrow.DataType) (uint64, error) {
	size := t.(arrow.FixedWidthDataType).BitWidth()
	if arrow.IsUnsignedInteger(t.ID()) {
		return strconv.ParseUint(text, 10, size)
	}
	if arrow.IsSignedInteger(t.ID()) {
		n, err := strconv.ParseInt(text, 10, size)
		return uint64(n), err
	}
	f, err := strconv.ParseFloat(text, size)
	switch size {
	case 16:
		return uint64(float16.New(float32(f)).Uint16()), err
	case 32:
		return uint64(math.Float32bits(float32(f))), err
	}
	return math.Float64bits(f), err
}

func (b *boundMatrix) convert(data arrow.ArrayData) (arrow.ArrayData, error) {
	if b.dense && data.Len() > math.MaxInt32/b.width {
		return nil, errs.Limit("a matrix of %d rows and %d columns is too large for one batch", data.Len(), b.width)
	}
	if isSliced(data) {
		data = take.Range(data, 0, data.Len(), scratch)
		defer data.Release()
	}
	maps := array.NewMapData(data)
	defer maps.Release()

	block := scratch.Get(4 * maps.Keys().Len())
	defer block.Release()
	columns := pool.As[int32](block.Bytes)
	b.columns.find(maps.Keys(), columns)
	if items := maps.Items(); items.NullN() > 0 {
		for entry := range columns {
			if items.IsNull(entry) {
				columns[entry] = nulled(columns[entry])
			}
		}
	}
	switch b.value.(arrow.FixedWidthDataType).Bytes() {
	case 1:
		return scatter[uint8](b, maps, columns), nil
	case 2:
		return scatter[uint16](b, maps, columns), nil
	case 4:
		return scatter[uint32](b, maps, columns), nil
	}
	return scatter[uint64](b, maps, columns), nil
}

// nulled turns a column into the mark of a null value there, which lies below absent, and back. It keeps absent.
func nulled(column int32) int32 { return 2*absent - column }

type word interface {
	uint8 | uint16 | uint32 | uint64
}

// scatter builds the matrix, given each entry's column. A null map has no entries.
func scatter[T word](b *boundMatrix, maps *array.Map, columns []int32) arrow.ArrayData {
	var values []T
	if len(columns) > 0 {
		values = pool.As[T](maps.Items().Data().Buffers()[1].Bytes())[:len(columns)]
	}
	if b.dense {
		return denseMatrix(b, maps.Offsets()[:maps.Len()+1], columns, values)
	}
	return sparseMatrix(b, maps.Offsets()[:maps.Len()+1], columns, values)
}

func denseMatrix[T word](b *boundMatrix, offsets, columns []int32, values []T) arrow.ArrayData {
	rows := len(offsets) - 1
	empty := make([]T, b.width)
	for i := range empty {
		empty[i] = T(b.fillBits)
	}
	block := scratch.Get(rows * len(pool.BytesOf(empty)))
	cells := pool.As[T](block.Bytes)
	for i := range rows {
		row := cells[i*b.width:][:b.width]
		copy(row, empty)
		for entry := offsets[i]; entry < offsets[i+1]; entry++ {
			if column := columns[entry]; column > absent {
				row[column] = values[entry]
			} else if column < absent {
				row[nulled(column)] = T(b.fillBits)
			}
		}
	}
	return nest(b.field.Type, rows, nil, flat(b.value, len(cells), block))
}

func sparseMatrix[T word](b *boundMatrix, offsets, columns []int32, values []T) arrow.ArrayData {
	startBlock, indexBlock, valueBlock := scratch.Get(4*len(offsets)), scratch.Get(4*len(columns)), scratch.Get(len(pool.BytesOf(values)))
	starts, indices, kept := pool.As[int32](startBlock.Bytes), pool.As[int32](indexBlock.Bytes), pool.As[T](valueBlock.Bytes)

	// A row passes through a dense one, which puts its columns in order.
	row, present := make([]T, b.width), make([]uint64, (b.width+63)/64)
	n := 0
	for i := range len(offsets) - 1 {
		starts[i] = int32(n)
		for entry := offsets[i]; entry < offsets[i+1]; entry++ {
			if column := columns[entry]; column > absent {
				row[column] = values[entry]
				present[column/64] |= 1 << (column % 64)
			} else if column = nulled(column); column > absent {
				present[column/64] &^= 1 << (column % 64)
			}
		}
		for w, set := range present {
			for ; set != 0; set &= set - 1 {
				column := 64*w + bits.TrailingZeros64(set)
				indices[n], kept[n] = int32(column), row[column]
				n++
			}
		}
		clear(present)
	}
	starts[len(offsets)-1] = int32(n)
	clear(indices[n:])
	clear(kept[n:])

	entries := nest(b.field.Type.(*arrow.MapType).Elem(), n, nil, flat(arrow.PrimitiveTypes.Int32, n, indexBlock), flat(b.value, n, valueBlock))
	return nest(b.field.Type, len(offsets)-1, startBlock, entries)
}

// flat takes over a block of n values, none null.
func flat(t arrow.DataType, n int, values *pool.Block) arrow.ArrayData { return nest(t, n, values) }

// nest takes over an array's children, and its one buffer if it has any. No row is null.
func nest(t arrow.DataType, n int, block *pool.Block, children ...arrow.ArrayData) arrow.ArrayData {
	buffers := []*memory.Buffer{nil}
	if block != nil {
		buffers = append(buffers, scratch.Finish(block))
		defer buffers[1].Release()
	}
	for _, child := range children {
		defer child.Release()
	}
	return array.NewData(t, n, buffers, children, 0, 0)
}
