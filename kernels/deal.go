package kernels

import "math/bits"

// DealRoom is the spare values in its outputs with which Deal is fastest.
const DealRoom = 64 + 8

// Deal visits the set bits in one row of a bit matrix, whose i-th 64 columns are tile[i][row]. For each it writes
// the column to lanes and that column's counter to turns, and adds one to the counter. It returns how many it
// wrote. The rest of lanes and turns is scratch.
func Deal(lanes, turns []int32, tile [][64]uint64, row int, next [][64]int32) (dealt int) {
	turns, next, row = turns[:len(lanes)], next[:len(tile)], row&63
	words := 0
	if asm.deal != nil {
		words, dealt = asm.deal(lend(lanes), lend(turns), lend(tile), row, lend(next))
	}
	for ; words < len(tile); words++ {
		first, counters := int32(64*words), &next[words]
		for word := tile[words][row]; word != 0; word &= word - 1 {
			bit := bits.TrailingZeros64(word) & 63
			lanes[dealt], turns[dealt] = first+int32(bit), counters[bit]
			counters[bit]++
			dealt++
		}
	}
	return dealt
}
