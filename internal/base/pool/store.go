package pool

import (
	"math/bits"
	"slices"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow/memory"
)

const (
	usualIdleBytes = 96 << 20
	maxRecycled    = 64 << 20 // larger blocks have their exact size, and are never kept
	maxSmall       = 64 << 10
	growthStep     = 4 << 20
	heapIdleTime   = 5 * time.Second
)

// heap serves every scan on Go's allocator, so that a short scan finds warm memory.
var heap = &store{}

// small has the heap's idle blocks up to maxSmall, by size class. They come and go too fast for one
// lock, and cost little to replace when the collector takes them.
var small [4 * 15]sync.Pool

// Poison overwrites every block when it is handed out, and again when it is released, unless a caller may still
// read it. Tests set it to show that no stale byte gets out, and that nothing reads a block after its release.
var Poison atomic.Bool

const freshPoison, releasedPoison = 0xA5, 0xDB

// store keeps idle blocks by size class, last in first out. Its lock is taken before its allocator's, and no other.
type store struct {
	mem       memory.Allocator // nil for Go's heap
	discarded discarded
	onGrowth  func(maxIdle int)
	grown     atomic.Int64 // all the bytes that onGrowth counts

	mu        sync.Mutex
	classes   [4 * 27]class
	idleBytes int
	minIdle   int // idle bytes that are kept whatever a block's pool says
	excess    int // by which the blocks that are in use are larger than their sizes called for
	watched   watched
	clock     int // counts the requests
	closed    bool
	expiring  bool
}

type class struct {
	idle       []*Block
	lastWanted int // last, by the store's clock
}

// KeepIdle lets up to so many bytes of Go's heap stay idle, beyond what each scan asks for. It is for a
// program that owns the runtime, and that calls Drain once it is quiet.
func KeepIdle(bytes int) {
	heap.mu.Lock()
	defer heap.mu.Unlock()
	heap.minIdle = bytes
}

// OnGrowth has a function called each time that the large blocks of views have taken another few megabytes of Go's heap, with
// the bytes that the view may leave idle. It is for a program that owns the runtime, and that calls it before any scan.
func OnGrowth(notify func(maxIdle int)) { heap.onGrowth = notify }

// Drain leaves the idle blocks of Go's heap to the collector.
func Drain() { heap.drain() }

const classesToDouble = 4

// classOf rounds n up to one of four sizes in each power of two.
func classOf(n int) (class, size int) {
	n = max(n, 256) - 1
	shift := bits.Len(uint(n)) - 3
	return 4*shift + n>>shift&3, (n>>shift + 1) << shift
}

// sizeOf is the size of a class's blocks.
func sizeOf(class int) int { return (5 + class&3) << (class / 4) }

func (s *store) get(n int, p policy) *Block {
	var b *Block
	wanted := n
	if n <= maxRecycled {
		var class int
		class, n = classOf(n)
		if s.isSmall(n) {
			b, _ = small[class].Get().(*Block)
		} else if b = s.pop(class, p); b == nil && s.collect(p.maxIdle) {
			b = s.pop(class, p)
		}
	}
	if b == nil {
		b = s.allocate(n, wanted, p)
	}
	if Poison.Load() {
		fill(b.whole, freshPoison)
	}
	return b
}

func fill(bytes []byte, value byte) {
	bytes[0] = value
	for done := 1; done < len(bytes); done *= 2 {
		copy(bytes[done:], bytes[:done])
	}
}

func (s *store) isSmall(n int) bool { return s.mem == nil && n <= maxSmall }

// pop returns an idle block of a class, or else of a larger one, or nil. Real pages and batches come in all sizes, and
// a block that is twice too large is far cheaper than a new one. But a caller may keep it, so such excess is bounded.
func (s *store) pop(class int, p policy) *Block {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.clock++
	s.classes[class].lastWanted = s.clock
	largest := class + 1
	if s.excess < p.maxIdle/4 {
		largest = class + classesToDouble
	}
	for at := class; at <= largest; at++ {
		if b := s.take(&s.classes[at], p.view); b != nil {
			b.excess = len(b.whole) - min(sizeOf(class+1), len(b.whole))
			s.excess += b.excess
			return b
		}
	}
	return nil
}

// take returns the last of a class's recent blocks that a view had, or else the last, or nil.
func (s *store) take(c *class, view int64) *Block {
	const recent = 32
	last := len(c.idle) - 1
	if last < 0 {
		return nil
	}
	at := last
	for i := last; i >= max(last-recent, 0); i-- {
		if c.idle[i].view == view {
			at = i
			break
		}
	}
	b := c.idle[at]
	c.idle = slices.Delete(c.idle, at, at+1)
	s.idleBytes -= len(b.whole)
	return b
}

// allocate returns a new block of n bytes, of which the first wanted will be used.
func (s *store) allocate(n, wanted int, p policy) *Block {
	if s.mem != nil {
		return &Block{store: s, whole: s.mem.Allocate(n)}
	}
	if object, size := s.discarded.take(n); object != nil {
		return s.blockAt(object, size)
	}
	if n <= maxSmall {
		return s.blockAt(dirtyBytes(n+63), n)
	}
	if s.onGrowth != nil && p.view != 0 && s.grown.Add(int64(n))%growthStep < int64(n) {
		s.onGrowth(p.maxIdle)
	}
	b := s.blockAt(dirtyBytes(n+63), n)
	prefault(b.whole[:wanted])
	return b
}

// blockAt returns n aligned bytes of a heap object that has 63 more.
func (s *store) blockAt(object *byte, n int) *Block {
	skip := int(-uintptr(unsafe.Pointer(object)) & 63)
	return &Block{store: s, object: object, whole: unsafe.Slice(object, n+63)[skip : skip+n : skip+n]}
}

func (s *store) put(b *Block) {
	shown, size := b.shown.Load(), len(b.whole)
	if !shown && Poison.Load() {
		fill(b.whole, releasedPoison)
	}
	if b.excess > 0 {
		s.mu.Lock()
		s.excess, b.excess = max(s.excess-b.excess, 0), 0
		s.mu.Unlock()
	}
	switch {
	case size > maxRecycled || shown && (s.mem != nil || s.isSmall(size)):
		s.free(b)
	case shown:
		s.watch(b)
	case s.isSmall(size):
		class, _ := classOf(size)
		small[class].Put(b)
	default:
		s.push(b)
	}
}

// push keeps a block, if need be in place of those whose size has not been wanted for longer.
func (s *store) push(b *Block) {
	at, _ := classOf(len(b.whole))
	own := &s.classes[at]
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.closed || s.idleBytes+len(b.whole) > max(b.maxIdle, s.minIdle) {
		stalest := own
		for i := range s.classes {
			if c := &s.classes[i]; len(c.idle) > 0 && c.lastWanted < stalest.lastWanted {
				stalest = c
			}
		}
		if stalest == own {
			s.free(b)
			return
		}
		s.free(s.take(stalest, 0))
	}
	own.idle = append(own.idle, b)
	s.idleBytes += len(b.whole)
	s.expireLater()
}

func (s *store) expireLater() {
	if s.mem == nil && !s.expiring {
		s.expiring = true
		time.AfterFunc(heapIdleTime, s.drain)
	}
}

func (s *store) free(b *Block) {
	if s.mem != nil {
		s.mem.Free(b.whole)
	} else if !b.shown.Load() {
		s.discarded.add(b)
	}
}

// drain frees the idle blocks, and stops expecting those that callers may be keeping for good.
func (s *store) drain() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for i := range s.classes {
		for _, b := range s.classes[i].idle {
			s.free(b)
		}
		s.classes[i].idle = nil
	}
	s.idleBytes, s.excess, s.watched, s.expiring = 0, 0, watched{}, false
}

func (s *store) close() {
	s.mu.Lock()
	s.closed = true
	s.mu.Unlock()
	s.drain()
}
