package ipcsafe

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/chevron/chevron/internal/format/schema"
)

// contains reports whether t is, or holds at any depth, a type with one of these ids.
func contains(t arrow.DataType, ids ...arrow.Type) bool {
	if slices.Contains(ids, t.ID()) {
		return true
	}
	switch t := t.(type) {
	case arrow.ExtensionType:
		return contains(t.StorageType(), ids...)
	case *arrow.DictionaryType:
		return contains(t.ValueType, ids...)
	case arrow.NestedType:
		return slices.ContainsFunc(t.Fields(), func(f arrow.Field) bool { return contains(f.Type, ids...) })
	}
	return false
}

func plainFields(fields []arrow.Field) []arrow.Field {
	fields = slices.Clone(fields)
	for i := range fields {
		fields[i].Type = plainType(fields[i].Type)
	}
	return fields
}

// plainType returns t with each dictionary replaced by the type of its values.
func plainType(t arrow.DataType) arrow.DataType {
	if !contains(t, arrow.DICTIONARY) {
		return t
	}
	switch t := t.(type) {
	case arrow.ExtensionType:
		return plainType(t.StorageType())
	case *arrow.DictionaryType:
		return plainType(t.ValueType)
	}
	fields := plainFields(t.(arrow.NestedType).Fields())
	switch t := t.(type) {
	case *arrow.RunEndEncodedType:
		return arrow.RunEndEncodedOf(fields[0].Type, fields[1].Type)
	case arrow.UnionType:
		return arrow.UnionOf(t.Mode(), fields, t.TypeCodes())
	}
	return schema.WithFields(t, fields)
}
