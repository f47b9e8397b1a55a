package kernels

import (
	"math"
	"math/bits"
	"unsafe"
)

// AtLeast sets bit i of dst to v[i] >= least.
func AtLeast(dst []uint64, v []byte, least byte) {
	InRange(dst, v, 1, uint64(least), uint64(255-least))
}

// InRange sets bit i of dst to v[i]-lo <= span, for integers of 1, 2, 4 or 8 bytes. The arithmetic is
// unsigned and wraps at the width, so it serves signed integers too.
func InRange(dst []uint64, v []byte, width int, lo, span uint64) {
	n := len(v) / width
	dst = dst[:Words(n)]
	if routine := asm.inRange.of(width); routine != nil {
		done := routine(lend(dst), lend(v), n, lo, span)
		dst, v = dst[done/64:], v[done*width:]
	}
	switch width {
	case 1:
		inRange(dst, v, uint8(lo), uint8(span))
	case 2:
		inRange(dst, as[uint16](v), uint16(lo), uint16(span))
	case 4:
		inRange(dst, as[uint32](v), uint32(lo), uint32(span))
	case 8:
		inRange(dst, as[uint64](v), lo, span)
	default:
		panic("kernels: InRange needs a width of 1, 2, 4 or 8")
	}
}

func bit(set bool) uint64 {
	if set {
		return 1
	}
	return 0
}

func inRange[T uint8 | uint16 | uint32 | uint64](dst []uint64, v []T, lo, span T) {
	out, groups := bitmapBytes(dst[:Words(len(v))]), as[[8]T](bytesOf(v))
	if unsafe.Sizeof(lo) == 1 {
		bytesInRange(out, as[uint64](bytesOf(v)), uint64(lo), uint64(span))
	} else {
		for i := range groups {
			g := &groups[i]
			lower := bit(g[0]-lo <= span) + 2*bit(g[1]-lo <= span) + 4*(bit(g[2]-lo <= span)+2*bit(g[3]-lo <= span))
			upper := bit(g[4]-lo <= span) + 2*bit(g[5]-lo <= span) + 4*(bit(g[6]-lo <= span)+2*bit(g[7]-lo <= span))
			out[i] = byte(lower + 16*upper)
		}
	}
	for i := 8 * len(groups); i < len(v); i++ {
		out[i/8] |= byte(bit(v[i]-lo <= span)) << (i % 8)
	}
}

// bytesInRange tests the eight bytes of a word at once. Their low seven bits are subtracted under a guard
// bit, so that no borrow crosses between them, and the top bits are then put right.
func bytesInRange(dst []byte, words []uint64, lo, span uint64) {
	const ones, tops, gatherTops = 0x0101010101010101, 0x8080808080808080, 0x0002040810204081
	lo, span, dst = lo*ones, span*ones, dst[:len(words)]
	for i, word := range words {
		x := ((word | tops) - lo&^tops) ^ (word^^lo)&tops
		inside := span&^x | ^(span^x)&((span|tops)-x&^tops)
		dst[i] = byte(inside & tops * gatherTops >> 56)
	}
}

// InRangeFloat32 sets bit i of dst to lo <= v[i] <= hi. NaN is in no range.
func InRangeFloat32(dst []uint64, v []float32, lo, hi float32) {
	done := 0
	if asm.between32 != nil {
		done = asm.between32(lend(dst[:Words(len(v))]), lend(v), uint64(math.Float32bits(lo)), uint64(math.Float32bits(hi)))
	}
	between(dst[done/64:], v[done:], lo, hi)
}

// InRangeFloat64 sets bit i of dst to lo <= v[i] <= hi. NaN is in no range.
func InRangeFloat64(dst []uint64, v []float64, lo, hi float64) {
	done := 0
	if asm.between64 != nil {
		done = asm.between64(lend(dst[:Words(len(v))]), lend(v), math.Float64bits(lo), math.Float64bits(hi))
	}
	between(dst[done/64:], v[done:], lo, hi)
}

func between[T float32 | float64](dst []uint64, v []T, lo, hi T) {
	for i := range Words(len(v)) {
		var word uint64
		for k, value := range v[i*64 : min(len(v), i*64+64)] {
			word |= bit(lo <= value) & bit(value <= hi) << (k & 63)
		}
		dst[i] = word
	}
}

// CommonPrefix returns how many bytes at the start of a and b are the same.
func CommonPrefix(a, b []byte) (same int) {
	n := min(len(a), len(b))
	if asm.commonPrefix != nil {
		same = asm.commonPrefix(lend(a[:n]), lend(b))
	}
	for ; same < n; same += 8 {
		if differ := load(a, same) ^ load(b, same); differ != 0 {
			return min(n, same+bits.TrailingZeros64(differ)/8)
		}
	}
	return n
}
