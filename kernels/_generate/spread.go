package main

import (
	"fmt"
	"math/bits"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// A mover rearranges one register of values by a piece of a bitmap, through a table with a row of eight
// indices for each piece. A negative index gives zero.
type mover struct {
	width, values int // of one value, and how many one step takes
	rows          GPVirtual
}

// newMover builds the table from source, which says where value i of a step comes from, or -1.
func newMover(width int, source func(piece uint, i, values int) int) mover {
	m := mover{width: width, values: min(8, 32/width)}
	parts := 8 / m.values
	m.rows = gp(LEAQ, table(8<<m.values, 1, func(i int) int {
		return source(uint(i/8), i%8/parts, m.values)*parts + i%parts
	}))
	return m
}

// piece returns the k-th piece of word, and how many of its bits are set.
func (m mover) piece(word GPVirtual, k int) (piece, count GPVirtual) {
	piece, count = GP64(), GP64()
	RORXQ(U8(k*m.values), word, piece)
	ANDL(U32(1<<m.values-1), piece.As32())
	POPCNTL(piece.As32(), count.As32())
	return piece, count
}

func (m mover) move(piece GPVirtual, from, to Mem, zeroing bool) {
	if m.width == 1 {
		values, row := XMM(), XMM()
		VMOVQ(from, values)
		VMOVQ(index(m.rows, piece, 8), row)
		VPSHUFB(row, values, values)
		VMOVQ(values, to)
		return
	}
	if m.width == 2 { // An index i becomes the bytes 2i and 2i+1, and -1 two that are negative.
		values, row := XMM(), XMM()
		VMOVDQU(from, values)
		VPMOVSXBW(index(m.rows, piece, 8), row)
		VPMULLW(pattern(2, 0x0202), row, row)
		VPADDW(pattern(2, 0x0100), row, row)
		VPSHUFB(row, values, values)
		VMOVDQU(values, to)
		return
	}
	row := vec(VPMOVSXBD, index(m.rows, piece, 8))
	values := vec(VPERMD, from, row)
	if zeroing {
		values = vec(andNot, values, vec(VPSRAD, U8(31), row))
	}
	VMOVDQU(values, to)
}

// past returns the address count values after p.
func (m mover) past(p, count GPVirtual) Mem {
	if m.width == 16 {
		ADDQ(count, count)
	}
	return index(p, count, min(m.width, 8))
}

// spread loads the register of values that ends with the last one not yet placed. No step stores below
// what it loaded, so src may be the start of dst.
func spread(width int) {
	routine(fmt.Sprint("spread", width), "(dst, src []byte, valid []uint64) (words, srcBytes int)",
		"fills dst backwards, by whole words of valid, until src runs low. It returns how much of both is left.")
	m := newMover(width, func(piece uint, i, values int) int {
		if piece>>i&1 == 0 {
			return -1
		}
		return values - bits.OnesCount(piece>>i)
	})
	valid, words, src := base("valid"), length("valid"), base("src")
	out, in, done := sum(base("dst"), length("dst"), 0), sum(src, length("src"), 0), label("done")
	step := m.values * width
	loop := here("word")
	when(words, JEQ, U8(0), done)
	word := gp(MOVQ, index(valid, words, 8).Offset(-8))
	when(gp(LEAQ, m.past(src, gp(POPCNTQ, word)).Offset(step)), JHI, in, done)
	SUBQ(U32(64*width), out)
	for k := 64/m.values - 1; k >= 0; k-- {
		piece, count := m.piece(word, k)
		m.move(piece, at(in, -step), at(out, k*step), true)
		NEGQ(count)
		LEAQ(m.past(in, count), in)
	}
	DECQ(words)
	JMP(loop)
	place(done)
	SUBQ(src, in)
	finish(words, in)
}

// compact never stores past what it has loaded, so dst may be src.
func compact(width int) {
	routine(fmt.Sprint("compact", width), "(dst, src []byte, mask []uint64) (words, dstBytes int)",
		"compacts 64 values for each word of mask until dst runs low. It returns how much of both it used.")
	m := newMover(width, func(piece uint, i, _ int) int {
		for range i {
			piece &= piece - 1
		}
		return bits.TrailingZeros(piece) % 8
	})
	mask, words, in, out := base("mask"), number(0), base("src"), base("dst")
	step := m.values * width
	last, next, done := sum(out, limit("dst", step), 0), label("next"), label("done")
	loop := here("word")
	when(words, JGE, length("mask"), done)
	word := gp(MOVQ, index(mask, words, 8))
	when(word, JEQ, U8(0), next)
	when(gp(LEAQ, m.past(out, gp(POPCNTQ, word))), JGT, last, done)
	for k := range 64 / m.values {
		piece, count := m.piece(word, k)
		m.move(piece, at(in, k*step), at(out, 0), false)
		LEAQ(m.past(out, count), out)
	}
	place(next)
	ADDQ(U32(64*width), in)
	INCQ(words)
	JMP(loop)
	place(done)
	SUBQ(base("dst"), out)
	finish(words, out)
}

// lookupSpread gathers the entries of the next codes, whether or not a step has slots for them all, and deals
// them out while they are still in a register.
func lookupSpread(width int) {
	routine(fmt.Sprint("lookupSpread", width), "(dst, table []byte, codes []uint32, valid []uint64) (words, used int)",
		"fills dst by whole words of valid until the checked codes run low. It returns how much of both it used.")
	m := newMover(width, func(piece uint, i, _ int) int {
		if piece>>i&1 == 0 {
			return -1
		}
		return bits.OnesCount(piece & (1<<i - 1))
	})
	dst, entries, codes, valid, words, used := base("dst"), base("table"), base("codes"), base("valid"), number(0), number(0)
	zero, allNull, next, done := zeros(), label("allNull"), label("next"), label("done")
	loop := here("word")
	when(words, JGE, length("valid"), done)
	word := gp(MOVQ, index(valid, words, 8))
	when(word, JEQ, U8(0), allNull)
	when(sum(used, gp(POPCNTQ, word), m.values), JGT, length("codes"), done)
	for k := range 64 / m.values {
		if k%2 == 0 {
			warm(at(dst, 32*k))
		}
		piece, count := m.piece(word, k)
		row := vec(VPMOVSXBD, index(m.rows, piece, 8))
		values := vec(VPERMD, gatherCodes(width, entries, index(codes, used, 4)), row)
		VMOVDQU(vec(andNot, values, vec(VPSRAD, U8(31), row)), at(dst, 32*k))
		ADDQ(count, used)
	}
	place(next)
	ADDQ(U32(64*width), dst)
	INCQ(words)
	JMP(loop)
	place(allNull)
	for k := range 64 / m.values {
		VMOVDQU(zero, at(dst, 32*k))
	}
	JMP(next)
	place(done)
	finish(words, used)
}
