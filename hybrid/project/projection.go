package project

import (
	"context"
	"iter"
	"slices"
	"sort"

	"github.com/chevron/chevron/internal/errs"
	"github.com/chevron/chevron/internal/footer"
	"github.com/chevron/chevron/internal/packed"
	"github.com/chevron/chevron/internal/schema"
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
	p := &Projection{source: s, leaves: packed.SentLeaves(columns)}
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
	logical, err := write.Empty(elements, s.file.ArrowSchema(columns))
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
			locations, err := p.locate(group)
			for err == nil && from < end {
				var batches []Batch
				if err = ctx.Err(); err == nil {
					batches, err = p.read(locations, first, int(from-first), int(end-first))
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

// locate returns, for each leaf, where each batch of a row group has its page.
func (p *Projection) locate(group int) ([][]footer.PageLocation, error) {
	stored := p.source.file.Stored
	chunks, ranges := make([]*footer.Chunk, len(p.leaves)), make([]footer.Range, len(p.leaves))
	for i, leaf := range p.leaves {
		var err error
		if chunks[i], err = stored.Chunk(group, leaf.Index); err != nil {
			return nil, errs.InColumn(err, leaf.Path)
		}
		ranges[i] = chunks[i].OffsetIndex
	}
	indexes, err := p.source.read(ranges)
	if err != nil {
		return nil, err
	}
	locations := make([][]footer.PageLocation, len(chunks))
	for i, chunk := range chunks {
		locations[i], err = chunk.ReadOffsetIndex(&indexes[i])
		// First rows ascend inside the row group, so as many pages as rows is one page for each.
		alone := int64(len(locations[i])) == stored.RowGroups[group].NumRows && locations[i][0].Offset == chunk.Start
		if err == nil && (!alone || chunk.Codec != p.codecs[i] || chunk.Cipher != nil) {
			err = errs.Unsupported("forwarding pages needs an offset index, one page for each batch, one codec, " +
				"and no dictionary or encryption; pack the file again")
		}
		if err != nil {
			return nil, errs.InColumn(err, p.leaves[i].Path)
		}
	}
	return locations, p.source.check(group)
}

// read returns at least one batch, from those of a row group between from and end.
func (p *Projection) read(locations [][]footer.PageLocation, firstBatch int64, from, end int) ([]Batch, error) {
	to := from
	for size := int64(0); to < end && size < readAhead; to++ {
		for _, pages := range locations {
			size += pages[to].Size
		}
	}
	ranges := make([]footer.Range, len(locations))
	for i, pages := range locations {
		ranges[i] = footer.Range{Offset: pages[from].Offset, Length: pages[to-1].Offset + pages[to-1].Size - pages[from].Offset}
	}
	parts, err := p.source.read(ranges)
	if err != nil {
		return nil, err
	}
	batches := make([]Batch, to-from)
	for b := range batches {
		number, pages := firstBatch+int64(from+b), make([][]byte, len(locations))
		for i := range pages {
			at := locations[i][from+b]
			pages[i] = parts[i].Slice(at.Offset, at.Size)
		}
		first := p.source.file.FirstRow(number)
		batches[b] = Batch{FirstRow: first, Rows: int(p.source.file.FirstRow(number+1) - first), Pages: pages}
	}
	return batches, nil
}
