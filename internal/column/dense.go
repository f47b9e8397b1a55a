package column

import (
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/chevron/chevron/internal/base/pool"
	"github.com/chevron/chevron/internal/column/decode"
	"github.com/chevron/chevron/internal/column/levels"
	"github.com/chevron/chevron/kernels"
)

// dense is values of one width, end to end: in a block of their own, or where they lie in a page.
type dense struct {
	width    int
	bytes    []byte
	block    *pool.Block
	borrowed bool
}

func (d *dense) len() int { return len(d.bytes) / d.width }

func (d *dense) release() {
	d.block.Release()
	*d = dense{width: d.width}
}

func (d *dense) replace(block *pool.Block, size int) {
	d.release()
	d.block, d.bytes = block, block.Bytes[:size]
}

// holds reports whether n values fit where the values are.
func (d *dense) holds(n int) bool {
	return d.block != nil && !d.borrowed && n*d.width <= cap(d.bytes)-pool.Slack
}

// extend returns room for n more values. If it must allocate, it allows for expected in all.
func (d *dense) extend(n, expected int, mem *pool.Pool) []byte {
	have := d.len()
	if !d.holds(have + n) {
		if expected < have+n {
			expected = have + n + have/2
		}
		block := mem.Get(expected * d.width)
		d.replace(block, copy(block.Bytes, d.bytes))
	}
	d.bytes = d.bytes[:(have+n)*d.width]
	return d.bytes[have*d.width:]
}

// spread moves the values to their slots, and zeroes the others.
func (d *dense) spread(v levels.Validity, mem *pool.Pool) {
	size := v.Slots * d.width
	switch {
	case d.block == nil:
		d.replace(mem.Zeroed(size), size)
	case v.Nulls == 0:
	case d.holds(v.Slots):
		kernels.Spread(d.bytes[:size], d.bytes, v.Bitmap(), v.Slots, d.width)
		d.bytes = d.bytes[:size]
	default:
		block := mem.Get(size)
		kernels.Spread(block.Bytes, d.bytes, v.Bitmap(), v.Slots, d.width)
		d.replace(block, size)
	}
}

// buffers lays the values out as Arrow does for t, and leaves the first buffer for the validity.
// The caller has checked that strings fit their offsets.
func (d *dense) buffers(t arrow.DataType, heap *decode.Heap, mem *pool.Pool) []*memory.Buffer {
	n := d.len()
	switch t.ID() {
	case arrow.BOOL:
		bits := mem.Bitmap(n)
		kernels.AtLeast(pool.As[uint64](bits.Bytes), d.bytes, 1)
		return []*memory.Buffer{nil, mem.Finish(bits)}
	case arrow.STRING, arrow.BINARY, arrow.LARGE_STRING, arrow.LARGE_BINARY:
		offsets, data := mem.Get(4*(n+1)), mem.Get(int(kernels.ViewBytes(d.bytes)))
		pool.As[int32](offsets.Bytes)[0] = 0
		kernels.ViewsToOffsets(pool.As[int32](offsets.Bytes), data.Bytes, d.bytes, heap.Buffers)
		return offsetBuffers(t, offsets, mem.Finish(data), mem)
	}
	buffers := append(make([]*memory.Buffer, 0, 2+len(heap.Buffers)), nil, mem.Share(d.block, d.bytes))
	if isView(t) {
		for i, buffer := range heap.Buffers {
			buffers = append(buffers, mem.Share(heap.Blocks[i], buffer))
		}
	}
	return buffers
}

// maxStringBytes is what 32-bit offsets can reach.
const maxStringBytes = math.MaxInt32

// widen replaces a block of int32 with one of int64.
func widen(narrow *pool.Block, mem *pool.Pool) *pool.Block {
	defer narrow.Release()
	wide := mem.Get(2 * len(narrow.Bytes))
	kernels.Widen(pool.As[int64](wide.Bytes), pool.As[int32](narrow.Bytes))
	return wide
}

// newData builds an array, and takes over the caller's references to its parts. Where the field is
// not nullable, a slot without a value lies under a null parent, and is left valid.
func newData(t arrow.DataType, v levels.Validity, nullable bool, buffers []*memory.Buffer, children []arrow.ArrayData, mem *pool.Pool) *array.Data {
	nulls := 0
	if nullable && v.Nulls > 0 {
		nulls, buffers[0] = v.Nulls, mem.Share(v.Block, v.Block.Bytes)
	}
	data := array.NewData(t, v.Slots, buffers, children, nulls, 0)
	for _, buffer := range buffers {
		if buffer != nil {
			buffer.Release()
		}
	}
	releaseAll(children)
	return data
}

func releaseAll(arrays []arrow.ArrayData) {
	for _, data := range arrays {
		data.Release()
	}
}
