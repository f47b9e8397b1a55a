package scan

import (
	"slices"
	"sync"
)

// crew keeps as many goroutines at work as the scan has seats. A goroutine needs a seat to decode. One that
// must wait for another task gives its seat up, and a new goroutine takes on a later task meanwhile; whichever
// finishes first while there are too many leaves. So Parallelism bounds the processors in use, and a task is
// straight-line code however it depends on others.
//
// No other lock is taken under the crew's.
type crew struct {
	size  int
	spawn func()

	mu      sync.Mutex
	active  int       // goroutines that are not waiting in the middle of a task
	free    []int     // seats
	waiting []claim   // for a seat, oldest task first
	idle    []*worker // the last to rest is the first to be used again
}

type claim struct {
	order int64
	seat  chan int
}

func (c *crew) init(size int, spawn func()) {
	c.size, c.spawn = size, spawn
	for seat := range size {
		c.free = append(c.free, size-1-seat)
	}
}

// recruit starts one more goroutine if there is a place for it. Each that finds a task recruits the next, so
// a small scan starts few.
func (c *crew) recruit() {
	c.mu.Lock()
	wanted := c.active < c.size
	if wanted {
		c.active++
	}
	c.mu.Unlock()
	if wanted {
		c.spawn()
	}
}

// dismiss reports whether the caller is one too many, and must end.
func (c *crew) dismiss() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	surplus := c.active > c.size
	if surplus {
		c.active--
	}
	return surplus
}

// sit waits for a seat, behind older tasks.
func (c *crew) sit(order int64) (seat int) {
	c.mu.Lock()
	if last := len(c.free) - 1; last >= 0 {
		seat, c.free = c.free[last], c.free[:last]
		c.mu.Unlock()
		return seat
	}
	mine := claim{order, make(chan int, 1)}
	at, _ := slices.BinarySearchFunc(c.waiting, order, func(other claim, order int64) int { return int(other.order - order) })
	c.waiting = slices.Insert(c.waiting, at, mine)
	c.mu.Unlock()
	return <-mine.seat
}

// rise gives a seat up, and reports whether somebody was waiting for it.
func (c *crew) rise(seat int) (taken bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.waiting) == 0 {
		c.free = append(c.free, seat)
		return false
	}
	c.waiting[0].seat <- seat
	c.waiting = slices.Delete(c.waiting, 0, 1)
	return true
}

// pause calls wait without the seat, and returns the one that the task goes on in.
func (c *crew) pause(seat int, order int64, wait func()) int {
	c.count(-1)
	if !c.rise(seat) {
		c.recruit()
	}
	wait()
	c.count(1)
	return c.sit(order)
}

func (c *crew) count(change int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.active += change
}

// hire returns a worker that rests, or nil.
func (c *crew) hire() (w *worker) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if last := len(c.idle) - 1; last >= 0 {
		w, c.idle = c.idle[last], c.idle[:last]
	}
	return w
}

func (c *crew) rest(w *worker) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.idle = append(c.idle, w)
}
