package kernels

import (
	"encoding/binary"
	"unsafe"
)

// A view is Arrow's 16-byte description of a string:
//
//	up to 12 bytes:  length | the bytes, padded with zeros
//	longer:          length | the first 4 bytes | buffer | offset
const (
	viewSize  = 16
	maxInline = 12
)

func viewOf(data []byte, pos, length int, buffer int32) wide {
	head := uint64(length) | load(data, pos)&low(8*min(length, 4))<<32
	switch {
	case length > maxInline:
		return wide{head, uint64(uint32(buffer)) | uint64(pos)<<32}
	case length > 4:
		return wide{head, load(data, pos+4) & low(8*(length-4))}
	}
	return wide{head}
}

// viewed returns the string of the view that starts views.
func viewed(views []byte, buffers [][]byte) []byte {
	view := as[[4]uint32](views)[0]
	if view[0] <= maxInline {
		return views[4:][:view[0]]
	}
	return buffers[view[2]][view[3]:][:view[0]]
}

// PlainToViews fills views from the strings at data[pos:], each of which follows its 4-byte length.
// Long strings point into data, as buffer number buffer. It returns the position after the last string
// and the OR of the lengths, or false if data ends early.
func PlainToViews(views, data []byte, pos int, buffer int32) (next int, lengthBits uint32, ok bool) {
	if pos >= 0 {
		inside := asm.plainToViews
		if inside == nil {
			inside = plainToViewsInside
		}
		var done int
		done, pos, lengthBits = inside(views[:len(views)&-viewSize], data, pos, int(buffer))
		views = views[done:]
	}
	out := as[wide](views)
	for i := range out {
		if len(data)-pos < 4 {
			return 0, 0, false
		}
		length := binary.LittleEndian.Uint32(data[pos:])
		if pos += 4; int(length) > len(data)-pos {
			return 0, 0, false
		}
		out[i] = viewOf(data, pos, int(length), buffer)
		pos += int(length)
		lengthBits |= length
	}
	return pos, lengthBits, pos <= len(data)
}

// viewMasks has, for each length up to 13, the bits that a view keeps of the length and the next 12 bytes, and of a reference.
var viewMasks = func() (masks [maxInline + 2][4]uint64) {
	for length := range maxInline + 1 {
		masks[length] = [4]uint64{low(32 + 8*min(length, 4)), low(8 * max(length-4, 0))}
	}
	masks[maxInline+1] = [4]uint64{low(64), 0, low(64)}
	return masks
}()

// plainToViewsInside is the twin of the assembly: it makes views, with no branch on a length, until it nears the
// end of data. The last string may overrun data, and next then does.
func plainToViewsInside(views, data []byte, pos, buffer int) (viewBytes, next int, lengthBits uint32) {
	out, in := as[wide](views), unsafe.Pointer(unsafe.SliceData(data))
	for i := range out {
		if pos > len(data)-viewSize {
			return i * viewSize, pos, lengthBits
		}
		head := (*wide)(unsafe.Add(in, pos))
		length := int(uint32(head[0]))
		excess := length - (maxInline + 1)
		masks := &viewMasks[maxInline+1+excess&(excess>>63)]
		out[i][0], out[i][1] = head[0]&masks[0], head[1]&masks[1]|(uint64(uint32(buffer))|uint64(pos+4)<<32)&masks[2]
		pos, lengthBits = pos+4+length, lengthBits|uint32(length)
	}
	return len(views), pos, lengthBits
}

// LengthsToViews writes a view for each length, of strings that lie end to end at data[pos:].
// It returns the position after the last string, or false if data ends early.
func LengthsToViews(views, data []byte, pos int, lengths []uint32, buffer int32) (next int, ok bool) {
	out := as[wide](views)[:len(lengths)]
	if asm.lengthsToViews != nil && pos >= 0 {
		var done int
		done, pos = asm.lengthsToViews(views, data, pos, lend(lengths), int(buffer))
		out, lengths = out[done:], lengths[done:]
	}
	for i, length := range lengths {
		if int(length) > len(data)-pos {
			return 0, false
		}
		out[i] = viewOf(data, pos, int(length), buffer)
		pos += int(length)
	}
	return pos, pos <= len(data)
}

// JoinPrefixes appends strings to dst[:at], each a prefix of the one before and then a suffix. The string
// before the first is the last lastLen bytes. The caller has checked the lengths, and dst has 64 bytes to spare.
func JoinPrefixes(dst []byte, at, lastLen int, suffixes []byte, prefixLens, suffixLens []uint32) {
	_, suffixLens = dst[at-lastLen:at], suffixLens[:len(prefixLens)]
	for i, pos := 0, 0; i < len(prefixLens); i++ {
		if asm.joinPrefixes != nil {
			var done int
			if done, at, pos = asm.joinPrefixes(dst, at, lastLen, suffixes, pos, prefixLens[i:], suffixLens[i:]); done > 0 {
				i += done
				lastLen = int(prefixLens[i-1]) + int(suffixLens[i-1])
			}
			if i == len(prefixLens) {
				return
			}
		}
		prefix, suffix := int(prefixLens[i]), int(suffixLens[i])
		copy(dst[at:], dst[at-lastLen:][:prefix])
		copy(dst[at+prefix:], suffixes[pos:pos+suffix])
		at, pos, lastLen = at+prefix+suffix, pos+suffix, prefix+suffix
	}
}

// ViewBytes returns the sum of the views' lengths.
func ViewBytes(views []byte) (total int64) {
	if asm.viewBytes != nil {
		sum, done := asm.viewBytes(views)
		total, views = int64(sum), views[done:]
	}
	for _, view := range as[wide](views) {
		total += int64(uint32(view[0]))
	}
	return total
}

// ViewsToOffsets appends the strings of valid views to data[:offsets[0]], and writes their ends to the
// other offsets. data and each buffer have 64 bytes of capacity to spare.
// The assembly follows views without checking them, so they must never come straight from a file.
func ViewsToOffsets(offsets []int32, data, views []byte, buffers [][]byte) {
	n, done := len(views)/viewSize, 0
	data, offsets = data[:cap(data)], offsets[:n+1]
	for end := 0; done == end && end < n-4 && asm.viewsToOffsets[0] != nil; { // The assembly reads up to four views ahead.
		end = min(done+stintOf((len(data)-int(offsets[0]))/n), n-4)
		done += viewsToOffsetsVectors(offsets[done+1:end+1], data, int(offsets[done]), views[done*viewSize:], buffers)
	}
	at := int(offsets[done])
	for i := done; i < n; i++ {
		if view := (*[viewSize]byte)(views[i*viewSize:]); binary.LittleEndian.Uint32(view[:]) <= maxInline {
			*(*[maxInline]byte)(data[at:]) = [maxInline]byte(view[4:])
			at += int(view[0])
		} else {
			value := viewed(view[:], buffers)
			at += copy(data[at:at+len(value)], value)
		}
		offsets[i+1] = int32(at)
	}
}

// viewsToOffsetsVectors picks the loop whose fixed copy covers most strings, going by the first few.
func viewsToOffsetsVectors(ends []int32, data []byte, size int, views []byte, buffers [][]byte) int {
	var none [1][]byte
	if len(buffers) == 0 {
		buffers = none[:]
	}
	var lengthBits uint32
	for _, view := range as[wide](views)[:min(len(ends), 32)] {
		lengthBits |= max(uint32(view[0]), 1) - 1
	}
	return asm.viewsToOffsets.covering(int(lengthBits)+1)(ends, data, size, views, buffers)
}
