package plan

import (
	"sort"

	"github.com/chevron/chevron/internal/column"
)

// Task is rows of one group, which one worker decodes, or else a page of it to count.
type Task struct {
	Group    *Group
	From, To int64
	// Pages has the pages of each leaf of the file's columns, and then of the group's terms.
	// Whoever runs the task releases them.
	Pages []column.Pages
	// Uncounted, if set, is a page whose rows must be known before more tasks can be cut.
	Uncounted *column.Page
	// Waits says that another task is counting that page, so this one can only wait for it.
	Waits bool
	// Evicting says that the pages do not fit in the memory limit together, so none may stay loaded.
	Evicting bool
	// Small says that the task is all of some small row groups. It has no Pages, and a SmallReader opens it.
	Small bool
	// Last says that the group has no more.
	Last bool

	// Reserved is the weight of the pages that no earlier task had. Scratch is what the task needs besides
	// while it runs, and Output about what a stripe of it decodes to.
	Reserved, Scratch, Output int64
}

// Decoded is about what all of the task's rows decode to.
func (t *Task) Decoded() int64 {
	return int64(min(float64(t.To-t.From)*t.Group.rowBytes, float64(t.Group.limit)))
}

// BatchEnd returns where at most n unfiltered rows that start at a row end: with a page, if one ends in reach.
func (t *Task) BatchEnd(from int64, n int) int64 {
	g := t.Group
	end := min(t.To, from+int64(n))
	if g.edgeRows == 0 || len(t.Pages) == 0 {
		return end
	}
	if g.folded != nil {
		return min(end, g.foldedEdge(from))
	}
	return t.Pages[g.largest].Edge(from+g.edgeRows, end)
}

// StripeRows is how many of n rows to decode before handing any over: all if they are few enough, so that
// the next task can follow column by column, and otherwise few enough to stay in cache.
func (t *Task) StripeRows(n int) int {
	g := t.Group
	switch {
	case t.Evicting:
		return min(n, 2*g.StripeRows)
	case n <= g.StripeRows:
		return n
	}
	return max(min(int(g.taskRows), g.StripeRows/3)/g.BatchRows, 1) * g.BatchRows
}

// Freed returns the weight of the pages that no task still to be cut needs, and that it has not returned before.
func (g *Group) Freed() int64 {
	freed := g.ledger.Freed
	if len(g.spans) == 0 {
		freed = g.ledger.Reserved
	}
	g.ledger = column.Ledger{Reserved: g.ledger.Reserved - freed}
	return freed
}

// Cut returns the group's next task, or nil when it is all cut.
func (g *Group) Cut() (*Task, error) {
	if len(g.spans) == 0 {
		return nil, nil
	}
	if g.small.count > 0 {
		return g.cutSmall(), nil
	}
	t, before := &Task{Group: g}, g.ledger.Reserved
	g.ledger.Reserved, g.unreserved = before+g.unreserved, 0
	blocked, err := g.bound(t)
	switch {
	case err != nil:
		return nil, g.Place(err)
	case blocked != nil:
		t.Evicting = g.ledger.Held() > g.pageRoom()
		counting := blocked.Uncounted(!t.Evicting)
		t.Uncounted, t.Scratch, t.Waits = counting.Page, counting.Scratch, counting.Begun
	default:
		g.fit(t)
		g.take(t)
	}
	t.Reserved, t.Last = g.ledger.Reserved-before, len(g.spans) == 0
	return t, nil
}

// CountAhead returns a task that counts a page which a later Cut would have to wait for, or nil. It looks so many pages
// ahead in each chunk, and gives up at the first whose memory does not fit. lookOn says that it found no page, and that the
// whole group takes so little of the memory limit that pages of later ones may be loaded before its own.
func (g *Group) CountAhead(pages int, fits func(bytes int64) bool) (t *Task, lookOn bool) {
	if g.ledger.Held() > g.pageRoom() {
		return nil, false
	}
	for i := range g.chunks {
		c := g.chunks[(g.covered+i)%len(g.chunks)]
		page, bytes := c.Unassigned(pages)
		if page == nil {
			continue
		}
		if !fits(bytes + g.unreserved) {
			return nil, false
		}
		before := g.ledger.Reserved
		g.ledger.Reserved, g.unreserved = before+g.unreserved, 0
		scratch := c.Assign(page, true).Scratch
		return &Task{Group: g, Uncounted: page, Scratch: scratch, Reserved: g.ledger.Reserved - before}, false
	}
	return nil, float64(g.rows)*g.rowBytes <= float64(g.limit/8)
}

// pageRoom is the most that the pages of one task may weigh.
func (g *Group) pageRoom() int64 { return g.limit - g.limit/8 }

// bound sets a task's rows, and covers them in every chunk. It returns the chunk that stops it, if one does.
func (g *Group) bound(t *Task) (blocked *column.Chunk, err error) {
	if g.folded != nil {
		t.From, t.To = g.boundFolded()
		return g.cover(t)
	}
	from, end := g.spans[0].From, g.spans[0].To
	to := from + min(end-from, g.taskRows)
	if len(g.feeds) > 0 {
		largest := g.feeds[g.largest].Chunk
		if ok, err := largest.Cover(from, to); !ok || err != nil {
			return largest, err
		}
		var lastPage int64
		lastPage, to = largest.Edges(to - 1)
		if rows := min(to, end) - from; g.File.WholePages {
			from, _ = largest.Edges(from)
			end = max(end, to)
		} else if rows > g.maxRows && (rows < g.rows || rows > g.wholeRows) {
			// A task that ends inside a page holds up the next, so only a page that is too long by itself is divided.
			if lastPage > from {
				to = lastPage
			} else {
				to = from + divideUp(rows, divideUp(rows, g.maxRows))
			}
		}
	}
	t.From, t.To = from, from+min(end-from, divideUp(to-from, g.unitRows)*g.unitRows)
	return g.cover(t)
}

// cover counts the pages of a task's rows in every chunk. It returns the chunk that stops it, if one does.
func (g *Group) cover(t *Task) (blocked *column.Chunk, err error) {
	for ; g.covered < len(g.chunks); g.covered++ {
		if ok, err := g.chunks[g.covered].Cover(t.From, t.To); !ok || err != nil {
			return g.chunks[g.covered], err
		}
	}
	g.covered = 0
	return nil, nil
}

func divideUp(n, by int64) int64 { return (n + by - 1) / by }

// fit ends a task early if its pages weigh too much. It needs a page of every leaf, whatever its rows.
func (g *Group) fit(t *Task) {
	weigh := func(end int64) (first, rest int64) {
		for _, c := range g.chunks {
			a, b := c.Weigh(end)
			first, rest = first+a, rest+b
		}
		return first, rest
	}
	first, rest := weigh(t.To)
	t.Evicting = first > g.pageRoom() && len(g.chunks) > 1
	room := max(min(g.limit/4, g.pageRoom()-first), 0)
	if t.Evicting || rest <= room {
		return
	}
	_, least := weigh(t.From + 1) // the first row may run on over many pages
	t.To = t.From + int64(sort.Search(int(t.To-t.From), func(n int) bool {
		_, rest := weigh(t.From + int64(n) + 1)
		return rest > max(room, least)
	}))
}

// take gives a task its pages, and moves the group past its rows.
func (g *Group) take(t *Task) {
	t.Pages = make([]column.Pages, len(g.feeds))
	for i := range g.feeds {
		t.Pages[i] = g.feeds[i].Take(t.From, t.To)
		t.Scratch = max(t.Scratch, t.Pages[i].Scratch())
	}
	t.Scratch += leafBytes * int64(len(g.feeds))
	for _, f := range g.folded {
		t.Scratch += f.Weigh(f.BatchOf(t.From), f.BatchOf(t.To-1)+1)
	}
	t.Output = int64(min(float64(t.StripeRows(int(t.To-t.From)))*g.rowBytes, float64(g.limit)))
	for _, c := range g.chunks {
		c.Pass(t.To)
	}
	for len(g.spans) > 0 && g.spans[0].To <= t.To {
		g.spans = g.spans[1:]
	}
	if len(g.spans) > 0 {
		g.spans[0].From = max(g.spans[0].From, t.To)
	}
}
