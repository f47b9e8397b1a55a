package kernels

import (
	"encoding/binary"
	"math"
)

// The assembly holds positions in 32 bits, of which it needs the top ones as marks.
const maxVectorSnappy = 1 << 29

// Snappy expands a Snappy block into dst, which must not overlap src. It returns false unless the block
// is valid and fills dst exactly. The extensions of S2 are not valid.
//
// A block is its length as a varint, then elements. The low two bits of an element's first byte give its kind:
//
//	LLLLLL00 bytes...            a literal of L+1 bytes; an L of 60 to 63 means that the next 1 to 4 bytes hold L
//	OOOLLL01 OOOOOOOO            a copy of L+4 bytes from O bytes back
//	LLLLLL10 two bytes of O      a copy of L+1 bytes
//	LLLLLL11 four bytes of O     the same
func Snappy(dst, src []byte) bool {
	length, s := binary.Uvarint(src)
	if s <= 0 || s > binary.MaxVarintLen32 || length > math.MaxUint32 || length != uint64(len(dst)) {
		return false
	}
	var d int
	var ok bool
	inside := asm.snappy
	if inside == nil || len(dst) > maxVectorSnappy {
		inside = snappyInside
	}
	for len(src)-s > 128 && len(dst)-d > 128 {
		if d, s, ok = inside(dst, src[:min(len(src), s+stintBytes)], d, s); !ok {
			return false
		}
		if d, s, ok = snappyElements(dst, src, d, s, min(s+1, len(src))); !ok {
			return false
		}
	}
	d, _, ok = snappyElements(dst, src, d, s, len(src))
	return ok && d == len(dst)
}

// snappyElements expands the elements that start in src[s:end] to dst[d:], and returns both positions after them.
func snappyElements(dst, src []byte, d, s, end int) (int, int, bool) {
	for s < end {
		word := load(src, s)
		length, offset := int(word>>2&63)+1, 0
		switch word & 3 {
		case 0:
			if s++; length > 60 {
				s += length - 60
				length = int(word>>8&low(8*(length-60))) + 1
			}
			switch {
			case length <= 16 && s+16 <= len(src) && d+16 <= len(dst):
				*(*[16]byte)(dst[d : d+16]) = [16]byte(src[s : s+16])
			case s+length <= len(src) && d+length <= len(dst):
				copy(dst[d:], src[s:s+length])
			default:
				return 0, 0, false
			}
			d, s = d+length, s+length
			continue
		case 1:
			length, offset, s = int(word>>2&7)+4, int(word&0xe0<<3|word>>8&0xff), s+2
		case 2:
			offset, s = int(uint16(word>>8)), s+3
		default:
			offset, s = int(uint32(word>>8)), s+5
		}
		switch from := d - offset; {
		case s > len(src):
			return 0, 0, false
		case length <= min(offset, 16) && from >= 0 && d+16 <= len(dst):
			*(*[16]byte)(dst[d : d+16]) = [16]byte(dst[from : from+16])
		case !copyMatch(dst, d, offset, length):
			return 0, 0, false
		}
		d += length
	}
	return d, s, true
}
