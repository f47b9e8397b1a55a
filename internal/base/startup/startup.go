// Package startup spares a program's start the collector. The initialisers of Iceberg and the cloud SDKs would bring on
// two collections, which find next to nothing and take a sixth of a small job's time. A first large read would bring on more.
//
// Go initialises this package before those, since it has so few imports. Only a main package may import it, and then
// calls Settle. If GOGC is set, it does nothing.
package startup

import (
	"os"
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"time"
)

const (
	firstPercent = 400 // which makes Go first collect at 16 MiB, and not at 4
	smallJobTime = 10 * time.Millisecond
	// leastHeap is what Go applies its percentage to while less is live.
	leastHeap = 4 << 20
	// growthPause is how long the heap may stop growing before its headroom is taken back.
	growthPause = 50 * time.Millisecond
)

var oursToSet = os.Getenv("GOGC") == ""

// collector is its setting, as GOGC would give it. The timer brings back the lasting one.
var collector struct {
	sync.Mutex
	percent, lasting int
	timer            *time.Timer
}

func init() {
	if oursToSet {
		setPercent(firstPercent)
	}
}

func setPercent(percent int) {
	if percent != collector.percent { // since it stops the world
		collector.percent = percent
		debug.SetGCPercent(percent)
	}
}

// Settle gives the collector its lasting setting, as GOGC would, once a small job would be over.
func Settle(percent int) {
	if !oursToSet {
		return
	}
	collector.Lock()
	defer collector.Unlock()
	collector.lasting = percent
	collector.timer = time.AfterFunc(smallJobTime, func() {
		collector.Lock()
		defer collector.Unlock()
		setPercent(percent)
	})
}

// Growing says that the heap is filling with what is not garbage. Go would collect each time that it doubled, which takes
// a tenth of a process's first read or more, and finds nothing. So for as long as the calls keep coming, the heap may grow by
// headroom between collections. It does nothing before Settle.
func Growing(headroom int64) {
	collector.Lock()
	defer collector.Unlock()
	if collector.timer == nil {
		return
	}
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(sample)
	live := max(int64(sample[0].Value.Uint64()), leastHeap)
	setPercent(max(collector.lasting, int(100*headroom/live)))
	collector.timer.Reset(growthPause)
}
