package aggregate

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/chevron/chevron/internal/base/pool"
)

// Result is the groups, in ascending order of their keys, with NaN and then null last.
type Result struct {
	table *Table
	slots []uint32
	ids   [][]uint32 // for each key, its id in each group
}

// Finish merges tables, of which there is at least one. A sum that does not fit its type is an error.
func Finish(tables []*Table) (*Result, error) {
	t := tables[0]
	for _, other := range tables[1:] {
		if err := t.merge(other); err != nil {
			return nil, err
		}
	}
	r := &Result{table: t}
	t.rows = grown(t.rows, only+1)
	for slot, rows := range t.rows {
		if rows > 0 || len(t.keys) == 0 && slot == only {
			r.slots = append(r.slots, uint32(slot))
		}
	}
	r.sort()
	r.ids = t.keyIDs(r.slots)
	return r, r.checkSums()
}

// sort runs a stable counting sort for each key, the last first.
func (r *Result) sort() {
	t := r.table
	for k := len(t.keys) - 1; k >= 0; k-- {
		ids, ranks := t.keyIDs(r.slots)[k], t.keys[k].ranks()
		starts := make([]int, len(ranks)+1)
		for _, id := range ids {
			starts[ranks[id]+1]++
		}
		for i := 1; i < len(starts); i++ {
			starts[i] += starts[i-1]
		}
		sorted := make([]uint32, len(ids))
		for i, id := range ids {
			sorted[starts[ranks[id]]] = r.slots[i]
			starts[ranks[id]]++
		}
		r.slots = sorted
	}
}

func (r *Result) checkSums() error {
	t := r.table
	for i, out := range t.plan.outputs {
		if out.Func != Sum {
			continue
		}
		sum, exact := t.columns[out.input].accumulators[out.accumulator].(*exactSum)
		result := t.plan.Schema.Field(len(t.keys) + i).Type
		for _, slot := range r.slots {
			if exact && t.count(&out, slot) > 0 && !sum.fits(slot, result) {
				return fmt.Errorf("the sum of column %q overflows %s", out.Column, result)
			}
		}
	}
	return nil
}

// Len returns the number of groups.
func (r *Result) Len() int { return len(r.slots) }

// Batch returns the groups from one on: all up to another, or as many as make about maxBytes.
func (r *Result) Batch(from, to int, maxBytes int64, mem *pool.Pool) (columns []arrow.ArrayData, rows int) {
	fields := r.table.plan.Schema.Fields()
	rows = r.fitting(from, to, min(maxBytes, 1<<28))
	for i, field := range fields {
		columns = append(columns, build(field.Type, rows, r.column(i, from), mem))
	}
	return columns, rows
}

// column returns the Arrow bytes of a column in each row from a group on. They last until the next call.
func (r *Result) column(i, from int) func(row int) []byte {
	t, spare := r.table, new([8]byte)
	if i < len(t.keys) {
		return func(row int) []byte { return t.keys[i].valueOf(r.ids[i][from+row], spare) }
	}
	out := &t.plan.outputs[i-len(t.keys)]
	return func(row int) []byte { return t.value(out, r.slots[from+row], spare) }
}

// fitting returns how many groups make about maxBytes.
func (r *Result) fitting(from, to int, maxBytes int64) (rows int) {
	var width int64
	var strings []func(int) []byte
	for i, field := range r.table.plan.Schema.Fields() {
		if width += int64(orderOf(field.Type).width); orderOf(field.Type).width == 0 {
			strings = append(strings, r.column(i, from))
		}
	}
	for bytes := int64(0); from+rows < to && bytes < maxBytes; rows++ {
		bytes += width
		for _, value := range strings {
			bytes += int64(len(value(rows)))
		}
	}
	return rows
}

// count returns a slot's values that are not null.
func (t *Table) count(out *output, slot uint32) int64 {
	if out.input < 0 || int(slot) >= len(t.columns[out.input].nulls) {
		return t.rows[slot]
	}
	return t.rows[slot] - t.columns[out.input].nulls[slot]
}

// value returns the Arrow bytes of a result, or nil for null. A number may come with more bytes than it needs.
func (t *Table) value(out *output, slot uint32, spare *[8]byte) []byte {
	count := t.count(out, slot)
	word := func(w uint64) []byte { return binary.LittleEndian.AppendUint64(spare[:0], w) }
	switch {
	case out.Func == Count:
		return word(uint64(count))
	case count == 0:
		return nil
	}
	switch a := t.columns[out.input].accumulators[out.accumulator].(type) {
	case *floatSum:
		if out.Func == Sum {
			count = 1
		}
		return word(math.Float64bits(a.sums[slot] / float64(count)))
	case *exactSum:
		if out.Func == Sum {
			return pool.BytesOf(a.slot(slot))
		}
		return word(math.Float64bits(a.mean(slot, count)))
	default:
		return a.(interface{ result(uint32, *[8]byte) []byte }).result(slot, spare)
	}
}

// build makes an array of n values, given as Arrow bytes or as nil for null.
func build(t arrow.DataType, n int, value func(row int) []byte, mem *pool.Pool) arrow.ArrayData {
	if t.ID() == arrow.NULL {
		return array.NewData(t, n, []*memory.Buffer{nil}, nil, n, 0)
	}
	blocks, nulls := []*pool.Block{mem.Zeroed((n + 63) / 64 * 8)}, 0
	marking := func(row int) []byte {
		v := value(row)
		if v == nil {
			nulls++
		} else {
			bitutil.SetBit(blocks[0].Bytes, row)
		}
		return v
	}
	if fixed, ok := t.(arrow.FixedWidthDataType); ok {
		blocks = append(blocks, buildFixed(fixed.BitWidth(), n, marking, mem))
	} else {
		values := make([][]byte, n)
		for row := range values {
			values[row] = marking(row)
		}
		blocks = append(blocks, buildStrings(t, values, mem)...)
	}
	buffers := make([]*memory.Buffer, len(blocks))
	for i, block := range blocks {
		buffers[i] = mem.Finish(block)
		defer buffers[i].Release()
	}
	return array.NewData(t, n, buffers, nil, nulls, 0)
}

func buildFixed(bitWidth, n int, value func(row int) []byte, mem *pool.Pool) *pool.Block {
	block := mem.Zeroed((n*bitWidth + 7) / 8)
	for i := range n {
		if bitWidth == 1 {
			bitutil.SetBitTo(block.Bytes, i, slices.Contains(value(i), 1))
		} else {
			copy(block.Bytes[i*bitWidth/8:][:bitWidth/8], value(i))
		}
	}
	return block
}

// buildStrings returns the offsets or the views, and the data.
func buildStrings(t arrow.DataType, values [][]byte, mem *pool.Pool) []*pool.Block {
	size, width := 0, t.Layout().Buffers[1].ByteWidth
	for _, value := range values {
		size += len(value)
	}
	index, data, at := mem.Zeroed((len(values)+1)*width), mem.Get(size), 0
	for i, value := range values {
		if width == arrow.ViewHeaderSizeBytes {
			view := &pool.As[arrow.ViewHeader](index.Bytes)[i]
			if view.SetBytes(value); !view.IsInline() {
				view.SetIndexOffset(0, int32(at))
			}
		}
		switch at += copy(data.Bytes[at:], value); width {
		case 4:
			pool.As[int32](index.Bytes)[i+1] = int32(at)
		case 8:
			pool.As[int64](index.Bytes)[i+1] = int64(at)
		}
	}
	return []*pool.Block{index, data}
}
