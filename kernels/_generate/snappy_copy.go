package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// copyBatch expands the resolved elements in the way that suits them, and picks the next batch's move size.
func (z *snappyDecoder) copyBatch(count, total, nearby GPVirtual) {
	apart, wide, copied := label("apart"), label("wide"), label("copied")
	SHLQ(U8(2), nearby)
	when(nearby, JLE, count, apart)
	when(z.d, JLT, U8(16), apart)
	z.copyNearby(count, copied)

	place(apart)
	when(z.moveSize, JNE, U8(16), wide)
	z.copyApart(count, 16, copied)
	place(wide)
	z.copyApart(count, 32, copied)

	place(copied)
	const wideFromMean = 7
	size, wider, threshold := number(16), number(32), GP64()
	IMUL3Q(U8(wideFromMean), count, threshold)
	CMPQ(total, threshold)
	CMOVQGT(wider, size)
	MOVQ(size, z.moveSize)
}

// copyApart expands each element, and the padding after the last, with one move of size bytes.
func (z *snappyDecoder) copyApart(count GPVirtual, size int, next LabelRef) {
	out, i, source, start := sum(z.dst, z.d, 0), number(0), GP64(), GP64()
	var detours, returns [16]LabelRef
	loop := here("copy")
	for k := range detours {
		detours[k] = label("unusual")
		MOVLQSX(z.sources.Idx(i, 4).Offset(4*k), source)
		MOVWQZX(z.starts.Idx(i, 2).Offset(2*k), start)
		TESTQ(source, source)
		JS(detours[k])
		move(size, index(z.dst, source, 1), index(out, start, 1))
		returns[k] = here("next")
	}
	ADDQ(U8(16), i)
	when(i, JLT, count, loop)
	JMP(next)

	for k, detour := range detours {
		place(detour)
		ADDQ(out, start)
		z.copyUnusual(source, start, returns[k])
	}
}

// copyUnusual checks and expands an element whose source is negative. Adding the mark back gives a
// position inside dst only if the element was marked and reaches no further back than the start.
func (z *snappyDecoder) copyUnusual(source, to GPVirtual, next LabelRef) {
	ADDQ(U32(unusual), source)
	when(source, JCC, length("dst"), z.corrupt)
	ADDQ(z.dst, source)
	offset := gp(MOVQ, to)
	SUBQ(source, offset)
	z.copyAny(source, to, offset, next)
}

// copyNearby serves batches in which many copies reach back 16 bytes or less, as in sorted numbers.
// Loading bytes that several recent stores wrote stalls the CPU, so the last 16 stay in a register.
func (z *snappyDecoder) copyNearby(count GPVirtual, next LabelRef) {
	out, i, n := sum(z.dst, z.d, 0), number(0), GP64()
	recent := bothLanes(at(out, -16))
	reload, far, long, odd := label("reload"), label("far"), label("long"), label("unusual")
	loop := here("nearby")
	advance := func() {
		ADDQ(n, out)
		INCQ(i)
		when(i, JLT, count, loop)
		JMP(next)
	}
	MOVWQZX(z.tags.Idx(i, 2), n)
	offset := gp(MOVWQZX, z.operands.Idx(i, 2))
	when(offset, JHI, U8(16), far)
	row := recentRow(offset, z.corrupt)
	repeat(recent, row.Offset(16), out)
	VPSHUFB(bothLanes(row.Idx(n, 1)), recent, recent)
	advance()

	place(far)
	source := gp(MOVLQSX, z.sources.Idx(i, 4))
	TESTQ(source, source)
	JS(odd)
	when(n, JHI, U8(16), long)
	bytes := bothLanes(index(z.dst, source, 1))
	VMOVDQU(bytes.AsX(), at(out, 0))
	shiftIn(recent, bytes, n)
	advance()

	place(long)
	SUBQ(U32(unusual), source)
	place(odd)
	z.copyUnusual(source, out, reload)
	place(reload)
	VBROADCASTI128(index(out, n, 1).Offset(-16), recent)
	advance()
}

// copyAny writes maxElement bytes of a copy, which may overlap itself, and jumps to next.
// The offset is unsigned, so a staged literal, which lies ahead, counts as far behind.
func (z *snappyDecoder) copyAny(from, to, offset GPVirtual, next LabelRef) {
	near, middle := label("near"), label("middle")
	when(offset, JLS, U8(16), near)
	when(offset, JCS, U8(32), middle)
	move(32, at(from, 0), at(to, 0))
	move(32, at(from, 32), at(to, 32))
	JMP(next)

	place(middle)
	for i := 0; i < maxElement; i += 16 {
		move(16, at(from, i), at(to, i))
	}
	JMP(next)

	place(near)
	repeat(bothLanes(at(from, 0)), periodRow(offset, z.corrupt, func(offset, i int) int { return i % offset }), to)
	JMP(next)
}
