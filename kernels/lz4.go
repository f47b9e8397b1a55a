package kernels

import "encoding/binary"

// LZ4 expands an LZ4 block into dst, which must not overlap src. It returns false unless the block is
// valid and fills dst exactly.
//
//	LLLLMMMM  more L  literals  two bytes of offset  more M
//
// is a sequence: L literals, then M+4 bytes from earlier output. A length of 15 grows by each further
// byte, up to one that is not 255. The last sequence stops after its literals.
func LZ4(dst, src []byte) bool {
	for d, s := 0, 0; ; {
		if asm.lz4 != nil {
			d, s = asm.lz4(dst[:min(len(dst), d+stintBytes)], src, d, s)
		}
		if s == len(src) {
			return false
		}
		token := src[s]
		literals, from := lz4Length(src, s+1, token>>4)
		if s = from + literals; s > len(src) || d+literals > len(dst) {
			return false
		}
		if d += copy(dst[d:], src[from:s]); s+2 > len(src) {
			return s == len(src) && d == len(dst) && token&15 == 0
		}
		offset, match := int(binary.LittleEndian.Uint16(src[s:])), 0
		if match, s = lz4Length(src, s+2, token&15); s > len(src) || !copyMatch(dst, d, offset, match+4) {
			return false
		}
		d += match + 4
	}
}

// lz4Length completes a length from src[s:]. The position after it lies past the end if src ends early.
func lz4Length(src []byte, s int, nibble byte) (length, next int) {
	if length = int(nibble); length < 15 {
		return length, s
	}
	for ; s < len(src); s++ {
		if length += int(src[s]); src[s] < 255 {
			break
		}
	}
	return length, s + 1
}

// copyMatch writes length bytes at d from offset bytes back, if both lie inside dst.
func copyMatch(dst []byte, d, offset, length int) bool {
	if offset == 0 || offset > d || length > len(dst)-d {
		return false
	}
	for from, end := d-offset, d+length; d < end; { // A match that overlaps itself doubles with each pass.
		d += copy(dst[d:end], dst[from:d])
	}
	return true
}
