// Package detect proves facts about level streams while they are still encoded.
package detect

import "encoding/binary"

// each calls visit with each of the first n levels, for as long as it agrees.
func each(runs []byte, bitWidth, n int, visit func(at, count int, level byte) bool) bool {
	for at := 0; at < n; {
		header, size := binary.Uvarint(runs)
		if size <= 0 || header>>32 != 0 {
			return false
		}
		runs = runs[size:]
		if header&1 == 0 {
			count := min(int(header>>1), n-at)
			if len(runs) == 0 || count > 0 && !visit(at, count, runs[0]) {
				return false
			}
			at, runs = at+count, runs[1:]
			continue
		}
		count := min(int(header>>1)*8, n-at)
		if count*bitWidth > 8*len(runs) {
			return false
		}
		for i := range count {
			var two [2]byte
			copy(two[:], runs[i*bitWidth/8:])
			if !visit(at+i, 1, byte(binary.LittleEndian.Uint16(two[:])>>(i*bitWidth%8)&(1<<bitWidth-1))) {
				return false
			}
		}
		at, runs = at+count, runs[min(len(runs), int(header>>1)*bitWidth):]
	}
	return true
}

// Constant reports whether the first n levels all equal level.
func Constant(runs []byte, bitWidth, n int, level byte) bool {
	return each(runs, bitWidth, n, func(_, _ int, got byte) bool { return got == level })
}

// Stride proves that among the first n levels, those at most depth lie exactly at first, first+period, and so on.
func Stride(runs []byte, bitWidth, n int, depth byte) (first, period int, ok bool) {
	first, last := -1, -1
	ok = each(runs, bitWidth, n, func(at, count int, level byte) bool {
		for i := at; level <= depth && i < at+count; i++ {
			switch {
			case first < 0:
				first = i
			case period == 0:
				period = i - first
			case i-last != period:
				return false
			}
			last = i
		}
		return true
	})
	switch {
	case !ok:
		return 0, 0, false
	case first < 0:
		return n, n + 1, true
	case period == 0:
		return first, max(n-first, first+1), true
	case first >= period || n-last > period:
		return 0, 0, false
	}
	return first, period, true
}
