package packed

import (
	"github.com/chevron/chevron/internal/base/limits"
	"github.com/chevron/chevron/internal/format/footer"
	"github.com/chevron/chevron/internal/format/schema"
)

// Logical returns the footer and the schema of the table that a file holds. For a hybrid file they
// count logical rows, and Of leads back to what is stored. For any other they are the file's own.
func Logical(stored *footer.File, l limits.Limits) (*footer.File, *schema.Schema, error) {
	f, err := Open(stored, l)
	if err != nil {
		return nil, nil, err
	}
	if f == nil {
		s, err := schema.New(stored, l)
		return stored, s, err
	}
	rows := make([]int64, len(stored.RowGroups))
	for i, g := range stored.RowGroups {
		rows[i] = f.FirstRow(g.FirstRow+g.NumRows) - f.FirstRow(g.FirstRow)
	}
	var leaves []int
	for _, col := range f.columns {
		for i := range col.numLeaves {
			if col.hybrid != nil {
				i = 0 // no one chunk has a map's keys or values, so row_presence stands in
			}
			leaves = append(leaves, col.storedLeaf+i)
		}
	}
	return stored.Unfolded(f.Footer, rows, leaves, f), f.Schema, nil
}

// Of returns the hybrid file behind a footer from Logical, or nil if the file is ordinary.
func Of(logical *footer.File) *File {
	f, _ := logical.Packed.(*File)
	return f
}

// GroupLeaves returns the range of stored leaves that hold a group of a map.
func (t *Table) GroupLeaves(m Map, group int) (from, to int) {
	col := &t.columns[m.Column]
	return col.firstLeafOf(group), col.firstLeafOf(group + 1)
}

// Name returns the name of a map's column.
func (t *Table) Name(m Map) string { return t.columns[m.Column].name }
