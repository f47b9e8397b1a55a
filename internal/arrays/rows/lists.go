package rows

import (
	"reflect"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/chevron/chevron/internal/base/pool"
)

// extents says where each list's elements, or each string's bytes, start and end.
type extents func(i int) (start, end int)

// buffer returns one of an array's buffers as values.
func buffer[T any](d arrow.ArrayData, i int) []T {
	if b := d.Buffers()[i]; b != nil {
		return pool.As[T](b.Bytes())
	}
	return nil
}

func extentsOf(d arrow.ArrayData) extents {
	switch t := d.DataType().(type) {
	case *arrow.FixedSizeListType:
		return evenExtents(int(t.Len()))
	case *arrow.FixedSizeBinaryType:
		return evenExtents(t.ByteWidth)
	case *arrow.ListViewType:
		return viewExtents(buffer[int32](d, 1), buffer[int32](d, 2))
	case *arrow.LargeListViewType:
		return viewExtents(buffer[int64](d, 1), buffer[int64](d, 2))
	case *arrow.LargeListType, *arrow.LargeStringType, *arrow.LargeBinaryType:
		return offsetExtents(buffer[int64](d, 1))
	}
	return offsetExtents(buffer[int32](d, 1))
}

func evenExtents(size int) extents {
	return func(i int) (int, int) { return i * size, (i + 1) * size }
}

func offsetExtents[O int32 | int64](offsets []O) extents {
	return func(i int) (int, int) { return int(offsets[i]), int(offsets[i+1]) }
}

func viewExtents[O int32 | int64](offsets, sizes []O) extents {
	return func(i int) (int, int) { return int(offsets[i]), int(offsets[i] + sizes[i]) }
}

// slab is neighbouring lists whose elements lie end to end, and share an allocation.
type slab struct {
	from, to   int // lists
	start, end int // elements
}

// slabAt returns the slab that starts with a list. It has at most so many elements, unless that list has more.
func (e extents) slabAt(from, limit, most int) slab {
	s := slab{from: from, to: from + 1}
	for s.start, s.end = e(from); s.to < limit; s.to++ {
		start, end := e(s.to)
		if start != s.end || end-s.start > most {
			break
		}
		s.end = end
	}
	return s
}

// fill returns a slab's elements as new values. A fault is given the index of its list.
func (e extents) fill(s slab, slice reflect.Type, elements filler) (slots, *fault) {
	values := allocate(slice, s.end-s.start)
	if s.end == s.start {
		return values, nil
	}
	f := elements(values, s.start, s.end-s.start)
	if f != nil {
		list := s.from
		for _, end := e(list); end <= f.index; _, end = e(list) {
			list++
		}
		f.index = list
	}
	return values, f
}

func perSlab(t reflect.Type) int { return int(slabBytes / max(t.Size(), 1)) }

// sliceHeader is the layout of any slice.
type sliceHeader struct {
	data     unsafe.Pointer
	len, cap int
}

func (p pair) elements() (binder, error) {
	return p.with(p.goType.Elem(), p.field.Type.(arrow.ListLikeType).ElemField()).bind()
}

// slices gives each slice no room beyond its length, so that appending to one cannot reach its neighbour.
func (p pair) slices() (binder, error) {
	elements, err := p.elements()
	if err != nil {
		return nil, err
	}
	most := perSlab(p.goType.Elem())
	return func(d arrow.ArrayData) filler {
		fill, extent := elements(d.Children()[0]), extentsOf(d)
		return func(dst slots, from, n int) *fault {
			for i := from; i < from+n; {
				s := extent.slabAt(i, from+n, most)
				values, f := extent.fill(s, p.goType, fill)
				if f != nil {
					return f
				}
				for ; i < s.to; i++ {
					start, end := extent(i)
					first := values.first // an empty slice must not point past the allocation
					if end > start {
						first = values.at(start - s.start)
					}
					*(*sliceHeader)(dst.at(i - from)) = sliceHeader{first, end - start, end - start}
				}
			}
			return nil
		}
	}, nil
}

func (p pair) arrays() (binder, error) {
	length, size := p.goType.Len(), p.goType.Elem().Size()
	if fixed, ok := p.field.Type.(*arrow.FixedSizeListType); ok && int(fixed.Len()) != length {
		return nil, p.mismatch()
	}
	elements, err := p.elements()
	if err != nil {
		return nil, err
	}
	return func(d arrow.ArrayData) filler {
		fill, extent := elements(d.Children()[0]), extentsOf(d)
		return func(dst slots, from, n int) *fault {
			for i := range n {
				start, end := extent(from + i)
				if end-start != length {
					return p.faultf(from+i, "it cannot hold a list of %d", end-start)
				}
				if length == 0 {
					continue
				}
				if f := fill(slots{dst.at(i), size}, start, length); f != nil {
					return &fault{from + i, f.err}
				}
			}
			return nil
		}
	}, nil
}
