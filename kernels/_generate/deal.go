package main

import (
	"math/bits"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
)

// deal takes eight lanes a step: it compacts their numbers and their counters by a byte of the word, and
// adds that byte's bits to the counters. A word ends with its last set bit.
func deal() {
	routine("deal", "(lanes, turns []int32, tile [][64]uint64, row int, next [][64]int32) (words, dealt int)",
		"deals whole words of a row until lanes runs low. turns is as long as lanes, and next as tile.")
	chosen := gp(LEAQ, table(8<<8, 1, func(i int) int {
		piece := uint(i / 8)
		for range i % 8 {
			piece &= piece - 1
		}
		return bits.TrailingZeros(piece) % 8
	}))
	ones := gp(LEAQ, table(8<<8, 1, func(i int) int { return i / 8 >> (i % 8) & 1 }))
	eight, sixtyFour, firstOfWord := broadcast(4, number(8)), broadcast(4, number(64)), zeros()
	lanes, turns, counters := base("lanes"), base("turns"), base("next")
	in := gp(LEAQ, index(base("tile"), argument("row"), 8))
	words, dealt, last := number(0), number(0), limit("lanes", 64+8)
	next, done := label("next"), label("done")

	loop := here("word")
	when(words, JGE, length("tile"), done)
	when(dealt, JGT, last, done)
	word := gp(MOVQ, at(in, 0))
	when(word, JEQ, U8(0), next)
	first, counter := vec(or, firstOfWord, firstOfWord), gp(MOVQ, counters)
	step := here("step")
	piece, count := GP64(), GP64()
	MOVBQZX(word.As8(), piece)
	POPCNTQ(piece, count)
	order, held := vec(VPMOVZXBD, index(chosen, piece, 8)), fetch(at(counter, 0))
	VMOVDQU(vec(VPADDD, first, order), index(lanes, dealt, 4))
	VMOVDQU(vec(VPERMD, held, order), index(turns, dealt, 4))
	VMOVDQU(vec(VPADDD, held, vec(VPMOVZXBD, index(ones, piece, 8))), at(counter, 0))
	VPADDD(eight, first, first)
	ADDQ(count, dealt)
	ADDQ(U8(32), counter)
	SHRQ(U8(8), word)
	JNE(step)

	place(next)
	VPADDD(sixtyFour, firstOfWord, firstOfWord)
	ADDQ(U32(64*8), in)
	ADDQ(U32(64*4), counters)
	INCQ(words)
	JMP(loop)
	place(done)
	finish(words, dealt)
}
