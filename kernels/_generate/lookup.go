package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// codePair loads two codes at once, as loads are what bounds a lookup.
func codePair(from Mem) [2]GPVirtual {
	second := gp(MOVQ, from)
	first := load32(second.As32())
	SHRQ(U8(32), second)
	return [2]GPVirtual{first, second}
}

// lookup uses plain loads, which are quicker than gather instructions on AMD's CPUs.
func lookup(width int) {
	routine(fmt.Sprint("lookup", width), "(dst, table []byte, codes []uint32) int",
		"looks up eight checked codes at a time, and returns their count.")
	dst, entries, codes := base("dst"), base("table"), base("codes")
	finish(steps(length("codes"), 8, func(i GPVirtual) {
		for k := 0; k < 8; k += 2 {
			pair, out := codePair(index(codes, i, 4).Offset(4*k)), at(dst, k*width)
			switch width {
			case 4:
				MOVL(load32(index(entries, pair[0], 4)).As32(), out)
				MOVL(load32(index(entries, pair[1], 4)).As32(), out.Offset(4))
			case 8:
				MOVQ(gp(MOVQ, index(entries, pair[0], 8)), out)
				MOVQ(gp(MOVQ, index(entries, pair[1], 8)), out.Offset(8))
			case 16:
				ADDQ(pair[0], pair[0])
				ADDQ(pair[1], pair[1])
				VMOVDQU(halves(index(entries, pair[0], 8), index(entries, pair[1], 8)), out)
			}
		}
		ADDQ(U8(8*width), dst)
	}))
}

// arrayBase loads an argument that points to an array.
func arrayBase(name string) Mem { return at(argument(name), 0) }

func lookupSmall() {
	routine("lookupSmall", "(dst []byte, table *[32]byte, codes []uint32) int",
		"is lookup4AVX2 for a table that fits one register.")
	dst, entries, codes := base("dst"), fetch(arrayBase("table")), base("codes")
	finish(steps(length("codes"), 8, func(i GPVirtual) {
		VMOVDQU(vec(VPERMD, entries, fetch(index(codes, i, 4))), index(dst, i, 4))
	}))
}

func lookupBits() {
	routine("lookupBits", "(dst []uint64, verdicts []byte, codes []uint32) int",
		"looks up whole words of checked codes, and returns their count.")
	dst, verdicts, codes := base("dst"), base("verdicts"), base("codes")
	n := length("codes")
	ANDQ(I8(-64), n)
	finish(steps(n, 16, func(i GPVirtual) {
		for half := range 2 {
			bits := GP64()
			XORL(bits.As32(), bits.As32())
			for k := 6; k >= 0; k -= 2 {
				pair := codePair(index(codes, i, 4).Offset(32*half + 4*k))
				for _, code := range []GPVirtual{pair[1], pair[0]} {
					ADDL(bits.As32(), bits.As32())
					ORB(index(verdicts, code, 1), bits.As8())
				}
			}
			MOVB(bits.As8(), at(dst, half))
		}
		ADDQ(U8(2), dst)
	}))
}

// lookupBitsSmall turns the verdicts into 256 bits in one register. A code's top three bits pick 32 of
// them, and its low five shift the verdict to the sign.
func lookupBitsSmall() {
	routine("lookupBitsSmall", "(dst []uint64, verdicts *[256]byte, codes []uint32) int",
		"is lookupBitsAVX2 for at most 256 verdicts.")
	verdicts, bits := arrayBase("verdicts"), zeros()
	for k := range 8 {
		mask := GP64()
		VPMOVMSKB(vec(VPSLLW, U8(7), fetch(verdicts.Offset(32*k))), mask.As32())
		VPBLENDD(U8(1<<k), broadcast(4, mask), bits, bits)
	}
	top := fetch(pattern(4, 31))
	finish(toBitmap(base("codes"), length("codes"), 4, false, func(values Mem) VecVirtual {
		codes := fetch(values)
		return vec(VPSLLVD, vec(andNot, top, codes), vec(VPERMD, bits, vec(VPSRLD, U8(5), codes)))
	}))
}
