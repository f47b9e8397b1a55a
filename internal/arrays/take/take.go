// Package take builds Arrow arrays from chosen rows of others.
//
// Each function leaves its input to the caller, and returns an array with offset 0 at every level
// and exact null counts. New buffers come from the pool. Dictionaries and the data buffers of views
// are shared with the input, so an input from a Recycling pool gives an output that is recycled too.
// Unions and run-end encoding, which no Parquet file yields, are not supported.
package take

import (
	"errors"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/chevron/chevron/internal/base/pool"
	"github.com/chevron/chevron/kernels"
)

// Rows returns the rows whose bit in keep is set.
func Rows(d arrow.ArrayData, keep []uint64, mem *pool.Pool) arrow.ArrayData {
	p := picks{keep: keep[:kernels.Words(d.Len())], of: d.Len(), n: kernels.CountBits(keep, 0, d.Len())}
	return one(d, &p, mem)
}

// Range returns the rows from from up to to. It serves to move a sliced array to offset 0.
func Range(d arrow.ArrayData, from, to int, mem *pool.Pool) arrow.ArrayData {
	var p picks
	p.reserve(1, mem)
	p.add(0, from, to-from)
	return one(d, &p, mem)
}

// Indices returns the rows at the positions, with a null for -1. A caller that repeats rows
// keeps the result within the reach of its type's offsets.
func Indices(d arrow.ArrayData, at []int32, mem *pool.Pool) arrow.ArrayData {
	p := picks{at: at, of: d.Len(), n: len(at)}
	var signs int32
	for _, i := range at {
		signs |= i
	}
	p.nulls = signs < 0
	return one(d, &p, mem)
}

// Pad returns n rows: those of d at the set bits of present, and valid zeros between them.
func Pad(d arrow.ArrayData, present []uint64, n int, mem *pool.Pool) arrow.ArrayData {
	p := picks{present: present[:kernels.Words(n)], of: d.Len(), n: n, zeros: n > d.Len()}
	return one(d, &p, mem)
}

// Nulls returns n nulls.
func Nulls(t arrow.DataType, n int, mem *pool.Pool) arrow.ArrayData {
	var p picks
	p.reserve(1, mem)
	defer p.release()
	p.add(nullRows, 0, n)
	return must((&taker{mem: mem}).take(t, nil, &p))
}

// Concat joins one or more arrays of one type. It copies the bytes that views refer to, and no
// others. Dictionaries that differ are merged, by their values' exact bytes.
func Concat(parts []arrow.ArrayData, mem *pool.Pool) (arrow.ArrayData, error) {
	if len(parts) == 0 {
		return nil, errors.New("no arrays to join")
	}
	var p picks
	p.reserve(len(parts), mem)
	defer p.release()
	for i, part := range parts {
		if !arrow.TypeEqual(part.DataType(), parts[0].DataType()) {
			return nil, fmt.Errorf("cannot join arrays of %s and %s", parts[0].DataType(), part.DataType())
		}
		p.add(i, 0, part.Len())
	}
	return (&taker{mem: mem, ownViews: true}).take(parts[0].DataType(), parts, &p)
}

func one(d arrow.ArrayData, p *picks, mem *pool.Pool) arrow.ArrayData {
	defer p.release()
	return must((&taker{mem: mem}).take(d.DataType(), []arrow.ArrayData{d}, p))
}

// must is for calls whose result cannot outgrow its input.
func must(d arrow.ArrayData, err error) arrow.ArrayData {
	if err != nil {
		panic("take: " + err.Error())
	}
	return d
}

// taker does one call's work at every level.
type taker struct {
	mem         *pool.Pool
	ownViews    bool
	dropsUnused bool // an unordered dictionary may lose the values that no picked row names
}

// result is an array under construction. It owns a reference to each of its parts.
type result struct {
	buffers    []*memory.Buffer
	children   []arrow.ArrayData
	dictionary arrow.ArrayData
}

func (r *result) release() {
	for _, b := range r.buffers {
		if b != nil {
			b.Release()
		}
	}
	for _, child := range r.children {
		child.Release()
	}
	if r.dictionary != nil {
		r.dictionary.Release()
	}
}

func (r *result) finish(t arrow.DataType, n, nulls int) arrow.ArrayData {
	// The array keeps the slice that it is given, and clears it when released.
	d := array.NewData(t, n, append([]*memory.Buffer(nil), r.buffers...), r.children, nulls, 0)
	if r.dictionary != nil {
		d.SetDictionary(r.dictionary)
	}
	return d
}

// take returns the picked rows of parts, which all have the type t.
func (k *taker) take(t arrow.DataType, parts []arrow.ArrayData, p *picks) (arrow.ArrayData, error) {
	layout := t
	if extension, ok := t.(arrow.ExtensionType); ok {
		layout = extension.StorageType()
	}
	if layout.ID() == arrow.NULL {
		return array.NewData(t, p.n, []*memory.Buffer{nil}, nil, p.n, 0), nil
	}
	if shifted := p.shift(parts, k.mem); shifted != nil {
		defer shifted.release()
		p = shifted
	}
	validity, nulls := k.validity(parts, p)
	r := result{buffers: append(make([]*memory.Buffer, 0, 3), validity)}
	defer r.release()
	if err := k.values(&r, layout, parts, p); err != nil {
		return nil, err
	}
	return r.finish(t, p.n, nulls), nil
}

// values adds all but the validity.
func (k *taker) values(r *result, layout arrow.DataType, parts []arrow.ArrayData, p *picks) error {
	switch t := layout.(type) {
	case *arrow.BooleanType:
		r.buffers = append(r.buffers, k.mem.Finish(k.bits(parts, 1, p)))
	case *arrow.DictionaryType:
		return k.dictionary(r, t, parts, p)
	case *arrow.StringViewType, *arrow.BinaryViewType:
		k.views(r, parts, p)
	case *arrow.StringType, *arrow.BinaryType:
		return takeBinary[int32](k, r, parts, p)
	case *arrow.LargeStringType, *arrow.LargeBinaryType:
		return takeBinary[int64](k, r, parts, p)
	case *arrow.ListType, *arrow.MapType:
		return takeList[int32](k, r, t.(arrow.ListLikeType), parts, p)
	case *arrow.LargeListType:
		return takeList[int64](k, r, t, parts, p)
	case *arrow.ListViewType:
		return takeListView[int32](k, r, t, parts, p)
	case *arrow.LargeListViewType:
		return takeListView[int64](k, r, t, parts, p)
	case *arrow.FixedSizeListType:
		return k.fixedList(r, t, parts, p)
	case *arrow.StructType:
		return k.fields(r, t, parts, p)
	case arrow.FixedWidthDataType:
		r.buffers = append(r.buffers, k.mem.Finish(k.fixed(parts, t.BitWidth()/8, p)))
	default:
		return fmt.Errorf("arrays of %s are not supported", t)
	}
	return nil
}

// bytesOf returns one of an array's buffers. An empty array need not have it.
func bytesOf(d arrow.ArrayData, buffer int) []byte {
	if buffers := d.Buffers(); buffer < len(buffers) && buffers[buffer] != nil {
		return buffers[buffer].Bytes()
	}
	return nil
}

// buffersOf returns the same buffer of each part, as numbers.
func buffersOf[T any](parts []arrow.ArrayData, buffer int) [][]T {
	buffers := make([][]T, len(parts))
	for i, part := range parts {
		buffers[i] = pool.As[T](bytesOf(part, buffer))
	}
	return buffers
}
