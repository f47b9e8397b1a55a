package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

func zvec(f instruction, operands ...Op) VecVirtual {
	out := ZMM()
	f(append(operands, out)...)
	return out
}

func zfetch(element func(i int) int) VecVirtual { return zvec(VMOVDQU64, table(64, 1, element)) }

func zpattern(elements ...int) VecVirtual {
	return zfetch(func(i int) int { return elements[i%len(elements)] })
}

func mask(f instruction, operands ...Op) OpmaskVirtual {
	out := K()
	f(append(operands, out)...)
	return out
}

// findWide is the loop of find for CPUs with AVX-512 VBMI, where the lane is all 64 bytes. Positions
// are plain numbers here. One of 64 or more, past the lane, looks itself up in a second table; a tag that
// stops the batch leads to its own position plus 128, which is read as that position again.
func (z *snappyDecoder) findWide(f finder) {
	const wideStop = 128
	low, identity := zfetch(func(i int) int { return i }), zfetch(func(i int) int { return 64 + i })
	follow := func(from, jump VecVirtual, only ...Op) VecVirtual {
		out := zvec(VMOVDQA64, from)
		VPERMI2B(append(append([]Op{identity, jump}, only...), out)...)
		return out
	}
	var takes [5]Op
	for k := range takes {
		bits := 0
		for i := range 64 {
			bits |= i / 2 >> k & 1 << i
		}
		takes[k] = mask(func(ops ...Op) { KMOVQ(ops[0], ops[1]) }, gp(MOVQ, I64(bits)))
	}
	// The step goes by the kind and, for a literal, by the tag's other six bits.
	copySteps := zpattern(0, 2, 3, wideStop)
	literalSteps := zfetch(func(i int) int {
		if i >= 60 {
			return wideStop
		}
		return i + 2
	})
	kindBits, kindWord, lowBytes, lane, nextByte := zpattern(3), zpattern(3, 0), zpattern(0xff, 0), zpattern(64), zpattern(0, 64)
	laneWord, entry := zpattern(64, 0), zpattern(0)
	literalBase := zpattern((literalBias-1)&0xff, (literalBias-1)>>8)

	loop := here("findWide")
	input := index(f.in, f.used, 1)
	bytes := zvec(VMOVDQU64, input)
	VMOVDQU64(bytes, index(f.staged, f.used, 1))
	step := zvec(VPERMB, copySteps, bytes)
	VPERMB(literalSteps, zvec(VPSRLW, U8(2), bytes), mask(VPTESTNMB, kindBits, bytes), step)
	jump, positions := zvec(VPADDB, low, step), entry
	for _, only := range takes {
		positions, jump = follow(positions, jump, only), follow(jump, jump)
	}
	VPSUBB(lane, follow(entry, jump), entry)

	tags := zvec(VPANDD, lowBytes, zvec(VPERMB, bytes, positions))
	operands := zvec(VPADDB, nextByte, positions)
	VPERMI2B(input.Offset(2), zvec(VMOVDQU64, input.Offset(1)), operands)
	positions = zvec(VPANDD, lowBytes, positions)
	VPSUBW(positions, literalBase, mask(VPTESTNMW, kindWord, tags), operands)
	VPSUBW(laneWord, literalBase, literalBase)
	VMOVDQU64(tags, z.tags.Idx(f.count, 2))
	VMOVDQU64(operands, z.operands.Idx(f.count, 2))
	inside := GP64()
	KMOVD(mask(VPCMPGTW, positions, laneWord), inside.As32())
	ADDQ(gp(POPCNTQ, inside), f.count)
	f.advance(entry, 64, 0, wideStop-64, loop)
}
