package main

import "github.com/chevron/chevron/kernels/_generate/faults"

func validUTF8() {
	routine("validUTF8", "(b []byte) (ok, ascii bool)", "checks each of at least 64 bytes against the three before it.")
	var kinds [3]vec
	for k := range kinds {
		kinds[k] = constant(func(nibble int) int { return faults.Possible(k, nibble) })
	}
	nibble, top, leadsThree, leadsFour := everyByte(15), everyByte(0x80), everyByte(0xe0-0x80), everyByte(0xf0-0x80)
	found, signs, before, v := everyByte(0), everyByte(0), everyByte(0), newVecs(4)
	seen, a, b := newVec(), newVec(), newVec()
	check := func(before, bytes vec) {
		back := func(n int, to vec) { op("VEXT", 16-n, bytes, before, to) }
		back(1, a)
		op("VUSHR", 4, a, seen)
		each("AND", 1, a, nibble, a)
		op("VUSHR", 4, bytes, b)
		for k, nibbles := range []vec{seen, a, b} {
			op("VTBL", nibbles, list(kinds[k]), nibbles)
		}
		each("AND", 1, seen, a, seen)
		each("AND", 1, seen, b, seen)
		back(2, a)
		back(3, b)
		each("UQSUB", 1, a, leadsThree, a)
		each("UQSUB", 1, b, leadsFour, b)
		each("ORR", 1, a, b, a)
		each("AND", 1, a, top, a)
		each("EOR", 1, seen, a, seen)
		each("ORR", 1, found, seen, found)
		each("ORR", 1, signs, bytes, signs)
	}

	// ASCII is skipped. Other text is checked a good way on, as a branch for each step would be mispredicted.
	const checked = 512
	p, r, spare := base("b"), newGP(), newGP()
	last, until := end("b", p, 64), fresh("MOVD", p)
	other, next, tail, done := label("other"), label("next"), label("tail"), label("done")
	loop := here("step")
	loadNext(p, v...)
	when(p, "BLS", until, other)
	each("ORR", 1, v[0], v[1], a)
	each("ORR", 1, v[2], v[3], b)
	each("ORR", 1, a, before, a)
	each("ORR", 1, a, b, a)
	each("AND", 1, a, top, a)
	anyBits(a, r, spare)
	op("CBZ", r, next)
	op("ADD", checked, p, until)
	place(other)
	for k, earlier := range append([]vec{before}, v[:3]...) {
		check(earlier, v[k])
	}
	place(next)
	op("VMOV", v[3], before)
	when(p, "BLS", last, loop)

	// The rest goes by single registers, the last of which overlaps the one before it.
	op("ADD", 48, last)
	place(tail)
	op("CMP", last, p)
	op("CSEL", "HI", last, p, p)
	op("FMOVQ", at(p, -16), before.whole())
	op("FMOVQ", at(p, 0), v[0].whole())
	check(before, v[0])
	op("BHS", done)
	op("ADD", 16, p)
	op("B", tail)

	place(done)
	each("AND", 1, signs, top, signs)
	results := []gp{newGP(), newGP()}
	for k, bad := range []vec{found, signs} {
		anyBits(bad, r, spare)
		op("CMP", 0, r)
		op("CSET", "EQ", results[k])
	}
	finish(results...)
}
