package kernels

import (
	"encoding/binary"
	"unicode/utf8"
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

// PlainToViews fills views from the strings at data[pos:], each of which follows its 4-byte length.
// Long strings point into data, as buffer number buffer. It returns the position after the last string
// and the OR of the lengths, or false if data ends early.
func PlainToViews(views, data []byte, pos int, buffer int32) (next int, lengthBits uint32, ok bool) {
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
	return pos, lengthBits, true
}

// LengthsToViews writes a view for each length, of strings that lie end to end at data[pos:].
// It returns the position after the last string, or false if data ends early.
func LengthsToViews(views, data []byte, pos int, lengths []uint32, buffer int32) (next int, ok bool) {
	out := as[wide](views)[:len(lengths)]
	for i, length := range lengths {
		if int(length) > len(data)-pos {
			return 0, false
		}
		out[i] = viewOf(data, pos, int(length), buffer)
		pos += int(length)
	}
	return pos, true
}

// JoinPrefixes appends strings to dst[:at], each a prefix of the one before and then a suffix. The string
// before the first is the last lastLen bytes. The caller has checked the lengths, and dst has 64 bytes to spare.
func JoinPrefixes(dst []byte, at, lastLen int, suffixes []byte, prefixLens, suffixLens []uint32) {
	last := at - lastLen
	for i, prefix := range prefixLens {
		start := at
		at += copy(dst[at:], dst[last:last+int(prefix)])
		at += copy(dst[at:], suffixes[:suffixLens[i]])
		last, suffixes = start, suffixes[suffixLens[i]:]
	}
}

// ViewBytes returns the sum of the views' lengths.
func ViewBytes(views []byte) (total int64) {
	for _, view := range as[wide](views) {
		total += int64(uint32(view[0]))
	}
	return total
}

// ViewsToOffsets copies the strings of valid views end to end into data, and writes one more offset than
// there are views, starting with 0. data and each buffer have 64 bytes of capacity to spare.
func ViewsToOffsets(offsets []int32, data, views []byte, buffers [][]byte) {
	data = data[:cap(data)]
	offsets[0] = 0
	at := 0
	for i, view := range as[wide](views) {
		length := int(uint32(view[0]))
		if length <= maxInline {
			*(*[maxInline]byte)(data[at:]) = [maxInline]byte(views[i*viewSize+4:])
		} else {
			from := int(view[1] >> 32)
			copy(data[at:at+length], buffers[uint32(view[1])][from:from+length])
		}
		at += length
		offsets[i+1] = int32(at)
	}
}

// ValidUTF8 reports whether b is valid UTF-8.
func ValidUTF8(b []byte) bool { return utf8.Valid(b) }
