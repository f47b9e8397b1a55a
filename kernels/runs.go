package kernels

import (
	"encoding/binary"
	"math"
	"slices"
)

// A run is one piece of Parquet's RLE/bit-packed hybrid encoding:
//
//	varint(count<<1)      a value in whole bytes       the value, count times
//	varint(groups<<1 | 1) groups*bitWidth bytes        groups*8 values, packed from the lowest bit up
type run struct {
	count  int
	packed bool
	value  uint32 // of a repeated run
	body   int    // where the value or values start
	end    int    // for a packed run, possibly past the end of the stream
}

// readRun reads the run at src[at:].
func readRun(src []byte, at, bitWidth int) (r run, ok bool) {
	if at >= len(src) {
		return r, false
	}
	header, size := binary.Uvarint(src[at:])
	if size <= 0 || header > math.MaxUint32 {
		return r, false
	}
	r.count, r.packed, r.body = int(header>>1), header&1 != 0, at+size
	if r.packed {
		r.end = r.body + r.count*bitWidth
		r.count *= 8
		return r, true
	}
	r.end = r.body + (bitWidth+7)>>3
	r.value = uint32(load(src, r.body) & low(8*(r.end-r.body)))
	return r, r.end <= len(src)
}

// readWanted reads a run and cuts it to the values wanted, which must all be in src.
func readWanted(src []byte, at, bitWidth, wanted int) (run, bool) {
	r, ok := readRun(src, at, bitWidth)
	r.count = min(r.count, wanted)
	return r, ok && (!r.packed || r.count*bitWidth <= 8*(len(src)-r.body))
}

// RunsToBits decodes n values from RLE/bit-packed runs of bit width 1 into a bitmap of Words(n)+1 words,
// the last of them scratch. It returns false if src ends early or is malformed.
func RunsToBits(dst []uint64, src []byte, n int) bool {
	dst = dst[:Words(n)+1]
	for done, at := 0, 0; done < n; {
		r, ok := readWanted(src, at, 1, n-done)
		if !ok || r.value > 1 && r.count > 0 {
			return false
		}
		word, shift := -uint64(r.value), uint(done&63)
		for k := 0; k < r.count; k += 64 {
			if r.packed {
				word = load(src, r.body+k>>3)
			}
			i := (done + k) >> 6
			dst[i] = dst[i]&low(int(shift)) | word<<shift
			dst[i+1] = word >> 1 >> (63 - shift)
		}
		done, at = done+r.count, r.end
	}
	dst[n>>6] &= low(n & 63)
	return true
}

// RunsToBytes decodes n values from RLE/bit-packed runs of bitWidth 1 to 8 into dst, which has 64 bytes
// to spare after them. It returns the largest value, and false if src ends early or is malformed.
func RunsToBytes(dst []byte, n int, src []byte, bitWidth int) (top byte, ok bool) {
	dst = dst[:n+64]
	for done, at := 0, 0; done < n; {
		r, ok := readWanted(src, at, bitWidth, n-done)
		if !ok {
			return 0, false
		}
		decodeRun(dst[done:done+r.count], r, src, bitWidth)
		done, at = done+r.count, r.end
	}
	if n == 0 {
		return 0, true
	}
	return slices.Max(dst[:n]), true
}

func decodeRun[T uint8 | uint32](dst []T, r run, src []byte, bitWidth int) {
	if r.packed {
		unpack(dst, src[r.body:], bitWidth)
	} else {
		fill(dst, T(r.value))
	}
}

// RunsToCodes decodes whole RLE/bit-packed runs of bitWidth 0 to 32 for as long as they fit in dst and
// are whole in src. It returns how many values it wrote and how many bytes it used. The rest of dst is scratch.
func RunsToCodes(dst []uint32, src []byte, bitWidth int) (values, used int) {
	for {
		r, ok := readRun(src, used, bitWidth)
		if !ok || r.count > len(dst)-values || r.end > len(src) {
			return values, used
		}
		decodeRun(dst[values:values+r.count], r, src, bitWidth)
		values, used = values+r.count, r.end
	}
}
