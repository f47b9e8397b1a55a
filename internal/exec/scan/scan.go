// Package scan runs planned files: a planner works ahead through their row groups, workers cut and
// decode tasks in parallel, and batches leave in the order of their rows.
//
//	files -> planner -> groups -> workers -> a queue with a slot for each task -> Next
package scan

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"runtime/debug"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/chevron/chevron/internal/column"
	"github.com/chevron/chevron/internal/exec/budget"
	"github.com/chevron/chevron/internal/io/fetch"
	"github.com/chevron/chevron/internal/query/plan"
)

// groupsAhead bounds the row groups that are planned, and perhaps being fetched, before their turn.
const groupsAhead = fetch.Parallel

// ErrPanic wraps a panic in one of a scan's goroutines. It is always a bug.
var ErrPanic = errors.New("internal error")

// Files yields the files of a scan, in order, on the planner's goroutine. The scan calls Done on each.
type Files func(ctx context.Context) iter.Seq2[*plan.File, error]

// One is the Files of a single file.
func One(f *plan.File) Files {
	return func(context.Context) iter.Seq2[*plan.File, error] {
		return func(yield func(*plan.File, error) bool) { yield(f, nil) }
	}
}

// Config is how a scan runs.
type Config struct {
	Env *column.Env
	// Budget is the memory that the scan shares with others. If nil, it has one of its own, of Env.MemoryLimit.
	Budget    *budget.Budget
	Workers   int
	NoPruning bool
	// BatchRows is 0 to leave it to the planner. BatchBytes is a bound that only a single row may pass.
	BatchRows  int
	BatchBytes int64
	// Sink, unless nil, is shown each batch on the worker that made it, in no order, and Next returns none.
	Sink func(worker int, b plan.Batch) error
}

// Scan is a running scan. One goroutine at a time calls its methods.
type Scan struct {
	Config
	ctx     context.Context
	cancel  context.CancelFunc
	files   Files
	fetcher *fetch.Fetcher
	aside   *semaphore.Weighted // see planAside
	running sync.WaitGroup
	queue   queue
	groups  chan planned

	cutting sync.Mutex
	current planned // the group being cut
	allCut  bool
}

// planned is a row group, or the error that ends the scan at its place.
type planned struct {
	*plan.Group
	users *users
	err   error
	later chan planned // if set, the rest comes from here
}

// users counts the holders of something, and calls done after the last.
type users struct {
	count atomic.Int64
	done  func()
}

func newUsers(done func()) *users {
	u := &users{done: done}
	u.count.Store(1)
	return u
}

func (u *users) leave() {
	if u != nil && u.count.Add(-1) == 0 && u.done != nil {
		u.done()
	}
}

// Start starts a scan, which the caller must Close.
func Start(ctx context.Context, files Files, config Config) *Scan {
	s := &Scan{Config: config, files: files, groups: make(chan planned, groupsAhead)}
	s.ctx, s.cancel = context.WithCancel(ctx)
	s.fetcher, s.aside = fetch.New(s.ctx, s.fetchBudget()), semaphore.NewWeighted(s.fetchBudget())
	s.queue.init(config.Workers, config.Env.MemoryLimit)
	context.AfterFunc(s.ctx, s.queue.stop)
	s.running.Go(s.plan)
	for id := range config.Workers {
		s.running.Go((&worker{scan: s, id: id}).run)
	}
	return s
}

// Next returns the next batch, which the caller releases. It is false at the end, or with an error.
func (s *Scan) Next() (plan.Batch, bool, error) {
	batch, ok, err := s.queue.next()
	if s.ctx.Err() != nil {
		batch.Release()
		return plan.Batch{}, false, s.ctx.Err()
	}
	return batch, ok, err
}

// Close stops the scan's goroutines, waits for them, and releases all that they held.
func (s *Scan) Close() {
	s.cancel()
	s.queue.stop()
	s.running.Wait()
	s.current.users.leave()
	for group := range s.groups {
		group.resolved().users.leave()
	}
	s.queue.discard()
	s.fetcher.Close()
}

// Guard runs work, and turns a panic into an error, since the process may be a server or a notebook.
func Guard(work func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%w: panic: %v\n%s", ErrPanic, cause, debug.Stack())
		}
	}()
	return work()
}

func (s *Scan) send(p planned) bool {
	select {
	case s.groups <- p:
		return true
	case <-s.ctx.Done():
		p.resolved().users.leave()
		return false
	}
}

func (s *Scan) plan() {
	defer close(s.groups)
	planner := plan.Planner{Env: s.Env, Fetcher: s.fetcher, NoPruning: s.NoPruning, BatchRows: s.BatchRows, BatchBytes: s.BatchBytes, Probe: s.probe}
	err := Guard(func() error {
		for file, err := range s.files(s.ctx) {
			if err == nil {
				err = s.planFile(&planner, file)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		s.send(planned{err: err})
	}
}

func (s *Scan) planFile(planner *plan.Planner, f *plan.File) error {
	file := newUsers(f.Done)
	defer file.leave()
	s.Env.Stats.Files.Add(1)
	for index := 0; index < len(f.Footer.RowGroups) && s.ctx.Err() == nil; index++ {
		if bytes := planner.Waits(f, index); bytes > 0 {
			s.planAside(planner, f, index, bytes, file)
			continue
		}
		group, err := planner.Plan(f, index)
		if err != nil {
			return err
		}
		if group != nil {
			file.count.Add(1)
			s.send(planned{Group: group, users: newUsers(func() { group.Close(); file.leave() })})
		}
	}
	return s.ctx.Err()
}

// job is a task with its place in the queue.
type job struct {
	*plan.Task
	slot  *slot
	users *users
}

// cut returns the next task, or a page to count first, or neither when there is no more. The caller
// leaves the job's users either way.
func (s *Scan) cut() (j job, uncounted *column.Page) {
	s.cutting.Lock()
	defer s.cutting.Unlock()
	for !s.allCut {
		err, more := s.current.err, true
		if s.current.Group != nil {
			err = Guard(func() (err error) {
				j.Task, uncounted, err = s.current.Cut(2 * s.Workers)
				return err
			})
		}
		if j.Task != nil || uncounted != nil {
			j.users = s.current.users
			j.users.count.Add(1)
			if j.Task != nil {
				j.slot = s.queue.add()
			}
			return j, uncounted
		}
		s.current.users.leave()
		if s.current = (planned{}); err == nil {
			s.current, more = <-s.groups
			s.current = s.current.resolved()
		}
		if err != nil || !more {
			s.allCut = true
			s.queue.end(err)
		}
	}
	return job{}, nil
}
