// Package expr holds a filter as it was written: its tree, its grammar and its text.
// It knows no column's type. Package predicate gives the tree a meaning.
package expr

import (
	"regexp"
	"strconv"
	"strings"
)

// MaxDepth is how deeply parentheses and NOT may nest.
const MaxDepth = 200

// Op is what a Node does.
type Op uint8

// The operators. Those from Equal on test a column.
const (
	Invalid  Op = iota // a builder was misused; see Node.Err
	Constant           // TRUE, FALSE or NULL, in Values[0]
	And
	Or
	Not
	Equal
	NotEqual
	Less
	LessOrEqual
	Greater
	GreaterOrEqual
	Between
	In
	Like // the pattern, then the escape character if there is one
	IsNull
	IsNaN
	Is // IS TRUE or IS FALSE, which is never unknown
)

var spelling = map[Op]string{
	And: "AND", Or: "OR", Equal: "=", NotEqual: "!=", Less: "<", LessOrEqual: "<=", Greater: ">", GreaterOrEqual: ">=",
	Between: "BETWEEN", In: "IN", Like: "LIKE", IsNull: "NULL", IsNaN: "NAN",
}

// Node is an immutable expression.
type Node struct {
	Op       Op
	Children []*Node
	Column   Column
	Values   []Literal
	Err      error
	depth    int // of the parentheses and NOTs in its text
}

// Join returns the And, Or or Not of children, or an Invalid node if its text would nest too deeply.
func Join(op Op, children ...*Node) *Node {
	if op != Not && len(children) == 1 {
		return children[0]
	}
	if len(children) == 0 {
		return &Node{Op: Constant, Values: []Literal{Boolean(op == And)}}
	}
	n := &Node{Op: op, Children: children}
	for _, child := range children {
		if child.Op == Invalid {
			return child
		}
		depth := child.depth
		if n.encloses(child) || op == Not && child.Op == Not {
			depth++
		}
		n.depth = max(n.depth, depth)
	}
	if n.depth > MaxDepth {
		return &Node{Err: errTooDeep}
	}
	return n
}

// encloses reports whether the child needs parentheses.
func (n *Node) encloses(child *Node) bool {
	return child.Op == Or && n.Op != Or || child.Op == And && n.Op == Not
}

// Root returns n. It lets the engine reach the tree inside a public expression.
func (n *Node) Root() *Node { return n }

// Operands returns the children of an And or an Or, with those of the same operator opened up.
// A chain that a loop has built may be of any length, so this does not recurse.
func (n *Node) Operands() []*Node {
	var operands []*Node
	for stack := []*Node{n}; len(stack) > 0; {
		top := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		if top.Op != n.Op {
			operands = append(operands, top)
			continue
		}
		for i := range top.Children {
			stack = append(stack, top.Children[len(top.Children)-1-i])
		}
	}
	return operands
}

// String returns text that parses back to the same filter.
func (n *Node) String() string {
	var text strings.Builder
	n.write(&text)
	return text.String()
}

func (n *Node) write(text *strings.Builder) {
	switch n.Op {
	case Invalid:
		text.WriteString("<" + n.Err.Error() + ">")
	case Constant:
		text.WriteString(n.Values[0].String())
	case And, Or:
		for i, child := range n.Operands() {
			if i > 0 {
				text.WriteString(" " + spelling[n.Op] + " ")
			}
			n.writeChild(text, child)
		}
	case Not:
		if child := n.Children[0]; child.Op >= Between {
			child.writeTest(text, "NOT ")
			return
		}
		text.WriteString("NOT ")
		n.writeChild(text, n.Children[0])
	default:
		n.writeTest(text, "")
	}
}

func (n *Node) writeChild(text *strings.Builder, child *Node) {
	if n.encloses(child) {
		text.WriteByte('(')
		defer text.WriteByte(')')
	}
	child.write(text)
}

func (n *Node) writeTest(text *strings.Builder, not string) {
	values := make([]string, len(n.Values))
	for i, value := range n.Values {
		values[i] = value.String()
	}
	text.WriteString(n.Column.String() + " ")
	switch n.Op {
	case IsNull, IsNaN, Is:
		text.WriteString("IS " + not + spelling[n.Op] + strings.Join(values, ""))
	case In:
		text.WriteString(not + "IN (" + strings.Join(values, ", ") + ")")
	case Like:
		text.WriteString(not + "LIKE " + strings.Join(values, " ESCAPE "))
	default:
		text.WriteString(not + spelling[n.Op] + " " + strings.Join(values, " AND "))
	}
}

// Column is a top-level name, then struct fields and map keys.
type Column []Step

// Step is a name, or a map key.
type Step struct {
	Name   string
	Quoted bool
	Key    any // int64 or string for a map key, else nil
}

var plainName = regexp.MustCompile(`^[\pL_][\pL\pM\p{Nd}_$]*$`)

func (c Column) String() string {
	var text strings.Builder
	for i, step := range c {
		switch key := step.Key.(type) {
		case int64:
			text.WriteString("[" + strconv.FormatInt(key, 10) + "]")
		case string:
			text.WriteString("[" + quote(key, "'") + "]")
		default:
			if i > 0 {
				text.WriteByte('.')
			}
			if step.Quoted || !plainName.MatchString(step.Name) || i == 0 && wordType(step.Name) != wordToken {
				text.WriteString(quote(step.Name, `"`))
			} else {
				text.WriteString(step.Name)
			}
		}
	}
	return text.String()
}

func quote(text, mark string) string { return mark + strings.ReplaceAll(text, mark, mark+mark) + mark }

func unquote(text string) string {
	mark := text[:1]
	return strings.ReplaceAll(text[1:len(text)-1], mark+mark, mark)
}
