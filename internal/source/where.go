package source

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/chevron/chevron/internal/base/limits"
	"github.com/chevron/chevron/internal/base/pool"
	"github.com/chevron/chevron/internal/column/predicate"
	"github.com/chevron/chevron/internal/format/schema"
	"github.com/chevron/chevron/internal/query/expr"
	"github.com/chevron/chevron/kernels"
	"github.com/chevron/chevron/reader/filter"
)

// A dataset's filter is rewritten for each file. A test of a partition, or of a column that the file
// lacks, has one value in all of the file's rows: TRUE, FALSE or NULL takes its place. The other tests
// take the file's names. What is left is an ordinary filter on one file.

func rootOf(e filter.Expr) *expr.Node { return e.(interface{ Root() *expr.Node }).Root() }

// rewritten is a tree in the form that predicate.Bind takes.
type rewritten struct {
	filter.Expr
	root *expr.Node
}

func (r rewritten) Root() *expr.Node { return r.root }
func (r rewritten) String() string   { return r.root.String() }

// rewrite returns a tree with each test of a column replaced.
func rewrite(n *expr.Node, replace func(test *expr.Node) *expr.Node) *expr.Node {
	children := n.Children
	switch n.Op {
	case expr.Invalid, expr.Constant:
		return n
	case expr.And, expr.Or:
		children = n.Operands()
	case expr.Not:
	default:
		return replace(n)
	}
	replaced := make([]*expr.Node, len(children))
	for i, child := range children {
		replaced[i] = rewrite(child, replace)
	}
	return &expr.Node{Op: n.Op, Children: replaced}
}

// may reports whether a rewritten tree may have a value, whatever its tests give.
func may(n *expr.Node, value bool) bool {
	switch n.Op {
	case expr.Constant:
		return n.Values[0] == expr.Boolean(value)
	case expr.Not:
		return may(n.Children[0], !value)
	case expr.And, expr.Or:
		one := (n.Op == expr.Or) == value // whether one operand is enough
		return slices.ContainsFunc(n.Children, func(child *expr.Node) bool { return may(child, value) == one }) == one
	default:
		return true
	}
}

// columnOf returns the column of a filter that can mean only this path.
func columnOf(path schema.Path) expr.Column {
	c := make(expr.Column, len(path))
	for i, step := range path {
		c[i] = expr.Step{Name: step.Name, Key: step.Key, Quoted: step.Key == nil}
	}
	return c
}

// Mentioned returns the top-level names that selectors and a filter may mean.
func Mentioned(selectors []string, where filter.Expr) map[string]bool {
	mentioned := map[string]bool{}
	for _, selector := range selectors {
		mentioned[selector] = true
		if path, err := schema.ParseSelector(selector, nil); err == nil {
			mentioned[path[0].Name] = true
		}
	}
	if where != nil {
		rewrite(rootOf(where), func(test *expr.Node) *expr.Node {
			mention := func(name string) bool { mentioned[name] = true; return false }
			for _, c := range []expr.Column{test.Column, test.Other} {
				if c != nil {
					mention(c.Among(mention)[0].Name)
				}
			}
			return test
		})
	}
	return mentioned
}

// verdicts are the values of one test, for each row of an array.
type verdicts struct{ passes, fails []uint64 }

func judge(test *expr.Node, field arrow.Field, data arrow.ArrayData, l limits.Limits) (v verdicts, err error) {
	alone := *test
	alone.Column = expr.Column{{Name: field.Name}}
	run := func(n *expr.Node) []uint64 {
		bits := make([]uint64, kernels.Words(data.Len()))
		var bound *predicate.Node
		if bound, err = predicate.Bind(rewritten{root: n}, func(schema.Path) (arrow.Field, error) { return field, nil }, l); err == nil {
			bound.Batch(bits, data.Len(), func(string) arrow.ArrayData { return data }, pool.New(nil, true))
		}
		return bits
	}
	v = verdicts{run(&alone), run(expr.Join(expr.Not, &alone))}
	return v, err
}

func (v verdicts) at(i int) *expr.Node {
	value := expr.Literal{Kind: expr.Null}
	if passes := v.passes[i/64]>>(i%64)&1 != 0; passes || v.fails[i/64]>>(i%64)&1 != 0 {
		value = expr.Boolean(passes)
	}
	return &expr.Node{Op: expr.Constant, Values: []expr.Literal{value}}
}

// Where is a filter whose tests of partitions have been run for every file.
type Where struct {
	root   *expr.Node // nil: no filter
	judged map[*expr.Node]verdicts

	partitions []Partition
	types      []arrow.DataType
}

// NewWhere runs the tests of partitions, which have the given types. A test that does not suit its
// partition's type decides nothing here; binding the whole filter reports it.
func NewWhere(e filter.Expr, partitions []Partition, types []arrow.DataType, l limits.Limits) (*Where, error) {
	w := &Where{judged: map[*expr.Node]verdicts{}, partitions: partitions, types: types}
	if e == nil {
		return w, nil
	}
	w.root = rootOf(e)
	for i, p := range partitions {
		data, err := p.Array(types[i], 0, len(p.Values), memory.DefaultAllocator)
		if err != nil {
			return nil, err
		}
		rewrite(w.root, func(test *expr.Node) *expr.Node {
			path := schema.PathOf(test.Column, func(name string) bool { return name == p.Name })
			if test.Other == nil && len(path) == 1 && path[0].Name == p.Name {
				if v, err := judge(test, arrow.Field{Name: p.Name, Type: types[i], Nullable: true}, data, l); err == nil {
					w.judged[test] = v
				}
			}
			return test
		})
		data.Release()
	}
	return w, nil
}

// May reports whether the partitions of a file let any row pass.
func (w *Where) May(file int) bool {
	return len(w.judged) == 0 || may(w.forFile(file, func(test *expr.Node) *expr.Node { return test }), true)
}

func (w *Where) forFile(file int, other func(test *expr.Node) *expr.Node) *expr.Node {
	return rewrite(w.root, func(test *expr.Node) *expr.Node {
		if v, ok := w.judged[test]; ok {
			return v.at(file)
		}
		return other(test)
	})
}

// For returns the filter in one file's terms, or nil. It has been bound to the dataset's schema.
func (w *Where) For(file int, v *View, l limits.Limits) (e filter.Expr, err error) {
	if w.root == nil {
		return nil, nil
	}
	root := w.forFile(file, func(test *expr.Node) *expr.Node {
		if test.Other != nil {
			own, failure := w.comparison(test, file, v, l)
			if failure != nil {
				err = failure
			}
			return own
		}
		path := schema.PathOf(test.Column, v.table.Has)
		own, want, have := v.locate(path)
		if len(own) < len(path) || have.ID() == arrow.NULL {
			null, failure := judge(test, arrow.Field{Name: "null", Type: arrow.Null}, oneNull, l)
			if failure != nil {
				err = fmt.Errorf("the filter on %q: %w", path, failure)
			}
			return null.at(0)
		}
		renamed := *test
		renamed.Column, renamed.Values = columnOf(own), predicate.Absolute(test.Values, want)
		if arrow.IsFloating(want.ID()) && want.ID() != have.ID() {
			renamed.Values = rounded(renamed.Values, bitsOf(want), arrow.IsFloating(have.ID()))
		}
		return &renamed
	})
	return rewritten{root: root}, err
}

// rounded rounds numbers to the width of the dataset's float column. A file's narrower column is then
// compared with them exactly, and so gives the rows that its widened values would.
func rounded(values []expr.Literal, bits int, forFloats bool) []expr.Literal {
	values = slices.Clone(values)
	for i, l := range values {
		if l.Kind != expr.Number {
			continue
		}
		if value, _ := strconv.ParseFloat(l.Text, bits); !math.IsNaN(value) && !math.IsInf(value, 0) {
			values[i].Text = strconv.FormatFloat(value, 'f', -1, 64)
		}
		if forFloats {
			values[i].Kind = expr.Unrounded
		}
	}
	return values
}
