package scan

import (
	"slices"
	"sync"
	"time"
)

// stallTime is how long no task may end, while some are running, before one more is started beside them.
const stallTime = 5 * time.Millisecond

// crew keeps a goroutine at work for each processor. A goroutine needs a seat to decode. One that must wait for
// another task gives its seat up, and a new goroutine takes on a later task meanwhile; whichever finishes first
// while there are too many leaves. So a task is straight-line code, however it depends on others.
//
// Seats beyond the processors are filled only while tasks stall, as on a slow disk. Otherwise they would take
// turns on the same cores, and push each other's memory out of the caches.
//
// No other lock is taken under the crew's.
type crew struct {
	seats, processors int
	work              func()
	running           *sync.WaitGroup
	stopped           <-chan struct{}

	mu       sync.Mutex
	active   int     // goroutines that are not waiting in the middle of a task
	free     []int   // seats
	waiting  []claim // for a seat, oldest task first
	idle     []*worker
	finished int // tasks
	watching bool
}

type claim struct {
	order int64
	seat  chan int
}

// start sets the first goroutine to work.
func (c *crew) start() {
	for seat := range c.seats {
		c.free = append(c.free, c.seats-1-seat)
	}
	c.recruit()
}

// recruit starts one more goroutine if there is a processor for it. Each that finds a task recruits the next, so
// a small scan starts few.
func (c *crew) recruit() {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.active < c.processors:
		c.active++
		c.running.Go(c.work)
	case c.active < c.seats && !c.watching:
		c.watching = true
		c.running.Go(c.watch)
	}
}

// watch starts one more goroutine if tasks stall. It ends then, or once none is running.
func (c *crew) watch() {
	ticks := time.NewTicker(stallTime)
	defer ticks.Stop()
	for seen, watching := -1, true; watching; {
		c.mu.Lock()
		busy, stalled := len(c.free) < c.seats, c.finished == seen
		if busy && stalled && c.active < c.seats {
			c.active++
			c.running.Go(c.work)
		}
		watching = seen < 0 || busy && !stalled
		c.watching, seen = watching, c.finished
		c.mu.Unlock()
		if watching {
			select {
			case <-ticks.C:
			case <-c.stopped:
				return
			}
		}
	}
}

// dismiss reports whether the caller is one too many, and must end.
func (c *crew) dismiss() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	surplus := c.active > c.processors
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

// hire returns the worker that rested last, whose memory is most likely in this core's cache, or nil.
func (c *crew) hire() (w *worker) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if last := len(c.idle) - 1; last >= 0 {
		w, c.idle = c.idle[last], c.idle[:last]
	}
	return w
}

// rest takes back the worker of a task that has ended.
func (c *crew) rest(w *worker) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.idle = append(c.idle, w)
	c.finished++
}
