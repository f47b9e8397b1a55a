package source

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/chevron/chevron/internal/arrays/sortkey"
	"github.com/chevron/chevron/internal/base/limits"
	"github.com/chevron/chevron/internal/column/predicate"
	"github.com/chevron/chevron/internal/format/schema"
	"github.com/chevron/chevron/internal/query/expr"
)

// side is what a column of a comparison is in one file: a stored column, a partition's value, or absent.
type side struct {
	stored expr.Column
	typ    arrow.DataType  // as stored
	value  arrow.ArrayData // of one row
}

func (w *Where) sideOf(c expr.Column, file int, v *View) (side, error) {
	path := schema.PathOf(c, v.table.Has)
	if at := slices.IndexFunc(w.partitions, func(p Partition) bool { return p.Name == path[0].Name }); at >= 0 {
		value, err := w.partitions[at].Array(w.types[at], file, file+1, memory.DefaultAllocator)
		return side{value: value}, err
	}
	own, _, have := v.locate(path)
	if len(own) < len(path) {
		return side{value: oneNull}, nil
	}
	return side{stored: columnOf(own), typ: have}, nil
}

// comparison returns a comparison of two columns in one file's terms. A column that has one value in
// all of the file's rows becomes that value, so the file's statistics apply to the other.
func (w *Where) comparison(test *expr.Node, file int, v *View, l limits.Limits) (*expr.Node, error) {
	left, err := w.sideOf(test.Column, file, v)
	if err != nil {
		return nil, err
	}
	right, err := w.sideOf(test.Other, file, v)
	if err != nil {
		return nil, err
	}
	own := &expr.Node{Op: test.Op}
	if left.value != nil {
		left, right, own.Op = right, left, test.Op.Mirrored()
	}
	own.Column, own.Other = left.stored, right.stored
	if right.value == nil {
		return own, nil
	}
	value := predicate.LiteralOf(right.value.DataType(), sortkey.ValueAt(right.value, 0))
	if value.Kind == expr.Number && left.typ != nil && arrow.IsFloating(left.typ.ID()) {
		value.Kind = expr.Unrounded
	}
	own.Values = []expr.Literal{value}
	if left.value == nil {
		return own, nil
	}
	both, err := judge(own, arrow.Field{Name: "left", Type: left.value.DataType()}, left.value, l)
	return both.at(0), err
}
