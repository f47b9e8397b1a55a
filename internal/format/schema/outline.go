package schema

import "github.com/apache/arrow-go/v18/arrow"

// Outline returns a file's top-level columns with only their names and field ids, which costs no look at their types.
func (s *Schema) Outline() []arrow.Field {
	fields := make([]arrow.Field, 0, len(s.tops))
	for _, at := range s.tops {
		if s.stored(at) {
			fields = append(fields, withFieldID(&Node{Field: arrow.Field{Name: s.name(at)}}, &s.file.Elements[at]).Field)
		}
	}
	return fields
}

// MarkVariant makes a struct a variant, for a caller that knows better than the file's annotations.
func (n *Node) MarkVariant() {
	if n.Kind == KindStruct {
		n.Field.Metadata = merge(n.Field.Metadata, arrow.NewMetadata([]string{extensionNameKey}, []string{VariantExtension}))
	}
}
