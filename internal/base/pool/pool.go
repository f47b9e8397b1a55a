// Package pool hands out blocks of dirty memory from a scan's allocator, and recycles them.
//
// A block that no Arrow buffer ever showed to the caller is always recycled. One that was shown is
// recycled at once only if the caller asked for that, since values read from an array may alias its buffers.
// Otherwise, on Go's heap, it is recycled when the collector finds that none does.
package pool

import (
	"sync/atomic"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/chevron/chevron/internal/base/budget"
)

// Slack is the capacity that every block has beyond its length, for kernels that move whole vectors.
const Slack = 64

// Pool is one scan's source of memory. It is safe for concurrent use.
type Pool struct {
	store *store
	reuse bool
	policy
}

// policy is how the blocks of a view of a pool are recycled.
type policy struct {
	maxIdle int   // a released block is kept only while at most so many bytes are idle
	view    int64 // the view that had it last, and is offered it first
}

var views atomic.Int64

// defaultIdleBytes is less in a process with little memory. No limit counts idle blocks, and the collector's headroom
// doubles them.
func defaultIdleBytes() int { return int(min(usualIdleBytes, budget.ProcessMemory()/16)) }

// New returns a pool on mem, or on Go's heap if mem is nil. With reuse, released buffers feed later ones.
func New(mem memory.Allocator, reuse bool) *Pool {
	if mem == nil {
		mem = memory.DefaultAllocator
	}
	if _, ok := mem.(*memory.GoAllocator); ok {
		return &Pool{heap, reuse, policy{maxIdle: defaultIdleBytes()}}
	}
	return &Pool{&store{mem: mem}, reuse, policy{maxIdle: defaultIdleBytes()}}
}

// Recycling returns a view of the pool for arrays that the caller never sees.
func (p *Pool) Recycling() *Pool { return &Pool{p.store, true, p.policy} }

// View returns the pool as one goroutine uses it. It prefers the blocks that it had before, since they are in its
// core's cache. The blocks that it releases are kept only while at most idleBytes are idle.
func (p *Pool) View(idleBytes int) *Pool {
	return &Pool{p.store, p.reuse, policy{idleBytes, views.Add(1)}}
}

// Close gives idle blocks back to the allocator. Blocks in use follow when they are released.
func (p *Pool) Close() {
	if p.store != heap {
		p.store.close()
	}
}

// Get returns a block of n dirty bytes, aligned to 64, with one reference.
func (p *Pool) Get(n int) *Block {
	b := p.store.get(n+Slack, p.policy)
	b.Bytes, b.policy = b.whole[:n], p.policy
	b.refs.Store(1)
	return b
}

// Size is the memory that a block of n bytes takes.
func Size(n int) int {
	if n += Slack; n <= maxRecycled {
		_, n = classOf(n)
	}
	return n
}

// Zeroed is Get with the bytes cleared.
func (p *Pool) Zeroed(n int) *Block {
	b := p.Get(n)
	clear(b.Bytes)
	return b
}

// Bitmap returns a block of dirty words for n bits. See As.
func (p *Pool) Bitmap(n int) *Block { return p.Get((n + 63) / 64 * 8) }

// Share returns part, which lies in b, as an Arrow buffer with a reference of its own to b.
func (p *Pool) Share(b *Block, part []byte) *memory.Buffer {
	b.Retain()
	if !p.reuse {
		b.shown.Store(true)
	}
	return memory.NewBufferWithAllocator(part, (*releaser)(b))
}

// Finish turns the caller's reference to b into an Arrow buffer of b.Bytes. It returns nil for nil.
func (p *Pool) Finish(b *Block) *memory.Buffer {
	if b == nil {
		return nil
	}
	defer b.Release()
	return p.Share(b, b.Bytes)
}

// Block is counted memory.
type Block struct {
	// Bytes has at least Slack more capacity than was asked for. Its owner may reslice it.
	Bytes []byte

	whole  []byte // as the allocator gave it
	object *byte  // the start of its allocation, on Go's heap
	excess int    // its part of the store's
	policy
	store *store
	refs  atomic.Int32
	shown atomic.Bool
}

// Private reports whether the caller's reference is the only one, and no batch has shown the block to anyone who may have kept it.
func (b *Block) Private() bool { return b.refs.Load() == 1 && !b.shown.Load() }

// Retain adds a reference. It panics if the block has none, since its memory may be another's by now.
func (b *Block) Retain() {
	if b.refs.Add(1) <= 1 {
		panic("chevron: a block was retained after its last release")
	}
}

// Release drops a reference. It does nothing on nil, and panics if the block has none.
func (b *Block) Release() {
	if b == nil {
		return
	}
	switch refs := b.refs.Add(-1); {
	case refs == 0:
		b.store.put(b)
	case refs < 0:
		panic("chevron: a block was released too often")
	}
}

// releaser is the hook by which an Arrow buffer drops its block.
type releaser Block

func (r *releaser) Free([]byte)                   { (*Block)(r).Release() }
func (r *releaser) Allocate(int) []byte           { panic("chevron: a batch's buffers cannot be resized") }
func (r *releaser) Reallocate(int, []byte) []byte { return r.Allocate(0) }

// As views bytes as numbers.
func As[T any](b []byte) []T {
	size := int(unsafe.Sizeof(*new(T)))
	if cap(b) < size {
		return nil
	}
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(b))), cap(b)/size)[:len(b)/size]
}

// BytesOf views numbers as bytes.
func BytesOf[T any](v []T) []byte {
	size := int(unsafe.Sizeof(*new(T)))
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(v))), cap(v)*size)[:len(v)*size]
}
