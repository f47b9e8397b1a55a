package prune

import (
	"cmp"
	"slices"

	"github.com/chevron/chevron/internal/column/predicate"
	"github.com/chevron/chevron/internal/format/footer"
	"github.com/chevron/chevron/thriftgen"
)

// Span is the rows of a row group from From up to To.
type Span struct{ From, To int64 }

// Pages returns the rows that the page index lets pass, ascending. It reads the indexes of the
// filter's columns only, each once, and no more of them than it takes to rule out every row.
func (g Group) Pages(n *predicate.Node) ([]Span, error) {
	return g.spans(n, map[int]*pageIndex{})
}

type pageIndex struct {
	statistics *thriftgen.ColumnIndex
	pages      []footer.PageLocation
}

func (g Group) spans(n *predicate.Node, loaded map[int]*pageIndex) ([]Span, error) {
	whole := []Span{{0, g.rows()}}
	switch {
	case n.Op == predicate.False || g.rows() == 0:
		return nil, nil
	case n.Op == predicate.Term:
		return g.termSpans(n, loaded)
	}
	var spans []Span
	if n.Op != predicate.Or {
		spans = whole
	}
	for _, child := range n.Children {
		next, err := g.spans(child, loaded)
		if err != nil {
			return nil, err
		}
		if n.Op == predicate.And {
			if spans = intersect(spans, next); len(spans) == 0 {
				break
			}
		} else if spans = unite(spans, next); slices.Equal(spans, whole) {
			break
		}
	}
	return spans, nil
}

func (g Group) termSpans(term *predicate.Node, loaded map[int]*pageIndex) ([]Span, error) {
	whole := []Span{{0, g.rows()}}
	c := g.column(term)
	if c == nil || c.ColumnIndex.Length == 0 || c.OffsetIndex.Length == 0 {
		return whole, nil
	}
	index := loaded[c.node.Leaf.Index]
	if index == nil {
		index = new(pageIndex)
		var err error
		if index.statistics, err = c.ReadColumnIndex(g.R); index.statistics != nil {
			index.pages, err = c.ReadOffsetIndex(g.R)
		}
		if err != nil {
			return nil, g.place(err, c)
		}
		loaded[c.node.Leaf.Index] = index
	}
	if len(index.pages) == 0 || len(index.pages) != len(index.statistics.NullPages) {
		return whole, nil
	}
	var spans []Span
	for i, page := range index.pages {
		span := Span{page.FirstRow, g.rows()}
		if i+1 < len(index.pages) {
			span.To = index.pages[i+1].FirstRow
		}
		if some, _ := c.pageContents(index.statistics, i, span.To-span.From).judge(c.test); some {
			spans = extend(spans, span)
		}
	}
	return spans, nil
}

// extend adds a span that starts no earlier than the last one.
func extend(spans []Span, s Span) []Span {
	if last := len(spans) - 1; last >= 0 && spans[last].To >= s.From {
		spans[last].To = max(spans[last].To, s.To)
		return spans
	}
	return append(spans, s)
}

func unite(a, b []Span) (spans []Span) {
	both := slices.Concat(a, b)
	slices.SortFunc(both, func(x, y Span) int { return cmp.Compare(x.From, y.From) })
	for _, s := range both {
		spans = extend(spans, s)
	}
	return spans
}

func intersect(a, b []Span) (spans []Span) {
	for len(a) > 0 && len(b) > 0 {
		if s := (Span{max(a[0].From, b[0].From), min(a[0].To, b[0].To)}); s.From < s.To {
			spans = append(spans, s)
		}
		if a[0].To < b[0].To {
			a = a[1:]
		} else {
			b = b[1:]
		}
	}
	return spans
}
