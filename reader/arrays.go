package reader

import (
	"context"
	"fmt"
	"iter"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/chevron/chevron/internal/column"
	"github.com/chevron/chevron/internal/format/schema"
	"github.com/chevron/chevron/internal/query/plan"
)

// Arrays iterates over the arrays of one column, in order. It has no schema to keep, so lists come as
// FixedSizeList from pages that are proved to have one length, and as List from the others.
// An array lasts for its step of the loop, unless it is retained. An error is the last step.
func (f *File) Arrays(ctx context.Context, column string, options ...ScanOption) iter.Seq2[arrow.Array, error] {
	return arraysOf(ctx, f, column, options)
}

func arraysOf(ctx context.Context, t table, selector string, options []ScanOption) iter.Seq2[arrow.Array, error] {
	only := func(c *scanConfig) {
		c.columns = []string{selector}
		c.mode = func(top *schema.Node) column.Mode { return column.Mode{FixedLists: top.Kind != schema.KindLeaf} }
	}
	return func(yield func(arrow.Array, error) bool) {
		s, err := newScan(ctx, t, append(options[:len(options):len(options)], only))
		if err != nil {
			yield(nil, err)
			return
		}
		defer s.Release()
		if n := s.Schema().NumFields(); n != 1 {
			yield(nil, fmt.Errorf("%q gives %d columns, and Arrays reads one", selector, n))
			return
		}
		var current arrow.Array
		for s.advance(func(b plan.Batch) { current = array.MakeFromData(b.Columns[0]) }) {
			more := yield(current, nil)
			if current.Release(); !more {
				return
			}
		}
		if s.err != nil {
			yield(nil, s.err)
		}
	}
}
