package decode

import (
	"encoding/binary"
	"unsafe"

	"github.com/chevron/chevron/internal/base/pool"
)

// MaxInline is the longest string that a view holds within itself.
const MaxInline = 12

// Heap is the buffers that a batch's views point into.
type Heap struct {
	Mem *pool.Pool
	// Allow is asked before the heap allocates.
	Allow   func(bytes int64) error
	Buffers [][]byte
	Blocks  []*pool.Block // Blocks[i] holds Buffers[i]

	bytes int64
	// Joined is the last strings that a decoder found end to end.
	Joined Joined
}

// Joined is strings that lie end to end in one of a heap's buffers.
type Joined struct {
	Count  int
	Buffer int32
	Bytes  []byte
}

// Add returns the index of a buffer, which it adds and retains if it is neither the first nor the last.
func (h *Heap) Add(block *pool.Block, buffer []byte) int32 {
	if n := len(h.Buffers); n > 0 {
		for _, i := range [...]int{0, n - 1} {
			if unsafe.SliceData(h.Buffers[i]) == unsafe.SliceData(buffer) && len(h.Buffers[i]) == len(buffer) {
				return int32(i)
			}
		}
	}
	block.Retain()
	h.bytes += int64(len(buffer))
	h.Buffers, h.Blocks = append(h.Buffers, buffer), append(h.Blocks, block)
	return int32(len(h.Buffers) - 1)
}

// Release empties the heap.
func (h *Heap) Release() {
	for _, block := range h.Blocks {
		block.Release()
	}
	clear(h.Blocks)
	clear(h.Buffers)
	h.Buffers, h.Blocks, h.bytes, h.Joined = h.Buffers[:0], h.Blocks[:0], 0, Joined{}
}

// Bytes is the size of the buffers.
func (h *Heap) Bytes() int64 { return h.bytes }

// Value returns the string of the view that starts views.
func (h *Heap) Value(views []byte) []byte {
	length := binary.LittleEndian.Uint32(views)
	if length <= MaxInline {
		return views[4 : 4+length]
	}
	return h.Buffers[binary.LittleEndian.Uint32(views[8:])][binary.LittleEndian.Uint32(views[12:]):][:length]
}

// Rebase points the views that are not inline at another buffer, at the same offsets.
func Rebase(views []byte, buffer int32) {
	words := pool.As[int32](views)
	for i := 0; i < len(words); i += 4 {
		if words[i] > MaxInline {
			words[i+2] = buffer
		}
	}
}

// Compact copies the strings of views into one buffer, which then is all of the heap.
func (h *Heap) Compact(views []byte, bytes int) {
	block := h.Mem.Get(bytes)
	packed := block.Bytes[:0]
	for at := 0; at < len(views); at += ViewWidth {
		if value := h.Value(views[at:]); len(value) > MaxInline {
			binary.LittleEndian.PutUint64(views[at+8:], uint64(len(packed))<<32)
			packed = append(packed, value...)
		}
	}
	h.Release()
	h.Add(block, packed)
	block.Release()
}
