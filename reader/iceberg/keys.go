package iceberg

import (
	"fmt"
	"slices"

	"github.com/chevron/chevron/internal/base/errs"
	"github.com/chevron/chevron/internal/source/table"
)

// dropped is leadingTo for a field that has left the schema, as the last schema that had it describes it. A
// column that has left takes its id into its name, which a later one may have too.
func (m *metadata) dropped(id int, current map[int32]*table.Field) *table.Field {
	for _, text := range slices.Backward(m.Schemas) {
		earlier, err := m.tableSchema(schemaID(text))
		found := leadingTo(earlier.Fields, id)
		if err != nil || found == nil {
			continue
		}
		if current[*found.ID] == nil {
			found.Name, found.Stored = fmt.Sprintf("%s (field %d)", found.Name, *found.ID), append(found.Stored, found.Name)
		}
		return found
	}
	return nil
}

// keySchema returns the fields that equality deletes compare. One that has been dropped is still compared.
func (p *planner) keySchema(ids []int) (table.Schema, error) {
	key := table.Schema{Match: table.ByID}
	for _, id := range ids {
		found := leadingTo(p.schema.Fields, id)
		if found == nil {
			found = p.dropped(id, p.fields)
		}
		if found == nil {
			return key, errs.Corrupt("an equality delete compares field %d, which no schema has as a primitive outside lists and maps", id)
		}
		key.Fields = graft(key.Fields, *found)
	}
	if len(ids) == 0 {
		return key, errs.Corrupt("an equality delete compares no field")
	}
	return key, nil
}

// leadingTo returns the one of some fields that is, or holds, a primitive field, without its other parts.
func leadingTo(fields []table.Field, id int) *table.Field {
	for _, f := range fields {
		f.Required = false
		if int(*f.ID) == id && len(f.Fields) == 0 && f.Type != "variant" {
			return &f
		}
		if inner := leadingTo(f.Fields, id); inner != nil && f.Type == table.Struct {
			f.Fields = []table.Field{*inner}
			return &f
		}
	}
	return nil
}

// graft adds what leadingTo returned to some fields.
func graft(fields []table.Field, f table.Field) []table.Field {
	at := slices.IndexFunc(fields, func(other table.Field) bool { return *other.ID == *f.ID })
	if at < 0 {
		at = len(fields)
		own := f
		own.Fields = nil
		fields = append(fields, own)
	}
	for _, inner := range f.Fields {
		fields[at].Fields = graft(fields[at].Fields, inner)
	}
	return fields
}
