// Package testfile makes Parquet files for tests, and checks what is read from them.
//
// Its writer is plain, slow, and shares nothing with the reader but thriftgen. It writes any schema,
// and layouts that no library does. It panics when a test misuses it.
//
//	data := testfile.File{
//		Columns: []testfile.Column{testfile.Int64("id").Optional().With(1, nil, 3)},
//		Layout:  testfile.Layout{V2: true, PageValues: 2, PageIndex: true},
//	}.Bytes()
//
// A value is nil, a bool, an integer, a float, a string or []byte, or a *big.Int for a decimal.
// A list is a []any of its elements, a struct a []any of its fields, and a map a list of two-field
// structs. [Values] gives Arrow arrays in the same form.
package testfile

import (
	"slices"

	"github.com/chevron/chevron/thriftgen"
)

// Node is a field of a Parquet schema. Its methods return changed copies.
type Node struct {
	Element  thriftgen.SchemaElement // the writer sets NumChildren
	Children []Node
	wrapper  bool
}

// Leaf returns a required field.
func Leaf(name string, physical thriftgen.Type) Node {
	n := Group(name)
	n.Element.Type = &physical
	return n
}

// Int32 returns a required INT32 field.
func Int32(name string) Node { return Leaf(name, thriftgen.Type_INT32) }

// Int64 returns a required INT64 field.
func Int64(name string) Node { return Leaf(name, thriftgen.Type_INT64) }

// Binary returns a required BYTE_ARRAY field.
func Binary(name string) Node { return Leaf(name, thriftgen.Type_BYTE_ARRAY) }

// String returns a required string field.
func String(name string) Node {
	return Binary(name).Converted(thriftgen.ConvertedType_UTF8).Logical(thriftgen.LogicalType{STRING: &thriftgen.StringType{}})
}

// Fixed returns a required FIXED_LEN_BYTE_ARRAY field.
func Fixed(name string, length int) Node {
	n := Leaf(name, thriftgen.Type_FIXED_LEN_BYTE_ARRAY)
	n.Element.TypeLength = new(int32(length))
	return n
}

// Group returns a required group, whose value is a []any of its fields' values.
func Group(name string, fields ...Node) Node {
	required := thriftgen.FieldRepetitionType_REQUIRED
	return Node{Element: thriftgen.SchemaElement{Name: name, RepetitionType: &required}, Children: fields}
}

// Wrapper returns a required group of one field, whose value is that field's value.
func Wrapper(name string, field Node) Node {
	n := Group(name, field)
	n.wrapper = true
	return n
}

// List returns a required list in the standard three levels.
func List(name string, element Node) Node {
	return ListOf(name, Wrapper("list", element)).Logical(thriftgen.LogicalType{LIST: &thriftgen.ListType{}})
}

// ListOf returns a required LIST group around child, which it makes repeated.
func ListOf(name string, child Node) Node {
	return Wrapper(name, child.Repeated()).Converted(thriftgen.ConvertedType_LIST)
}

// Map returns a required map of a key and, usually, a value.
func Map(name string, fields ...Node) Node {
	return Wrapper(name, Group("key_value", fields...).Repeated()).Converted(thriftgen.ConvertedType_MAP)
}

// Optional lets the field's value be nil.
func (n Node) Optional() Node {
	n.Element.RepetitionType = new(thriftgen.FieldRepetitionType_OPTIONAL)
	return n
}

// Repeated makes the field's value a []any of what it was.
func (n Node) Repeated() Node {
	n.Element.RepetitionType = new(thriftgen.FieldRepetitionType_REPEATED)
	return n
}

// Converted sets the converted type.
func (n Node) Converted(t thriftgen.ConvertedType) Node {
	n.Element.ConvertedType = &t
	return n
}

// Logical sets the logical type.
func (n Node) Logical(t thriftgen.LogicalType) Node {
	n.Element.LogicalType = &t
	return n
}

// Decimal sets the converted type DECIMAL.
func (n Node) Decimal(precision, scale int32) Node {
	n.Element.Precision, n.Element.Scale = &precision, &scale
	return n.Converted(thriftgen.ConvertedType_DECIMAL)
}

// ID sets the field id.
func (n Node) ID(id int32) Node {
	n.Element.FieldID = &id
	return n
}

// Column is a top-level field and its value in each row.
type Column struct {
	Node
	Values []any
}

// With returns a column of these values.
func (n Node) With(values ...any) Column { return Column{n, values} }

// Series returns value(0) to value(n-1).
func Series(n int, value func(i int) any) []any {
	values := make([]any, n)
	for i := range values {
		values[i] = value(i)
	}
	return values
}

func (n Node) flatten() []*thriftgen.SchemaElement {
	elements := []*thriftgen.SchemaElement{&n.Element}
	if n.Element.Type == nil {
		n.Element.NumChildren = new(int32(len(n.Children)))
	}
	for _, child := range n.Children {
		elements = append(elements, child.flatten()...)
	}
	return elements
}

// leaf is a column of the file with the entries shredded into it.
type leaf struct {
	*thriftgen.SchemaElement
	path           []string
	maxRep, maxDef int
	entries        []entry
}

type entry struct {
	rep, def int
	value    []byte // as PLAIN has it, but with no length, and a byte for a boolean; nil for none
}

// shredder mirrors a Node.
type shredder struct {
	node     Node
	rep      int // repeated fields down to this one
	children []*shredder
	leaves   []*leaf // all below
}

func newShredder(n Node, path []string, rep, def int) *shredder {
	path = append(slices.Clip(path), n.Element.Name)
	if *n.Element.RepetitionType != thriftgen.FieldRepetitionType_REQUIRED {
		def++
	}
	if *n.Element.RepetitionType == thriftgen.FieldRepetitionType_REPEATED {
		rep++
	}
	s := &shredder{node: n, rep: rep}
	if n.Element.Type != nil {
		s.leaves = []*leaf{{SchemaElement: &n.Element, path: path, maxRep: rep, maxDef: def}}
	}
	for _, field := range n.Children {
		child := newShredder(field, path, rep, def)
		s.children, s.leaves = append(s.children, child), append(s.leaves, child.leaves...)
	}
	return s
}

// add shreds the field's value, given the levels that its parent has reached.
func (s *shredder) add(value any, rep, def int) {
	var occurrences []any
	switch *s.node.Element.RepetitionType {
	case thriftgen.FieldRepetitionType_REQUIRED:
		s.addOne(value, rep, def)
		return
	case thriftgen.FieldRepetitionType_OPTIONAL:
		if value != nil {
			occurrences = []any{value}
		}
	case thriftgen.FieldRepetitionType_REPEATED:
		occurrences = value.([]any)
	}
	if len(occurrences) == 0 {
		for _, l := range s.leaves {
			l.entries = append(l.entries, entry{rep: rep, def: def})
		}
	}
	for _, v := range occurrences {
		s.addOne(v, rep, def+1)
		rep = s.rep
	}
}

func (s *shredder) addOne(value any, rep, def int) {
	switch {
	case s.node.Element.Type != nil:
		l := s.leaves[0]
		l.entries = append(l.entries, entry{rep, def, l.physical(value)})
	case s.node.wrapper:
		s.children[0].add(value, rep, def)
	default:
		for i, child := range s.children {
			child.add(value.([]any)[i], rep, def)
		}
	}
}
