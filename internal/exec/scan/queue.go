package scan

import (
	"context"
	"runtime"
	"sync"

	"github.com/chevron/chevron/internal/query/plan"
)

// aheadBytes is how much each worker may decode before the consumer is ready for it.
const aheadBytes = 24 << 20

// queue puts batches in order and bounds the work in flight. The oldest task never waits for memory
// that a later one holds, so the scan always moves.
type queue struct {
	maxSlots             int
	maxQueued, maxPinned int64
	spare                bool // the workers leave a processor free

	mu             sync.Mutex
	ready, roomy   sync.Cond // wake the consumer, and the workers
	slots          []*slot
	queued, pinned int64 // bytes of waiting batches, and of the running tasks' pages
	ended, stopped bool
	endErr         error
	waiting        bool // the consumer is
}

// slot holds the batches of one task.
type slot struct {
	batches []sized
	pinned  int64
	done    bool
	err     error
}

type sized struct {
	plan.Batch
	bytes int64
}

func (q *queue) init(workers int, memoryLimit int64) {
	q.maxSlots, q.spare = 4*workers, workers < runtime.GOMAXPROCS(0)
	q.maxQueued, q.maxPinned = min(memoryLimit/8, aheadBytes*int64(workers)), memoryLimit/2
	q.ready.L, q.roomy.L = &q.mu, &q.mu
}

// awaitRoom waits until another task may be cut. It is false once the scan has stopped.
func (q *queue) awaitRoom() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	for len(q.slots) >= q.maxSlots && !q.stopped {
		q.roomy.Wait()
	}
	return !q.stopped
}

func (q *queue) add() *slot {
	q.mu.Lock()
	defer q.mu.Unlock()
	s := &slot{}
	q.slots = append(q.slots, s)
	return s
}

// admit waits until a task may load pages of this size.
func (q *queue) admit(s *slot, bytes int64) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	for q.pinned+bytes > q.maxPinned && q.slots[0] != s && !q.stopped {
		q.roomy.Wait()
	}
	q.pinned, s.pinned = q.pinned+bytes, bytes
	return q.err()
}

// awaitTurn waits until a task is the oldest, so that it alone is building a row
// that may take all of the memory limit.
func (q *queue) awaitTurn(s *slot) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	for q.slots[0] != s && !q.stopped {
		q.roomy.Wait()
	}
	return q.err()
}

func (q *queue) err() error {
	if q.stopped {
		return context.Canceled
	}
	return nil
}

// put hands a batch over, then waits for room for another.
func (q *queue) put(s *slot, b plan.Batch, bytes int64) error {
	q.mu.Lock()
	s.batches = append(s.batches, sized{b, bytes})
	q.queued += bytes
	wake := q.waiting && q.slots[0] == s
	if wake {
		q.waiting = false
		q.ready.Signal()
	}
	for q.queued > q.maxQueued && (q.slots[0] != s || len(s.batches) > 0) && !q.stopped {
		q.roomy.Wait()
	}
	err := q.err()
	q.mu.Unlock()
	if wake {
		q.giveWay()
	}
	return err
}

// giveWay lets a consumer that was woken run. With every processor busy it would wait its turn; run now,
// it finds the batch in this core's cache, and frees it in time for the next. With one to spare, giving
// way would only move the worker to another thread.
func (q *queue) giveWay() {
	if !q.spare {
		runtime.Gosched()
	}
}

// finish ends a task.
func (q *queue) finish(s *slot, err error) {
	q.mu.Lock()
	s.done, s.err = true, err
	q.pinned -= s.pinned
	wake := q.waiting && q.slots[0] == s
	if wake {
		q.waiting = false
		q.ready.Signal()
	}
	q.mu.Unlock()
	if wake {
		q.giveWay()
	}
}

// end says that no more tasks will come, and why.
func (q *queue) end(err error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.ended, q.endErr = true, err
	q.ready.Signal()
}

func (q *queue) stop() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.stopped = true
	q.ready.Signal()
	q.roomy.Broadcast()
}

func (q *queue) next() (plan.Batch, bool, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for !q.stopped {
		var head *slot
		if len(q.slots) > 0 {
			head = q.slots[0]
		}
		switch {
		case head == nil && q.ended:
			return plan.Batch{}, false, q.endErr
		case head != nil && len(head.batches) > 0:
			b := head.batches[0]
			head.batches[0], head.batches = sized{}, head.batches[1:]
			if q.queued > q.maxQueued {
				q.roomy.Broadcast()
			}
			q.queued -= b.bytes
			return b.Batch, true, nil
		case head == nil || !head.done:
			q.waiting = true
			q.ready.Wait()
		case head.err != nil:
			return plan.Batch{}, false, head.err
		default:
			q.slots = q.slots[1:]
			q.roomy.Broadcast()
		}
	}
	return plan.Batch{}, false, context.Canceled
}

// discard releases the batches that nobody took. The workers have gone.
func (q *queue) discard() {
	for _, s := range q.slots {
		for _, b := range s.batches {
			b.Release()
		}
		s.batches = nil
	}
}
