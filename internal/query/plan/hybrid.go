package plan

import (
	"cmp"
	"maps"
	"slices"

	"github.com/chevron/chevron/internal/base/errs"
	"github.com/chevron/chevron/internal/column"
	"github.com/chevron/chevron/internal/column/predicate"
	"github.com/chevron/chevron/internal/format/packed"
	"github.com/chevron/chevron/internal/format/schema"
	"github.com/chevron/chevron/internal/query/prune"
)

// This file and unfold.go are the one place where logical rows meet a hybrid file's Parquet rows.
// All that comes before plans such a file like any other; all that follows schedules its Parquet rows.

// The stored size of a task, which makes one read for each leaf. Unfolded, it is several times as large.
const hybridTaskBytes, hybridLeafBytes = 128 << 10, 4 << 10

// pruneHybrid rules a row group out by the statistics of its plain columns.
func (p *Planner) pruneHybrid(g *Group) error {
	f := g.File
	if f.Filter == nil {
		return nil
	}
	left := f.Filter.Root
	if !p.NoPruning {
		left = prune.Group{Footer: f.Footer, Index: g.Index, Leaf: func(term *predicate.Node) *schema.Node {
			return column.TestedLeaf(f.Filter.Columns[term], term)
		}}.Statistics(left)
	}
	if left.Op == predicate.False {
		g.drop(&p.Env.Stats.Statistics)
	}
	return nil
}

// lower turns a group of logical rows into one of Parquet rows. Its columns are num_rows and layout_id
// alone: its Finish reads the other pages of each row that it is shown, and gives back logical batches.
func (p *Planner) lower(g *Group) error {
	u, err := p.resolve(g.File)
	if err != nil {
		return err
	}
	pages, err := u.file.Locate(g.reader, g.Index, u.leaves, g.reader.Want)
	if err != nil {
		return err
	}
	meta := &u.file.Stored.RowGroups[g.Index]
	var batches []Span
	for _, s := range g.spans {
		from, to := u.file.Batches(g.FirstRow+s.From, g.FirstRow+s.To)
		if last := len(batches) - 1; last >= 0 && batches[last].To >= from-meta.FirstRow {
			batches[last].To = to - meta.FirstRow
		} else {
			batches = append(batches, Span{From: from - meta.FirstRow, To: to - meta.FirstRow})
		}
	}
	task := &hybridGroup{u, pages, g.reader, meta.FirstRow}
	g.FirstRow, g.rows, g.spans = meta.FirstRow, meta.NumRows, batches
	g.File = &File{
		Name: g.File.Name, Footer: u.file.Stored, Object: g.File.Object,
		Columns: []*schema.Node{packed.NumRows(), packed.LayoutID()}, Finish: task.finish,
	}
	if err := p.openChunks(g); err != nil {
		return err
	}
	largest := int64(1)
	for _, s := range batches {
		if g.reader.Remote() {
			g.reader.Want(pages.Ranges(int(s.From), int(s.To)))
		}
		for batch := s.From; batch < s.To; batch++ {
			largest = max(largest, pages.Size(int(batch)))
		}
	}
	if largest > p.Env.MemoryLimit {
		return errs.Limit("the pages of a hybrid batch take %d bytes, and MemoryLimit (--memory-limit) is %d", largest, p.Env.MemoryLimit)
	}
	bytes := min(max(hybridTaskBytes, hybridLeafBytes*int64(len(u.leaves))), p.BatchBytes)
	rows := max(min(bytes/largest, (rowsIn(batches)+3)/4, 64), 1)
	g.Sizes = Sizes{BatchRows: int(rows), StepRows: int(rows), rowBytes: float64(largest), taskRows: rows, maxRows: rows, unitRows: rows}
	return nil
}

// resolve finds the stored leaves of f's columns and terms, once for all of its row groups.
func (p *Planner) resolve(f *File) (u *unfolding, err error) {
	if u = f.resolved.Load(); u != nil {
		return u, nil
	}
	u = &unfolding{
		logical: f, file: packed.Of(f.Footer), env: p.Env, terms: map[*predicate.Node]*packed.Column{},
		maxRows: cmp.Or(f.BatchRows, p.BatchRows, DefaultBatchRows), maxBytes: p.BatchBytes,
	}
	u.columns = make([]*packed.Column, len(f.Columns))
	for i, node := range f.Columns {
		if u.columns[i], err = u.file.Resolve(node); err != nil {
			return nil, err
		}
	}
	if f.Filter != nil && !f.WholePages {
		u.filter = f.Filter.Root
		for _, term := range u.filter.Terms() {
			top := *f.Filter.Columns[term]
			if u.file.IsHybrid(&top) {
				top.Keys = []any{} // a test of the map itself needs only row presence
				if len(term.Path) > 1 {
					top.Keys = append(top.Keys, term.Path[1].Key)
				}
			}
			if u.terms[term], err = u.file.Resolve(&top); err != nil {
				return nil, err
			}
		}
	}
	u.leaves = packed.Leaves(slices.AppendSeq(slices.Clone(u.columns), maps.Values(u.terms)))
	slices.SortFunc(u.leaves, func(a, b *schema.Leaf) int { return a.Index - b.Index })
	u.leaves = slices.CompactFunc(u.leaves, func(a, b *schema.Leaf) bool { return a.Index == b.Index })
	u.placeOf = make([]int32, u.file.Stored.NumLeaves)
	for i, leaf := range u.leaves {
		u.placeOf[leaf.Index] = int32(i)
	}
	f.resolved.Store(u)
	return u, nil
}
