package footer

import (
	"iter"

	"github.com/chevron/chevron/internal/format/compact"
)

// Bounds yields every minimum and maximum that a leaf's chunks state in the clear, deprecated ones too,
// whether or not they can be trusted. It asks for no key, and passes over what is damaged.
func (f *File) Bounds(leaf int) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for i := range f.RowGroups {
			chunks := f.RowGroups[i].chunks
			if len(chunks) != f.NumLeaves {
				continue
			}
			const metadata, statistics = 3, 12
			c := compact.New(f.data[chunks[leaf]:])
			if !enter(&c, metadata) || !enter(&c, statistics) {
				continue
			}
			for field := c.Next(0); field != 0; field = c.Next(field) {
				switch field {
				case 1<<4 | compact.Binary, 2<<4 | compact.Binary, 5<<4 | compact.Binary, 6<<4 | compact.Binary:
					if !yield(c.Bytes()) {
						return
					}
				default:
					c.Skip(field)
				}
			}
		}
	}
}

// enter moves into a field that is a struct, and reports whether there is one.
func enter(c *compact.Cursor, id compact.Field) bool {
	for field := c.Next(0); field != 0; field = c.Next(field) {
		if field == id<<4|compact.Struct {
			return true
		}
		c.Skip(field)
	}
	return false
}
