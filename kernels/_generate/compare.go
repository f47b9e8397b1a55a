package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// narrow packs four registers of 32-bit elements into one of bytes, in order. Signs and small values survive.
func narrow(part func(k int) VecVirtual) VecVirtual {
	bytes := vec(VPACKSSWB, vec(VPACKSSDW, part(3), part(2)), vec(VPACKSSDW, part(1), part(0)))
	return vec(VPERMD, bytes, fetch(pattern(4, 0, 4, 1, 5, 2, 6, 3, 7)))
}

// toBitmap emits a loop over whole words of n values at v. It sets each value's bit in dst to the sign
// of its element in test's result, or to the opposite, and returns the count of values.
func toBitmap(v, n GPVirtual, width int, invert bool, test func(values Mem) VecVirtual) GPVirtual {
	dst := base("dst")
	inOrder := func(v VecVirtual) VecVirtual { return vec(VPERMQ, U8(0b11011000), v) }
	return steps(n, 64, func(i GPVirtual) {
		for half := range 2 {
			part := func(k int) VecVirtual { return test(index(v, i, width).Offset(32 * (half*width + k))) }
			dwords := func(k int) VecVirtual {
				if width == 4 {
					return part(k)
				}
				return inOrder(vec(VSHUFPS, U8(0b11011101), part(2*k+1), part(2*k)))
			}
			var signs VecVirtual
			switch width { // Packing keeps signs, but works within lanes.
			case 1:
				signs = part(0)
			case 2:
				signs = inOrder(vec(VPACKSSWB, part(1), part(0)))
			default:
				signs = narrow(dwords)
			}
			bits := GP32()
			VPMOVMSKB(signs, bits)
			if invert {
				NOTL(bits)
			}
			MOVL(bits, at(dst, 4*half))
		}
		ADDQ(U8(8), dst)
	})
}

// inRange flips the sign bits, so that a signed comparison orders unsigned numbers.
func inRange(width int) {
	routine(fmt.Sprint("inRange", width), "(dst []uint64, v []byte, n int, lo, span uint64) int",
		"tests whole words of values, and returns their count.")
	sign := pattern(width, 1<<(8*width-1))
	negated := argument("lo")
	NEGQ(negated)
	add, span := vec(xor, sign, broadcast(width, negated)), vec(xor, sign, broadcast(width, argument("span")))
	greater := map[int]instruction{1: VPCMPGTB, 2: VPCMPGTW, 4: VPCMPGTD, 8: VPCMPGTQ}[width]
	finish(toBitmap(base("v"), argument("n"), width, true, func(values Mem) VecVirtual {
		return vec(greater, span, vec(adds[width], values, add))
	}))
}

func between(width int) {
	routine(fmt.Sprint("between", 8*width), fmt.Sprintf("(dst []uint64, v []float%d, lo, hi uint64) int", 8*width),
		"tests whole words of values against bounds given as bits, and returns their count.")
	lo, hi := broadcast(width, argument("lo")), broadcast(width, argument("hi"))
	compare := map[int]instruction{4: VCMPPS, 8: VCMPPD}[width]
	const orderedAtMost = 0x12
	finish(toBitmap(base("v"), length("v"), width, false, func(values Mem) VecVirtual {
		v := fetch(values)
		return vec(and, vec(compare, U8(orderedAtMost), v, lo), vec(compare, U8(orderedAtMost), hi, v))
	}))
}

// largest emits the unsigned maximum, over whole steps of 64 bytes.
func largest(name, element string, width int) {
	routine(name, "(v []"+element+") (top uint64, done int)", "returns the largest of the first done values, which fill whole steps of 64 bytes.")
	most := map[int]instruction{1: VPMAXUB, 4: VPMAXUD}[width]
	v, tops := base("v"), []VecVirtual{zeros(), zeros()}
	done := steps(length("v"), 64/width, func(i GPVirtual) {
		for k, top := range tops {
			most(index(v, i, width).Offset(32*k), top, top)
		}
	})
	top := fold(most, vec(most, tops[0], tops[1]))
	for bits := 32; bits >= 8*width; bits /= 2 {
		top = vec(most, top, vec(VPSRLQ, U8(bits), top))
	}
	result := gp(VMOVQ, top.AsX())
	BZHIQ(number(8*width), result, result)
	finish(result, done)
}

func commonPrefix() {
	routine("commonPrefix", "(a, b []byte) int", "returns a count of equal bytes, within 32 of the first difference or of the end of a.")
	a, b, i := base("a"), base("b"), number(0)
	for _, step := range []int{128, 32} {
		last, stop := limit("a", step), label("stop")
		loop := here("loop")
		when(i, JGT, last, stop)
		differ := vec(xor, index(a, i, 1), fetch(index(b, i, 1)))
		for k := 32; k < step; k += 32 {
			differ = vec(or, differ, vec(xor, index(a, i, 1).Offset(k), fetch(index(b, i, 1).Offset(k))))
		}
		VPTEST(differ, differ)
		JNZ(stop)
		ADDQ(U32(step), i)
		JMP(loop)
		place(stop)
	}
	finish(i)
}

// findPair ends with a step that overlaps the one before, in which nothing was found.
func findPair() {
	routine("findPair", "(text []byte, gap, first, second int) int",
		"returns the first place that has the byte first, and second gap bytes on, or else the number of places, which is at least 32.")
	text, gap, places := base("text"), argument("gap"), length("text")
	first, second, later := broadcast(1, argument("first")), broadcast(1, argument("second")), sum(text, gap, 0)
	SUBQ(gap, places)
	i, last, hits, found := number(0), gp(LEAQ, at(places, -32)), GP64(), label("found")
	loop := here("loop")
	CMPQ(i, last)
	CMOVQGT(last, i)
	VPMOVMSKB(vec(and, vec(VPCMPEQB, index(text, i, 1), first), vec(VPCMPEQB, index(later, i, 1), second)), hits.As32())
	TZCNTL(hits.As32(), hits.As32())
	JCC(found)
	ADDQ(U8(32), i)
	when(i, JLT, places, loop)
	finish(places)
	place(found)
	finish(sum(i, hits, 0))
}
