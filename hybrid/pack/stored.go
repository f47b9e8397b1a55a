package pack

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/chevron/chevron/hybrid"
	"github.com/chevron/chevron/internal/arrays/take"
	"github.com/chevron/chevron/internal/format/packed"
)

// ownFields is the number of stored fields before the table's columns.
const ownFields = 2

// storedFields returns the schema of the Parquet rows.
func storedFields(s *arrow.Schema, folders []*hybrid.Folder) []arrow.Field {
	unused := func(name string) string {
		for s.HasField(name) {
			name += "_"
		}
		return name
	}
	fields := []arrow.Field{
		{Name: unused("num_rows"), Type: arrow.PrimitiveTypes.Int32},
		{Name: unused("layout_id"), Type: arrow.PrimitiveTypes.Int64},
	}
	for i, field := range s.Fields() {
		if folders[i] == nil {
			fields = append(fields, arrow.Field{Name: field.Name, Type: arrow.ListOfField(field)})
			continue
		}
		group := arrow.StructOf(
			arrow.Field{Name: "key_presence", Type: arrow.BinaryTypes.Binary},
			arrow.Field{Name: "in_map", Type: arrow.BinaryTypes.Binary},
			arrow.Field{Name: "values", Type: arrow.ListOfField(field.Type.(*arrow.MapType).ItemField())})
		parts := []arrow.Field{{Name: "row_presence", Type: arrow.BinaryTypes.Binary, Nullable: true}}
		layout := folders[i].Layout()
		for number := range len(layout.Groups) + 1 {
			parts = append(parts, arrow.Field{Name: packed.GroupName(layout, number), Type: group, Nullable: true})
		}
		fields = append(fields, arrow.Field{Name: field.Name, Type: arrow.StructOf(parts...)})
	}
	return fields
}

// storedColumn returns a batch of one column as an array of one row.
func (w *Writer) storedColumn(pieces []arrow.ArrayData, folder *hybrid.Folder) (arrow.Array, error) {
	whole := pieces[0]
	if len(pieces) > 1 {
		var err error
		if whole, err = take.Concat(pieces, w.mem); err != nil {
			return nil, err
		}
		defer whole.Release()
	}
	if folder == nil {
		return finish(listOf(whole)), nil
	}
	m := array.NewMapData(whole)
	defer m.Release()
	streams, err := folder.Fold(m, w.mem.Lend())
	if err != nil {
		return nil, err
	}
	defer streams.Release()
	none := take.Nulls(m.Items().DataType(), 0, w.mem)
	defer none.Release()
	parts := []arrow.ArrayData{binaryOf(streams.RowPresence)}
	for _, group := range streams.Groups {
		present := group.Values != nil
		if !present {
			group.Values = none
		}
		parts = append(parts, structOf(present, binaryOf(group.KeyPresence), binaryOf(group.InMap), listOf(group.Values)))
	}
	return finish(structOf(true, parts...)), nil
}

func finish(d arrow.ArrayData) arrow.Array {
	defer d.Release()
	return array.MakeFromData(d)
}

func number[T int32 | int64](n T) arrow.Array {
	return finish(oneRow(arrow.GetDataType[T](), true, nil, arrow.GetBytes([]T{n})))
}

func binaryOf(b []byte) arrow.ArrayData {
	return oneRow(arrow.BinaryTypes.Binary, b != nil, nil, arrow.GetBytes([]int32{0, int32(len(b))}), b)
}

func listOf(d arrow.ArrayData) arrow.ArrayData {
	return oneRow(arrow.ListOf(d.DataType()), true, []arrow.ArrayData{d}, arrow.GetBytes([]int32{0, int32(d.Len())}))
}

// structOf takes over its fields. Their names are left to storedFields.
func structOf(valid bool, fields ...arrow.ArrayData) arrow.ArrayData {
	defer packed.Release(fields)
	types := make([]arrow.Field, len(fields))
	for i, field := range fields {
		types[i] = arrow.Field{Type: field.DataType(), Nullable: true}
	}
	return oneRow(arrow.StructOf(types...), valid, fields)
}

func oneRow(t arrow.DataType, valid bool, children []arrow.ArrayData, contents ...[]byte) arrow.ArrayData {
	buffers, nulls := []*memory.Buffer{nil}, 0
	if !valid {
		buffers[0], nulls = memory.NewBufferBytes([]byte{0}), 1
	}
	for _, b := range contents {
		buffers = append(buffers, memory.NewBufferBytes(b))
	}
	return array.NewData(t, 1, buffers, children, nulls, 0)
}
