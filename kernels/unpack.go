package kernels

import "encoding/binary"

// Unpack32 fills dst with values of bitWidth bits, 0 to 32, packed in src from the lowest bit up.
func Unpack32(dst []uint32, src []byte, bitWidth int) { unpack(dst, src, bitWidth) }

// Unpack64 fills dst with values of bitWidth bits, 0 to 64, packed in src from the lowest bit up.
func Unpack64(dst []uint64, src []byte, bitWidth int) { unpack(dst, src, bitWidth) }

func unpack[T uint8 | uint32 | uint64](dst []T, src []byte, bitWidth int) {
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

// PrefixSum32 replaces each v[i] by the running sum last += add + v[i], which wraps, and returns the final sum.
func PrefixSum32(v []uint32, add, last uint32) uint32 { return prefixSum(v, add, last) }

// PrefixSum64 is PrefixSum32 for 64-bit values.
func PrefixSum64(v []uint64, add, last uint64) uint64 { return prefixSum(v, add, last) }

func prefixSum[T uint32 | uint64](v []T, add, last T) T {
	for i, delta := range v {
		last += add + delta
		v[i] = last
	}
	return last
}

// Transpose joins byte streams that lie stride bytes apart into values: dst[i*width+k] = src[k*stride+i].
func Transpose(dst, src []byte, stride, width int) {
	n := len(dst) / width
	if n == 0 {
		return
	}
	for k := range width {
		for i, c := range src[k*stride:][:n] {
			dst[i*width+k] = c
		}
	}
}
