package main

import "fmt"

// These match the type layout in kernels, which describes two registers of 16 bytes.
const (
	layoutShift, layoutStarts, layoutSize = 32, 64, 80
	// A group of eight values reads up to this far past its end.
	unpackOverread = 17
)

// unpack shuffles each value's bytes into its element and shifts it down. A wide value may end in the byte
// after those; a second copy, one byte on, supplies it.
func unpack(width int) {
	routine(fmt.Sprint("unpack", 8*width), fmt.Sprintf("(dst []uint%d, src []byte, bitWidth int, layouts *[%d][%d]byte) (done int)", 8*width, width/4, layoutSize),
		"unpacks groups of eight values while they are well inside src, and returns the count of values.")
	dst, src, bitWidth, layouts, lastGroup := base("dst"), base("src"), argument("bitWidth"), argument("layouts"), length("dst")
	lastByte, done, scratch := end("src", src, unpackOverread), fresh("MOVD", 0), fresh("MOVD", 8)
	op("SUB", bitWidth, lastByte)
	op("SUB", 8, lastGroup)
	zero, eight, ones := everyByte(0), broadcast(width, scratch), fresh("MOVD", -1)
	op("NEG", bitWidth, scratch)
	op("LSR", scratch, ones)
	mask := broadcast(width, ones)

	type lane struct {
		shuffle, down, up vec
		start             gp
	}
	var lanes []lane
	for k := range width / 2 {
		first := k / 2 * layoutSize
		l := lane{fetch(at(layouts, first+k%2*16)), fetch(at(layouts, first+layoutShift+k%2*16)), newVec(), fresh("MOVD", at(layouts, first+layoutStarts+k%2*8))}
		each("SUB", width, eight, l.down, l.up)
		each("SUB", width, zero, l.down, l.down)
		lanes = append(lanes, l)
	}
	values, more := newVecs(len(lanes)), newVec()
	part := func(l lane, offset int, shift, to vec) {
		op("FMOVQ", at(scratch, offset), to.whole())
		op("VTBL", l.shuffle, list(to), to)
		each("USHL", width, to, shift, to)
	}
	loops, stop := []string{label("narrow"), label("wide")}, label("stop")
	when(bitWidth, "BGT", 8*width-7, loops[1])
	for wide, loop := range loops {
		place(loop)
		when(done, "BGT", lastGroup, stop)
		when(src, "BGT", lastByte, stop)
		for k, l := range lanes {
			op("ADD", l.start, src, scratch)
			part(l, 0, l.down, values[k])
			if wide == 1 {
				part(l, 1, l.up, more)
				each("ORR", 1, values[k], more, values[k])
			}
			each("AND", 1, values[k], mask, values[k])
		}
		storeNext(dst, values...)
		op("ADD", bitWidth, src)
		op("ADD", 8, done)
		op("B", loop)
	}
	place(stop)
	finish(done)
}

// lookup loads each entry apart, as NEON has no gather, and loads codes and stores values in pairs.
func lookup(width int) {
	routine(fmt.Sprint("lookup", width), "(dst, table []byte, codes []uint32) (done int)",
		"looks up eight checked codes at a time, and returns their count.")
	dst, entries, codes, n, first, second, wide := base("dst"), base("table"), base("codes"), length("codes"), newGP(), newGP(), newVecs(2)
	pair := fmt.Sprintf("(%s, %s)", first, second)
	steps(n, 8, func() {
		for k := 0; k < 8; k += 2 {
			op("LDPW", at(codes, 4*k), pair)
			for i, code := range []gp{first, second} {
				if width == 16 {
					op("ADD", shifted(code, width), entries, code)
					op("FMOVQ", at(code, 0), wide[i].whole())
				} else {
					op(map[int]string{4: "MOVWU", 8: "MOVD"}[width], index(entries, code, width), code)
				}
			}
			if width == 16 {
				op("FSTPQ", fmt.Sprintf("(%s, %s)", wide[0].whole(), wide[1].whole()), at(dst, k*width))
			} else {
				op(map[int]string{4: "STPW", 8: "STP"}[width], pair, at(dst, k*width))
			}
		}
		op("ADD", 32, codes)
		op("ADD", 8*width, dst)
	})
	finish(n)
}

// lookupSmall holds the table in two registers, and turns each code into the places of its entry's bytes.
func lookupSmall(width int) {
	routine(fmt.Sprint("lookupSmall", width), "(dst []byte, table *[32]byte, codes []uint32) (done int)",
		"looks up 16 checked codes at a time in a table of at most 32 bytes, and returns their count.")
	dst, codes, n, entries, v := base("dst"), base("codes"), length("codes"), newVecs(2), newVecs(4)
	loadNext(argument("table"), entries...)
	var lowByte, within vec
	if width == 4 {
		lowByte, within = constant(func(i int) int { return i &^ 3 }), constant(func(i int) int { return i & 3 })
	}
	steps(n, 16, func() {
		loadNext(codes, v...)
		if width == 1 {
			narrow(v, v[0])
		}
		for _, places := range v[:width] {
			if width == 4 {
				op("VSHL", 2, places.of(4), places.of(4))
				op("VTBL", lowByte, list(places), places)
				each("ORR", 1, places, within, places)
			}
			op("VTBL", places, list(entries...), places)
		}
		storeNext(dst, v[:width]...)
	})
	finish(n)
}

// largest emits the unsigned maximum, over whole steps of 64 bytes.
func largest(name, element string, width int) {
	routine(name, "(v []"+element+") (top uint64, done int)", "returns the largest of the first done values, which fill whole steps of 64 bytes.")
	p, n, v, top := base("v"), length("v"), newVecs(4), everyByte(0)
	steps(n, 64/width, func() {
		loadNext(p, v...)
		each("UMAX", width, v[0], v[1], v[0])
		each("UMAX", width, v[2], v[3], v[2])
		each("UMAX", width, v[0], v[2], v[0])
		each("UMAX", width, top, v[0], top)
	})
	for half := 8; half >= width; half /= 2 {
		op("VEXT", half, top, top, v[0])
		each("UMAX", width, top, v[0], top)
	}
	result := fresh("VMOV", top.quad(0))
	op("AND", 1<<(8*width)-1, result)
	finish(result, n)
}
