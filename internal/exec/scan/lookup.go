package scan

import "github.com/chevron/chevron/internal/base/parallel"

// A look-up has pages of at least lookUpBytes, and at most one in lookUpShare of its row group's rows.
const lookUpBytes, lookUpShare = 256 << 10, 16

// isLookUp reports whether the scan opens with a task that is all that is wanted of a row group, and little of it.
func (w *worker) isLookUp() bool {
	file := w.Group.File
	return w.order == 0 && w.Last && w.Reserved >= lookUpBytes && !w.Cramped && file.Object.Local() &&
		(w.To-w.From)*lookUpShare <= file.Footer.RowGroups[w.Group.Index].NumRows
}

// loadTogether has idle processors load the pages of a look-up, which is little but that and cannot be cut
// into more tasks. A leaf with one page in the task needs it if any row passes. If none does, the others have
// been loaded in vain, but beside the filter's. Reading reports any error.
func (w *worker) loadTogether() {
	s, lanes := w.scan, len(w.Pages)
	seats := s.crew.borrow(min(s.Processors, lanes) - 1)
	defer func() {
		for _, seat := range seats {
			s.crew.rise(seat)
		}
	}()
	scratch := w.Scratch * int64(len(seats))
	if len(seats) == 0 || !s.account.TryAdd(scratch) {
		return
	}
	defer s.account.Add(-scratch)
	s.Env.Stats.LoadedTogether.Add(1)
	parallel.Each(1+len(seats), 2*lanes, func(job int) { // a dictionary, and then a page
		if pages := w.Pages[job%lanes]; pages.Len() == 1 {
			pages.Preload(w.columns.Mem)
		}
	})
}

// borrow takes up to n seats that are free now. The caller gives each up with rise.
func (c *crew) borrow(n int) (seats []int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	left := max(len(c.free)-n, 0)
	seats, c.free = append(seats, c.free[left:]...), c.free[:left]
	return seats
}
