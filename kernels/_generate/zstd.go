package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// These are the places of the fields of sequenceState in kernels.
const (
	bitsAt, leftAt, windowAt, statesAt, recentAt, pendingAt, entriesAt = 0, 8, 16, 24, 48, 64, 80
)

// zstdSequences decodes each sequence and copies it at once. Decoding is a chain of look-ups, and copying
// often waits for bytes that were just stored, so each fills the other's gaps.
func zstdSequences() {
	routine("zstdSequences", "(dst, literals []byte, d int, src []byte, state *[1546]uint64) (nextD, used int)",
		"expands all but the last sequence to dst[d:], until one is too wide, invalid or near an end. One that it decoded and did not expand is left pending.")
	state, out, in := argument("state"), sum(base("dst"), argument("d"), 0), base("literals")
	lastLiteral, firstBit := AllocLocal(8), AllocLocal(8)
	MOVQ(sum(base("literals"), limit("literals", maxElement), 0), lastLiteral)
	top := base("src") // the address of the next bit
	SHLQ(U8(3), top)
	MOVQ(gp(LEAQ, at(top, 8*7)), firstBit)
	ADDQ(at(state, bitsAt), top)
	DECQ(top)
	r := sequenceDecoder{state: state, top: top, recent: XMM()}
	for k := range r.states {
		r.states[k] = gp(MOVQ, at(state, statesAt+8*k))
	}
	VMOVDQU(at(state, recentAt), r.recent)

	s, left := sequence{from: in, literals: GP64(), match: GP64(), offset: GP64()}, gp(MOVQ, at(state, leftAt))
	s.accept = func() { ADDQ(s.literals, in) }
	pending, stop := label("pending"), label("stop")
	expandSequences(out, pending, func(write func(sequence)) {
		when(left, JLE, U8(1), stop)
		when(top, JLT, firstBit, stop)
		r.decode(s, stop)
		DECQ(left)
		when(s.offset, JHI, at(state, windowAt), pending)
		when(sum(in, s.literals, 0), JGT, lastLiteral, pending)
		write(s)
	})

	place(pending)
	for k, value := range []GPVirtual{s.literals, s.match, s.offset} {
		MOVL(value.As32(), at(state, pendingAt+4*k))
	}
	place(stop)
	for k, value := range r.states {
		MOVQ(value, at(state, statesAt+8*k))
	}
	VMOVDQU(r.recent, at(state, recentAt))
	MOVQ(left, at(state, leftAt))
	SUBQ(firstBit, top)
	MOVQ(gp(LEAQ, at(top, 8*7+1)), at(state, bitsAt))
	SUBQ(base("dst"), out)
	SUBQ(base("literals"), in)
	finish(out, in)
}

type sequenceDecoder struct {
	state, top GPVirtual
	states     [3]GPVirtual // for literals, match and offset
	recent     VecVirtual   // the last three offsets
}

// decode takes all of a sequence's bits with one shift, as the three table entries say how many there
// are. The entries' layout is that of the type entry in kernels.
func (r sequenceDecoder) decode(s sequence, tooWide LabelRef) {
	entry := func(k, offset int) Mem { return index(r.state, r.states[k], 8).Offset(entriesAt + offset) }
	word, used := gp(MOVQ, r.top), gp(MOVQ, r.top)
	SHRQ(U8(3), word)
	NOTL(used.As32())
	ANDL(U8(7), used.As32())
	SHLXQ(used, at(word, -7), word)
	unused := gp(MOVBQZX, entry(0, 0)) // of 3*64 bits
	ADDB(entry(1, 0), unused.As8())
	ADDB(entry(2, 0), unused.As8())
	SHRXQ(unused, word, word)
	when(unused, JLT, U32(3*64-57), tooWide)
	LEAQ(index(r.top, unused, 1).Offset(-3*64), r.top)
	field := func(width GPVirtual) GPVirtual {
		value := GP64()
		BZHIQ(width, word, value)
		SHRXQ(width, word, word)
		return value
	}
	values := []GPVirtual{s.literals, s.match, s.offset}
	for k := 2; k >= 0; k-- {
		MOVL(entry(k, 4), values[k].As32())
		step := field(gp(MOVBQZX, entry(k, 1)))
		MOVWQZX(entry(k, 2), r.states[k])
		ADDQ(step, r.states[k])
	}
	for _, value := range values[:2] {
		extra := field(value)
		SHRL(U8(8), value.As32())
		ADDL(extra.As32(), value.As32())
	}
	BZHIQ(s.offset, word, word)

	// The offset's extra bits go in the fourth element. A shuffle and an addition then give the three recent
	// offsets. Their row goes by the code, by the lowest extra bit, and by whether there are literals.
	VPINSRD(U8(3), word.As32(), r.recent, r.recent)
	row := s.offset
	SHRL(U8(1), word.As32())
	ADCL(row.As32(), row.As32())
	CMPL(s.literals.As32(), U8(1))
	ADCL(row.As32(), row.As32())
	SHLL(U8(5), row.As32())
	rows := gp(LEAQ, table(32*4*8, 4, func(i int) int {
		code, odd, noLiterals, element := i/32, i/16%2, i/8%2, i%8
		choices, choice := [][8]int{{0, 1, 2}, {1, 0, 2}, {2, 0, 1}, {0, 0, 1, 0, -1}, {3, 0, 1, 0, 1<<code - 3}}, 4
		if code < 2 {
			choice = code + odd + noLiterals
		}
		if element < 4 {
			return 0x03020100 + 0x04040404*choices[choice][element]
		}
		return choices[choice][element]
	}))
	VPSHUFB(index(rows, row, 1), r.recent, r.recent)
	VPADDD(index(rows, row, 1).Offset(16), r.recent, r.recent)
	VMOVD(r.recent, s.offset.As32())
}
