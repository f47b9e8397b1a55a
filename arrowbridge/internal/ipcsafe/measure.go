package ipcsafe

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// framingBytes is more than an array adds to a message apart from its values: its node, and for each
// of three buffers a description, padding and a compression header.
const framingBytes = 160

// measure counts the bytes that arrays take in a message. arrow-go's SizeInBytes counts whole buffers,
// also for a slice.
type measure struct{ values, framing int64 }

func (m *measure) add(a arrow.Array, plain bool) {
	rows := int64(a.Len())
	m.framing += framingBytes
	if a.NullN() > 0 {
		m.values += rows / 8
	}
	switch a := a.(type) {
	case array.ExtensionArray:
		m.add(a.Storage(), plain)
		return
	case *array.Dictionary:
		if plain {
			m.values += expandedBytes(a)
			return
		}
	case array.ViewLike:
		m.values += outOfLineBytes(a)
	case array.BinaryLike:
		if rows > 0 {
			m.values += int64(len(a.ValueBytes()))
		}
	}
	for _, buffer := range a.DataType().Layout().Buffers {
		if buffer.Kind == arrow.KindFixedWidth {
			m.values += rows * int64(buffer.ByteWidth)
		}
	}
	if a.DataType().ID() == arrow.BOOL {
		m.values += rows / 8
	}
	children, _ := childrenInUse(a)
	defer release(children)
	for _, child := range children {
		m.add(child, plain)
	}
}

func outOfLineBytes(a array.ViewLike) (total int64) {
	for i := range a.Len() {
		if view := a.ValueHeader(i); a.IsValid(i) && !view.IsInline() {
			total += int64(view.Len())
		}
	}
	return total
}

// expandedBytes is the size of a dictionary column's values: at least that for strings, else by the mean entry.
func expandedBytes(a *array.Dictionary) (total int64) {
	entries := a.Dictionary()
	strings, ok := entries.(interface{ ValueLen(int) int })
	if !ok {
		var all measure
		all.add(entries, true)
		return int64(a.Len()) * (all.values/int64(max(entries.Len(), 1)) + 1)
	}
	for i := range a.Len() {
		if a.IsValid(i) {
			total += int64(strings.ValueLen(a.GetValueIndex(i)))
		}
	}
	return total + int64(a.Len()*arrow.ViewHeaderSizeBytes)
}

// childrenInUse returns new references to the parts of a's children that its rows reach, and for a
// list the offset at which that part starts. A union's or a run-end array's children come whole.
func childrenInUse(a arrow.Array) (children []arrow.Array, start int64) {
	switch a := a.(type) {
	case *array.Struct:
		for k := range a.NumField() {
			a.Field(k).Retain()
			children = append(children, a.Field(k))
		}
	case array.ListLike:
		var end int64
		start, end = span(a)
		children = append(children, array.NewSlice(a.ListValues(), start, end))
	default:
		for _, child := range a.Data().Children() {
			children = append(children, array.MakeFromData(child))
		}
	}
	return children, start
}

func span(a array.ListLike) (start, end int64) {
	if a.Len() == 0 {
		return 0, 0
	}
	start, _ = a.ValueOffsets(0)
	_, end = a.ValueOffsets(a.Len() - 1)
	if id := a.DataType().ID(); id == arrow.LIST_VIEW || id == arrow.LARGE_LIST_VIEW { // in any order
		for i := range a.Len() {
			from, to := a.ValueOffsets(i)
			start, end = min(start, from), max(end, to)
		}
	}
	return start, end
}
