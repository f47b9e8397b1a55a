package pool

import (
	"math"
	"runtime"
	"runtime/metrics"
)

// watched counts the bytes of shown blocks that callers have released, and that are expected back from the collector.
type watched struct {
	bytes      int
	recent     int // of those, since the store last asked for a collection. Callers may be keeping the others.
	collecting bool
}

// watch has a block that a caller has seen come back, once the collector finds that nothing points into it.
// That is as safe as leaving it to the collector: a string or slice that the caller kept holds it for as long
// as it lives. Left there, it would start a collection every few megabytes in a program with a small heap, and
// its pages would go back to the system, only to be faulted in again.
func (s *store) watch(b *Block) {
	size, maxIdle := len(b.whole), b.maxIdle
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.watched.bytes+size > maxIdle {
		return
	}
	s.watched.bytes += size
	s.watched.recent += size
	s.expireLater()
	runtime.SetFinalizer(b.object, func(object *byte) {
		s.mu.Lock()
		s.watched.bytes = max(s.watched.bytes-size, 0)
		s.watched.recent = min(s.watched.recent, s.watched.bytes)
		s.mu.Unlock()
		back := s.blockAt(object, size)
		back.maxIdle = maxIdle
		s.push(back)
	})
}

// collect runs the collector, if that should bring many blocks back for little work, and reports whether it did.
//
// Go would not start it yet. It counts only new memory, and a recycled block is not that. So each round would end with as
// much new memory as was live, and the heap would grow to several times what a scan needs, at a page fault for each page.
func (s *store) collect(maxIdle int) bool {
	s.mu.Lock()
	due := !s.watched.collecting && s.watched.recent >= maxIdle/2 && collectionIsCheap(s.watched.recent)
	if due {
		s.watched.collecting, s.watched.recent = true, 0
	}
	s.mu.Unlock()
	if !due {
		return false
	}
	runtime.GC()
	runtime.Gosched() // to the finalizers
	s.mu.Lock()
	defer s.mu.Unlock()
	s.watched.collecting = false
	return true
}

// collectionIsCheap reports whether the program has so few pointers to follow that a collection costs less than so many
// new bytes. It is false if the program has turned the collector off.
func collectionIsCheap(bytes int) bool {
	const scanCost = 16 // new bytes for the cost of scanning one, with a wide margin
	samples := [...]metrics.Sample{{Name: "/gc/scan/total:bytes"}, {Name: "/gc/gogc:percent"}}
	metrics.Read(samples[:])
	scanned, percent := samples[0].Value.Uint64(), samples[1].Value.Uint64()
	return scanCost*scanned <= uint64(bytes) && percent <= math.MaxInt32
}
