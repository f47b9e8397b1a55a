package take

import (
	"encoding/binary"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/chevron/chevron/internal/arrays/strarray"
	"github.com/chevron/chevron/internal/base/pool"
)

// Fields turns maps into structs of type t, whose i-th field is the value of keys[i], or null where a
// map lacks that key. Keys are as in Keys. Of a key that a map repeats, the last value counts, as in a filter.
func Fields(maps arrow.ArrayData, keys []any, t *arrow.StructType, mem *pool.Pool) arrow.ArrayData {
	m := array.NewMapData(maps)
	defer m.Release()
	stored, entryKey := m.Keys(), func(entry int) int { return entry }
	if coded, ok := stored.(*array.Dictionary); ok {
		stored, entryKey = coded.Dictionary(), coded.GetValueIndex
	}
	fieldOf := map[string]int{}
	for i, key := range keys {
		if bytes, ok := storedKey(key, stored.DataType()); ok {
			fieldOf[bytes] = i
		}
	}
	rows, keyBytes := m.Len(), strarray.Of(stored.Data())
	block := mem.Get(4 * rows * len(keys))
	defer block.Release()
	at := pool.As[int32](block.Bytes)
	for i := range at {
		at[i] = -1
	}
	for row := range rows {
		for entry, end := m.ValueOffsets(row); entry < end && m.IsValid(row); entry++ {
			if field, ok := fieldOf[string(keyBytes.At(entryKey(int(entry))))]; ok {
				at[field*rows+row] = int32(entry)
			}
		}
	}
	var r result
	defer r.release()
	if r.buffers = append(r.buffers, maps.Buffers()[0]); r.buffers[0] != nil {
		r.buffers[0].Retain()
	}
	for i := range keys {
		r.children = append(r.children, Indices(m.Items().Data(), at[i*rows:][:rows], mem))
	}
	return r.finish(t, rows, m.NullN())
}

// storedKey returns a key's bytes in an array of type t, or false if t cannot hold it.
func storedKey(key any, t arrow.DataType) (string, bool) {
	if text, ok := key.(string); ok || !arrow.IsInteger(t.ID()) {
		return text, ok && !arrow.IsInteger(t.ID())
	}
	width := t.(arrow.FixedWidthDataType).Bytes()
	bits, fits := key.(uint64)
	fits = fits && t.ID() == arrow.UINT64
	if n, ok := key.(int64); ok {
		spare := 64 - 8*width
		if bits, fits = uint64(n), n<<spare>>spare == n; arrow.IsUnsignedInteger(t.ID()) {
			fits = n >= 0 && bits<<spare>>spare == bits
		}
	}
	return string(binary.LittleEndian.AppendUint64(nil, bits)[:width]), fits
}
