package scan

import (
	"slices"
	"sort"
	"sync/atomic"

	"github.com/chevron/chevron/internal/base/budget"
	"github.com/chevron/chevron/internal/base/errs"
	"github.com/chevron/chevron/internal/base/rowset"
	"github.com/chevron/chevron/internal/exec/plan"
	"github.com/chevron/chevron/internal/io/fetch"
)

// maxGroupsAhead bounds the row groups that are planned, and perhaps being fetched, before they are cut.
const maxGroupsAhead = fetch.Parallel

// planned is a row group, or the error that ends the scan at its position.
type planned struct {
	*plan.Group
	refs  *refCount
	err   error
	later chan planned // if set, the rest comes from here

	footprint int64 // taken from groupsAhead
}

// refCount counts the holders of something, and calls done after the last.
type refCount struct {
	count atomic.Int64
	done  func()
}

func newRefCount(done func()) *refCount {
	r := &refCount{done: done}
	r.count.Store(1)
	return r
}

func (r *refCount) retain() { r.count.Add(1) }

// release drops a reference. It does nothing on nil.
func (r *refCount) release() {
	if r != nil && r.count.Add(-1) == 0 && r.done != nil {
		r.done()
	}
}

// fileCursor is a file, and how far its row groups have been planned.
type fileCursor struct {
	*plan.File
	refs  *refCount
	index int           // of the next row group
	spans []rowset.Span // of the file's rows, from the one that the next row group may have
}

// openFile returns a cursor with one reference to a file.
func (s *Scan) openFile(f *plan.File) fileCursor {
	s.Env.Stats.Files.Add(1)
	return fileCursor{File: f, refs: newRefCount(f.Done), spans: f.Rows.Spans()}
}

// next returns the next row group to plan, or false after the last. If only some of the file's rows are wanted,
// it goes straight to the groups that have them. Otherwise it visits all, so that the empty ones are checked too.
func (c *fileCursor) next() (index int, ok bool) {
	groups := c.Footer.RowGroups
	if c.index == len(groups) {
		return 0, false
	}
	first := groups[c.index].FirstRow
	for len(c.spans) > 0 && c.spans[0].To <= first {
		c.spans = c.spans[1:]
	}
	switch {
	case len(c.spans) == 0 && first < c.Footer.NumRows:
		return 0, false
	case len(c.spans) > 0 && c.spans[0].From > first:
		rest, row := groups[c.index:], c.spans[0].From
		c.index += sort.Search(len(rest)-1, func(i int) bool { return rest[i].FirstRow+rest[i].NumRows > row })
	}
	c.index++
	return c.index - 1, true
}

// exhausted reports whether no row group is left to plan.
func (c *fileCursor) exhausted() bool {
	rest := *c
	_, more := rest.next()
	return !more
}

// plan plans the row group that next has returned, with those that follow it if they are all small.
func (c *fileCursor) plan(planner *plan.Planner, index int) (*plan.Group, error) {
	if group, count := planner.PlanSmall(c.File, index, c.spans); count > 0 {
		c.index = index + count
		return group, nil
	}
	return planner.Plan(c.File, index)
}

// share returns the first reference to one of the file's groups, which keeps the file open.
func (c *fileCursor) share(group *plan.Group) *refCount {
	file := c.refs
	file.retain()
	return newRefCount(func() {
		group.Close()
		file.release()
	})
}

func (s *Scan) send(p planned) {
	select {
	case s.groups <- p:
	case <-s.ctx.Done():
		s.groupsAhead.Release(p.footprint)
		p.resolved().refs.release()
	}
}

// receive returns the next row group, or false after the last.
func (s *Scan) receive(activity *budget.Activity) (planned, bool) {
	if s.groups == nil {
		return s.planInline()
	}
	p, more := planned{}, true
	if c := &s.cutter; len(c.next) > 0 {
		p = c.next[0]
		c.next = slices.Delete(c.next, 0, 1)
	} else {
		if len(s.groups) == 0 { // the planner may be waiting for a descriptor, or for another query
			s.Budget.Stop(activity)
		}
		p, more = <-s.groups
	}
	s.groupsAhead.Release(p.footprint)
	if p.later != nil {
		s.Budget.Stop(activity)
	}
	return p.resolved(), more
}

// peek returns what receive will, i calls from now, if that is planned already. It has no Group if the file is remote,
// since those are fetched in their order.
func (s *Scan) peek(i int) planned {
	c := &s.cutter
	if i == len(c.next) && len(s.groups) > 0 {
		c.next = append(c.next, <-s.groups)
	}
	if i < len(c.next) && c.next[i].Group != nil && c.next[i].File.Object.Local() {
		return c.next[i]
	}
	return planned{}
}

// runPlanner is the planner's goroutine.
func (s *Scan) runPlanner(planAll func() error) {
	defer close(s.groups)
	if err := errs.Guard(planAll); err != nil {
		s.send(planned{err: err})
	}
}

func (s *Scan) planFiles(files Files) error {
	for file, err := range files(s.ctx) {
		if err == nil {
			err = s.planFile(s.openFile(file))
		}
		if err != nil {
			return err
		}
	}
	return s.ctx.Err()
}

// planBudget bounds the footprint of the row groups that wait to be cut.
func (s *Scan) planBudget() int64 { return min(s.Env.MemoryLimit/16, 16<<20) }

// planFile plans the rest of a file, and releases it.
func (s *Scan) planFile(file fileCursor) error {
	defer file.refs.release()
	for s.ctx.Err() == nil {
		index, ok := file.next()
		if !ok {
			break
		}
		if bytes := s.planner.Waits(file.File, index); bytes > 0 {
			s.planConcurrently(file, index, bytes)
			continue
		}
		group, err := file.plan(&s.planner, index)
		if err != nil {
			return err
		}
		if group == nil {
			continue
		}
		p := planned{Group: group, refs: file.share(group)}
		footprint := group.Footprint()
		if s.groupsAhead.Acquire(s.ctx, footprint) == nil {
			p.footprint = footprint
		}
		s.send(p)
	}
	return s.ctx.Err()
}
