package detect

import (
	"math/bits"

	"github.com/chevron/chevron/kernels"
)

// A walk checks that marks lie one period apart. It steps over a repeated run whole, and compares a
// packed run with the expected marks a word at a time.
//
// It reads little of a regular stream, by this argument. Take two places, both between runs or both
// between groups of one packed run, with the same distance to the next mark. The bytes between them are
// a cycle: checked already, and a whole number of periods. If the same bytes come next, they decode to
// the same levels, which are again as expected. So comparing the stream with itself, shifted by one
// cycle, proves every repeat at the speed of memory. At bit width 1, for example:
//
//	lists of 3     b6 6d db  b6 6d db ...              a cycle of 8 rows inside a packed run
//	lists of 15    05 fe 7f 1c 01  05 fe 7f 1c 01 ...  a cycle of 2 rows and 2 runs
//	lists of 768   03 fe f0 0b 01  03 fe f0 0b 01 ...  a cycle of 1 row and 2 runs
//
// Where the bytes differ nothing is concluded, and the walk goes on.
type walk struct {
	*marks
	runs   []byte
	period int
	until  int    // levels before the next mark
	comb   uint64 // the marks of a word that starts with one
	drift  int    // perWord modulo period
}

// A place is a boundary between runs.
type place struct{ at, done, until int }

// lieEvery reports whether the marks among n levels lie exactly at first, first+period, and so on.
func (m *marks) lieEvery(runs []byte, n, first, period int) bool {
	w := walk{marks: m, runs: runs, period: period, until: first, comb: 1 << (m.bitWidth - 1), drift: m.perWord % period}
	for span := period * m.bitWidth; span < 64; span *= 2 {
		w.comb |= w.comb << span
	}
	// Cycles are sought from an anchor. It moves on ever more rarely, so that one is found however long
	// it is and however late the writer falls into it.
	anchor, nextAnchor, nextTry := place{until: first}, 2, 0
	for at, done, walked := 0, 0, 1; done < n; walked++ {
		r, ok := readRun(runs, at, m.bitWidth, n-done)
		if !ok || r.level == packed && !w.packedRun(r) || r.level != packed && !w.repeatedRun(r) {
			return false
		}
		if at, done = r.end, done+r.count; done == n {
			break
		}
		if w.until == anchor.until && done > anchor.done && at >= nextTry {
			same, size, levels := kernels.CommonPrefix(runs[at:], runs[anchor.at:]), at-anchor.at, done-anchor.done
			repeats := min(same/size, (n-done)/levels)
			nextTry = at + same // No byte is compared twice, which keeps the time linear.
			at, done = at+repeats*size, done+repeats*levels
		}
		if walked == nextAnchor {
			anchor, nextAnchor = place{at, done, w.until}, 4*nextAnchor+2
		}
	}
	return true
}

func (w *walk) repeatedRun(r run) bool {
	switch {
	case r.count == 0:
		return true
	case !w.has(r.level):
		w.until -= r.count
		return w.until >= 0
	case w.until != 0:
		return false
	}
	w.until = w.period - 1
	return r.count == 1 || w.period == 1
}

func (w *walk) packedRun(r run) bool {
	groups := w.period >> min(3, bits.TrailingZeros(uint(w.period))) // in the shortest cycle
	levels, size := 8*groups, groups*w.bitWidth
	if r.count < 2*levels+2*w.perWord {
		return w.words(r.body, r.count)
	}
	body := w.runs[r.body:][:r.count/8*w.bitWidth]
	cycles := 1 + kernels.CommonPrefix(body[size:], body)/size
	return w.words(r.body, levels) && w.words(r.body+cycles*size, r.count-cycles*levels)
}

// words checks count packed levels that start at a byte of the stream.
func (w *walk) words(at, count int) bool {
	until := w.until
	for bit := 8 * at; count > 0; bit, count = bit+w.perWord*w.bitWidth, count-w.perWord {
		wrong, step := (w.in(w.runs, bit)^w.comb<<uint(until*w.bitWidth))&w.tops, w.drift
		if count < w.perWord {
			wrong &= 1<<(count*w.bitWidth&63) - 1
			step = int(uint32(count) % uint32(min(w.period, w.perWord)))
		}
		if wrong != 0 {
			return false
		}
		if until -= step; until < 0 {
			until += w.period
		}
	}
	w.until = until
	return true
}
