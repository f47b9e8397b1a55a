package main

import (
	"fmt"
	"math/bits"
)

// narrow packs the low byte of each element of the registers, in order, into out. An element has as many
// bytes as there are registers. It changes them.
func narrow(v []vec, out vec) {
	for ; len(v) > 2; v = v[:len(v)/2] {
		for k := range len(v) / 2 {
			each("UZP1", 1, v[2*k], v[2*k+1], v[k])
		}
	}
	each("UZP1", 1, v[0], v[1], out)
}

// toBitmap emits a loop over whole words of n values at p. test turns each value of a register into all
// ones or all zeros. NEON cannot gather signs, so each verdict keeps its bit of a byte, and neighbours are added.
func toBitmap(p, n gp, width int, test func(v vec)) {
	dst, weights, verdicts, v := base("dst"), constant(func(i int) int { return 1 << (i % 8) }), newVecs(4), newVecs(width)
	steps(n, 64, func() {
		for _, sixteen := range verdicts {
			for k := 0; k < width; k += 4 {
				loadNext(p, v[k:min(k+4, width)]...)
			}
			for _, values := range v {
				test(values)
			}
			if width > 1 {
				narrow(v, v[0])
			}
			each("AND", 1, v[0], weights, sixteen)
		}
		each("ADDP", 1, verdicts[0], verdicts[1], verdicts[0])
		each("ADDP", 1, verdicts[2], verdicts[3], verdicts[2])
		each("ADDP", 1, verdicts[0], verdicts[2], verdicts[0])
		each("ADDP", 1, verdicts[0], verdicts[0], verdicts[0])
		op("FMOVD.P", verdicts[0].whole(), at(dst, 8))
	})
	finish(n)
}

func inRange(width int) {
	routine(fmt.Sprint("inRange", width), "(dst []uint64, v []byte, n int, lo, span uint64) (done int)",
		"tests whole words of values, and returns their count.")
	lo, span := broadcast(width, argument("lo")), broadcast(width, argument("span"))
	toBitmap(base("v"), argument("n"), width, func(v vec) {
		each("SUB", width, v, lo, v)
		each("CMHS", width, span, v, v)
	})
}

func between(width int) {
	routine(fmt.Sprint("between", 8*width), fmt.Sprintf("(dst []uint64, v []float%d, lo, hi uint64) (done int)", 8*width),
		"tests whole words of values against bounds given as bits, and returns their count.")
	lo, hi, above := broadcast(width, argument("lo")), broadcast(width, argument("hi")), newVec()
	toBitmap(base("v"), length("v"), width, func(v vec) {
		each("FCMGE", width, v, lo, above)
		each("FCMGE", width, hi, v, v)
		each("AND", 1, v, above, v)
	})
}

// A mover rearranges one step of values by a piece of a bitmap, through a table with a row of byte indices
// for each piece. An index out of range gives zero.
type mover struct {
	width, values, size int // of one value, how many one step takes, and their bytes
	rows, sizes         gp  // for each piece: its row, and the bytes of the values that it has set
	piece, row          gp
	in, out             []vec
}

// newMover builds the table from source, which says where value i of a step comes from, or -1.
func newMover(width int, source func(piece uint, i, values int) int) mover {
	m := mover{width: width, values: map[int]int{1: 8, 4: 4, 8: 4}[width], piece: newGP(), row: newGP()}
	m.size = m.values * width
	m.rows = table(m.size<<m.values, func(i int) int { return source(uint(i/m.size), i%m.size/width, m.values)*width + i%width })
	m.sizes = table(1<<m.values, func(piece int) int { return bits.OnesCount(uint(piece)) * width })
	m.in, m.out = newVecs((m.size+15)/16), newVecs((m.size+15)/16)
	return m
}

// move does the k-th step of a word, and returns the bytes of the values that it has set.
func (m mover) move(word gp, k int, from gp, fromOffset int, to gp, toOffset int) gp {
	transfer := "FMOVQ"
	if m.size == 8 {
		transfer = "FMOVD"
	}
	op("UBFX", k*m.values, word, m.values, m.piece)
	op("ADD", shifted(m.piece, m.size), m.rows, m.row)
	for part := range m.in {
		op(transfer, at(from, fromOffset+16*part), m.in[part].whole())
		op(transfer, at(m.row, 16*part), m.out[part].whole())
	}
	for part, out := range m.out {
		op("VTBL", out, list(m.in...), out)
		op(transfer, out.whole(), at(to, toOffset+16*part))
	}
	op("MOVBU", index(m.sizes, m.piece, 1), m.piece)
	return m.piece
}

// past returns the address after as many values from p as word has set, and then after one step more.
func (m mover) past(p, word gp) gp {
	bytes := fmt.Sprintf("V%d.B8", int(m.in[0]))
	op("FMOVD", word, m.in[0].whole())
	op("VCNT", bytes, bytes)
	op("VUADDLV", bytes, fmt.Sprint("V", int(m.in[0])))
	op("FMOVD", m.in[0].whole(), m.row)
	op("ADD", shifted(m.row, m.width), p, m.row)
	op("ADD", m.size, m.row)
	return m.row
}

// spread loads the step of values that ends with the last one not yet placed. No step stores below what
// it loaded, so src may be the start of dst.
func spread(width int) {
	routine(fmt.Sprint("spread", width), "(dst, src []byte, valid []uint64) (words, srcBytes int)",
		"fills dst backwards, by whole words of valid, until src runs low. It returns how much of both is left.")
	m := newMover(width, func(piece uint, i, values int) int {
		if piece>>i&1 == 0 {
			return -1
		}
		return values - bits.OnesCount(piece>>i)
	})
	valid, words, src, word := base("valid"), length("valid"), base("src"), newGP()
	out, in, done := end("dst", base("dst"), 0), end("src", src, 0), label("done")
	op("SUB", 8, valid)
	loop := here("word")
	op("CBZ", words, done)
	op("MOVD", index(valid, words, 8), word)
	when(m.past(src, word), "BHI", in, done)
	op("SUB", 64*width, out)
	for k := 64/m.values - 1; k >= 0; k-- {
		op("SUB", m.move(word, k, in, -m.size, out, k*m.size), in)
	}
	op("SUB", 1, words)
	op("B", loop)
	place(done)
	op("SUB", src, in)
	finish(words, in)
}

// compact never stores past what it has loaded, so dst may be src.
func compact(width int) {
	routine(fmt.Sprint("compact", width), "(dst, src []byte, mask []uint64) (words, dstBytes int)",
		"compacts 64 values for each word of mask until dst runs low. It returns how much of both it used.")
	m := newMover(width, func(piece uint, i, values int) int {
		for range i {
			piece &= piece - 1
		}
		return bits.TrailingZeros(piece) % values
	})
	mask, count, words, in, dst, word := base("mask"), length("mask"), fresh("MOVD", 0), base("src"), base("dst"), newGP()
	out, last, next, done := fresh("MOVD", dst), end("dst", dst, 0), label("next"), label("done")
	loop := here("word")
	when(words, "BGE", count, done)
	op("MOVD", index(mask, words, 8), word)
	op("CBZ", word, next)
	when(m.past(out, word), "BHI", last, done)
	for k := range 64 / m.values {
		op("ADD", m.move(word, k, in, k*m.size, out, 0), out)
	}
	place(next)
	op("ADD", 64*width, in)
	op("ADD", 1, words)
	op("B", loop)
	place(done)
	op("SUB", dst, out)
	finish(words, out)
}
