package project

import (
	"context"
	"iter"
	"slices"
	"sort"

	"github.com/chevron/chevron/internal/base/errs"
	"github.com/chevron/chevron/internal/format/footer"
	"github.com/chevron/chevron/internal/format/packed"
	"github.com/chevron/chevron/internal/format/schema"
	"github.com/chevron/chevron/internal/write"
	"github.com/chevron/chevron/thriftgen"
)

// readAhead is about how many bytes of batches are read at once.
const readAhead = 4 << 20

// Projection is a request, resolved once for all batches. It is safe for concurrent use.
type Projection struct {
	source *Source
	layout []byte
	leaves []*schema.Leaf // in the order of a batch's pages
	codecs []thriftgen.CompressionCodec
}

// Project resolves selectors such as "label", "features[7]" or "features[7].x". With none, it
// takes every column and every group.
func (s *Source) Project(selectors ...string) (*Projection, error) {
	if len(selectors) == 0 {
		selectors = nil
	}
	columns, err := s.file.Select(selectors, schema.Options{})
	if err != nil {
		return nil, err
	}
	p := &Projection{source: s, leaves: append([]*schema.Leaf{packed.NumRows().Leaf}, packed.Leaves(columns)...)}
	p.codecs = make([]thriftgen.CompressionCodec, len(p.leaves))
	if group := slices.IndexFunc(s.file.Stored.RowGroups, func(g footer.RowGroup) bool { return g.NumRows > 0 }); group >= 0 {
		for i, leaf := range p.leaves {
			chunk, err := s.file.Stored.Chunk(group, leaf.Index)
			if err != nil {
				return nil, errs.InGroup(errs.InColumn(err, leaf.Path), group)
			}
			p.codecs[i] = chunk.Codec
		}
	}
	elements, maps := s.file.Project(columns)
	logical, err := write.Empty(elements, s.file.ArrowSchema(columns), s.file.ProjectCategories(columns).Entries())
	if err != nil {
		return nil, err
	}
	p.layout = packed.ProjectedLayout(logical, maps, p.codecs)
	return p, nil
}

// Layout returns the projected layout, which NewDecoder takes. The caller must not change it.
func (p *Projection) Layout() []byte { return p.layout }

// Batch is one stored batch of a projection.
type Batch struct {
	FirstRow int64
	Rows     int
	// Pages are stored bytes, which the caller may keep but must not change. End to end, they are
	// the message that Decoder.Decode takes.
	Pages [][]byte
}

// Batches yields, in order, each whole batch that holds one of the rows from fromRow up to toRow.
// It decompresses none of their pages. It ends after an error.
func (p *Projection) Batches(ctx context.Context, fromRow, toRow int64) iter.Seq2[Batch, error] {
	return func(yield func(Batch, error) bool) {
		groups := p.source.file.Stored.RowGroups
		for from, to := p.source.file.Batches(fromRow, toRow); from < to; {
			group := sort.Search(len(groups), func(i int) bool { return groups[i].FirstRow+groups[i].NumRows > from })
			first := groups[group].FirstRow
			end := min(to, first+groups[group].NumRows)
			pages, err := p.locate(group)
			for err == nil && from < end {
				var batches []Batch
				if err = ctx.Err(); err == nil {
					batches, err = p.read(pages, first, int(from-first), int(end-first))
				}
				for _, batch := range batches {
					if !yield(batch, nil) {
						return
					}
				}
				from += int64(len(batches))
			}
			if err != nil {
				yield(Batch{}, errs.InGroup(err, group))
				return
			}
		}
	}
}

// locate finds the pages of a row group, and checks that they are what the layout says.
func (p *Projection) locate(group int) (*packed.Pages, error) {
	pages, err := p.source.file.Locate(p.source.r, group, p.leaves, func([]footer.Range) {})
	if err != nil {
		return nil, err
	}
	for i, chunk := range pages.Chunks {
		if chunk.Codec != p.codecs[i] {
			return nil, errs.InColumn(errs.Unsupported("forwarding a column whose codec changes between row groups"), p.leaves[i].Path)
		}
	}
	return pages, p.source.check(group)
}

// read returns at least one batch, from those of a row group between from and end.
func (p *Projection) read(pages *packed.Pages, firstBatch int64, from, end int) ([]Batch, error) {
	to := from
	for size := int64(0); to < end && size < readAhead; to++ {
		size += pages.Size(to)
	}
	window, err := pages.Read(p.source.r, from, to, nil)
	if err != nil {
		return nil, err
	}
	batches := make([]Batch, to-from)
	for b := range batches {
		number := firstBatch + int64(from+b)
		first := p.source.file.FirstRow(number)
		batches[b] = Batch{FirstRow: first, Rows: int(p.source.file.FirstRow(number+1) - first), Pages: make([][]byte, len(p.leaves))}
		for leaf := range p.leaves {
			batches[b].Pages[leaf] = window.Bytes(leaf, from+b)
		}
	}
	return batches, nil
}
