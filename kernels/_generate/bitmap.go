package main

import (
	"math/bits"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

func countWords() {
	routine("countWords", "(b []uint64) (count, done int)", "counts the set bits of the first done words, four at a time.")
	b, total, zero := base("b"), zeros(), zeros()
	nibble, counts := fetch(pattern(1, 15)), fetch(perLane(func(i int) int { return bits.OnesCount(uint(i)) }))
	done := steps(length("b"), 4, func(i GPVirtual) {
		words := fetch(index(b, i, 8))
		low, high := vec(VPSHUFB, vec(and, nibble, words), counts), vec(VPSHUFB, vec(and, nibble, vec(VPSRLW, U8(4), words)), counts)
		VPADDQ(vec(binaryOp(VPSADBW), zero, vec(VPADDB, low, high)), total, total)
	})
	finish(sumQuads(total), done)
}

// closingMoves plans how the set bits of mask close up. Each must move down by the count of clear bits
// below it. Round k moves by 2^k those bits whose count has bit k set; the result lists them for each round.
func closingMoves(mask VecVirtual) (moves []VecVirtual) {
	gaps := vec(VPSLLQ, U8(1), vec(xor, pattern(1, 0xff), mask))
	for round := range 6 {
		odd := gaps // becomes the parity of the gaps at or below each bit
		for shift := 1; shift < 64; shift *= 2 {
			odd = vec(xor, odd, vec(VPSLLQ, U8(shift), odd))
		}
		moving := vec(and, odd, mask)
		moves = append(moves, moving)
		if round < 5 {
			mask = vec(or, vec(xor, moving, mask), vec(VPSRLQ, U8(1<<round), moving))
			gaps = vec(andNot, gaps, odd)
		}
	}
	return moves
}

// eachFourWords emits dst[i] = f(src[i], mask[i]).
func eachFourWords(name string, f func(word, mask VecVirtual) VecVirtual) {
	routine(name, "(dst, src, mask []uint64) int", "applies "+name+" to four words at a time, and returns their count.")
	dst, src, mask := base("dst"), base("src"), base("mask")
	finish(steps(length("mask"), 4, func(i GPVirtual) {
		VMOVDQU(f(fetch(index(src, i, 8)), fetch(index(mask, i, 8))), index(dst, i, 8))
	}))
}

func squeeze(word, mask VecVirtual) VecVirtual {
	word = vec(and, mask, word)
	for round, moving := range closingMoves(mask) {
		moved := vec(and, moving, word)
		word = vec(or, vec(xor, moved, word), vec(VPSRLQ, U8(1<<round), moved))
	}
	return word
}

func stretch(word, mask VecVirtual) VecVirtual {
	moves := closingMoves(mask)
	for round := len(moves) - 1; round >= 0; round-- {
		word = vec(or, vec(andNot, word, moves[round]), vec(and, moves[round], vec(VPSLLQ, U8(1<<round), word)))
	}
	return vec(and, mask, word)
}

// ranks writes eight results at a time, wanted or not, so that few branches depend on the bitmap.
func ranks() {
	routine("ranks", "(dst []int32, at, of []uint64) (words, count, before int)",
		"ranks by whole words until dst runs low. It returns how many words it took, and the set bits of both among them.")
	dst, marked, of := base("dst"), base("at"), base("of")
	words, count, before, last, next, done := number(0), number(0), number(0), limit("dst", 8), label("next"), label("done")
	loop := here("word")
	when(words, JGE, length("at"), done)
	marks, word := gp(MOVQ, index(marked, words, 8)), gp(MOVQ, index(of, words, 8))
	left := gp(POPCNTQ, marks)
	JZ(next)
	when(sum(count, left, 0), JGT, last, done)
	out := gp(LEAQ, index(dst, count, 4))
	ADDQ(left, count)
	countDown(left, 8, func() {
		for k := range 8 {
			rank := gp(TZCNTQ, marks)
			BLSRQ(marks, marks)
			BZHIQ(rank, word, rank)
			POPCNTQ(rank, rank)
			ADDQ(before, rank)
			MOVL(rank.As32(), at(out, 4*k))
		}
		ADDQ(U8(32), out)
	})
	place(next)
	ADDQ(gp(POPCNTQ, word), before)
	INCQ(words)
	JMP(loop)
	place(done)
	finish(words, count, before)
}
