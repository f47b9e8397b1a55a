package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// huffman is bound by one chain in each stream: look up a code's length, shift it out, look up the next.
// The refill stays off that chain. It loads from where the fourth code of a group starts, while that code
// is being looked up; at least 57 bits arrive, which covers it and four more of 11 bits.
// Symbols are collected in registers, as stores of single bytes to four places would be slower than the chains.
func huffman() {
	routine("huffman", "(dst, src []byte, quarter, steps int, codes *[2][2048]byte, tops *[4]int)",
		"decodes steps symbols, a multiple of four, from each of four streams to dst[k*quarter:].")
	const codeBits = 11
	out, quarter, codes, end := base("dst"), argument("quarter"), argument("codes"), AllocLocal(8)
	MOVQ(sum(out, argument("steps"), 0), end)
	lastOut := gp(LEAQ, index(out, quarter, 2))
	ADDQ(quarter, lastOut)
	outs := []Mem{at(out, 0), index(out, quarter, 1), index(out, quarter, 2), at(lastOut, 0)}
	srcBit := func() GPVirtual {
		bit := base("src")
		SHLQ(U8(3), bit)
		return bit
	}
	var tops, words [4]GPVirtual // the address of the next bit, and the bits from there down
	refill := func(k int) {
		MOVQ(tops[k], words[k])
		SHRQ(U8(3), words[k])
		MOVQ(at(words[k], -7), words[k])
		used := gp(MOVQ, tops[k])
		NOTL(used.As32())
		ANDL(U8(7), used.As32())
		SHLXQ(used, words[k], words[k])
	}
	for k := range tops {
		tops[k], words[k] = srcBit(), GP64()
		ADDQ(arrayBase("tops").Offset(8*k), tops[k])
		refill(k)
	}
	toCode, symbols := number(64-codeBits), []VecVirtual{XMM(), XMM(), XMM(), XMM()}

	loop := here("group")
	for step := range 4 {
		for k := range tops {
			code := GP64()
			SHRXQ(toCode, words[k], code)
			if step == 3 {
				refill(k)
			}
			size := gp(MOVBQZX, index(codes, code, 1))
			SHLXQ(size, words[k], words[k])
			SUBQ(size, tops[k])
			if symbol := index(codes, code, 1).Offset(1 << codeBits); step == 0 {
				VPBROADCASTB(symbol, symbols[k])
			} else {
				VPINSRB(U8(step), symbol, symbols[k], symbols[k])
			}
			if step == 3 {
				VMOVD(symbols[k], outs[k])
			}
		}
	}
	ADDQ(U8(4), out)
	ADDQ(U8(4), lastOut)
	when(out, JLT, end, loop)
	for k, top := range tops {
		SUBQ(srcBit(), top)
		MOVQ(top, arrayBase("tops").Offset(8*k))
	}
	RET()
}
