package scan

import (
	"runtime"
	"sync"

	"github.com/chevron/chevron/internal/base/budget"
	"github.com/chevron/chevron/internal/base/errs"
	"github.com/chevron/chevron/internal/exec/plan"
)

// cutter is where the cutting of tasks has got to. One worker at a time holds it. That worker has no slot, and may
// wait for the planner, the consumer or the budget, so tasks are admitted in their order. Such a wait has no bound,
// and so the others wait on a condition and not on a mutex.
type cutter struct {
	mu   sync.Mutex
	held bool
	free sync.Cond

	current planned
	next    []planned // taken from the planner early, by countAhead
	order   int64     // of the next task
	done    bool
}

func (c *cutter) acquire(b *budget.Budget, activity *budget.Activity) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for c.held {
		b.Stop(activity)
		c.free.Wait()
	}
	c.held = true
}

func (c *cutter) release() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.held = false
	c.free.Signal()
}

// job is a task that has its memory.
type job struct {
	*plan.Task
	order         int64
	entry         *entry    // nil for a page to count
	refs          *refCount // to its group
	allowance     int64     // set aside for the batches of a stripe
	overHardLimit bool      // of the budget, so it may keep no page while it waits for the consumer
}

// work is a worker's goroutine. It runs a job, if it is given one, and then those that it cuts, until there are no
// more or there are enough goroutines without this one.
func (s *Scan) work(j job) {
	var activity budget.Activity
	s.Budget.Start(&activity)
	defer s.Budget.Stop(&activity)
	for ; ; j = (job{}) {
		if j.Task == nil {
			var ok bool
			if j, ok = s.cut(&activity); !ok {
				return
			}
		}
		s.workers.grow()
		slot := s.workers.acquire(j.order)
		w := s.workers.getIdle()
		if w == nil {
			w = newWorker(s)
		}
		slot, wokeConsumer := w.run(j, slot, &activity)
		s.workers.putIdle(w)
		s.workers.release(slot)
		if wokeConsumer {
			s.yield()
		}
		if s.workers.shrink() {
			return
		}
	}
}

// yield lets a consumer that was woken run. With every processor busy it would have to wait. Run now, it finds
// the batch in this core's cache, and frees it in time for the next. If Go has a processor to spare, even one
// with no core of its own, yielding would only move the worker to another thread, and leave a core idle meanwhile.
func (s *Scan) yield() {
	if !s.spareProcessor {
		runtime.Gosched()
	}
}

// cut returns the next job, or false when there are no more.
func (s *Scan) cut(activity *budget.Activity) (job, bool) {
	c := &s.cutter
	c.acquire(s.Budget, activity)
	defer c.release()
	for !c.done {
		err, more := c.current.err, true
		if c.current.Group != nil {
			var j job
			j, err = s.admit(c.current, activity)
			if j.Task != nil {
				j.order = c.order
				j.refs.retain()
				c.order++
				return j, true
			}
		}
		c.current.refs.release()
		c.current = planned{}
		if err == nil {
			c.current, more = s.receive(activity)
		}
		if err != nil || !more {
			c.done = true
			s.queue.end(err)
		}
	}
	return job{}, false
}

// admit cuts a group's next task, and waits for its memory. The job has no task if the group is all cut.
func (s *Scan) admit(g planned, activity *budget.Activity) (j job, err error) {
	if err := s.queue.await(activity, s.queue.hasRoom); err != nil {
		return job{}, err
	}
	j.refs = g.refs
	err = errs.Guard(func() (err error) {
		if j.Task, err = g.Cut(); j.Task != nil && j.Waits {
			if instead, ok := s.countAhead(); ok {
				j = instead
			}
		}
		return err
	})
	if j.Task == nil {
		return job{}, err
	}
	if j.Uncounted == nil {
		j.allowance = s.allowance(j.Output)
	}
	j.overHardLimit, err = s.account.Admit(s.ctx, activity, j.Reserved+j.Scratch+j.allowance)
	if err != nil {
		for _, pages := range j.Pages {
			pages.Release()
		}
		return job{}, err
	}
	if j.Uncounted == nil {
		j.entry = s.queue.add()
	}
	s.queue.free(g.Freed())
	return j, nil
}

// countAhead finds work for a worker that would only wait while another counts a page: a page that must be counted
// soon. It looks in the next row groups too, since a list often has only a page or two in each.
func (s *Scan) countAhead() (job, bool) {
	ahead := 2 * s.Processors
	fits := func(bytes int64) bool { return s.account.Used()+bytes <= s.window()/2 && s.account.MayReadAhead(bytes) }
	for i, g := 0, s.cutter.current; g.Group != nil && i <= ahead; i++ {
		if task, lookOn := g.CountAhead(ahead, fits); !lookOn {
			return job{Task: task, refs: g.refs}, task != nil
		}
		g = s.peek(i)
	}
	return job{}, false
}

// allowance is the memory to set aside for a stripe that should decode to some bytes. It is generous where the
// limit allows, since some fast paths allocate for the worst case. A stripe that needs more asks for it.
func (s *Scan) allowance(bytes int64) int64 {
	limit := s.Env.MemoryLimit
	least := 2*bytes + min(1<<20, limit/64)
	return min(max(limit/8/int64(s.Processors), least), 4*least, limit/4)
}
