package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// A Snappy decoder is usually bound by one chain: each element's first byte, its tag, says where the next
// begins. This one breaks the chain by taking the input in batches, each in three passes with no branch
// that depends on an ordinary element:
//
//  1. find: treat every byte as a tag, and pick out the real ones by pointer doubling;
//  2. resolve: turn 16 elements at a time into a source and a destination;
//  3. copy: one load and one store for each.
//
// The batch's input is first staged in the end of dst, which is not yet written. A literal is then a copy
// like any other, and every source is a 32-bit position in dst.
//
// Long literals and four-byte offsets end a batch. They, and the elements too near an end for a batch,
// are expanded one at a time.
const (
	batchBytes  = 1024           // of input
	batchSlots  = batchBytes / 2 // an element takes two bytes or more
	maxElement  = 64             // the most that a copy or a short literal yields, and so the most that a move overshoots
	literalBias = 2 * batchBytes // a literal's operand is this less its position in the batch
	unusual     = 1 << 30        // subtracted from a source that one move does not serve, which makes it negative
	singles     = 6              // elements expanded singly after a long literal, as another is likely to follow
	longLiteral = 4096           // beyond this, Go's copy does better

	// A position in a 16-byte lane is held plus inLane. VPSHUFB then reads it as an index while it is
	// inside the lane, and gives zero once it has left.
	inLane = 0x70
	// A tag that ends the batch leads this far ahead, past anything that another tag can reach.
	stopStep = 0x70
)

type snappyDecoder struct {
	dst, src GPVirtual
	d, s     GPVirtual // positions
	batchCap Mem       // halves whenever a batch's output would reach its staged input
	moveSize Mem       // 16, or 32 after a batch of longer elements

	tags, operands Mem // from find, 16 bits each; resolve turns them into lengths and offsets
	starts         Mem // from resolve, 16 bits each, counted from d
	sources        Mem // from resolve, 32 bits each

	single, corrupt, done LabelRef
}

func snappy() {
	routine("snappy", "(dst, src []byte, d, s int, wide bool) (nextD, nextS int, ok bool)",
		"expands elements from src[s:] to dst[d:] until one is long or near an end. wide allows AVX-512.")
	const array = 2 * (batchSlots + 32)
	z := snappyDecoder{
		dst: base("dst"), src: base("src"), d: argument("d"), s: argument("s"),
		tags: AllocLocal(array), operands: AllocLocal(array), starts: AllocLocal(array), sources: AllocLocal(2 * array),
		batchCap: AllocLocal(8), moveSize: AllocLocal(8),
		single: label("single"), corrupt: label("corrupt"), done: label("done"),
	}
	MOVQ(U32(batchBytes), z.batchCap)
	MOVQ(U32(16), z.moveSize)
	budget := number(singles)
	place(z.single)
	z.expandOne(budget)
	DECQ(budget)
	JNZ(z.single)

	batch, noBatch := here("batch"), label("noBatch")
	size := limit("src", maxElement)
	SUBQ(z.s, size)
	CMPQ(size, z.batchCap)
	CMOVQGT(z.batchCap, size)
	ANDQ(I8(-32), size)
	JLE(noBatch)
	stage := limit("dst", maxElement)
	SUBQ(size, stage)
	tooBig := label("tooBig")
	when(stage, JLE, z.d, tooBig)
	count, used := z.find(size, stage)
	total, nearby := z.resolve(count, stage)
	when(sum(z.d, total, 16+maxElement), JGT, stage, tooBig)
	ADDQ(used, z.s)
	whole := AllocLocal(8)
	SUBQ(size, used)
	MOVQ(used, whole)
	z.copyBatch(count, total, nearby)
	ADDQ(total, z.d)
	when(whole, JGE, U8(0), batch)
	MOVQ(U32(1), budget)
	JMP(z.single)

	place(tooBig)
	SHRQ(U8(1), size)
	MOVQ(size, z.batchCap)
	JMP(batch)
	place(noBatch)
	MOVQ(I32(-1), budget)
	JMP(z.single)

	place(z.done)
	finish(z.d, z.s, number(1).As8())
	place(z.corrupt)
	finish(z.d, z.s, number(0).As8())
}

// expandOne expands the element at s, or leaves for Go.
func (z *snappyDecoder) expandOne(budget GPVirtual) {
	literal, long, twoBytes, check, next := label("literal"), label("long"), label("twoBytes"), label("check"), label("next")
	when(z.s, JGT, limit("src", 8+maxElement), z.done)
	when(z.d, JGT, limit("dst", maxElement), z.done)
	in, out := sum(z.src, z.s, 0), sum(z.dst, z.d, 0)
	tag := gp(MOVBQZX, at(in, 0))
	n, offset := gp(MOVQ, tag), GP64()
	SHRQ(U8(2), n)
	TESTB(U8(3), tag.As8())
	JZ(literal)
	TESTB(U8(1), tag.As8())
	JZ(twoBytes)
	fourBytes := label("fourBytes")
	TESTB(U8(2), tag.As8())
	JNZ(fourBytes)
	ANDQ(U8(7), n)
	ADDQ(U8(3), n)
	SHRQ(U8(5), tag)
	SHLQ(U8(8), tag)
	MOVBQZX(at(in, 1), offset)
	ORQ(tag, offset)
	ADDQ(U8(2), z.s)
	JMP(check)
	place(fourBytes)
	MOVL(at(in, 1), offset.As32())
	ADDQ(U8(5), z.s)
	JMP(check)
	place(twoBytes)
	MOVWQZX(at(in, 1), offset)
	ADDQ(U8(3), z.s)
	place(check)
	when(offset, JHI, z.d, z.corrupt)
	LEAQ(index(z.d, n, 1).Offset(1), z.d)
	from := gp(MOVQ, out)
	SUBQ(offset, from)
	z.copyAny(from, out, offset, next)

	place(literal)
	when(n, JGE, U8(60), long)
	move(32, at(in, 1), at(out, 0))
	move(32, at(in, 33), at(out, 32))
	LEAQ(index(z.d, n, 1).Offset(1), z.d)
	LEAQ(index(z.s, n, 1).Offset(2), z.s)
	JMP(next)

	place(long)
	extra := gp(LEAQ, at(n, -59))
	MOVL(at(in, 1), n.As32())
	bits := gp(MOVQ, extra)
	SHLQ(U8(3), bits)
	BZHIQ(bits, n, n)
	when(n, JGE, U32(longLiteral), z.done)
	nextD, nextS := sum(z.d, n, 1), sum(z.s, n, 2)
	ADDQ(extra, nextS)
	when(nextD, JGT, limit("dst", maxElement), z.done)
	when(nextS, JGT, limit("src", maxElement), z.done)
	MOVQ(nextD, z.d)
	MOVQ(nextS, z.s)
	ADDQ(extra, in)
	loop := here("loop")
	move(32, at(in, 1), at(out, 0))
	move(32, at(in, 33), at(out, 32))
	ADDQ(U8(64), in)
	ADDQ(U8(64), out)
	SUBQ(U8(64), n)
	JGE(loop)
	MOVQ(U32(singles), budget)
	place(next)
}

// find stages up to size bytes of input and lists the elements that start in them. It returns how many
// there are and how many bytes they take: fewer than size only if a tag stopped it.
func (z *snappyDecoder) find(size, stage GPVirtual) (count, used GPVirtual) {
	f := finder{sum(z.src, z.s, 0), sum(z.dst, stage, 0), size, number(0), number(0), label("listed")}
	narrow, wide := label("narrow"), GP8()
	Load(Param("wide"), wide)
	TESTB(wide, wide)
	JZ(narrow)
	TESTB(U8(32), size.As8())
	JNZ(narrow)
	z.findWide(f)
	place(narrow)
	z.findNarrow(f)
	place(f.listed)

	// One-byte literals fill the last group of 16.
	VMOVDQU(zeros(), z.tags.Idx(f.count, 2))
	move(32, pattern(2, literalBias), z.operands.Idx(f.count, 2))
	return f.count, f.used
}

type finder struct {
	in, staged, size, count, used GPVirtual
	listed                        LabelRef
}

// advance ends a step of the loop. The low byte of entry is where the next step's first tag lies, plus
// bias; or where in this step a tag stopped the batch, plus stopBias.
func (f finder) advance(entry VecVirtual, step, bias, stopBias int, loop LabelRef) {
	exit, stopped := GP64(), label("stopped")
	VMOVD(entry.AsX(), exit.As32())
	MOVBQZX(exit.As8(), exit)
	when(exit, JGE, U32(stopBias), stopped)
	ADDQ(U8(step), f.used)
	when(f.used, JLT, f.size, loop)

	for k := 0; k < maxElement; k += 32 { // The last literal may run on.
		move(32, index(f.in, f.used, 1).Offset(k), index(f.staged, f.used, 1).Offset(k))
	}
	LEAQ(index(f.used, exit, 1).Offset(-bias), f.used)
	JMP(f.listed)
	place(stopped)
	LEAQ(index(f.used, exit, 1).Offset(-stopBias), f.used)
	DECQ(f.count)
	JMP(f.listed)
}

// findNarrow is the loop of find for AVX2, whose shuffles work within lanes of 16 bytes. A step is one chain of shuffles,
// too long for the CPU to overlap with the next. So each round does a third of each of three steps, and reads up to
// maxElement bytes past the batch.
func (z *snappyDecoder) findNarrow(f finder) {
	entry := XMM() // in every word: the first tag at or after the start of the lane, under a byte that selects zero
	VMOVDQU(pattern(1, inLane, 0xff), entry)
	const unbias = literalBias + 0xff00 + inLane
	literalBase := fetch(table(16, 2, func(i int) int { return unbias - 1 - i/8*16 }))

	input := index(f.in, f.used, 1)
	positions, jumps := followJumps(jumpsAt(input), entry), jumpsAt(input.Offset(32))
	loop, exit := here("find"), XMM()
	VMOVDQA(entry, exit)
	next := followJumps(jumps, entry)
	for k, later := range jumpsAt(input.Offset(64)) {
		VMOVDQA(later, jumps[k])
	}
	z.list(f, input, positions, literalBase)
	VMOVDQA(next, positions)
	f.advance(exit, 32, inLane, inLane+stopStep-32, loop)
}

// jumpsAt treats each of 32 bytes as a tag. Result k leads from each position to the tag 2^k elements on, or to the first
// tag past the lane. Positions only grow, so a maximum keeps the one that has left.
func jumpsAt(input Mem) []VecVirtual {
	bytes := fetch(input)
	kind := vec(and, pattern(1, 3), bytes)
	literalLen := vec(and, lookUp(pattern(1, 63, 0, 0, 0), kind), vec(VPSRLW, U8(2), bytes))
	step := vec(VPADDB, literalLen, lookUp(pattern(1, 2, 2, 3, stopStep), kind))
	isLong := vec(VPCMPGTB, pattern(1, 59), literalLen)
	step = vec(VPMAXUB, step, vec(and, pattern(1, stopStep), isLong))
	jumps := []VecVirtual{vec(VPADDB, perLane(func(i int) int { return inLane + i }), step)}
	for k := range 3 {
		jumps = append(jumps, vec(VPMAXUB, jumps[k], vec(VPSHUFB, jumps[k], jumps[k])))
	}
	return jumps
}

// followJumps returns, in word j of each lane, the position of the lane's j-th tag. It moves entry on to the next step.
func followJumps(jumps []VecVirtual, entry VecVirtual) VecVirtual {
	cross := func(from, jump, to Register) {
		reached := XMM()
		VPSHUFB(from, jump, reached)
		VPMAXUB(from, reached, reached)
		VPSUBB(pattern(2, 16), reached, to)
	}
	second, upper, positions := XMM(), XMM(), YMM()
	cross(entry, jumps[3].AsX(), second)
	VMOVDQA(entry, positions.AsX())
	VINSERTI128(U8(1), second, positions, positions)
	VEXTRACTI128(U8(1), jumps[3], upper)
	cross(second, upper, entry)

	for k := range 3 { // Word j takes the jumps that add up to j.
		takes := perLane(func(i int) int { return -(i / 2 >> k & 1) })
		positions = vec(VPMAXUB, positions, vec(and, takes, vec(VPSHUFB, positions, jumps[k])))
	}
	return positions
}

// list stages a step's input, and appends the tags and operands of its elements.
func (z *snappyDecoder) list(f finder, input Mem, positions, literalBase VecVirtual) {
	bytes, count := fetch(input), f.count
	VMOVDQU(bytes, index(f.staged, f.used, 1))
	tags := vec(VPSHUFB, positions, bytes)
	operands := vec(or, vec(VPSHUFB, positions, fetch(input.Offset(1))),
		vec(VPSLLW, U8(8), vec(VPSHUFB, positions, fetch(input.Offset(2)))))
	isLiteral := vec(VPCMPEQW, pattern(2, 0), vec(VPSLLW, U8(14), tags))
	operands = blend(isLiteral, vec(VPSUBW, positions, literalBase), operands)
	VPSUBW(pattern(2, 32), literalBase, literalBase)

	inside, first := GP64(), GP64()
	VPMOVMSKB(positions, inside.As32())
	NOTL(inside.As32())
	MOVWLZX(inside.As16(), first.As32())
	POPCNTL(first.As32(), first.As32())
	POPCNTL(inside.As32(), inside.As32())
	ADDQ(count, first)
	VMOVDQU(tags.AsX(), z.tags.Idx(count, 2))
	VEXTRACTI128(U8(1), tags, z.tags.Idx(first, 2))
	VMOVDQU(operands.AsX(), z.operands.Idx(count, 2))
	VEXTRACTI128(U8(1), operands, z.operands.Idx(first, 2))
	ADDQ(inside, count)
}

// resolve gives each listed element a start and a source, and returns the bytes that they yield.
// A source is negative unless one move serves it and it lies inside dst.
func (z *snappyDecoder) resolve(count, stage GPVirtual) (total, nearby GPVirtual) {
	distance := gp(LEAQ, at(stage, literalBias))
	SUBQ(z.d, distance)
	stageLow := broadcast(2, distance)
	SHRQ(U8(16), distance)
	stageHigh, d, carry, zero := broadcast(2, distance), broadcast(4, z.d), zeros(), zeros()

	moveSize, near := broadcast(2, gp(MOVQ, z.moveSize)), zeros()

	i := number(0)
	loop := here("resolve")
	tags, operands := fetch(z.tags.Idx(i, 2)), fetch(z.operands.Idx(i, 2))
	kind := vec(and, pattern(2, 3), tags)
	isLiteral, isShort := vec(VPCMPEQW, zero, kind), vec(VPCMPEQW, pattern(2, 1), kind)
	field := vec(VPSRLW, U8(2), tags)
	lengths := blend(isShort, vec(VPADDW, pattern(2, 4), vec(and, pattern(2, 7), field)), vec(VPADDW, pattern(2, 1), field))
	offsets := blend(vec(VPSLLW, U8(8), isShort), vec(VPSLLW, U8(3), vec(and, pattern(2, 0xe0), tags)), operands)

	ends := running(VPADDW, 2, lengths, carry)
	starts := vec(VPSUBW, lengths, ends)
	VMOVDQU(starts, z.starts.Idx(i, 2))
	VMOVDQU(lengths, z.tags.Idx(i, 2))
	VMOVDQU(offsets, z.operands.Idx(i, 2))
	VPSUBW(vec(VPCMPEQW, zero, vec(VPSUBUSW, pattern(2, 16), offsets)), near, near)

	isUsual := vec(VPCMPEQW, zero, vec(VPSUBUSW, vec(VPMINUW, moveSize, offsets), lengths))
	high := vec(VPADDW, vec(and, stageHigh, isLiteral), vec(andNot, pattern(2, -unusual>>16), isUsual))
	low := blend(isLiteral, stageLow, starts)
	for half, widen := range []instruction{VPUNPCKLWD, VPUNPCKHWD} {
		sources := vec(VPADDD, d, vec(VPSUBD, vec(widen, zero, offsets), vec(widen, high, low)))
		VMOVDQU(sources.AsX(), z.sources.Idx(i, 4).Offset(16*half))
		VEXTRACTI128(U8(1), sources, z.sources.Idx(i, 4).Offset(16*half+32))
	}
	ADDQ(U8(16), i)
	when(i, JLE, count, loop)
	return gp(MOVWQZX, z.starts.Idx(count, 2)), sumQuads(vec(binaryOp(VPSADBW), zero, near))
}
