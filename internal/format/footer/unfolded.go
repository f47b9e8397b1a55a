package footer

// Unfolded returns the footer of the table that a hybrid file stands for. It has logical's schema and
// metadata, and f's row groups with the given numbers of rows. Its i-th leaf has the chunks of f's
// leaf leaves[i]. Their sizes and statistics are true, but the pages of a folded column cannot be read as they stand.
func (f *File) Unfolded(logical *File, rows []int64, leaves []int, packed any) *File {
	u := *f
	u.Elements, u.NumLeaves, u.leaves, u.pairs = logical.Elements, logical.NumLeaves, logical.leaves, logical.pairs
	u.Packed, u.NumRows, u.RowGroups, u.orders = packed, 0, make([]RowGroup, len(rows)), nil
	for _, leaf := range leaves {
		u.orders = append(u.orders, f.ColumnOrder(leaf))
	}
	for i, stored := range f.RowGroups {
		g := &u.RowGroups[i]
		*g = stored
		g.NumRows, g.FirstRow, g.Sorting, g.chunks = rows[i], u.NumRows, nil, nil
		u.NumRows += rows[i]
		if len(stored.chunks) == f.NumLeaves {
			for _, leaf := range leaves {
				g.chunks = append(g.chunks, stored.chunks[leaf])
			}
		}
	}
	return &u
}

// RowGroupBytes returns the row groups as the footer stores them, one after another.
func (f *File) RowGroupBytes() []byte { return f.groupBytes }
