// Package detect proves facts about Parquet's level streams while they are still encoded, so that a page
// with no nulls, or whose lists all have one length, needs no levels decoded.
//
// A stream is a sequence of runs of levels that are 1 to 8 bits wide:
//
//	varint(count<<1)       one byte                that level, count times
//	varint(groups<<1 | 1)  groups*bitWidth bytes   groups*8 levels, packed from the lowest bit up
//
// The answers are exact for any split into runs. A stream that is malformed or ends early proves nothing.
// Nothing here allocates.
package detect

// Constant reports whether the first n levels all equal level. One repeated run takes constant time.
func Constant(runs []byte, bitWidth, n int, level byte) bool {
	if bitWidth < 1 || bitWidth > 8 || level>>bitWidth != 0 {
		return false
	}
	if r, ok := readRun(runs, 0, bitWidth, n); ok && r.count == n && r.level == int(level) {
		return true
	}
	var marks marks
	marks.init(bitWidth, level, 0)
	return marks.lieEvery(runs, n, 0, 1)
}

// Stride proves that, among the first n levels, those of at most depth lie at first, first+period,
// first+2*period and so on, and nowhere else, with first < period. On repetition levels, depth 0 finds
// the rows and depth 1 the inner lists of a matrix. The page starts inside a row if first > 0, and its
// last row may be cut short.
//
// With only one such level the period is the least that fits, max(n-first, first+1).
// With none, first is n and period is n+1.
func Stride(runs []byte, bitWidth, n int, depth byte) (first, period int, ok bool) {
	if bitWidth < 1 || bitWidth > 8 {
		return 0, 0, false
	}
	var marks marks
	marks.init(bitWidth, 0, depth)
	found, count, ok := marks.firstTwo(runs, n)
	first, period = found[0], found[1]-found[0]
	switch {
	case !ok:
		return 0, 0, false
	case count == 0:
		return n, n + 1, true
	case count == 1:
		return first, max(n-first, first+1), true
	case first >= period || !marks.lieEvery(runs, n, first, period):
		return 0, 0, false
	}
	return first, period, true
}
