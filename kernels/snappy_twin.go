package kernels

import "unsafe"

// A snappyTag is what an element's first byte says. A literal is given an offset that passes every check.
type snappyTag struct {
	offsetMask, offsetBits, length, isLiteral uint16
}

const (
	longestElement = 64
	rareElement    = 255 // as a length: a long literal, or a copy with four bytes of offset
)

// The sizes of elements are kept apart, as each look-up of one waits for the last.
var snappyTags, snappySizes = func() (tags [256]snappyTag, sizes [256]uint8) {
	for i := range tags {
		length := uint16(i>>2 + 1)
		sizes[i] = uint8(i&3 + 1)
		switch {
		case i&3 == 0 && length <= 60:
			tags[i] = snappyTag{offsetBits: longestElement, length: length, isLiteral: 1}
			sizes[i] += uint8(length)
		case i&3 == 1:
			tags[i] = snappyTag{offsetMask: 0xff, offsetBits: uint16(i & 0xe0 << 3), length: uint16(i>>2&7 + 4)}
		case i&3 == 2:
			tags[i] = snappyTag{offsetMask: 0xffff, length: length}
		default:
			tags[i] = snappyTag{length: rareElement}
		}
	}
	return tags, sizes
}()

// snappyInside is the twin of the assembly: it expands elements from src[s:] to dst[d:] until one is rare, invalid
// or near an end. No branch depends on whether an element is a literal or a copy, which no CPU can predict.
func snappyInside(dst, src []byte, d, s int) (nextD, nextS int, ok bool) {
	lastD, lastS := len(dst)-2*longestElement, len(src)-2*longestElement
	if d < longestElement || s > lastS {
		return d, s, true
	}
	out, element, last := unsafe.Pointer(unsafe.SliceData(dst)), unsafe.Pointer(&src[s]), unsafe.Pointer(&src[lastS])
	var sources [2]unsafe.Pointer
	for d <= lastD && uintptr(element) <= uintptr(last) {
		first := *(*uint8)(element)
		tag, next := &snappyTags[first], unsafe.Add(element, snappySizes[first])
		offset, length := int(*(*uint16)(unsafe.Add(element, 1))&tag.offsetMask|tag.offsetBits), int(tag.length)
		if offset > d {
			return 0, 0, false
		}
		to := unsafe.Add(out, d)
		sources[0], sources[1] = unsafe.Add(to, -offset), unsafe.Add(element, 1)
		if length <= offset {
			from := sources[tag.isLiteral&1]
			moveFixed(to, from, 32)
			if length > 32 {
				moveSecondHalf(to, from)
			}
		} else {
			if length == rareElement || offset == 0 {
				break
			}
			repeatMatch(to, offset, length)
		}
		d, element = d+length, next
	}
	return d, lastS + int(uintptr(element)-uintptr(last)), true
}
