package column

// A page of a repeated chunk does not say reliably how many rows it has, so a worker counts it before a task can be cut.

// Counting is a page for a worker to Count.
type Counting struct {
	Page *Page
	// Scratch is what counting it takes, besides its weight in the ledger.
	Scratch int64
	// Begun says that another worker has been given the page, so that Count only waits.
	Begun bool
}

// Uncounted returns the page that Cover waits for, after it was false. It is assigned, unless it already has been.
func (c *Chunk) Uncounted(keep bool) Counting {
	p := c.pages[c.counted]
	if p.assigned {
		return Counting{Page: p, Begun: true}
	}
	return c.Assign(p, keep)
}

// Unassigned returns the first uncounted page that nobody has been given, if it is within so many pages of those that are
// counted, and the most memory that counting it takes.
func (c *Chunk) Unassigned(pages int) (p *Page, bytes int64) {
	if !c.Repeated() {
		return nil, 0
	}
	for i := c.counted; i <= c.counted+pages; i++ {
		if i == len(c.pages) && c.walker != nil {
			c.list()
		}
		if i == len(c.pages) {
			break
		}
		if p := c.pages[i]; !p.assigned && !p.rowsKnown.Load() {
			return p, c.weigh(p) + p.size
		}
	}
	return nil, 0
}

// Assign gives a page to a worker to Count. With keep it is reserved, to stay loaded.
func (c *Chunk) Assign(p *Page, keep bool) Counting {
	p.assigned = true
	scratch := min(p.size, c.weigh(p))
	switch {
	case c.countsByLevels(p):
	case keep:
		c.reserve(p)
	default:
		scratch += p.weight
	}
	return Counting{Page: p, Scratch: scratch}
}
