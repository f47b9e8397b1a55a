package kernels

import "testing"

func TestDeal(t *testing.T) {
	everyLength(t, 200, func(c *trial, n int) {
		flags, row := c.flags(n), c.IntN(64)
		tile, next := dirty[[64]uint64](c, Words(n)), dirty[[64]int32](c, Words(n))
		for i, word := range bitmapOf(flags) {
			tile[i][row] = word
		}
		wantLanes, wantTurns := []int32{}, []int32{}
		for i, set := range flags {
			next[i/64][i%64] = int32(1000 * i)
			if set {
				wantLanes, wantTurns = append(wantLanes, int32(i)), append(wantTurns, int32(1000*i))
			}
		}
		room := len(wantLanes) + c.IntN(2)*DealRoom
		lanes, turns := dirty[int32](c, room), dirty[int32](c, room)
		dealt := Deal(lanes, turns, tile, row, next)
		equal(c, wantLanes, append([]int32{}, lanes[:dealt]...))
		equal(c, wantTurns, append([]int32{}, turns[:dealt]...))
		for i, set := range flags {
			equal(c, int32(1000*i)+int32(bit(set)), next[i/64][i%64])
		}
		if asm.deal != nil && room > len(wantLanes) {
			words, _ := asm.deal(lanes, turns, tile, row, next)
			equal(c, len(tile), words)
		}
	})
}
