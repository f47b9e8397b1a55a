// Package scan runs planned files. A planner works ahead through their row groups. Workers cut those into
// tasks, which are ranges of rows, and decode them in parallel. Batches leave in the order of their rows.
//
//	files -> planner -> row groups -> cutter -> workers -> a queue with an entry for each task -> Next
//
// A task is admitted only once its pages and batches have memory in the budget, so a small budget means fewer
// tasks at once, and nothing is done twice. A task waits only for earlier tasks, for the consumer and for the
// budget, whose package says why that wait ends. Locks are taken in the order: cutter, queue or fetcher, budget.
//
// A scan of one local file begins on its consumer's goroutine, and starts no other while its work is small.
package scan

import (
	"cmp"
	"context"
	"iter"
	"runtime"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/chevron/chevron/internal/base/budget"
	"github.com/chevron/chevron/internal/base/pool"
	"github.com/chevron/chevron/internal/column"
	"github.com/chevron/chevron/internal/exec/plan"
	"github.com/chevron/chevron/internal/io/fetch"
)

// The buffers that a scan leaves idle for its next tasks, and for each processor besides.
const idleBytes, idleBytesEach = 80 << 20, 8 << 20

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
	Budget *budget.Budget
	// Fills, unless nil, is the reservation of Budget in which the scan's rows are kept.
	Fills   *budget.Reservation
	Workers int
	// Processors is how many workers can run at the same instant, or 0 for as many as the machine allows.
	Processors int
	NoPruning  bool
	// BatchRows is 0 to leave it to the planner. BatchBytes is a bound that only a single row may pass.
	BatchRows  int
	BatchBytes int64
	// Sink, unless nil, is shown each batch on the worker that made it, in no order, and Next returns none.
	// worker is below Workers, and no two calls at once have the same. It must not wait for another query.
	Sink func(worker int, b plan.Batch) error

	oneByOne bool // see plan.Planner
}

// Scan is a running scan. One goroutine at a time calls its methods.
type Scan struct {
	Config
	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup
	account *budget.Account
	mem     *pool.Pool // the consumer's view

	planner plan.Planner
	fetcher *fetch.Fetcher
	cutter  cutter
	queue   queue
	inline  inline

	// These are set when the goroutines start.
	groups         chan planned
	groupsAhead    *budget.Lookahead
	remoteAhead    *semaphore.Weighted // see planConcurrently
	workers        workerPool
	spareProcessor bool
}

// Start starts a scan, which the caller must Close.
func Start(ctx context.Context, files Files, config Config) *Scan {
	s := newScan(ctx, config)
	s.startGoroutines(func() error { return s.planFiles(files) }, job{})
	return s
}

// StartFile is Start for a single file. If that is local and has little to read, the scan does all its work in Next.
func StartFile(ctx context.Context, f *plan.File, config Config) *Scan {
	if !f.Object.Local() {
		return Start(ctx, One(f), config)
	}
	s := newScan(ctx, config)
	s.inline = inline{active: true, file: s.openFile(f)}
	return s
}

func newScan(ctx context.Context, config Config) *Scan {
	s := &Scan{Config: config}
	if s.Budget == nil {
		s.Budget = budget.NewPrivate(s.Env.MemoryLimit)
	}
	threads := runtime.GOMAXPROCS(0)
	s.spareProcessor = s.Workers < cmp.Or(s.Processors, threads)
	s.Processors = min(s.Workers, cmp.Or(s.Processors, min(threads, runtime.NumCPU())))
	s.mem = s.view()
	s.ctx, s.cancel = context.WithCancel(ctx)
	s.account = s.Budget.OpenFor(s.Fills, s.window())
	s.fetcher = fetch.New(s.ctx, s.fetchBudget())
	s.fetcher.Shared = s.account
	s.planner = plan.Planner{
		Env: s.Env, Fetcher: s.fetcher, NoPruning: s.NoPruning, BatchRows: s.BatchRows, BatchBytes: s.BatchBytes,
		Workers: s.Workers, Probe: s.probe, OneByOne: s.oneByOne,
	}
	s.cutter.free.L = &s.cutter.mu
	s.queue.init(s.Processors, s.Budget, s.account)
	return s
}

// startGoroutines starts the planner, and the first worker. That begins with a job, if one has been cut.
func (s *Scan) startGoroutines(planAll func() error, first job) {
	s.groups = make(chan planned, maxGroupsAhead)
	s.groupsAhead, s.remoteAhead = s.account.Lookahead(s.planBudget()), semaphore.NewWeighted(s.fetchBudget())
	s.workers.init(s.Workers, s.Processors, &s.running, s.ctx.Done(), func() { s.work(job{}) })
	context.AfterFunc(s.ctx, s.queue.stop)
	s.running.Go(func() { s.runPlanner(planAll) })
	s.running.Go(func() { s.work(first) })
}

// view returns the scan's pool, for one more goroutine.
func (s *Scan) view() *pool.Pool {
	return s.Env.Mem.View(int(min(s.Env.MemoryLimit/4, idleBytes+idleBytesEach*int64(s.Processors))))
}

// window is the memory within which the scan runs more than one task. The rest of the limit is for bytes that
// are fetched and files that are opened ahead, for idle buffers, and for tasks that need more than was foreseen.
func (s *Scan) window() int64 { return s.Env.MemoryLimit / 2 }

// Next returns the next batch, which the caller releases. It is false at the end, or with an error.
func (s *Scan) Next() (plan.Batch, bool, error) {
	if s.inline.active {
		s.workInline()
	}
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
	s.closeInline()
	for _, w := range s.workers.idle {
		w.close()
	}
	s.workers.idle = nil
	s.cutter.current.refs.release()
	s.cutter.current = planned{}
	if s.groups != nil {
		for group := range s.groups {
			s.cutter.next = append(s.cutter.next, group)
		}
		for _, group := range s.cutter.next {
			s.groupsAhead.Release(group.footprint)
			group.resolved().refs.release()
		}
		s.cutter.next = nil
	}
	s.queue.discard()
	s.fetcher.Close()
	s.account.Close()
}
