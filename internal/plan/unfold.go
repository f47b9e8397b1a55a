package plan

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/chevron/chevron/internal/column"
	"github.com/chevron/chevron/internal/levels"
	"github.com/chevron/chevron/internal/packed"
	"github.com/chevron/chevron/internal/pool"
	"github.com/chevron/chevron/internal/predicate"
	"github.com/chevron/chevron/internal/take"
	"github.com/chevron/chevron/kernels"
)

// unfolding turns the Parquet rows of a hybrid file into the batches that a logical File asks for.
type unfolding struct {
	logical *File
	file    *packed.File
	env     *column.Env

	columns []placedColumn
	filter  *predicate.Node // nil if every row passes
	terms   map[*predicate.Node]placedColumn

	maxRows  int
	maxBytes int64
}

// placedColumn is a logical column, and where its stored ones start among the arrays of a Parquet row.
type placedColumn struct {
	*packed.Column
	first int
}

func (u *unfolding) unfold(c placedColumn, stored Batch, rows int, mem *pool.Pool) (arrow.ArrayData, error) {
	return c.Unfold(stored.Columns[c.first:c.first+len(c.Stored)], rows, u.env.MemoryLimit, mem)
}

// finish is the stored file's Finish. Its batch is one Parquet row.
func (u *unfolding) finish(stored Batch, mem *pool.Pool, emit func(Batch) error) error {
	b, keep, err := u.logicalBatch(stored, mem)
	defer keep.Release()
	if stored.Release(); err != nil || b.Len == 0 {
		b.Release()
		return err
	}
	if finish := u.logical.Finish; finish != nil {
		return u.cut(b, mem, func(b Batch) error { return finish(b, mem, emit) })
	}
	return u.cut(b, mem, emit)
}

// logicalBatch returns the wanted rows of a Parquet row, and the block of their mask.
func (u *unfolding) logicalBatch(stored Batch, mem *pool.Pool) (b Batch, block *pool.Block, err error) {
	rows, layoutID := pool.As[int32](stored.Columns[0].Buffers()[1].Bytes())[0], pool.As[int64](stored.Columns[1].Buffers()[1].Bytes())[0]
	if err := u.file.CheckBatch(stored.Rows.First, rows, layoutID); err != nil {
		return b, nil, err
	}
	b.Rows = column.AllRows(u.file.FirstRow(stored.Rows.First), int(rows))
	block = mem.Zeroed(8 * kernels.Words(b.Rows.N))
	keep := pool.As[uint64](block.Bytes)
	if err := u.choose(keep, stored, b.Rows, mem.Recycling()); err != nil {
		return b, block, err
	}
	if b.Len = kernels.CountBits(keep, 0, b.Rows.N); b.Len < b.Rows.N {
		b.Rows.Keep, b.Rows.Count = keep, b.Len
	}
	for i := 0; i < len(u.columns) && b.Len > 0; i++ {
		data, err := u.unfold(u.columns[i], stored, b.Rows.N, mem)
		if err != nil {
			return b, block, err
		}
		if b.Rows.Keep != nil {
			whole := data
			data = take.Rows(whole, keep, mem)
			whole.Release()
		}
		b.Columns = append(b.Columns, data)
	}
	return b, block, nil
}

// choose sets the bits of the rows that lie in the file's spans, and pass its mask and its filter.
func (u *unfolding) choose(keep []uint64, stored Batch, rows column.Rows, mem *pool.Pool) error {
	if u.logical.WholePages {
		kernels.FillBits(keep, 0, rows.N)
		return nil
	}
	for _, s := range Intersect(u.logical.Rows, []Span{{From: rows.First, To: rows.First + int64(rows.N)}}) {
		kernels.FillBits(keep, int(s.From-rows.First), int(s.To-rows.First))
	}
	considered := kernels.CountBits(keep, 0, rows.N)
	defer func() { u.env.Stats.Selection.Rows.Add(int64(considered - kernels.CountBits(keep, 0, rows.N))) }()
	if u.logical.Mask != nil {
		u.logical.Mask(keep, rows.First, rows.N)
	}
	if u.filter == nil {
		return nil
	}
	block := mem.Bitmap(rows.N)
	defer block.Release()
	passed := pool.As[uint64](block.Bytes)
	var failure error
	u.filter.Each(passed, rows.N, func(term *predicate.Node, dst []uint64) {
		top, err := u.unfold(u.terms[term], stored, rows.N, mem)
		if err != nil {
			failure = err
			return
		}
		defer top.Release()
		term.Column(dst, top, mem)
	}, mem)
	for i := range keep {
		keep[i] &= passed[i]
	}
	return failure
}

// cut takes over a batch, and emits it in pieces that are within the scan's bounds.
func (u *unfolding) cut(b Batch, mem *pool.Pool, emit func(Batch) error) error {
	step := u.maxRows
	if b.Len <= step {
		bytes := bytesOf(b.Columns)
		if bytes <= u.maxBytes || b.Len == 1 {
			return emit(b)
		}
		step = max(int(float64(b.Len)*float64(u.maxBytes)/float64(bytes)*0.9), 1)
	}
	defer b.Release()
	var mask levels.Bits
	for from, row := 0, 0; from < b.Len; from += step {
		piece := Batch{Len: min(step, b.Len-from)}
		end := b.Rows.Find(row, piece.Len-1) + 1
		piece.Rows, row = b.Rows.Part(row, end, &mask), end
		for _, data := range b.Columns {
			piece.Columns = append(piece.Columns, take.Range(data, from, from+piece.Len, mem))
		}
		if err := u.cut(piece, mem, emit); err != nil {
			return err
		}
	}
	return nil
}

// bytesOf counts the bytes that the rows of some arrays use, without the dictionaries that they share.
func bytesOf(arrays []arrow.ArrayData) (bytes int64) {
	for _, d := range arrays {
		buffers := d.Buffers()
		if _, views := d.DataType().(arrow.BinaryViewDataType); views && d.Len() > 0 {
			buffers = buffers[:2]
			bytes += kernels.ViewBytes(buffers[1].Bytes()[:arrow.ViewHeaderSizeBytes*d.Len()])
		}
		for _, buffer := range buffers {
			if buffer != nil {
				bytes += int64(buffer.Len())
			}
		}
		bytes += bytesOf(d.Children())
	}
	return bytes
}
