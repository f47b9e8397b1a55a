// Package predicate binds a filter to Arrow types, and runs it on Arrow arrays.
//
// Binding pushes every NOT to the leaves. No unknown is then ever negated, so unknown may be taken
// for false, and a row simply passes or does not. Every array given here has offset 0 at all levels.
package predicate

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/chevron/chevron/internal/errs"
	"github.com/chevron/chevron/internal/expr"
	"github.com/chevron/chevron/internal/limits"
	"github.com/chevron/chevron/internal/schema"
	"github.com/chevron/chevron/reader/filter"
)

// Op is the kind of a Node.
type Op uint8

// The kinds of node. True and False occur only as a whole tree.
const (
	True Op = iota
	False
	And
	Or
	Term
)

// Node is a bound filter. It is immutable. Terms on one path under one And or Or are merged.
type Node struct {
	Op       Op
	Children []*Node
	Path     schema.Path // of a Term
	Test     *Test       // of a Term

	column *column
}

// Constant returns True or False.
func Constant(passes bool) *Node {
	if passes {
		return &Node{Op: True}
	}
	return &Node{Op: False}
}

// Join returns the And or the Or of children, with constants folded away.
func Join(op Op, children []*Node) *Node {
	n := &Node{Op: op}
	for _, child := range children {
		switch child.Op {
		case True, False:
			if (child.Op == True) == (op == Or) {
				return child
			}
		case op:
			n.Children = append(n.Children, child.Children...)
		default:
			n.Children = append(n.Children, child)
		}
	}
	switch len(n.Children) {
	case 0:
		return Constant(op == And)
	case 1:
		return n.Children[0]
	}
	return n
}

// Terms returns the leaves, in order.
func (n *Node) Terms() []*Node {
	if n.Op == Term {
		return []*Node{n}
	}
	var terms []*Node
	for _, child := range n.Children {
		terms = append(terms, child.Terms()...)
	}
	return terms
}

// Resolver returns the top-level field that a path starts at, whole or pruned to the path.
// It is also asked about paths that no Term ends up with, so take those to read from Terms.
type Resolver = func(schema.Path) (arrow.Field, error)

// Bind checks a filter against the columns. A nil filter gives True.
func Bind(e filter.Expr, resolve Resolver, l limits.Limits) (*Node, error) {
	if e == nil {
		return Constant(true), nil
	}
	b := binder{resolve: resolve, limit: l.OrDefault().FilterTerms, columns: map[string]*column{}}
	return b.bind(e.(interface{ Root() *expr.Node }).Root(), false)
}

type binder struct {
	resolve      Resolver
	columns      map[string]*column
	terms, limit int
}

// column is the end of a path.
type column struct {
	domain
	name string
	path schema.Path
	keys []*Test // for each step that is a map key, the test that finds it
}

func (b *binder) bind(e *expr.Node, negate bool) (*Node, error) {
	switch e.Op {
	case expr.Invalid:
		return nil, e.Err
	case expr.Not:
		return b.bind(e.Children[0], !negate)
	case expr.And, expr.Or:
		operands := e.Operands()
		children := make([]*Node, len(operands))
		for i, operand := range operands {
			var err error
			if children[i], err = b.bind(operand, negate); err != nil {
				return nil, err
			}
		}
		if (e.Op == expr.And) != negate {
			return mergeTerms(Join(And, children)), nil
		}
		return mergeTerms(Join(Or, children)), nil
	}
	if b.terms += max(len(e.Values), 1); b.terms > b.limit {
		return nil, errs.Limit("the filter has more than %d terms (Limits.FilterTerms)", b.limit)
	}
	if e.Op == expr.Constant {
		return Constant(e.Values[0] == expr.Boolean(!negate)), nil
	}
	c, err := b.column(e.Column)
	if err != nil {
		return nil, err
	}
	t, err := c.testOf(e.Op, e.Values, negate)
	if err != nil {
		return nil, fmt.Errorf("the filter on column %q of type %s: %w", c.name, c.typ, err)
	}
	return c.term(t), nil
}

func (c *column) term(t *Test) *Node {
	some, all := t.Ordered()
	switch {
	case c.class == nothing, !t.null && !t.nan && !some, t.null && all && t.nan == t.Float():
		return Constant(t.null)
	}
	return &Node{Op: Term, Path: c.path, Test: t, column: c}
}

func mergeTerms(n *Node) *Node {
	if n.Op != And && n.Op != Or {
		return n
	}
	tests := map[*column][]*Test{}
	children := slices.DeleteFunc(slices.Clone(n.Children), func(child *Node) bool {
		if child.Op != Term {
			return false
		}
		tests[child.column] = append(tests[child.column], child.Test)
		return len(tests[child.column]) > 1
	})
	for i, child := range children {
		if child.Op == Term {
			children[i] = child.column.term(combine(tests[child.column], n.Op == Or))
		}
	}
	return Join(n.Op, children)
}

// column resolves a name once. A top-level column called a.b wins over the field b of a.
func (b *binder) column(written expr.Column) (*column, error) {
	name := written.String()
	if c := b.columns[name]; c != nil {
		return c, nil
	}
	path, quoted := make(schema.Path, len(written)), false
	for i, step := range written {
		path[i], quoted = schema.Step{Name: step.Name, Key: step.Key}, quoted || step.Quoted
	}
	if whole := (schema.Path{{Name: name}}); len(path) > 1 && !quoted {
		if field, err := b.resolve(whole); err == nil && field.Name == name && field.Type.ID() != arrow.NULL {
			path = whole
		}
	}
	field, err := b.resolve(path)
	if err != nil {
		return nil, err
	}
	c := &column{name: name, path: path, keys: make([]*Test, len(path))}
	if len(path) == 1 {
		c.name = path[0].Name
	}
	for i := 1; i < len(path) && field.Type.ID() != arrow.NULL; i++ {
		if field, c.keys[i], err = follow(field, path[i]); err != nil {
			return nil, fmt.Errorf("the filter on %q: %w", name, err)
		}
	}
	c.domain = domainOf(field)
	b.columns[name] = c
	return c, nil
}

// follow takes one step into a struct or a map.
func follow(field arrow.Field, step schema.Step) (arrow.Field, *Test, error) {
	switch t := field.Type.(type) {
	case *arrow.StructType:
		if child, ok := t.FieldByName(step.Name); ok && step.Key == nil {
			return child, nil, nil
		}
	case *arrow.MapType:
		key := expr.Literal{Kind: expr.Text}
		switch k := step.Key.(type) {
		case nil:
			return field, nil, fmt.Errorf("%q is a map, so it takes a key in brackets", field.Name)
		case int64:
			key = expr.Literal{Kind: expr.Number, Text: strconv.FormatInt(k, 10)}
		case string:
			key.Text = k
		}
		test, err := domainOf(t.KeyField()).testOf(expr.Equal, []expr.Literal{key}, false)
		if err != nil {
			err = fmt.Errorf("the keys are of type %s: %w", t.KeyType(), err)
		}
		return t.ItemField(), test, err
	case arrow.ListLikeType:
		return field, nil, fmt.Errorf("%q is a list, and a filter cannot look inside one", field.Name)
	}
	return field, nil, fmt.Errorf("%q of type %s has no such field or key", field.Name, field.Type)
}

// testOf returns the values for which a condition is true, or with negate those for which it is false.
func (d domain) testOf(op expr.Op, operands []expr.Literal, negate bool) (*Test, error) {
	if op == expr.Between {
		low, errLow := d.testOf(expr.GreaterOrEqual, operands[:1], negate)
		high, errHigh := d.testOf(expr.LessOrEqual, operands[1:], negate)
		if err := cmp.Or(errLow, errHigh); err != nil {
			return nil, err
		}
		return combine([]*Test{low, high}, negate), nil
	}
	unknown := slices.Contains(operands, expr.Literal{Kind: expr.Null})
	if unknown && op != expr.In {
		return d.test(nil), nil
	}
	t, err := d.truth(op, operands)
	switch {
	case err != nil || !negate:
		return t, err
	case unknown: // NOT IN (…, NULL) is never true
		return d.test(nil), nil
	}
	t = t.opposite()
	t.null = op == expr.Is || op == expr.In && len(operands) == 0
	return t, nil
}

func (d domain) truth(op expr.Op, operands []expr.Literal) (*Test, error) {
	switch {
	case op == expr.IsNull:
		return &Test{domain: d, null: true}, nil
	case d.class == nothing:
		return d.test(nil), nil
	case op == expr.IsNaN:
		if id := d.typ.ID(); d.class != float && !arrow.IsInteger(id) && !arrow.IsDecimal(id) {
			return nil, errors.New("only a number can be NaN")
		}
		return &Test{domain: d, nan: d.class == float}, nil
	case op == expr.Like:
		return d.like(operands)
	}
	var p place
	equal := make([]set, 0, len(operands))
	for _, operand := range operands {
		if operand.Kind == expr.Null {
			continue
		}
		var err error
		if p, err = d.locate(operand); err != nil {
			return nil, fmt.Errorf("cannot compare with %s: %w", brief(operand), err)
		}
		equal = append(equal, p.equal())
	}
	switch {
	case op == expr.NotEqual:
		return d.test(p.equal()).opposite(), nil
	case op == expr.Equal, op == expr.In, op == expr.Is, p.unordered:
		return d.test(spans(equal)), nil
	case op == expr.Less:
		return d.test(p.atLeast.complement()), nil
	case op == expr.LessOrEqual:
		return d.test(p.above.complement()), nil
	case op == expr.Greater:
		return d.test(p.above), nil
	}
	return d.test(p.atLeast), nil
}

// brief returns the start of a literal, fit for a terminal.
func brief(l expr.Literal) string { return strings.Trim(fmt.Sprintf("%.60q", l.String()), `"`) }
