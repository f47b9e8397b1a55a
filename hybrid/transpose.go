package hybrid

import (
	"github.com/chevron/chevron/internal/base/pool"
	"github.com/chevron/chevron/kernels"
)

// transpose lists the entries in row order. For each it gives the lane and the index of the value,
// and for each row, in ends, the number of entries up to and including it.
//
// In-map bits are a matrix with a line for each lane. Turned 64 rows at a time, it has a line for
// each row, whose set bits are that row's lanes in ascending key order. A lane's values are in row
// order, so each time the lane comes up its next value is the right one. All writes are sequential.
func transpose(ends, laneOf, valueOf []int32, lanes []lane, inMap []uint64, mem *pool.Pool) {
	words := kernels.Words(len(lanes))
	tileBlock, nextBlock := mem.Get(64*8*words), mem.Get(64*4*words)
	defer tileBlock.Release()
	defer nextBlock.Release()
	tile, next := pool.As[[64]uint64](tileBlock.Bytes), pool.As[[64]int32](nextBlock.Bytes)
	for i, l := range lanes {
		next[i/64][i%64] = l.first
	}
	n := 0
	for top := 0; top < len(ends); top += 64 {
		for w := range tile {
			some := lanes[64*w : min(64*w+64, len(lanes))]
			for i, l := range some {
				at := uint(l.firstBit + top) // bits past the lane's end turn into rows that nobody reads
				tile[w][i] = inMap[at/64]>>(at%64) | inMap[at/64+1]<<1<<(63-at%64)
			}
			clear(tile[w][len(some):])
			transposeBits(&tile[w])
		}
		for row := range min(64, len(ends)-top) {
			n += kernels.Deal(laneOf[n:], valueOf[n:], tile, row, next)
			ends[top+row] = int32(n)
		}
	}
}

// transposeBits swaps bit j of word i with bit i of word j, by exchanging ever smaller corner blocks.
func transposeBits(m *[64]uint64) {
	mask := uint64(1<<32 - 1)
	for size := 32; size > 0; size /= 2 {
		for i := 0; i < 64; i = (i + size + 1) &^ size {
			differ := (m[i&63]>>(size&63) ^ m[(i+size)&63]) & mask
			m[i&63] ^= differ << (size & 63)
			m[(i+size)&63] ^= differ
		}
		mask ^= mask << (size / 2)
	}
}
