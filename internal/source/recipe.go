package source

import (
	"cmp"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/chevron/chevron/internal/arrays/take"
	"github.com/chevron/chevron/internal/base/pool"
	"github.com/chevron/chevron/internal/query/plan"
)

// Recipe makes the columns that a scan returns from those that it decodes. Each method adds one.
type Recipe struct {
	makers   []func(b plan.Batch, mem *pool.Pool) (arrow.ArrayData, error)
	rowBytes int64 // that the made columns add to a row
}

// Column adds a decoded column, after a step that may be nil.
func (r *Recipe) Column(at int, step Step) {
	r.makers = append(r.makers, func(b plan.Batch, mem *pool.Pool) (arrow.ArrayData, error) {
		return step.Apply(b.Columns[at], mem)
	})
}

// Nulls adds a column of nulls.
func (r *Recipe) Nulls(t arrow.DataType) {
	r.rowBytes += slotBytes(t)
	r.makers = append(r.makers, func(b plan.Batch, mem *pool.Pool) (arrow.ArrayData, error) {
		return take.Nulls(t, b.Len, mem), nil
	})
}

// slotBytes is about what a row takes apart from its text and its lists' elements.
func slotBytes(t arrow.DataType) (bytes int64) {
	switch t := t.(type) {
	case arrow.FixedWidthDataType:
		return int64(t.BitWidth()+7) / 8
	case *arrow.FixedSizeListType:
		return int64(t.Len()) * slotBytes(t.Elem())
	case *arrow.StructType:
		for _, f := range t.Fields() {
			bytes += slotBytes(f.Type)
		}
		return bytes
	}
	return int64(arrow.ViewHeaderSizeBytes)
}

// Constant adds a column that has one value, parsed from text. A view or a dictionary points into
// that value, so it comes from the scan's allocator, which is nil for Go's.
func (r *Recipe) Constant(text *string, t arrow.DataType, allocator memory.Allocator) {
	if text == nil {
		r.Nulls(t)
		return
	}
	r.rowBytes += slotBytes(t) + int64(len(*text))
	r.makers = append(r.makers, func(b plan.Batch, mem *pool.Pool) (arrow.ArrayData, error) {
		one, err := textArray([]*string{text}, t, cmp.Or(allocator, memory.DefaultAllocator))
		if err != nil {
			return nil, err
		}
		defer one.Release()
		zeros := mem.Zeroed(4 * b.Len)
		defer zeros.Release()
		return take.Indices(one, pool.As[int32](zeros.Bytes), mem), nil
	})
}

// FileName adds a constant string.
func (r *Recipe) FileName(name string, allocator memory.Allocator) {
	r.Constant(new(strings.ToValidUTF8(name, "\uFFFD")), arrow.BinaryTypes.String, allocator)
}

// RowNumbers adds the position of each row in its file.
func (r *Recipe) RowNumbers() {
	r.rowBytes += 8
	r.makers = append(r.makers, func(b plan.Batch, mem *pool.Pool) (arrow.ArrayData, error) {
		block := mem.Get(8 * b.Len)
		numbers := pool.As[int64](block.Bytes)[:0]
		for i := range b.Rows.N {
			if b.Rows.Keep == nil || b.Rows.Keep[i/64]>>(i%64)&1 != 0 {
				numbers = append(numbers, b.Rows.First+int64(i))
			}
		}
		values := mem.Finish(block)
		defer values.Release()
		return array.NewData(arrow.PrimitiveTypes.Int64, b.Len, []*memory.Buffer{nil, values}, nil, 0, 0), nil
	})
}

// Install runs the recipe on each batch of a file, after whatever finishes them already. It shortens
// the batches if the made columns would take more than a quarter of batchBytes.
func (r *Recipe) Install(p *plan.File, batchRows int, batchBytes int64) {
	if most := batchBytes / 4 / max(r.rowBytes, 1); most < int64(cmp.Or(p.BatchRows, batchRows, plan.DefaultBatchRows)) {
		p.BatchRows = int(max(most, 1))
	}
	earlier := p.Finish
	p.Finish = func(b plan.Batch, mem *pool.Pool, emit func(plan.Batch) error) error {
		if earlier == nil {
			return r.run(b, mem, emit)
		}
		return earlier(b, mem, func(b plan.Batch) error { return r.run(b, mem, emit) })
	}
}

func (r *Recipe) run(b plan.Batch, mem *pool.Pool, emit func(plan.Batch) error) error {
	made := plan.Batch{Columns: make([]arrow.ArrayData, 0, len(r.makers)), Len: b.Len, Rows: b.Rows}
	for _, maker := range r.makers {
		data, err := maker(b, mem)
		if err != nil {
			b.Release()
			made.Release()
			return err
		}
		made.Columns = append(made.Columns, data)
	}
	b.Release()
	return emit(made)
}
