package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

const maxInline = 12

// viewMaker builds views without a branch on the length.
type viewMaker struct {
	masks     GPVirtual // for each length up to 13: the bytes of a view that are kept, and those that refer to a buffer
	longest   GPVirtual
	reference VecVirtual // the buffer's number and the next string's offset, in their places
}

func newViewMaker(offset GPVirtual) viewMaker {
	m := viewMaker{longest: number(maxInline + 1), reference: zeros()}
	m.masks = gp(LEAQ, table((maxInline+2)*32, 1, func(i int) int {
		length, b := i/32, i%32
		if length <= maxInline && b < 4+length || length > maxInline && (b < 8 || b >= 24) {
			return 0xff
		}
		return 0
	}))
	VPINSRD(U8(2), argument("buffer").As32(), m.reference.AsX(), m.reference.AsX())
	VPINSRD(U8(3), offset.As32(), m.reference.AsX(), m.reference.AsX())
	return m
}

// write stores a view from the string's length and its next 12 bytes, and moves the offset past the string.
func (m viewMaker) write(length GPVirtual, head Register, to Mem) {
	row, view, tail := gp(MOVQ, length), XMM(), XMM()
	CMPQ(row, m.longest)
	CMOVQHI(m.longest, row)
	SHLQ(U8(5), row)
	VPAND(index(m.masks, row, 1), head, view)
	VPAND(index(m.masks, row, 1).Offset(16), m.reference.AsX(), tail)
	VPOR(tail, view, view)
	VMOVDQU(view, to)
	VPSLLDQ(U8(12), head, tail)
	VPADDD(tail, m.reference.AsX(), m.reference.AsX())
}

func plainToViews() {
	routine("plainToViews", "(views, data []byte, pos, buffer int) (viewBytes, next int, lengthBits uint32)",
		"makes views until it nears the end of data. The last string may overrun data, and next then does.")
	views, end, data, pos, last := base("views"), length("views"), base("data"), argument("pos"), limit("data", 16)
	m := newViewMaker(gp(LEAQ, at(pos, 4)))
	i, lengthBits, gap, done := number(0), number(0), fetch(pattern(4, 0, 0, 0, 4)), label("done")
	when(i, JGE, end, done)
	loop := here("string")
	when(pos, JGT, last, done)
	n, head := load32(index(data, pos, 1)), XMM()
	VMOVDQU(index(data, pos, 1), head)
	ADDQ(U8(4), pos)
	ADDQ(n, pos)
	ORQ(n, lengthBits)
	m.write(n, head, index(views, i, 1))
	VPADDD(gap.AsX(), m.reference.AsX(), m.reference.AsX())
	ADDQ(U8(16), i)
	when(i, JLT, end, loop)
	place(done)
	finish(i, pos, lengthBits.As32())
}

func lengthsToViews() {
	routine("lengthsToViews", "(views, data []byte, pos int, lengths []uint32, buffer int) (count, next int)",
		"makes views until it nears the end of data. The last string may overrun data, and next then does.")
	views, data, pos, last := base("views"), base("data"), argument("pos"), limit("data", 16)
	lengths, end, i, done := base("lengths"), length("lengths"), number(0), label("done")
	m := newViewMaker(pos)
	when(i, JGE, end, done)
	loop := here("string")
	when(pos, JGT, last, done)
	n, head, bytes := load32(index(lengths, i, 4)), XMM(), XMM()
	VMOVD(index(lengths, i, 4), head)
	VMOVDQU(index(data, pos, 1), bytes)
	VPSLLDQ(U8(4), bytes, bytes)
	VPOR(bytes, head, head)
	m.write(n, head, at(views, 0))
	ADDQ(n, pos)
	ADDQ(U8(16), views)
	INCQ(i)
	when(i, JLT, end, loop)
	place(done)
	finish(i, pos)
}

func viewBytes() {
	routine("viewBytes", "(views []byte) (total, done int)", "sums the lengths in the first done bytes of views, four views at a time.")
	views, total, lengths := base("views"), zeros(), fetch(pattern(4, -1, 0, 0, 0))
	done := steps(length("views"), 64, func(i GPVirtual) {
		VPADDQ(vec(VPADDQ, vec(and, index(views, i, 1), lengths), vec(and, index(views, i, 1).Offset(32), lengths)), total, total)
	})
	finish(sumQuads(total), done)
}

// copyRest copies from byte start up to n, and up to 63 bytes more.
func copyRest(from, to GPVirtual, start Op, n GPVirtual) {
	k := gp(MOVQ, start)
	loop := here("rest")
	move(32, index(from, k, 1), index(to, k, 1))
	move(32, index(from, k, 1).Offset(32), index(to, k, 1).Offset(32))
	ADDQ(U8(64), k)
	when(k, JLT, n, loop)
}

// viewsToOffsets copies a string of up to reach bytes with no branch on its length.
func viewsToOffsets(reach int) {
	routine(fmt.Sprint("viewsToOffsets", reach), "(ends []int32, data []byte, size int, views []byte, buffers [][]byte) int",
		"appends a string to data[:size] for each of ends until data runs low, and returns their count. It reads 64 bytes from each view, and needs a buffer.")
	ends, count, data, last := base("ends"), length("ends"), base("data"), limit("data", 64)
	inline, buffers, i, end, zero := gp(LEAQ, at(base("views"), 4)), base("buffers"), number(0), argument("size"), number(0)
	done := label("done")
	when(i, JGE, count, done)
	loop := here("string")
	n, buffer, from := load32(at(inline, -4)), load32(at(inline, 4)), load32(at(inline, 8))
	to := sum(data, end, 0)
	ADDQ(n, end)
	when(end, JGT, last, done)
	LEAQ(index(buffer, buffer, 2), buffer)
	CMPQ(n, U8(maxInline))
	CMOVQLS(zero, buffer)
	CMOVQLS(zero, from)
	start := gp(MOVQ, index(buffers, buffer, 8))
	CMOVQLS(inline, start)
	ADDQ(start, from)
	longer := copyString(reach, from, to, n)
	MOVL(end.As32(), index(ends, i, 4))
	ADDQ(U8(16), inline)
	INCQ(i)
	when(i, JLT, count, loop)
	place(done)
	finish(i)
	longer()
}

// joinPrefixes keeps the start of the last string in registers, since loading bytes that were just
// stored in pieces stalls the CPU. The suffix is loaded from prefix bytes before its start, which puts it in place.
func joinPrefixes() {
	routine("joinPrefixes", "(dst []byte, at, lastLen int, suffixes []byte, pos int, prefixLens, suffixLens []uint32) (count, nextAt, nextPos int)",
		"appends strings, from the suffixes at pos, until one is too near an end of dst or suffixes.")
	const held = 96
	out, in := sum(base("dst"), argument("at"), 0), sum(base("suffixes"), argument("pos"), 0)
	previous := gp(MOVQ, out)
	SUBQ(argument("lastLen"), previous)
	lastOut, lastIn, firstIn, count := AllocLocal(8), AllocLocal(8), AllocLocal(8), AllocLocal(8)
	MOVQ(sum(base("dst"), limit("dst", held), 0), lastOut)
	MOVQ(sum(base("suffixes"), limit("suffixes", held), 0), lastIn)
	MOVQ(base("suffixes"), firstIn)
	MOVQ(length("prefixLens"), count)
	prefixes, suffixes, i, most := base("prefixLens"), base("suffixLens"), number(0), number(held)
	ramp := gp(LEAQ, table(2*held, 1, func(i int) int { return -(i / held) }).Offset(held))
	long, done := label("long"), label("done")
	when(out, JGT, lastOut, done)
	var start []VecVirtual
	for k := 0; k < held; k += 32 {
		start = append(start, fetch(at(previous, k)))
	}

	loop := here("string")
	when(i, JGE, count, done)
	prefix, n := load32(index(prefixes, i, 4)), load32(index(suffixes, i, 4))
	from := gp(MOVQ, in)
	SUBQ(prefix, from)
	ADDQ(prefix, n)
	when(from, JLT, firstIn, done)
	when(sum(from, n, 0), JGT, lastIn, done)
	when(sum(out, n, 0), JGT, lastOut, done)
	isSuffix, kept := gp(MOVQ, ramp), gp(MOVQ, prefix)
	CMPQ(kept, most)
	CMOVQHI(most, kept)
	SUBQ(kept, isSuffix)
	for k, part := range start {
		VPBLENDVB(fetch(at(isSuffix, 32*k)), at(from, 32*k), part, part)
		VMOVDQU(part, at(out, 32*k))
	}
	when(n, JHI, most, long)
	next := here("next")
	MOVQ(out, previous)
	ADDQ(n, out)
	LEAQ(index(from, n, 1), in)
	INCQ(i)
	JMP(loop)

	place(long)
	suffix := label("suffix")
	when(prefix, JLS, most, suffix)
	copyRest(previous, out, most, prefix)
	place(suffix)
	CMPQ(prefix, most)
	CMOVQLS(most, prefix)
	copyRest(from, out, prefix, n)
	JMP(next)

	place(done)
	SUBQ(base("dst"), out)
	SUBQ(base("suffixes"), in)
	finish(i, out, in)
}
