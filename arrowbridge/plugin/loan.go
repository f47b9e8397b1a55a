//go:build cgo

package main

import (
	"runtime"
	"runtime/debug"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/chevron/chevron/internal/base/budget"
	"github.com/chevron/chevron/internal/base/pool"
	"github.com/chevron/chevron/internal/base/startup"
)

// scratch holds the arrays that an export has to build.
var scratch = pool.New(nil, true)

// zeros stands in for an empty buffer.
var zeros = scratch.Zeroed(64).Bytes

// A loan is a batch in C's hands. Its buffers stay in Go's heap, where the reader recycles them, and are
// pinned until C releases them: that is cgo's condition for C to keep a pointer.
type loan struct {
	data   arrow.ArrayData
	pinner runtime.Pinner
	bytes  int64
}

func (l *loan) pin(b []byte) unsafe.Pointer {
	l.pinner.Pin(&b[0])
	l.bytes += int64(len(b))
	return unsafe.Pointer(&b[0])
}

func (l *loan) end() {
	l.pinner.Unpin()
	l.data.Release()
	noteReturned(l.bytes)
}

// The collector runs when Go allocates, and knows nothing of the host's needs. Left alone, it would keep a
// dropped table's memory for minutes, and let the heap grow to twice what the host holds.
const (
	collectBytes = 512 << 20 // collect each time this much has come back
	trimBytes    = 32 << 20  // once this much has come back and all is quiet, give free memory to the system
	quietTime    = time.Second
	idleBytes    = 1 << 30 // of a dropped table wait for the next one until then, which so touches no fresh page
)

// Idle memory comes on top of a scan's limit, so it gets at most half as much of the process's memory as that does.
// Since idle blocks are kept, new ones are seldom garbage, and the collector may wait while they are made. A scan's own
// idle bytes are at most a quarter of its limit.
func init() {
	idle := budget.Default(2*idleBytes) / 2
	pool.KeepIdle(int(idle))
	pool.OnGrowth(func(scanIdle int) { startup.Growing(min(idle/4, 2*int64(scanIdle))) })
}

var (
	returned  atomic.Int64 // bytes, since the last trim
	trimTimer = time.AfterFunc(quietTime, trim)
)

func noteReturned(bytes int64) {
	total := returned.Add(bytes)
	if total/collectBytes != (total-bytes)/collectBytes {
		go runtime.GC()
	}
	if total >= trimBytes {
		trimTimer.Reset(quietTime)
	}
}

func trim() {
	if returned.Load() >= trimBytes {
		returned.Store(0)
		pool.Drain()
		debug.FreeOSMemory()
	}
}
