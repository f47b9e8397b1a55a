package unify

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/chevron/chevron/internal/format/schema"
	"github.com/chevron/chevron/thriftgen"
)

// INT96 says nothing of a zone: Spark stores instants in it, and Impala wall-clock times. Such a column
// therefore takes the zone of whatever it is merged with. Until then its field carries a mark.
const int96Mark = "chevron:int96"

func isInt96(n *schema.Node) bool {
	return n.Kind == schema.KindLeaf && n.Leaf.Physical == thriftgen.Type_INT96 && n.Field.Type.ID() == arrow.TIMESTAMP
}

func markedInt96(f arrow.Field) bool { return f.Metadata.FindKey(int96Mark) >= 0 }

// Fields returns a file's columns in the form that is merged and checked.
func Fields(columns []*schema.Node) []arrow.Field {
	fields := make([]arrow.Field, len(columns))
	for i, top := range columns {
		fields[i], _ = marked(top)
	}
	return fields
}

// marked returns a node's field with a mark on each INT96 in it, and whether there is any.
func marked(n *schema.Node) (f arrow.Field, found bool) {
	f = n.Field
	if isInt96(n) {
		f.Metadata = with(f.Metadata, int96Mark, "")
		return f, true
	}
	children := make([]arrow.Field, len(n.Children))
	for i, child := range n.Children {
		field, has := marked(child)
		children[i], found = field, found || has
	}
	if found {
		f.Type = schema.WithFields(f.Type, children)
	}
	return f, found
}

// withZoneOf returns f's type, in the zone of the other field if f is INT96.
func withZoneOf(f, other arrow.Field) arrow.DataType {
	zoned, ok := other.Type.(*arrow.TimestampType)
	if !ok || !markedInt96(f) {
		return f.Type
	}
	return &arrow.TimestampType{Unit: f.Type.(*arrow.TimestampType).Unit, TimeZone: zoned.TimeZone}
}

// holdsInt96 reports whether have is INT96, and can be decoded as want. Microseconds are what tables declare for it.
func holdsInt96(want, have arrow.Field) bool {
	t, ok := want.Type.(*arrow.TimestampType)
	return ok && markedInt96(have) && t.Unit >= min(have.Type.(*arrow.TimestampType).Unit, arrow.Microsecond)
}

func withoutInt96Marks(f arrow.Field) arrow.Field {
	if nested, ok := f.Type.(arrow.NestedType); ok {
		children := slices.Clone(nested.Fields())
		for i := range children {
			children[i] = withoutInt96Marks(children[i])
		}
		f.Type = schema.WithFields(f.Type, children)
	} else if markedInt96(f) {
		f.Metadata = keep(f.Metadata, func(key, _ string) bool { return key != int96Mark })
	}
	return f
}
