package hybrid

import (
	"encoding/binary"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/chevron/chevron/internal/arrays/take"
	"github.com/chevron/chevron/internal/base/errs"
	"github.com/chevron/chevron/internal/base/pool"
	"github.com/chevron/chevron/kernels"
)

// keyArray returns the key of each entry's lane.
func (u *Unfolder) keyArray(t arrow.DataType, lanes []lane, laneOf []int32, mem *pool.Pool) (arrow.ArrayData, error) {
	dictionary, coded := t.(*arrow.DictionaryType)
	if coded && dictionary.IndexType.ID() == arrow.INT32 {
		t = dictionary.ValueType
	}
	table, err := u.keyTable(t, lanes, mem)
	if err != nil {
		return nil, err
	}
	defer table.Release()
	if coded {
		codes := mem.Get(4 * len(laneOf))
		copy(pool.As[int32](codes.Bytes), laneOf)
		d := newData(dictionary, len(laneOf), mem, codes)
		d.SetDictionary(table)
		return d, nil
	}
	switch t.ID() {
	case arrow.STRING, arrow.BINARY:
		return expandKeys(table, pool.As[uint32](pool.BytesOf(laneOf)), mem)
	case arrow.STRING_VIEW, arrow.BINARY_VIEW:
		views := mem.Get(arrow.ViewHeaderSizeBytes * len(laneOf))
		kernels.Lookup(views.Bytes, table.Buffers()[1].Bytes(), pool.As[uint32](pool.BytesOf(laneOf)), arrow.ViewHeaderSizeBytes)
		buffer := mem.Finish(views)
		defer buffer.Release()
		return array.NewData(t, len(laneOf), []*memory.Buffer{nil, buffer, table.Buffers()[2]}, nil, 0, 0), nil
	case arrow.INT8, arrow.INT16, arrow.INT32, arrow.INT64:
		return lookUp(t, table.Buffers()[1].Bytes(), laneOf, mem), nil
	default:
	}
	return take.Indices(table, laneOf, mem), nil
}

// expandKeys repeats the keys as a dictionary page's strings would be.
func expandKeys(table arrow.ArrayData, laneOf []uint32, mem *pool.Pool) (arrow.ArrayData, error) {
	n, ends, text := table.Len(), pool.As[int32](table.Buffers()[1].Bytes()), table.Buffers()[2].Bytes()
	page := make([]byte, 0, len(text)+4*n+pool.Slack)
	for i := range n {
		key := text[ends[i]:ends[i+1]]
		page = append(binary.LittleEndian.AppendUint32(page, uint32(len(key))), key...)
	}
	entries, block := kernels.IndexEntries(page, make([]uint32, 2*n)), mem.Get(4*(len(laneOf)+1))
	offsets := pool.As[int32](block.Bytes)
	offsets[0] = 0
	if !entries.Ends(offsets, laneOf) {
		block.Release()
		return nil, errs.Limit("the keys of one batch take over 2 GiB, which needs string views")
	}
	data := mem.Get(int(offsets[len(laneOf)]))
	entries.Copy(data.Bytes, offsets, laneOf)
	return newData(table.DataType(), len(laneOf), mem, block, data), nil
}

// setView points a zeroed view at a part of the first data buffer.
func setView(view *arrow.ViewHeader, data []byte, from, to int) {
	if view.SetBytes(data[from:to]); !view.IsInline() {
		view.SetIndexOffset(0, int32(from))
	}
}

// keyTable returns each lane's key.
func (u *Unfolder) keyTable(t arrow.DataType, lanes []lane, mem *pool.Pool) (arrow.ArrayData, error) {
	_, isText := t.(arrow.BinaryDataType)
	if !isText && !arrow.IsSignedInteger(t.ID()) || len(lanes) > 0 && u.keys[lanes[0].rank].isText != isText {
		return nil, errs.Unsupported("these hybrid keys cannot be read as %s", t)
	}
	if !isText {
		width := t.(arrow.FixedWidthDataType).Bytes()
		values := mem.Get(width * len(lanes))
		for i, l := range lanes {
			binary.LittleEndian.PutUint64(values.Bytes[i*width:][:8], uint64(u.keys[l.rank].number)) // a block has slack
		}
		return newData(t, len(lanes), mem, values), nil
	}

	size := 0
	for _, l := range lanes {
		size += len(u.keys[l.rank].text)
	}
	if size > math.MaxInt32 {
		return nil, errs.Limit("the distinct keys of one batch take %d bytes", size)
	}
	text, ends := mem.Get(size), make([]int, 1, len(lanes)+1)
	for i, l := range lanes {
		ends = append(ends, ends[i]+copy(text.Bytes[ends[i]:], u.keys[l.rank].text))
	}
	switch t.ID() {
	case arrow.STRING_VIEW, arrow.BINARY_VIEW:
		views := mem.Zeroed(arrow.ViewHeaderSizeBytes * len(lanes))
		for i := range lanes {
			setView(&pool.As[arrow.ViewHeader](views.Bytes)[i], text.Bytes, ends[i], ends[i+1])
		}
		return newData(t, len(lanes), mem, views, text), nil
	case arrow.LARGE_STRING, arrow.LARGE_BINARY:
		return newData(t, len(lanes), mem, offsetsOf[int64](ends, mem), text), nil
	default:
		return newData(t, len(lanes), mem, offsetsOf[int32](ends, mem), text), nil
	}
}

func offsetsOf[T int32 | int64](ends []int, mem *pool.Pool) *pool.Block {
	block := mem.Get(binary.Size(T(0)) * len(ends))
	offsets := pool.As[T](block.Bytes)
	for i, end := range ends {
		offsets[i] = T(end)
	}
	return block
}

// newData returns an array without nulls. It takes over the blocks.
func newData(t arrow.DataType, n int, mem *pool.Pool, blocks ...*pool.Block) *array.Data {
	buffers := make([]*memory.Buffer, 1+len(blocks))
	for i, block := range blocks {
		buffers[1+i] = mem.Finish(block)
	}
	defer memory.ReleaseBuffers(buffers)
	return array.NewData(t, n, buffers, nil, 0, 0)
}
