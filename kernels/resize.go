package kernels

import (
	"encoding/binary"
	"math/bits"
)

// Widen copies 32-bit integers to 64-bit ones.
func Widen(dst []int64, src []int32) {
	dst = dst[:len(src)]
	done := 0
	if asm.widen != nil {
		done = asm.widen(lend(dst), lend(src))
	}
	for i := done; i < len(src); i++ {
		dst[i] = int64(src[i])
	}
}

// Narrow copies integers to ones of width bytes, 1 or 2, which hold them all.
func Narrow(dst []byte, src []uint32, width int) {
	dst = dst[:len(src)*width]
	if routine := asm.narrow.of(width); routine != nil {
		done := routine(lend(dst), lend(src))
		dst, src = dst[done*width:], src[done:]
	}
	if width == 1 {
		narrow(dst, src)
	} else {
		narrow(as[uint16](dst), src)
	}
}

func narrow[T uint8 | uint16](dst []T, src []uint32) {
	dst = dst[:len(src)]
	for i, v := range src {
		dst[i] = T(v)
	}
}

// Widen128 copies signed integers of width bytes to little-endian ones of 16. They are big-endian and up to 16
// bytes wide, or else little-endian and 4 or 8. It returns a bound, low word first, that no value passes once
// those that are negative have their bits inverted.
func Widen128(dst, src []byte, width int, bigEndian bool) (bound [2]uint64) {
	out, done := as[wide](dst)[:len(src)/width], 0
	if asm.widen128 != nil && len(src) > 16 {
		var sources [16]byte // of each byte of a result; the sign's for those that are added
		for i := range sources {
			sources[i] = byte(min(i, width-1))
			if bigEndian {
				sources[i] = byte(width-1) - sources[i]
			}
		}
		inside := (len(src)-16)/width + 1 // the values from which 16 bytes can be loaded
		done = asm.widen128(lend(out[:inside]), lend(src), width, lendOne(&sources), lendOne(&bound))
	}
	// A big-endian value is the top of the word that starts with it, so an arithmetic shift both drops the next
	// value's bytes and extends the sign. A longer one has its last 8 bytes as its low word.
	shift, mostLow, mostHigh := uint(-8*width)&63, bound[0], bound[1]
	for i := done; i < len(out); i++ {
		var low, high int64
		switch at := i * width; {
		case !bigEndian:
			low = int64(load(src, at)<<shift) >> shift
			high = low >> 63
		case width <= 8:
			low = int64(bits.ReverseBytes64(load(src, at))) >> shift
			high = low >> 63
		default:
			low, high = int64(binary.BigEndian.Uint64(src[at+width-8:])), int64(binary.BigEndian.Uint64(src[at:]))>>shift
		}
		out[i] = wide{uint64(low), uint64(high)}
		mostLow, mostHigh = max(mostLow, uint64(low^high>>63)), max(mostHigh, uint64(high^high>>63))
	}
	return [2]uint64{mostLow, mostHigh}
}
