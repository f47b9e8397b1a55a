package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// The method is Keiser and Lemire's ("Validating UTF-8 in less than one instruction per byte"). Nearly
// every fault shows in three nibbles of two neighbouring bytes. Each kind of fault has a bit, each nibble
// looks up the kinds that it could be part of, and a bit that survives all three is a fault.
//
// A fault lists, in hexadecimal digits, the first byte's high and low nibble and the second byte's high one.
var faults = [8][3]string{
	{"cdef", anyNibble, "01234567cdef"}, // a leading byte with no continuation
	{"01234567", anyNibble, "89ab"},     // a continuation of ASCII
	{"c", "01", "89ab"},                 // two bytes where one would do
	{"e", "0", "89"},                    // three where two would
	{"e", "d", "ab"},                    // a surrogate
	{"f", "056789abcdef", "8"},          // four where three would, or past U+10FFFF
	{"f", "456789abcdef", "9ab"},        // past U+10FFFF
	{"89ab", anyNibble, "89ab"},         // two continuations: a fault unless a longer character is under way, and then required
}

const anyNibble = "0123456789abcdef"

func validUTF8() {
	routine("validUTF8", "(b []byte) (done int, ok bool)",
		"checks b[3:3+done], each byte against the three before it, in steps of 64.")
	var kinds [3]VecVirtual
	for k := range kinds {
		kinds[k] = fetch(perLane(func(nibble int) (possible int) {
			for bit, fault := range faults {
				for _, digit := range []byte(fault[k]) {
					if digit == anyNibble[nibble] {
						possible |= 1 << bit
					}
				}
			}
			return possible
		}))
	}
	b, nibble, top, found := base("b"), fetch(pattern(1, 15)), fetch(pattern(1, 0x80)), zeros()
	leadsThree, leadsFour := fetch(pattern(1, 0xe0-0x80)), fetch(pattern(1, 0xf0-0x80))
	high := func(v VecVirtual) VecVirtual { return vec(and, nibble, vec(VPSRLW, U8(4), v)) }
	done := steps(limit("b", 3), 64, func(i GPVirtual) {
		back := func(offset, n int) Mem { return index(b, i, 1).Offset(3 + offset - n) }
		ascii, signs := label("ascii"), GP32()
		VPMOVMSKB(vec(or, back(0, 3), vec(or, back(0, 0), fetch(back(32, 0)))), signs)
		TESTL(signs, signs)
		JZ(ascii)
		for offset := 0; offset < 64; offset += 32 {
			first := fetch(back(offset, 1))
			seen := vec(and, vec(VPSHUFB, high(first), kinds[0]), vec(VPSHUFB, vec(and, nibble, first), kinds[1]))
			seen = vec(and, seen, vec(VPSHUFB, high(fetch(back(offset, 0))), kinds[2]))
			underWay := vec(or, vec(VPSUBUSB, leadsThree, fetch(back(offset, 2))), vec(VPSUBUSB, leadsFour, fetch(back(offset, 3))))
			VPOR(vec(xor, seen, vec(and, top, underWay)), found, found)
		}
		place(ascii)
	})
	ok := GP8()
	VPTEST(found, found)
	SETEQ(ok)
	finish(done, ok)
}
