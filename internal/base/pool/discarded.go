package pool

import (
	"slices"
	"sync"
	"weak"
)

// minDiscarded is the least block that is worth taking back from the collector.
const minDiscarded = 4 << 20

// discarded remembers the last few large blocks of Go's heap that were too much to keep idle. They are
// garbage, but until the collector takes one it can serve again. Otherwise a scan that loads a huge page
// over and over, as it does under a tight limit, would fill the heap with copies.
type discarded struct {
	mu     sync.Mutex
	blocks []discardedBlock
}

type discardedBlock struct {
	object weak.Pointer[byte]
	size   int
}

// add remembers a block that nothing may use any more.
func (d *discarded) add(b *Block) {
	const most = 8
	if len(b.whole) < minDiscarded {
		return
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(d.blocks) == most {
		d.blocks = slices.Delete(d.blocks, 0, 1)
	}
	d.blocks = append(d.blocks, discardedBlock{weak.Make(b.object), len(b.whole)})
}

// take returns the object and size of a block that suits n bytes, or nil. A block of a size class suits only
// that class, and a larger one may be an eighth too long.
func (d *discarded) take(n int) (object *byte, size int) {
	if n < minDiscarded {
		return nil, 0
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	for i, b := range slices.Backward(d.blocks) {
		if b.size == n || n > maxRecycled && n < b.size && b.size <= n+n/8 {
			if object := b.object.Value(); object != nil {
				d.blocks = slices.Delete(d.blocks, i, i+1)
				return object, b.size
			}
		}
	}
	return nil, 0
}
