package hybrid

import (
	"math"
	"slices"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/chevron/chevron/internal/arrays/take"
	"github.com/chevron/chevron/internal/base/pool"
	"github.com/chevron/chevron/kernels"
)

// gather picks values, each at most once, by their index among parts laid end to end.
func gather(t arrow.DataType, parts []arrow.ArrayData, at []int32, mem *pool.Pool) (arrow.ArrayData, error) {
	if len(parts) == 0 {
		return take.Nulls(t, 0, mem), nil
	}
	if width := plainWidth(t); width > 0 && allDense(parts) {
		joined := join(parts, width, mem)
		defer joined.Release()
		return lookUp(t, joined.Bytes, at, mem), nil
	}
	if list, ok := t.(*arrow.ListType); ok && plainWidth(list.Elem()) > 0 && allDense(parts) {
		if d := gatherLists(list, parts, at, mem); d != nil {
			return d, nil
		}
	}
	// The result may share the data of views and dictionaries, so only then does the caller see these bytes.
	joinIn := mem
	if !isShared(t) {
		joinIn = mem.Recycling()
	}
	joined, err := take.Concat(parts, joinIn)
	if err != nil {
		return nil, err
	}
	defer joined.Release()
	return take.Indices(joined, at, mem), nil
}

// isShared reports whether a selection from an array of type t keeps some of its buffers.
func isShared(t arrow.DataType) bool {
	if nested, ok := t.(arrow.NestedType); ok {
		return slices.ContainsFunc(nested.Fields(), func(f arrow.Field) bool { return isShared(f.Type) })
	}
	return slices.Contains([]arrow.Type{arrow.STRING_VIEW, arrow.BINARY_VIEW, arrow.DICTIONARY, arrow.EXTENSION}, t.ID())
}

// plainWidth returns the size of a number or a time, and 0 for any other type.
func plainWidth(t arrow.DataType) int {
	if fixed, ok := t.(arrow.FixedWidthDataType); ok && arrow.IsPrimitive(t.ID()) && t.ID() != arrow.BOOL {
		return fixed.Bytes()
	}
	return 0
}

// allDense reports whether arrays have no null and no offset at any level, so that their buffers say all.
func allDense(parts []arrow.ArrayData) bool {
	return !slices.ContainsFunc(parts, func(d arrow.ArrayData) bool {
		return d.NullN() != 0 || d.Offset() != 0 || !allDense(d.Children())
	})
}

// join lays the values of dense arrays end to end.
func join(parts []arrow.ArrayData, width int, mem *pool.Pool) *pool.Block {
	size := 0
	for _, part := range parts {
		size += part.Len() * width
	}
	joined, at := mem.Get(size), 0
	for _, part := range parts {
		if part.Len() > 0 {
			at += copy(joined.Bytes[at:], part.Buffers()[1].Bytes()[:part.Len()*width])
		}
	}
	return joined
}

// lookUp returns an array of table's values at the indices, which are in range.
func lookUp(t arrow.DataType, table []byte, at []int32, mem *pool.Pool) *array.Data {
	width := plainWidth(t)
	values := mem.Get(width * len(at))
	kernels.Lookup(values.Bytes, table, pool.As[uint32](pool.BytesOf(at)), width)
	return newData(t, len(at), mem, values)
}

// gatherLists picks dense lists of numbers. It returns nil if they are too many for one array.
func gatherLists(t *arrow.ListType, parts []arrow.ArrayData, at []int32, mem *pool.Pool) arrow.ArrayData {
	width, children, lists, elements := plainWidth(t.Elem()), make([]arrow.ArrayData, len(parts)), 0, 0
	for i, part := range parts {
		children[i] = part.Children()[0]
		lists, elements = lists+part.Len(), elements+children[i].Len()
	}
	if elements > math.MaxInt32 {
		return nil
	}
	joined, joinedOffsets := join(children, width, mem), mem.Get(4*(lists+1))
	defer joined.Release()
	defer joinedOffsets.Release()
	starts := pool.As[int32](joinedOffsets.Bytes)[:0]
	base := int32(0)
	for _, part := range parts {
		own := pool.As[int32](part.Buffers()[1].Bytes())[:part.Len()+1]
		if own[0] != 0 || int(own[part.Len()]) != part.Children()[0].Len() {
			return nil
		}
		for _, start := range own[:part.Len()] {
			starts = append(starts, base+start)
		}
		base += own[part.Len()]
	}
	starts = append(starts, base)

	offsets := mem.Get(4 * (len(at) + 1))
	ends, total := pool.As[int32](offsets.Bytes), int32(0)
	ends[0] = 0
	for i, list := range at {
		total += starts[list+1] - starts[list]
		ends[i+1] = total
	}
	values := mem.Get(int(total) * width)
	moveLists(values.Bytes, joined.Bytes, at, starts, ends, width)
	child, buffer := newData(t.Elem(), int(total), mem, values), mem.Finish(offsets)
	defer child.Release()
	defer buffer.Release()
	return array.NewData(t, len(at), []*memory.Buffer{nil, buffer}, []arrow.ArrayData{child}, 0, 0)
}

// moveLists copies each list that at names, from its start in src to its place in dst, which ends gives.
//
// Lists of ids are short, and a copy of varying length mispredicts. So each list is moved in whole
// strides, which may run past its end: the next list overwrites the excess, and blocks have slack for
// the last.
func moveLists(dst, src []byte, at, starts, ends []int32, width int) {
	type stride = [pool.Slack / 16][16]byte // Go moves 16 bytes without a call
	dst, src, ends = dst[:len(dst)+pool.Slack], src[:len(src)+pool.Slack], ends[1:][:len(at)]
	to := 0
	for i, list := range at {
		end := int(ends[i]) * width
		for from := int(starts[list]) * width; ; from, to = from+pool.Slack, to+pool.Slack {
			out, in := (*stride)(unsafe.Pointer((*[pool.Slack]byte)(dst[to:]))), (*stride)(unsafe.Pointer((*[pool.Slack]byte)(src[from:])))
			out[0] = in[0]
			out[1] = in[1]
			out[2] = in[2]
			out[3] = in[3]
			if to+pool.Slack >= end {
				break
			}
		}
		to = end
	}
}
