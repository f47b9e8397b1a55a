package pool

import (
	"math/bits"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow/memory"
)

const (
	maxIdleBytes = 96 << 20
	maxRecycled  = 64 << 20 // larger blocks have their exact size, and are never kept
	maxSmall     = 64 << 10
	heapIdleTime = 5 * time.Second
	headroom     = 32 << 20
)

// heap serves every scan on Go's allocator, so that a short scan finds warm memory.
var heap = &store{}

// small has the heap's idle blocks up to maxSmall, by size class. They come and go too fast for one
// lock, and cost little to replace when the collector takes them.
var small [4 * 15]sync.Pool

// Poison makes every block start full of 0xA5. Tests set it to show that no stale byte gets out.
var Poison atomic.Bool

// store keeps idle blocks by size class, last in first out.
type store struct {
	mem memory.Allocator // nil for Go's heap

	mu        sync.Mutex
	idle      [4 * 27][]*Block
	idleBytes int
	closed    bool
	expiring  bool

	// The collector runs each time the heap doubles, so in a program with a small heap, batches that
	// are dropped at once start it every few megabytes, and it gives their pages back to the system.
	// Once half of headroom has been dropped, that much is held, never touched, to slow its pace.
	dropped int
	ballast []byte
}

// classOf rounds n up to one of four sizes in each power of two.
func classOf(n int) (class, size int) {
	n = max(n, 256) - 1
	shift := bits.Len(uint(n)) - 3
	return 4*shift + n>>shift&3, (n>>shift + 1) << shift
}

func (s *store) get(n int) *Block {
	var b *Block
	if n <= maxRecycled {
		var class int
		class, n = classOf(n)
		if s.isSmall(n) {
			b, _ = small[class].Get().(*Block)
		} else {
			b = s.pop(class)
		}
	}
	if b == nil {
		b = &Block{store: s, whole: s.allocate(n)}
	}
	if Poison.Load() {
		b.whole[0] = 0xA5
		for done := 1; done < len(b.whole); done *= 2 {
			copy(b.whole[done:], b.whole[:done])
		}
	}
	return b
}

func (s *store) isSmall(n int) bool { return s.mem == nil && n <= maxSmall }

func (s *store) pop(class int) *Block {
	s.mu.Lock()
	defer s.mu.Unlock()
	last := len(s.idle[class]) - 1
	if last < 0 {
		return nil
	}
	b := s.idle[class][last]
	s.idle[class][last] = nil
	s.idle[class] = s.idle[class][:last]
	s.idleBytes -= len(b.whole)
	return b
}

func (s *store) allocate(n int) []byte {
	if s.mem != nil {
		return s.mem.Allocate(n)
	}
	// A strings.Builder is the standard library's one source of heap memory that is not zeroed first.
	var raw strings.Builder
	raw.Grow(n + 63)
	raw.WriteByte(0)
	start := unsafe.StringData(raw.String())
	skip := int(-uintptr(unsafe.Pointer(start)) & 63)
	return unsafe.Slice(start, n+63)[skip : skip+n : skip+n]
}

func (s *store) put(b *Block) {
	switch shown := b.shown.Load(); {
	case shown && s.mem == nil:
		s.drop(len(b.whole))
	case s.isSmall(len(b.whole)):
		class, _ := classOf(len(b.whole))
		small[class].Put(b)
	case shown || len(b.whole) > maxRecycled || !s.push(b):
		s.free(b)
	}
}

// drop notes bytes that are left to the collector.
func (s *store) drop(n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.dropped += n; s.dropped > headroom/2 && s.ballast == nil {
		s.ballast = s.allocate(headroom)
	}
	s.expireLater()
}

func (s *store) expireLater() {
	if s.mem == nil && !s.expiring {
		s.expiring = true
		time.AfterFunc(heapIdleTime, s.drain)
	}
}

func (s *store) push(b *Block) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed || s.idleBytes+len(b.whole) > maxIdleBytes {
		return false
	}
	class, _ := classOf(len(b.whole))
	s.idle[class] = append(s.idle[class], b)
	s.idleBytes += len(b.whole)
	s.expireLater()
	return true
}

func (s *store) free(b *Block) {
	if s.mem != nil {
		s.mem.Free(b.whole)
	}
}

func (s *store) drain() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for class, blocks := range s.idle {
		for _, b := range blocks {
			s.free(b)
		}
		s.idle[class] = nil
	}
	s.idleBytes, s.expiring, s.dropped, s.ballast = 0, false, 0, nil
}

func (s *store) close() {
	s.mu.Lock()
	s.closed = true
	s.mu.Unlock()
	s.drain()
}
