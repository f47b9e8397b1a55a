package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// These match deflateCode and deflateCodes in kernels.
const (
	firstBitsField, secondBitsField, codeBitsField, countField = 0, 1, 2, 3
	literalsField, valueField, nextWidthField                  = 4, 6, 7

	literalWidth, distanceWidth, longestCode = 11, 8, 15
	longestMatch, storedLongestMatch         = 258, 255
)

// inflate takes no branch on whether a code is a literal or a length, which no CPU can predict. Each round
// makes two look-ups. The first yields literals, a length, or a literal and a length. The second is in
// the table of distances if there was a length, and otherwise yields whatever literals come next. Then
// comes a match, which may be empty.
//
// The loop is bound by the chain from one look-up to the next, so bits are loaded beside it, once a round.
// A load gives 57 bits: at most 28 for a distance, 16 for a first entry, and 11 to find the second.
func inflate() {
	routine("inflate", "(dst, src []byte, d, bit int, codes *[6656]uint64) (nextD, nextBit int, ok bool)",
		"expands codes from a bit of src to dst[d:], until one is neither a literal nor a length, or is near an end.")
	codes, out, first := argument("codes"), sum(base("dst"), argument("d"), 0), base("dst")
	lastOut, lastBit, distances := AllocLocal(8), AllocLocal(8), AllocLocal(8)
	bitAddress := func(p GPVirtual) GPVirtual {
		SHLQ(U8(3), p)
		return p
	}
	MOVQ(sum(first, limit("dst", 4+longestMatch+32), 0), lastOut)
	MOVQ(bitAddress(sum(base("src"), limit("src", 16), 0)), lastBit)
	MOVQ(gp(LEAQ, at(codes, 8<<literalWidth)), distances)
	// An empty match is copied to an aligned place of its own, which costs less than a store across the output.
	nowhere, spare := AllocLocal(8), gp(LEAQ, AllocLocal(64).Offset(31))
	ANDQ(I8(-32), spare)
	MOVQ(spare, nowhere)
	position := sum(bitAddress(base("src")), argument("bit"), 0)
	bits, word, ok := GP64(), GP64(), AllocLocal(8)
	MOVQ(I32(1), ok)
	reload := func(to GPVirtual) {
		address, skipped := gp(MOVQ, position), load32(position.As32())
		SHRQ(U8(3), address)
		ANDL(U8(7), skipped.As32())
		SHRXQ(skipped, at(address, 0), to)
	}
	field := func(table, i GPVirtual, offset int) Mem { return index(table, i, 8).Offset(offset) }
	writeLiterals := func(table, i GPVirtual) {
		MOVW(gp(MOVWQZX, field(table, i, literalsField)).As16(), at(out, 0))
		ADDQ(gp(MOVBQZX, field(table, i, countField)), out)
	}
	extraBits := func(table, i, from, taken GPVirtual) GPVirtual {
		extra := GP64()
		BZHIQ(taken, from, extra)
		SHRXQ(gp(MOVBQZX, field(table, i, codeBitsField)), extra, extra)
		return extra
	}
	// further finds the entry of a code that is longer than a table's width.
	further := func(table, i, from GPVirtual, width int, ifNone LabelRef) {
		MOVWQZX(field(table, i, literalsField), i)
		TESTQ(i, i)
		JZ(ifNone)
		rest := gp(MOVQ, from)
		SHRQ(U8(width), rest)
		ANDL(U32(1<<(longestCode-width)-1), rest.As32())
		ADDQ(rest, i)
	}
	stop, invalid, longCode, overlaps, long := label("stop"), label("invalid"), label("longCode"), label("overlaps"), label("long")

	when(position, JGT, lastBit, stop)
	when(out, JGT, lastOut, stop)
	reload(bits)
	round := here("round")
	i := load32(bits.As32())
	ANDL(U32(1<<literalWidth-1), i.As32())
	taken := gp(MOVBQZX, field(codes, i, firstBitsField))
	TESTL(taken.As32(), taken.As32())
	JZ(longCode)
	found := here("found")
	j, table, match := GP64(), gp(MOVQ, codes), gp(MOVBQZX, field(codes, i, valueField))
	SHRXQ(taken, bits, j)
	BZHIQ(gp(MOVBQZX, field(codes, i, nextWidthField)), j, j)
	TESTL(match.As32(), match.As32())
	CMOVQNE(distances, table)
	ADDQ(taken, position)
	reload(word)
	ADDQ(extraBits(codes, i, bits, taken), match)
	writeLiterals(codes, i)

	second := here("second")
	MOVBQZX(field(table, j, secondBitsField), taken)
	SHRXQ(taken, word, bits)
	ADDQ(taken, position)
	writeLiterals(table, j)
	distance := extraBits(table, j, word, taken)
	ADDQ(gp(MOVWQZX, field(table, j, valueField)), distance)
	from := gp(MOVQ, out)
	SUBQ(distance, from)
	TESTL(match.As32(), match.As32())
	CMOVQEQ(first, from)
	to := gp(MOVQ, out)
	CMOVQEQ(nowhere, to)
	when(from, JLT, first, invalid)
	when(distance, JCS, match, overlaps)
	move(32, at(from, 0), at(to, 0))
	when(match, JHI, U8(32), long)
	copied := here("copied")
	ADDQ(match, out)
	when(position, JGT, lastBit, stop)
	when(out, JLE, lastOut, round)
	JMP(stop)

	place(longCode)
	reload(bits)
	further(codes, i, bits, literalWidth, stop)
	MOVBQZX(field(codes, i, firstBitsField), taken)
	TESTL(taken.As32(), taken.As32())
	JNZ(found)
	JMP(stop)

	// repeat copies the rest of the match in steps, each of which loads only what is complete.
	repeat := func(done, step int) {
		k := number(done)
		more := here("more")
		move(step, index(from, k, 1), index(out, k, 1))
		ADDQ(U8(step), k)
		when(k, JLT, match, more)
		JMP(copied)
	}
	trueLength := func() {
		CMPB(field(codes, i, valueField), U8(storedLongestMatch))
		CMOVQEQ(number(longestMatch), match)
	}
	place(long)
	trueLength()
	repeat(32, 32)

	longDistance, within32, within16 := label("longDistance"), label("within"), label("within")
	place(overlaps)
	TESTQ(distance, distance)
	JZ(longDistance)
	trueLength()
	when(distance, JCS, U8(32), within32)
	repeat(0, 32)
	place(within32)
	when(distance, JCS, U8(16), within16)
	repeat(0, 16)
	place(within16)
	step := gp(MOVBQZX, index(gp(LEAQ, tableOf(16, func(period int) int { return 32 - 32%max(period, 1) })), distance, 1))
	SHLQ(U8(5), distance)
	periods := gp(LEAQ, tableOf(16*32, func(i int) int { return i % 32 % max(i/32, 1) }))
	pattern, k := vec(VPSHUFB, index(periods, distance, 1), bothLanes(at(from, 0))), number(0)
	more := here("more")
	VMOVDQU(pattern, index(out, k, 1))
	ADDQ(step, k)
	when(k, JLT, match, more)
	JMP(copied)

	place(longDistance)
	further(table, j, word, distanceWidth, invalid)
	JMP(second)

	place(invalid)
	MOVQ(I32(0), ok)
	place(stop)
	SUBQ(first, out)
	SUBQ(bitAddress(base("src")), position)
	finish(out, position, gp(MOVQ, ok).As8())
}

func tableOf(bytes int, element func(i int) int) Mem { return table(bytes, 1, element) }
