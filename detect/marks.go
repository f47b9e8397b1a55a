package detect

import (
	"encoding/binary"
	"math"
	"math/bits"
)

// A run has few enough fields to stay in registers.
type run struct {
	count     int
	level     int // that a repeated run repeats, or packed
	body, end int
}

const packed = -1

// readRun reads the run at runs[at:], cut to the levels wanted. Those must all be there; a last run's padding need not.
func readRun(runs []byte, at, bitWidth, wanted int) (r run, ok bool) {
	if at >= len(runs) {
		return r, false
	}
	header, size := uint64(runs[at]), 1
	if header >= 0x80 {
		if header, size = binary.Uvarint(runs[at:]); size <= 0 || header > math.MaxUint32 {
			return r, false
		}
	}
	count, body := int(header>>1), at+size
	if header&1 != 0 {
		r = run{count: min(8*count, wanted), level: packed, body: body, end: body + count*bitWidth}
		return r, r.count*bitWidth <= 8*(len(runs)-body)
	}
	if body == len(runs) {
		return r, false
	}
	return run{count: min(count, wanted), level: int(runs[body]), end: body + 1}, count == 0 || runs[body]>>bitWidth == 0
}

// marks picks out the levels for which level^key <= most. In a packed run it tests a word of levels at once.
type marks struct {
	bitWidth, perWord int
	key, most         byte
	keys, mosts, tops uint64 // key, most and the top bit, in each field of a word
}

// lowBits has, for each bit width, the lowest bit of each field that fits whole in 56 bits.
var lowBits = [9]uint64{
	1: (1<<56 - 1) / 1, 2: (1<<56 - 1) / 3, 3: (1<<54 - 1) / 7, 4: (1<<56 - 1) / 15,
	5: (1<<55 - 1) / 31, 6: (1<<54 - 1) / 63, 7: (1<<56 - 1) / 127, 8: (1<<56 - 1) / 255,
}

func (m *marks) init(bitWidth int, key, most byte) {
	ones := lowBits[bitWidth]
	most = min(most, 1<<bitWidth-1)
	m.bitWidth, m.perWord, m.key, m.most = bitWidth, bits.OnesCount64(ones), key, most
	m.keys, m.mosts, m.tops = ones*uint64(key), ones*uint64(most), ones<<(bitWidth-1)
}

func (m *marks) has(level int) bool { return byte(level)^m.key <= m.most }

// in returns the top bit of each marked field, for the word of levels that starts at a bit of runs.
// Subtracting the low bits from under a set top bit never borrows from a neighbour, and leaves that
// bit set where they are at most the bound's. That decides the fields whose top bits are equal.
func (m *marks) in(runs []byte, bit int) uint64 {
	levels := load(runs[bit>>3:])>>(bit&7) ^ m.keys
	lowsFit := (m.mosts | m.tops) - levels&^m.tops
	return (m.mosts&^levels | lowsFit&^(m.mosts^levels)) & m.tops
}

// load returns the first eight bytes, with zeros past the end.
func load(b []byte) (word uint64) {
	if len(b) >= 8 {
		return binary.LittleEndian.Uint64(b)
	}
	for i, c := range b {
		word |= uint64(c) << (8 * i & 63)
	}
	return word
}

// firstTwo finds the first marks among n levels, up to two of them.
func (m *marks) firstTwo(runs []byte, n int) (found [2]int, count int, ok bool) {
	for at, done := 0, 0; done < n && count < 2; {
		r, ok := readRun(runs, at, m.bitWidth, n-done)
		if !ok {
			return found, 0, false
		}
		for i := 0; i < r.count && count < 2 && (r.level == packed || m.has(r.level)); {
			if r.level == packed {
				word := m.in(runs, 8*r.body+i*m.bitWidth)
				if word == 0 {
					i += m.perWord
					continue
				}
				i += bits.TrailingZeros64(word) / m.bitWidth
			}
			if i < r.count {
				found[count] = done + i
				count, i = count+1, i+1
			}
		}
		at, done = r.end, done+r.count
	}
	return found, count, true
}
