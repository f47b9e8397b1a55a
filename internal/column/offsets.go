package column

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/chevron/chevron/internal/base/pool"
	"github.com/chevron/chevron/internal/column/decode"
	"github.com/chevron/chevron/internal/column/levels"
	"github.com/chevron/chevron/kernels"
)

// offsetsAtOnce returns the buffers of strings with offsets, in the two cases where that takes less
// than a copy of each view's string. Otherwise it returns nil.
func (l *leaf) offsetsAtOnce(t arrow.DataType, v levels.Validity, rows Rows) []*memory.Buffer {
	n := l.values.len()
	if n == 0 {
		return nil
	}
	offsets := l.mem.Get(4 * (v.Slots + 1))
	dense := pool.As[int32](offsets.Bytes)[:n+1]
	var data *memory.Buffer
	if l.coded {
		data = l.expandCodes(dense)
	} else if rows.Keep == nil {
		data = l.shareJoined(dense)
	}
	if data == nil {
		offsets.Release()
		return nil
	}
	if v.Nulls > 0 {
		kernels.SpreadOffsets(pool.As[int32](offsets.Bytes), v.Bitmap(), v.Slots)
	}
	return offsetBuffers(t, offsets, data, l.mem)
}

// expandCodes copies short dictionary entries straight from their codes, with one move of a fixed size
// each. The bytes that a move writes past its string are overwritten by the next, or lie past the end.
func (l *leaf) expandCodes(offsets []int32) *memory.Buffer {
	d, codes := l.dictionary.dictionary, pool.As[uint32](l.values.bytes)
	most := d.longest * int64(len(codes))
	// Where entries differ much in length, room for the longest each time would be mostly waste.
	if most > min(l.w.room/2, maxStringBytes) || d.longest*int64(d.table.len()) > 2*d.heap.Bytes() {
		return nil
	}
	if d.padding.Do(func() { d.padded = kernels.PadStrings(d.table.bytes, d.heap.Buffers) }); d.padded == nil {
		return nil
	}
	block := l.mem.Get(int(most))
	defer block.Release()
	size, _ := d.padded.Expand(offsets, block.Bytes[:int(most)+pool.Slack], codes) // the codes were checked
	l.w.room -= int64(size)
	l.w.env.Stats.PaddedExpansions.Add(1)
	return l.mem.Share(block, block.Bytes[:size])
}

// shareJoined is the path with no copy. If one stretch of strings, end to end, has as many as the batch
// does, and none was dropped, then that stretch is the batch's data.
func (l *leaf) shareJoined(offsets []int32) *memory.Buffer {
	joined := l.heap.Joined
	if joined.Count != l.values.len() || int64(len(joined.Bytes)) > l.w.room || !l.mayBorrow(len(joined.Bytes), l.heap.Blocks[joined.Buffer]) {
		return nil
	}
	views, end := pool.As[[decode.ViewWidth / 4]int32](l.values.bytes), int32(0)
	offsets[0] = 0
	for i := range views {
		end += views[i][0]
		offsets[i+1] = end
	}
	l.w.room -= int64(end)
	l.w.env.Stats.ZeroCopyBuffers.Add(1)
	return l.mem.Share(l.heap.Blocks[joined.Buffer], joined.Bytes)
}

// offsetBuffers takes over 32-bit offsets and their data.
func offsetBuffers(t arrow.DataType, offsets *pool.Block, data *memory.Buffer, mem *pool.Pool) []*memory.Buffer {
	if arrow.IsLargeBinaryLike(t.ID()) {
		offsets = widen(offsets, mem)
	}
	return []*memory.Buffer{nil, mem.Finish(offsets), data}
}
