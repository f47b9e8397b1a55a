package packed

import (
	"io"

	"github.com/chevron/chevron/internal/base/errs"
	"github.com/chevron/chevron/internal/base/pool"
	"github.com/chevron/chevron/internal/format/footer"
	"github.com/chevron/chevron/internal/format/page"
	"github.com/chevron/chevron/internal/format/schema"
)

// mergeGap is the largest gap that costs less to read than to step over.
const mergeGap = 2 << 10

// Pages says where some leaves of one row group have the page of each batch. Batches count from the
// row group's first.
type Pages struct {
	Chunks    []*footer.Chunk
	locations [][]footer.PageLocation
}

// Locate reads the offset indexes of leaves. It tells want which ranges it is about to read.
func (f *File) Locate(r io.ReaderAt, group int, leaves []*schema.Leaf, want func([]footer.Range)) (*Pages, error) {
	p := &Pages{make([]*footer.Chunk, len(leaves)), make([][]footer.PageLocation, len(leaves))}
	ranges := make([]footer.Range, len(leaves))
	for i, leaf := range leaves {
		var err error
		if p.Chunks[i], err = f.Stored.Chunk(group, leaf.Index); err != nil {
			return nil, errs.InColumn(err, leaf.Path)
		}
		ranges[i] = p.Chunks[i].OffsetIndex
	}
	want(ranges)
	indexes, err := read(r, ranges, nil)
	if err != nil {
		return nil, err
	}
	for i, chunk := range p.Chunks {
		pages, err := chunk.ReadOffsetIndex(&indexes.parts[i])
		// First rows ascend inside the row group, so as many pages as rows is one page for each.
		alone := int64(len(pages)) == f.Stored.RowGroups[group].NumRows && pages[0].Offset == chunk.Start
		if err == nil && (!alone || chunk.Cipher != nil) {
			err = changed("the column is not one plain page for each batch, with an offset index")
		}
		if err != nil {
			return nil, errs.InColumn(err, leaves[i].Path)
		}
		p.locations[i] = pages
	}
	return p, nil
}

// Size returns the stored bytes of one batch.
func (p *Pages) Size(batch int) (size int64) {
	for _, pages := range p.locations {
		size += pages[batch].Size
	}
	return size
}

// Ranges returns, for each leaf, the bytes of the batches from from up to to.
func (p *Pages) Ranges(from, to int) []footer.Range {
	ranges := make([]footer.Range, len(p.locations))
	for i, pages := range p.locations {
		ranges[i] = footer.Range{Offset: pages[from].Offset, Length: pages[to-1].Offset + pages[to-1].Size - pages[from].Offset}
	}
	return ranges
}

// Window is the pages of some batches, in memory.
type Window struct {
	pages *Pages
	parts []page.Memory // for each leaf
	block *pool.Block
}

// Read returns the batches from from up to to. Their memory is r's own if r is a *page.Memory, or
// else mem's, or the collector's if mem is nil.
func (p *Pages) Read(r io.ReaderAt, from, to int, mem *pool.Pool) (*Window, error) {
	w, err := read(r, p.Ranges(from, to), mem)
	w.pages = p
	return w, err
}

// Release gives back a window's memory, which is needed after an error too.
func (w *Window) Release() { w.block.Release() }

// Bytes returns a leaf's page of a batch.
func (w *Window) Bytes(leaf, batch int) []byte {
	at := &w.pages.locations[leaf][batch]
	return w.parts[leaf].Slice(at.Offset, at.Size)
}

// Source returns a leaf's page of a batch, to decode.
func (w *Window) Source(leaf, batch int) page.Source {
	at := &w.pages.locations[leaf][batch]
	return page.Source{R: &w.parts[leaf], Start: at.Offset, End: at.Offset + at.Size, Codec: w.pages.Chunks[leaf].Codec}
}

// read reads ranges that the footer has checked against the file's size, neighbours together.
func read(r io.ReaderAt, ranges []footer.Range, mem *pool.Pool) (*Window, error) {
	w := &Window{parts: make([]page.Memory, len(ranges))}
	if whole, ok := r.(*page.Memory); ok {
		for i := range w.parts {
			w.parts[i] = *whole
		}
		return w, nil
	}
	type run struct {
		footer.Range
		end int // of its ranges
	}
	var runs []run
	var size, reach int64
	for i, at := range ranges {
		if gap := at.Offset - reach; i > 0 && gap >= 0 && gap <= mergeGap {
			last := &runs[len(runs)-1]
			last.Length, last.end, size = last.Length+gap+at.Length, i+1, size+gap+at.Length
		} else {
			runs, size = append(runs, run{at, i + 1}), size+at.Length
		}
		reach = at.Offset + at.Length
	}
	if size > maxWindow {
		return w, errs.Limit("the pages of one batch take %d bytes; pack the file with smaller batches", size)
	}
	var space []byte
	if mem == nil {
		space = make([]byte, size)
	} else {
		w.block = mem.Get(int(size))
		space = w.block.Bytes
	}
	next := 0
	for _, run := range runs {
		part := page.Memory{Bytes: space[:run.Length], Offset: run.Offset}
		if err := part.Fill(r); err != nil {
			return w, err
		}
		for space = space[run.Length:]; next < run.end; next++ {
			w.parts[next] = part
		}
	}
	return w, nil
}

// maxWindow bounds one read, whose ranges a damaged footer may make overlap.
const maxWindow = 1<<31 - 1
