package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// A sequence, in LZ4 and Zstandard, is some literal bytes and then a match: a copy of earlier output.
type sequence struct {
	from                    GPVirtual // where the literals are, with maxElement readable bytes after them
	literals, match, offset GPVirtual
	short                   bool   // known to have at most 16 literals and a match of at most 32
	accept                  func() // moves the input past the sequence
}

// An expander writes sequences at out. It leaves by stop before any that is invalid or ends near the end of dst.
//
// Its loop has three copies. It starts in apart. While matches reach back 16 bytes or less, as in sorted numbers, it
// stays in nearby, which keeps the last 16 bytes in a register: see copyNearby. That pays only for a run of such
// matches, since each change of loop is a mispredicted branch. Where they come singly, as in text and prices, it
// moves for good to mixed, which branches only for a match that overlaps itself.
type expander struct {
	out                        GPVirtual
	first, last                Mem
	credit                     Mem // grows with each match in nearby, and shrinks with each near one in apart
	recent                     VecVirtual
	apart, nearby, mixed, stop LabelRef
}

const firstCredit, costOfChange = 32, 2

// expandSequences emits the loops. Each calls read, which hands its sequences to write.
func expandSequences(out GPVirtual, stop LabelRef, read func(write func(sequence))) {
	e := expander{out, AllocLocal(8), AllocLocal(8), AllocLocal(8), zeros(), label("apart"), label("nearby"), label("mixed"), stop}
	MOVQ(base("dst"), e.first)
	MOVQ(sum(base("dst"), limit("dst", maxElement), 0), e.last)
	MOVQ(U32(firstCredit), e.credit)
	for _, loop := range []LabelRef{e.apart, e.nearby, e.mixed} {
		place(loop)
		read(func(s sequence) { e.write(s, loop) })
	}
}

func (e expander) write(s sequence, loop LabelRef) {
	manyLiterals, longMatch, copied, recalled := label("manyLiterals"), label("longMatch"), label("copied"), label("recalled")
	to := sum(e.out, s.literals, 0)
	advance := func() {
		LEAQ(index(to, s.match, 1), e.out)
		s.accept()
	}
	// afterNear goes on from a match that apart has had to branch for.
	afterNear := func(next LabelRef) {
		advance()
		if loop == e.apart {
			SUBQ(U8(costOfChange), e.credit)
			JGE(next)
		}
		if loop == e.nearby {
			JMP(next)
		} else {
			JMP(e.mixed)
		}
	}
	fromRecent := func() {
		place(recalled)
		repeatRecent(e.recent, s, to, e.stop)
		afterNear(e.nearby)
	}
	if s.short {
		when(to, JGT, e.last, e.stop)
	} else {
		when(sum(to, s.match, 0), JGT, e.last, e.stop)
	}
	bytes := bothLanes(at(s.from, 0))
	VMOVDQU(bytes.AsX(), at(e.out, 0))
	if !s.short {
		when(s.literals, JHI, U8(16), manyLiterals)
	}
	if loop == e.nearby {
		when(s.offset, JHI, U8(16), copied)
		INCQ(e.credit)
		shiftIn(e.recent, bytes, s.literals)
		fromRecent()
	}

	place(copied)
	from, near, within16 := gp(MOVQ, to), label("near"), label("within")
	SUBQ(s.offset, from)
	when(from, JLT, e.first, e.stop)
	if loop == e.mixed {
		when(s.offset, JCS, s.match, near)
	} else {
		when(s.offset, JCS, U8(32), near)
	}
	far := here("far")
	move(32, at(from, 0), at(to, 0))
	if !s.short {
		when(s.match, JHI, U8(32), longMatch)
	}
	matched := here("matched")
	advance()
	if loop == e.mixed {
		JMP(e.mixed)
	} else {
		JMP(e.apart)
	}

	if !s.short {
		place(manyLiterals)
		copyRest(s.from, e.out, U32(16), s.literals)
		JMP(copied)
		place(longMatch)
		copyRest(from, to, U32(32), s.match)
		JMP(matched)
	}

	place(near)
	if loop == e.mixed {
		when(s.offset, JCC, U8(32), far)
	}
	when(s.offset, JLS, U8(16), within16)
	k := number(0)
	more := here("more")
	move(16, index(from, k, 1), index(to, k, 1))
	ADDQ(U8(16), k)
	when(k, JLT, s.match, more)
	afterNear(e.apart)

	place(within16)
	when(gp(LEAQ, at(to, -16)), JLT, e.first, e.stop)
	VBROADCASTI128(at(to, -16), e.recent)
	if loop == e.nearby {
		JMP(recalled)
	} else {
		fromRecent()
	}
}

// repeatRecent writes a match of any length that reaches back into recent, and brings recent up to date.
func repeatRecent(recent VecVirtual, s sequence, to GPVirtual, invalid LabelRef) {
	row := recentRow(s.offset, invalid)
	if s.short {
		VMOVDQU(vec(VPSHUFB, row.Offset(16), recent), at(to, 0))
		VPSHUFB(bothLanes(row.Idx(s.match, 1)), recent, recent)
		return
	}
	left, rest := gp(MOVQ, s.match), label("rest")
	repeat(recent, row.Offset(16), to)
	when(left, JLS, U8(maxElement), rest)
	next := gp(MOVQ, to)
	more := here("more")
	VPSHUFB(bothLanes(row.Offset(maxElement)), recent, recent)
	ADDQ(U8(maxElement), next)
	SUBQ(U8(maxElement), left)
	repeat(recent, row.Offset(16), next)
	when(left, JHI, U8(maxElement), more)
	place(rest)
	VPSHUFB(bothLanes(row.Idx(left, 1)), recent, recent)
}

func lz4() {
	routine("lz4", "(dst, src []byte, d, s int) (nextD, nextS int)",
		"expands sequences from src[s:] to dst[d:] until one is long, invalid or near an end.")
	out, in, last, stop := sum(base("dst"), argument("d"), 0), sum(base("src"), argument("s"), 0), AllocLocal(8), label("stop")
	MOVQ(sum(base("src"), limit("src", 1+15+3+maxElement), 0), last)
	expandSequences(out, stop, func(write func(sequence)) {
		when(in, JGT, last, stop)
		s, long := sequence{short: true, from: gp(LEAQ, at(in, 1)), match: gp(MOVBQZX, at(in, 0))}, label("long")
		s.literals = gp(MOVQ, s.match)
		SHRQ(U8(4), s.literals)
		ANDQ(U8(15), s.match)
		when(s.literals, JEQ, U8(15), long)
		when(s.match, JEQ, U8(15), long)
		s.offset = gp(MOVWQZX, index(s.from, s.literals, 1))
		ADDQ(U8(4), s.match)
		s.accept = func() {
			ADDQ(U8(3), in)
			ADDQ(s.literals, in)
		}
		write(s)

		// extend adds the byte at p to a length of 15 and steps over it, with no branch on whether it is one.
		extend := func(length, p GPVirtual) {
			extended := gp(MOVBQZX, at(p, 0))
			ADDQ(U8(15), extended)
			CMPQ(length, U8(15))
			CMOVQEQ(extended, length)
			SBBQ(I8(-1), p)
			when(length, JEQ, U32(15+255), stop)
		}
		place(long)
		extend(s.literals, s.from)
		next := sum(s.from, s.literals, 2)
		when(next, JGT, last, stop)
		s.offset = gp(MOVWQZX, at(next, -2))
		extend(s.match, next)
		ADDQ(U8(4), s.match)
		s.short, s.accept = false, func() { MOVQ(next, in) }
		write(s)
	})
	place(stop)
	SUBQ(base("dst"), out)
	SUBQ(base("src"), in)
	finish(out, in)
}
