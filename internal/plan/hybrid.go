package plan

import (
	"cmp"

	"github.com/chevron/chevron/internal/column"
	"github.com/chevron/chevron/internal/packed"
	"github.com/chevron/chevron/internal/predicate"
	"github.com/chevron/chevron/internal/prune"
	"github.com/chevron/chevron/internal/schema"
)

// This file and unfold.go are the one place where logical rows meet a hybrid file's Parquet rows.
// All that comes before plans such a file like any other; all that follows reads its stored columns.

// lower plans a row group of a hybrid file. The group's File is the stored one, whose rows are
// batches, and whose Finish gives back what f asked for.
func (p *Planner) lower(g *Group) (err error) {
	f, file := g.File, packed.Of(g.File.Footer)
	if f.Filter != nil {
		left := f.Filter.Root
		if !p.NoPruning {
			left = prune.Group{Footer: f.Footer, Index: g.Index, Leaf: func(term *predicate.Node) *schema.Node {
				return column.TestedLeaf(f.Filter.Columns[term], term)
			}}.Statistics(left)
		}
		if left.Op == predicate.False {
			g.drop(&p.Env.Stats.Statistics)
			return nil
		}
	}
	if f.stored == nil {
		if f.stored, err = p.storedFile(f, file); err != nil {
			return err
		}
	}
	meta := &file.Stored.RowGroups[g.Index]
	var batches []Span
	for _, s := range g.spans {
		from, to := file.Batches(g.FirstRow+s.From, g.FirstRow+s.To)
		if last := len(batches) - 1; last >= 0 && batches[last].To >= from-meta.FirstRow {
			batches[last].To = to - meta.FirstRow
		} else {
			batches = append(batches, Span{From: from - meta.FirstRow, To: to - meta.FirstRow})
		}
	}
	g.File, g.FirstRow, g.rows, g.spans = f.stored, meta.FirstRow, meta.NumRows, batches
	return nil
}

// storedFile resolves f's columns and terms to stored columns, once for all of its row groups.
func (p *Planner) storedFile(f *File, file *packed.File) (*File, error) {
	u := &unfolding{
		logical: f, file: file, env: p.Env, terms: map[*predicate.Node]placedColumn{},
		maxRows: cmp.Or(f.BatchRows, p.BatchRows, DefaultBatchRows), maxBytes: p.BatchBytes,
	}
	stored := &File{
		Name: f.Name, Footer: file.Stored, Object: f.Object, BatchRows: 1, Finish: u.finish, pageEachRow: true,
		Columns: []*schema.Node{packed.NumRows(), packed.LayoutID()}, Modes: make([]column.Mode, 2),
	}
	add := func(node *schema.Node, mode column.Mode) (placedColumn, error) {
		c, err := file.Resolve(node)
		if err != nil {
			return placedColumn{}, err
		}
		if file.IsHybrid(node) {
			mode = column.Mode{Transient: true}
		}
		placed := placedColumn{c, len(stored.Columns)}
		for _, node := range c.Stored {
			stored.Columns, stored.Modes = append(stored.Columns, node), append(stored.Modes, mode)
		}
		return placed, nil
	}
	for i, node := range f.Columns {
		var mode column.Mode
		if f.Modes != nil {
			mode = f.Modes[i]
		}
		placed, err := add(node, mode)
		if err != nil {
			return nil, err
		}
		u.columns = append(u.columns, placed)
	}
	if f.Filter == nil || f.WholePages {
		return stored, nil
	}
	u.filter = f.Filter.Root
	for _, term := range u.filter.Terms() {
		top := *f.Filter.Columns[term]
		if file.IsHybrid(&top) {
			top.Keys = []any{} // a test of the map itself needs only row presence
			if len(term.Path) > 1 {
				top.Keys = append(top.Keys, term.Path[1].Key)
			}
		}
		var err error
		if u.terms[term], err = add(&top, column.Mode{Transient: true}); err != nil {
			return nil, err
		}
	}
	return stored, nil
}
