package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// These match the type layout in kernels: a shuffle, a shift for each element, and where each lane's bytes start.
const (
	layoutShift  = 32
	layoutStarts = 64
	layoutSize   = 80
	// A group of eight values reads up to this far past its end.
	unpackOverread = 17
)

// An unpacker turns a part of a group of eight packed values into one register of whole elements.
type unpacker struct {
	width                int
	shuffle, shift, mask VecVirtual
	low, high            GPVirtual
}

func newUnpacker(width int, layouts, bitWidth GPVirtual, part int) unpacker {
	l, mask := at(layouts, part*layoutSize), number(-1)
	BZHIQ(bitWidth, mask, mask)
	return unpacker{
		width: width, shuffle: fetch(l), shift: fetch(l.Offset(layoutShift)), mask: broadcast(width, mask),
		low: gp(MOVQ, l.Offset(layoutStarts)), high: gp(MOVQ, l.Offset(layoutStarts+8)),
	}
}

// values shuffles each value's bytes into its element and shifts it down. A wide value may end in the byte
// after those; a second copy, one byte on, supplies it.
func (u unpacker) values(src GPVirtual, wide bool) VecVirtual {
	right, left := VPSRLVD, VPSLLVD
	if u.width == 8 {
		right, left = VPSRLVQ, VPSLLVQ
	}
	bytesAt := func(offset int) VecVirtual {
		return vec(VPSHUFB, u.shuffle, halves(index(src, u.low, 1).Offset(offset), index(src, u.high, 1).Offset(offset)))
	}
	v := vec(right, u.shift, bytesAt(0))
	if wide {
		v = vec(or, v, vec(left, vec(VPSUBD, u.shift, fetch(pattern(u.width, 8))), bytesAt(1)))
	}
	return vec(and, u.mask, v)
}

func unpack(width int) {
	routine(fmt.Sprint("unpack", 8*width), fmt.Sprintf("(dst []uint%d, src []byte, bitWidth int, layouts *[%d][%d]byte) int", 8*width, width/4, layoutSize),
		"unpacks groups of eight values while they are well inside src, and returns the count of values.")
	dst, src, bitWidth, layouts := base("dst"), base("src"), argument("bitWidth"), argument("layouts")
	var parts []unpacker
	for part := range width / 4 {
		parts = append(parts, newUnpacker(width, layouts, bitWidth, part))
	}
	lastGroup, lastByte := limit("dst", 8), sum(src, limit("src", unpackOverread), 0)
	SUBQ(bitWidth, lastByte)
	i, wideValues, done := number(0), label("wide"), label("done")
	when(bitWidth, JGT, U8(8*width-7), wideValues)
	for _, wide := range []bool{false, true} {
		if wide {
			place(wideValues)
		}
		when(i, JGT, lastGroup, done)
		loop := here("group")
		when(src, JGT, lastByte, done)
		for k, part := range parts {
			VMOVDQU(part.values(src, wide), index(dst, i, width).Offset(32*k))
		}
		ADDQ(bitWidth, src)
		ADDQ(U8(8), i)
		when(i, JLE, lastGroup, loop)
		JMP(done)
	}
	place(done)
	finish(i)
}

func prefixSum(width int) {
	routine(fmt.Sprint("prefixSum", 8*width), fmt.Sprintf("(v []uint%d, add, last uint64) int", 8*width),
		"sums whole registers of values, and returns their count.")
	v, add, carry := base("v"), broadcast(width, argument("add")), broadcast(width, argument("last"))
	finish(steps(length("v"), 32/width, func(i GPVirtual) {
		VMOVDQU(running(adds[width], width, vec(adds[width], index(v, i, width), add), carry), index(v, i, width))
	}))
}

func runningMax() {
	routine("runningMax", "(v []int32) int", "raises each value, eight at a time, to the largest so far, and returns their count. None is negative.")
	v, carry := base("v"), zeros()
	finish(steps(length("v"), 8, func(i GPVirtual) {
		VMOVDQU(running(VPMAXUD, 4, fetch(index(v, i, 4)), carry), index(v, i, 4))
	}))
}

// transpose interleaves the streams in pairs, first by bytes, then by pairs of bytes, and so on.
func transpose(width int) {
	routine(fmt.Sprint("transpose", width), "(dst, src []byte, stride, n int) int",
		"joins 32 values at a time, and returns their count.")
	dst, stride := base("dst"), argument("stride")
	streams := []GPVirtual{base("src")}
	for len(streams) < width {
		streams = append(streams, sum(streams[len(streams)-1], stride, 0))
	}
	interleave := map[int][2]instruction{1: {VPUNPCKLBW, VPUNPCKHBW}, 2: {VPUNPCKLWD, VPUNPCKHWD}, 4: {VPUNPCKLDQ, VPUNPCKHDQ}}
	finish(steps(argument("n"), 32, func(i GPVirtual) {
		var join func(streams []GPVirtual) []VecVirtual
		join = func(streams []GPVirtual) (out []VecVirtual) {
			half := len(streams) / 2
			if half == 0 {
				return []VecVirtual{fetch(index(streams[0], i, 1))}
			}
			low, high := join(streams[:half]), join(streams[half:])
			for k := range half {
				out = append(out, vec(interleave[half][0], high[k], low[k]), vec(interleave[half][1], high[k], low[k]))
			}
			return out
		}
		joined := join(streams)
		for k := 0; k < width; k += 2 { // The lower lanes hold the first 16 values.
			for lane, control := range []U8{0x20, 0x31} {
				out := YMM()
				VPERM2I128(control, joined[k+1], joined[k], out)
				VMOVDQU(out, index(dst, i, width).Offset(16*(k+lane*width)))
			}
		}
	}))
}
