package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"

	"github.com/chevron/chevron/kernels/_generate/faults"
)

func validUTF8() {
	routine("validUTF8", "(b []byte) (ok, ascii bool)",
		"checks each of at least 64 bytes against the three before it.")
	var kinds [3]VecVirtual
	for k := range kinds {
		kinds[k] = fetch(perLane(func(nibble int) int { return faults.Possible(k, nibble) }))
	}
	b, nibble, top, found := base("b"), fetch(pattern(1, 15)), fetch(pattern(1, 0x80)), zeros()
	leadsThree, leadsFour := fetch(pattern(1, 0xe0-0x80)), fetch(pattern(1, 0xf0-0x80))
	high := func(v VecVirtual) VecVirtual { return vec(and, nibble, vec(VPSRLW, U8(4), v)) }
	signs := zeros()
	check := func(back func(n int) VecVirtual) {
		first, second := back(1), back(0)
		seen := vec(and, vec(VPSHUFB, high(first), kinds[0]), vec(VPSHUFB, vec(and, nibble, first), kinds[1]))
		seen = vec(and, seen, vec(VPSHUFB, high(second), kinds[2]))
		underWay := vec(or, vec(VPSUBUSB, leadsThree, back(2)), vec(VPSUBUSB, leadsFour, back(3)))
		VPOR(vec(xor, seen, vec(and, top, underWay)), found, found)
		VPOR(second, signs, signs)
	}
	checkAt := func(p GPVirtual) { check(func(n int) VecVirtual { return fetch(at(p, -n)) }) }

	// Zeros come before the first register, and the last overlaps the one before it.
	head, before, last := fetch(at(b, 0)), YMM(), sum(b, length("b"), -32)
	VPERM2I128(U8(0x08), head, head, before)
	check(func(n int) VecVirtual { return vec(VPALIGNR, U8(16-n), before, head) })
	checkAt(last)
	ADDQ(U8(32), b)

	// ASCII is skipped. Other text is checked a good way on, as a branch for each register would be mispredicted.
	const skipped, checked = 128, 512
	other, done := label("other"), label("done")
	skip := here("skip")
	next, all := gp(LEAQ, at(b, skipped)), YMM()
	when(next, JGT, last, other)
	VMOVDQU(at(b, -3), all)
	for offset := 0; offset < skipped; offset += 32 {
		VPOR(at(b, offset), all, all)
	}
	VPTEST(top, all)
	JNZ(other)
	MOVQ(next, b)
	JMP(skip)

	place(other)
	when(b, JGE, last, done)
	end := gp(LEAQ, at(b, checked))
	CMPQ(end, last)
	CMOVQGT(last, end)
	more := here("more")
	checkAt(b)
	ADDQ(U8(32), b)
	when(b, JLT, end, more)
	JMP(skip)

	place(done)
	ok, ascii := GP8(), GP8()
	VPTEST(found, found)
	SETEQ(ok)
	VPTEST(top, signs)
	SETEQ(ascii)
	finish(ok, ascii)
}
