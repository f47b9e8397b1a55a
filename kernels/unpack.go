package kernels

import "encoding/binary"

// Unpack32 fills dst with values of bitWidth bits, 0 to 32, packed in src from the lowest bit up.
func Unpack32(dst []uint32, src []byte, bitWidth int) {
	done := 0
	if asm.unpack32 != nil && bitWidth > 0 {
		done = asm.unpack32(lend(dst), lend(src), bitWidth, &layouts32[bitWidth])
	} else if hasGroupUnpacker(bitWidth) {
		done = unpackInside(dst, src, bitWidth)
	}
	unpack(dst[done:], src[done/8*bitWidth:], bitWidth)
}

// Unpack64 fills dst with values of bitWidth bits, 0 to 64, packed in src from the lowest bit up.
func Unpack64(dst []uint64, src []byte, bitWidth int) {
	done := 0
	if asm.unpack64 != nil && bitWidth > 0 {
		done = asm.unpack64(lend(dst), lend(src), bitWidth, &layouts64[bitWidth])
	}
	unpack(dst[done:], src[done/8*bitWidth:], bitWidth)
}

// A layout tells the assembly where the values of one register lie in a group of eight. It has a
// 32-byte shuffle, a shift for each element, and the byte at which each 16-byte lane starts, in 8 bytes.
type layout = [80]byte

var (
	layouts32 [33][1]layout
	layouts64 [65][2]layout
)

func init() {
	for bitWidth := range layouts32 {
		layouts32[bitWidth][0] = layoutOf(4, bitWidth, 0)
	}
	for bitWidth := range layouts64 {
		layouts64[bitWidth] = [2]layout{layoutOf(8, bitWidth, 0), layoutOf(8, bitWidth, 4)}
	}
}

func layoutOf(width, bitWidth, first int) (l layout) {
	for at := 0; at < 32; at += width {
		lane := at / 16
		start := (first + lane*16/width) * bitWidth / 8
		bit := (first+at/width)*bitWidth - 8*start
		for k := range width {
			l[at+k] = byte(bit/8 + k)
		}
		l[32+at], l[64+8*lane] = byte(bit%8), byte(start)
	}
	return l
}

func unpack[T uint32 | uint64](dst []T, src []byte, bitWidth int) {
	if bitWidth == 0 || len(dst) == 0 {
		clear(dst)
		return
	}
	_ = src[(len(dst)*bitWidth-1)>>3]
	mask, at := low(bitWidth), 0
	for i := range dst {
		word := load(src, at>>3) >> (at & 7)
		if at&7+bitWidth > 64 {
			word |= uint64(src[at>>3+8]) << (64 - at&7)
		}
		dst[i] = T(word & mask)
		at += bitWidth
	}
}

// load returns the eight bytes at b[at:], with zeros past the end.
func load(b []byte, at int) (word uint64) {
	if at+8 <= len(b) {
		return binary.LittleEndian.Uint64(b[at:])
	}
	for i, c := range b[at:] {
		word |= uint64(c) << (8 * i)
	}
	return word
}
