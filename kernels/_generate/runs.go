package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// runOverread is the most that decoding a run reads past its end.
const runOverread = 64

// A runLoop decodes RLE/bit-packed runs until one is empty, has a header of over three bytes, holds more
// than room values, or ends near the end of src. Go takes that run.
type runLoop struct {
	room      GPVirtual // how many more values may be written, not counting scratch
	bitWidth  Op
	valueSize Op
	// Each writes count values from body, and may change both registers. One that jumps to refuse has written nothing.
	packed, repeated func(body, count GPVirtual, refuse LabelRef)
}

// emit returns the bytes used.
func (r runLoop) emit() GPVirtual {
	src := base("src")
	last := sum(src, limit("src", runOverread), 0)
	longHeader, header, repeated, done := label("longHeader"), label("header"), label("repeated"), label("done")
	when(src, JGT, last, done)
	loop := here("run")
	count, body := gp(MOVBQZX, at(src, 0)), gp(LEAQ, at(src, 1))
	TESTB(count.As8(), count.As8())
	JS(longHeader)
	place(header)
	decode := func(end GPVirtual, write func(body, count GPVirtual, refuse LabelRef)) {
		when(end, JGT, last, done)
		when(gp(LEAQ, at(count, -1)), JCC, r.room, done)
		room := gp(MOVQ, r.room)
		SUBQ(count, room)
		write(body, count, done)
		MOVQ(room, r.room)
		MOVQ(end, src)
		JMP(loop)
	}
	SHRQ(U8(1), count)
	JCC(repeated)
	end := gp(MOVQ, count)
	if r.bitWidth != nil {
		IMULQ(r.bitWidth, end)
	}
	ADDQ(body, end)
	SHLQ(U8(3), count)
	decode(end, r.packed)

	place(repeated)
	end = gp(MOVQ, body)
	ADDQ(r.valueSize, end)
	decode(end, r.repeated)

	place(longHeader)
	for shift := 7; shift <= 14; shift += 7 {
		BTRQ(U8(shift), count)
		next := gp(MOVBQZX, at(body, 0))
		INCQ(body)
		SHLQ(U8(shift), next)
		ORQ(next, count)
		when(next, JLT, U32(0x80<<shift), header)
	}
	place(done)
	SUBQ(base("src"), src)
	return src
}

// countDown repeats body, taking step from count each time, until nothing is left.
func countDown(count GPVirtual, step int, body func()) {
	loop := here("more")
	body()
	SUBQ(U32(step), count)
	JGT(loop)
}

// written returns how much of the room that the argument gave has been used.
func (r runLoop) written() GPVirtual {
	values := argument("room")
	SUBQ(r.room, values)
	return values
}

// take returns the position in *dst, and moves it past count values.
func take(dst, count GPVirtual, width int) GPVirtual {
	out := gp(MOVQ, dst)
	LEAQ(index(dst, count, width), dst)
	return out
}

// fillRun writes the value in every element of v, 64 bytes at a time.
func fillRun(out, count GPVirtual, width int, v VecVirtual) {
	countDown(count, 64/width, func() {
		VMOVDQU(v, at(out, 0))
		VMOVDQU(v, at(out, 32))
		ADDQ(U8(64), out)
	})
}

func runsToCodes() {
	routine("runsToCodes", "(dst []uint32, room int, src []byte, bitWidth int, layouts *[1][80]byte) (values, used int)",
		"decodes runs of bitWidth 1 to 25. dst has 16 values to spare after room.")
	dst, bitWidth := base("dst"), argument("bitWidth")
	u := newUnpacker(4, argument("layouts"), bitWidth, 0)
	size, valueMask := gp(LEAQ, at(bitWidth, 7)), number(-1)
	ANDQ(I8(-8), size)
	BZHIQ(size, valueMask, valueMask)
	SHRQ(U8(3), size)
	valueSize, wholeBytes := AllocLocal(8), broadcast(4, valueMask)
	MOVQ(size, valueSize)
	r := runLoop{room: argument("room"), bitWidth: bitWidth, valueSize: valueSize}
	r.packed = func(body, count GPVirtual, _ LabelRef) {
		out := take(dst, count, 4)
		countDown(count, 16, func() {
			for k := range 2 {
				VMOVDQU(u.values(body, false), at(out, 32*k))
				ADDQ(bitWidth, body)
			}
			ADDQ(U8(64), out)
		})
	}
	r.repeated = func(body, count GPVirtual, _ LabelRef) {
		fillRun(take(dst, count, 4), count, 4, vec(and, wholeBytes, vec(VPBROADCASTD, at(body, 0))))
	}
	used := r.emit()
	finish(r.written(), used)
}

// runsToBytes unpacks 16 values in each lane. A word takes the two bytes that hold a value, and a
// multiplication shifts the value to the word's high byte; even and odd values are done apart.
func runsToBytes() {
	routine("runsToBytes", "(dst []byte, room int, src []byte, bitWidth int) (values, used int)",
		"decodes runs of bitWidth 1 to 8. dst has 64 bytes to spare after room.")
	dst, bitWidth := base("dst"), argument("bitWidth")
	row := gp(MOVQ, bitWidth)
	SHLQ(U8(6), row)
	ADDQ(gp(LEAQ, table(8*4*8, 2, func(i int) int {
		bit := (i%8*2 + i/8%2) * (i/32 + 1)
		if i/16%2 == 0 {
			return bit/8 | (bit/8+1)%16<<8
		}
		return 256 >> (bit % 8)
	})), row)
	var shuffles, factors [2]VecVirtual
	for parity := range 2 {
		shuffles[parity], factors[parity] = bothLanes(at(row, 16*parity-64)), bothLanes(at(row, 16*parity-32))
	}
	ones := number(-1)
	BZHIQ(bitWidth, ones, ones)
	evenMask := broadcast(2, ones)
	oddMask := vec(VPSLLW, U8(8), evenMask)

	r := runLoop{room: argument("room"), bitWidth: bitWidth, valueSize: U8(1)}
	r.packed = func(body, count GPVirtual, _ LabelRef) {
		out := take(dst, count, 1)
		countDown(count, 64, func() {
			for k := range 2 {
				bytes := halves(at(body, 0), index(body, bitWidth, 2))
				shifted := func(parity int) VecVirtual {
					return vec(VPMULLW, factors[parity], vec(VPSHUFB, shuffles[parity], bytes))
				}
				VMOVDQU(vec(or, vec(and, evenMask, vec(VPSRLW, U8(8), shifted(0))), vec(and, oddMask, shifted(1))), at(out, 32*k))
				LEAQ(index(body, bitWidth, 4), body)
			}
			ADDQ(U8(64), out)
		})
	}
	r.repeated = func(body, count GPVirtual, _ LabelRef) {
		fillRun(take(dst, count, 1), count, 1, vec(VPBROADCASTB, at(body, 0)))
	}
	used := r.emit()
	finish(r.written(), used)
}

// runsToBits keeps the unfinished last byte in a register. Each run completes that byte and writes whole
// bytes after it, so no branch depends on the length of a short run.
func runsToBits() {
	routine("runsToBits", "(dst []uint64, at, room int, src []byte) (values, used int)",
		"appends runs of bit width 1 from bit at. dst has 33 bytes to spare after room.")
	shift := argument("at")
	dst := gp(MOVQ, shift)
	SHRQ(U8(3), dst)
	ADDQ(base("dst"), dst)
	ANDQ(U8(7), shift)
	pending := gp(MOVBQZX, at(dst, 0))
	BZHIQ(shift, pending, pending)
	complete := func(next GPVirtual) {
		SHLXQ(shift, next, next)
		ORQ(next, pending)
		MOVB(pending.As8(), at(dst, 0))
	}

	r := runLoop{room: argument("room"), valueSize: U8(1)}
	r.packed = func(body, count GPVirtual, _ LabelRef) {
		complete(gp(MOVBQZX, at(body, 0)))
		SHRQ(U8(3), count)
		MOVBQZX(index(body, count, 1).Offset(-1), pending)
		SHLXQ(shift, pending, pending)
		SHRQ(U8(8), pending)
		up := broadcast(8, shift)
		down := vec(VPSUBQ, up, fetch(pattern(8, 8)))
		out := take(dst, count, 1)
		countDown(count, 32, func() {
			VMOVDQU(vec(or, vec(VPSLLVQ, up, fetch(at(body, 1))), vec(VPSRLVQ, down, fetch(at(body, 0)))), at(out, 1))
			ADDQ(U8(32), body)
			ADDQ(U8(32), out)
		})
	}
	r.repeated = func(body, count GPVirtual, refuse LabelRef) {
		value := gp(MOVBQZX, at(body, 0))
		when(value, JHI, U8(1), refuse)
		NEGQ(value)
		all := vec(VPSUBB, vec(VPBROADCASTB, at(body, 0)), zeros())
		complete(gp(MOVQ, value))
		ADDQ(shift, count)
		MOVQ(count, shift)
		ANDQ(U8(7), shift)
		SHRQ(U8(3), count)
		CMOVQNE(value, pending)
		BZHIQ(shift, pending, pending)
		out := take(dst, count, 1)
		countDown(count, 32, func() {
			VMOVDQU(all, at(out, 1))
			ADDQ(U8(32), out)
		})
	}
	used := r.emit()
	MOVB(pending.As8(), at(dst, 0))
	finish(r.written(), used)
}
