package column

import (
	"github.com/chevron/chevron/internal/arrays/predicate"
)

// Excludes reports whether a new chunk starts with a dictionary of which no entry passes the test.
// It is false for a dictionary that cannot be read, which decoding the chunk then reports.
func (c *Chunk) Excludes(test *predicate.Test) bool {
	page, err := c.dictionary.open(c.env.Mem)
	if err != nil {
		return false
	}
	defer page.release()
	d := page.dictionary
	return d.checkText() == nil && d.test(test, Transient(c.format.typ, test), d.size, c.env.Mem.Recycling()).none
}
