package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// periodRow returns the address of the row for an offset of up to 16, in a table of shuffles.
func periodRow(offset GPVirtual, ifZero LabelRef, entry func(offset, i int) int) Mem {
	const rowBits, row = 7, 128
	SHLQ(U8(rowBits), offset)
	JZ(ifZero)
	ADDQ(gp(LEAQ, table(16*row, 1, func(i int) int { return entry(i/row+1, i%row) })), offset)
	return at(offset, -row)
}

// repeat writes maxElement bytes, shuffled out of the 16 that both lanes of period hold.
func repeat(period VecVirtual, shuffle Mem, to GPVirtual) {
	VMOVDQU(vec(VPSHUFB, shuffle, period), at(to, 0))
	VMOVDQU(vec(VPSHUFB, shuffle.Offset(32), period), at(to, 32))
}

// recentRow returns a row that lists the last 16 bytes, and then what a copy appends to them.
func recentRow(offset GPVirtual, ifZero LabelRef) Mem {
	return periodRow(offset, ifZero, func(offset, i int) int {
		if i < 16 {
			return i
		}
		return 16 - offset + (i-16)%offset
	})
}

// shiftIn appends the first n of 16 bytes to recent, in both lanes.
func shiftIn(recent, bytes VecVirtual, n GPVirtual) {
	// Read at 16+n, this shifts a lane down by n bytes; at n, it moves the first n bytes to the top.
	shifts := index(gp(LEAQ, table(48, 1, func(i int) int {
		if i/16 == 1 {
			return i - 16
		}
		return -1
	})), n, 1)
	VPOR(vec(VPSHUFB, bothLanes(shifts), bytes), vec(VPSHUFB, bothLanes(shifts.Offset(16)), recent), recent)
}
