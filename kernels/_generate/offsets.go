package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// warm asks early for memory that will be written. Output is rarely in the cache, and only a few narrow stores can wait for it at once.
func warm(to Mem) { PREFETCHT0(to.Offset(4096)) }

// copyString copies n bytes, and up to 64 more. No branch depends on a length of up to reach.
// It returns a function that emits the rest, to be called where the routine does not run into it.
func copyString(reach int, from, to, n GPVirtual) (longer func()) {
	warm(at(to, 0))
	for k := 0; k < min(reach, 64); k += 32 {
		move(min(reach, 32), at(from, k), at(to, k))
	}
	if reach > 64 { // The string's last 64 bytes, or the first again.
		k, zero := gp(MOVQ, n), number(0)
		SUBQ(U8(64), k)
		CMOVQLT(zero, k)
		move(32, index(from, k, 1), index(to, k, 1))
		move(32, index(from, k, 1).Offset(32), index(to, k, 1).Offset(32))
	}
	long := label("long")
	when(n, JHI, U32(reach), long)
	copied := here("copied")
	return func() {
		place(long)
		copyRest(from, to, U32(min(reach, 64)), n)
		JMP(copied)
	}
}

func plainToOffsets(reach int) {
	routine(fmt.Sprint("plainToOffsets", reach), "(ends []int32, data []byte, size int, src []byte, pos int) (count, next int)",
		"appends a string to data[:size] for each of ends, until one passes the end of src or of data. Both have 64 bytes to spare.")
	ends, count, data, size, room := base("ends"), length("ends"), base("data"), argument("size"), length("data")
	in, last, i, done := sum(base("src"), argument("pos"), 0), sum(base("src"), length("src"), 0), number(0), label("done")
	when(i, JGE, count, done)
	loop := here("string")
	n, from, to := load32(at(in, 0)), gp(LEAQ, at(in, 4)), sum(data, size, 0)
	next := sum(from, n, 0)
	when(next, JHI, last, done)
	ADDQ(n, size)
	when(size, JGT, room, done)
	MOVQ(next, in)
	MOVL(size.As32(), index(ends, i, 4))
	longer := copyString(reach, from, to, n)
	INCQ(i)
	when(i, JLT, count, loop)
	place(done)
	SUBQ(base("src"), in)
	finish(i, in)
	longer()
}

func copyEntries(reach int) {
	routine(fmt.Sprint("copyEntries", reach), "(data []byte, offsets []int32, page []byte, starts, codes []uint32)",
		"copies the string of each checked code to its offset. data and page have 64 bytes to spare.")
	data, offsets, page, starts, codes := base("data"), base("offsets"), base("page"), base("starts"), base("codes")
	count, i, done := length("codes"), number(0), label("done")
	when(i, JGE, count, done)
	loop := here("string")
	from, to, n := load32(index(starts, load32(index(codes, i, 4)), 4)), load32(index(offsets, i, 4)), load32(index(offsets, i, 4).Offset(4))
	SUBL(to.As32(), n.As32())
	ADDQ(page, from)
	ADDQ(data, to)
	longer := copyString(reach, from, to, n)
	INCQ(i)
	when(i, JLT, count, loop)
	place(done)
	finish()
	longer()
}

// copyShortEntries needs no lengths, since one move covers any entry.
func copyShortEntries(reach int) {
	routine(fmt.Sprint("copyShortEntries", reach), "(data []byte, offsets []int32, page []byte, starts, codes []uint32) int",
		"is copyEntries for entries within its reach. It takes four codes at a time, and returns their count.")
	data, offsets, page, starts, codes := base("data"), base("offsets"), base("page"), base("starts"), base("codes")
	finish(steps(length("codes"), 4, func(i GPVirtual) {
		for k := 0; k < 4; k += 2 {
			pair, to := codePair(index(codes, i, 4).Offset(4*k)), codePair(index(offsets, i, 4).Offset(4*k))
			if k == 0 || reach > 16 {
				warm(index(data, to[0], 1))
			}
			for j, code := range pair {
				move(reach, index(page, load32(index(starts, code, 4)), 1), index(data, to[j], 1))
			}
		}
	}))
}

// lookupShort gathers padded entries, and a shuffle then drops the padding in each lane.
func lookupShort(width int) {
	routine(fmt.Sprint("lookupShort", width), "(dst, table []byte, codes []uint32, length int, shuffle *[16]byte) int",
		"writes the first length bytes of the entries of eight checked codes at a time, and returns their count. dst has 16 bytes to spare.")
	dst, entries, codes, shuffle, lane := base("dst"), base("table"), base("codes"), bothLanes(arrayBase("shuffle")), argument("length")
	IMUL3Q(U8(16/width), lane, lane)
	finish(steps(length("codes"), 8, func(i GPVirtual) {
		warm(at(dst, 0))
		for k := range width / 4 {
			packed := vec(VPSHUFB, shuffle, gatherCodes(width, entries, index(codes, i, 4).Offset(16*k)))
			VMOVDQU(packed.AsX(), at(dst, 0))
			VEXTRACTI128(U8(1), packed, index(dst, lane, 1))
			LEAQ(index(dst, lane, 2), dst)
		}
	}))
}
