package plan

import (
	"io"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/chevron/chevron/internal/arrays/take"
	"github.com/chevron/chevron/internal/base/pool"
	"github.com/chevron/chevron/internal/column"
	"github.com/chevron/chevron/internal/column/levels"
	"github.com/chevron/chevron/internal/column/predicate"
	"github.com/chevron/chevron/internal/format/packed"
	"github.com/chevron/chevron/internal/format/page"
	"github.com/chevron/chevron/internal/format/schema"
	"github.com/chevron/chevron/kernels"
)

// unfolding turns the Parquet rows of a hybrid file into the batches that a logical File asks for.
type unfolding struct {
	logical *File
	file    *packed.File
	env     *column.Env

	columns []*packed.Column
	filter  *predicate.Node // nil if every row passes
	terms   map[*predicate.Node]*packed.Column
	leaves  []*schema.Leaf // all that those need, in file order
	placeOf []int32        // for a leaf's index, its place in leaves

	maxRows  int
	maxBytes int64
}

// hybridGroup is an unfolding at work on one row group.
type hybridGroup struct {
	*unfolding
	pages      *packed.Pages
	reader     io.ReaderAt
	firstBatch int64
}

// finish is shown num_rows and layout_id of some batches. It reads the rest of them, and emits them.
func (g *hybridGroup) finish(stored Batch, mem *pool.Pool, emit func(Batch) error) error {
	defer stored.Release()
	counts, ids := pool.As[int32](stored.Columns[0].Buffers()[1].Bytes()), pool.As[int64](stored.Columns[1].Buffers()[1].Bytes())
	first := int(stored.Rows.First - g.firstBatch)
	window, err := g.pages.Read(g.reader, first, first+stored.Len, mem)
	defer window.Release()
	if err != nil {
		return err
	}
	if finish, last := g.logical.Finish, emit; finish != nil {
		emit = func(b Batch) error { return finish(b, mem, last) }
	}
	worker := column.NewWorker(g.env)
	for i := range stored.Len {
		number := stored.Rows.First + int64(i)
		if err := g.file.CheckBatch(number, counts[i], ids[i]); err != nil {
			return err
		}
		worker.BeginLast()
		b, mask, err := g.logicalBatch(g.file.FirstRow(number), mem, &packed.Batch{
			Worker: worker, Rows: int(counts[i]),
			Page: func(leaf *schema.Leaf) page.Source { return window.Source(int(g.placeOf[leaf.Index]), first+i) },
		})
		if err != nil || b.Len == 0 {
			b.Release()
		} else {
			err = g.cut(b, mem, emit)
		}
		if mask.Release(); err != nil {
			return err
		}
	}
	return nil
}

// logicalBatch returns the wanted rows of a stored batch, and the block of their mask.
func (u *unfolding) logicalBatch(firstRow int64, mem *pool.Pool, stored *packed.Batch) (b Batch, block *pool.Block, err error) {
	b.Rows = column.AllRows(firstRow, stored.Rows)
	block = mem.Zeroed(8 * kernels.Words(b.Rows.N))
	keep := pool.As[uint64](block.Bytes)
	if err := u.choose(keep, stored, b.Rows, mem.Recycling()); err != nil {
		return b, block, err
	}
	if b.Len = kernels.CountBits(keep, 0, b.Rows.N); b.Len < b.Rows.N {
		b.Rows.Keep, b.Rows.Count = keep, b.Len
	}
	for i := 0; i < len(u.columns) && b.Len > 0; i++ {
		var mode column.Mode
		if u.logical.Modes != nil {
			mode = u.logical.Modes[i]
		}
		data, err := stored.Column(u.columns[i], mode, mem)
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
func (u *unfolding) choose(keep []uint64, stored *packed.Batch, rows column.Rows, mem *pool.Pool) error {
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
	u.filter.Each(passed, rows.N, func(test *predicate.Node, dst []uint64) {
		var tops []arrow.ArrayData
		for _, term := range test.Terms() {
			top, err := stored.Column(u.terms[term], column.Mode{Transient: true}, mem)
			if err != nil {
				failure = err
				return
			}
			defer top.Release()
			tops = append(tops, top)
		}
		if test.Op == predicate.Compare {
			test.Compare(dst, tops[0], tops[1], mem)
		} else {
			test.Column(dst, tops[0], mem)
		}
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
