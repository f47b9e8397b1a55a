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

// Uncounted returns the page that Cover waits for, after it was false. With keep the page is reserved, to stay loaded.
func (c *Chunk) Uncounted(keep bool) Counting {
	p := c.pages[c.counted]
	if p.assigned {
		return Counting{Page: p, Begun: true}
	}
	return c.assign(p, keep)
}

// UncountedAhead returns the first page that nobody has been given, if it is within so many pages of those that are
// counted, and its memory fits. It is reserved.
func (c *Chunk) UncountedAhead(pages int, fits func(bytes int64) bool) (_ Counting, ok bool) {
	for i := c.counted; i <= c.counted+pages && c.Repeated(); i++ {
		if i == len(c.pages) && c.walker != nil {
			c.list()
		}
		if i == len(c.pages) {
			break
		}
		if p := c.pages[i]; !p.assigned && !p.rowsKnown.Load() {
			if !fits(c.weigh(p) + p.size) {
				break
			}
			return c.assign(p, true), true
		}
	}
	return Counting{}, false
}

func (c *Chunk) assign(p *Page, keep bool) Counting {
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
