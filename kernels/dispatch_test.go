package kernels

import (
	"testing"

	"github.com/stretchr/testify/require"
)

// A routine may hand anything back to Go, so a right answer does not show that it did the work.
func TestEachTableTakesOrdinaryValues(t *testing.T) {
	const n = 64 * 100
	dst, src, codes, bitmap := make([]byte, 16*n), make([]byte, 16*n), make([]uint32, n), make([]uint64, n/64)
	for _, r := range tables[1:] {
		most := func(name string, done int) { require.Greater(t, done, n*9/10, "%s: %s", r.name, name) }
		most("unpack32", r.unpack32(codes, src, 27, &layouts32[27]))
		most("unpack64", r.unpack64(as[uint64](dst)[:n], src, 7, &layouts64[7]))
		most("between32", r.between32(bitmap, as[float32](src)[:n], 0, 0))
		most("between64", r.between64(bitmap, as[float64](src)[:n], 0, 0))
		most("lookupSmall", r.lookupSmall[4](dst, new([32]byte), codes))
		for _, width := range []int{4, 8} {
			most("lookup", r.lookup[width](dst, src, codes))
			most("inRange", r.inRange[width](bitmap, src, n, 0, 0)) // which sets every bit
			words, _ := r.compact[width](dst, src, bitmap)
			most("compact", 64*words)
			words, _ = r.spread[width](dst[:n*width], src[:n*width], bitmap)
			most("spread", n-64*words)
		}
		require.NotNil(t, r.validUTF8)
	}
}

func TestArraysStayOnTheStack(t *testing.T) {
	require.Zero(t, testing.AllocsPerRun(10, func() {
		var codes [128]uint32
		var values, table [512]byte
		var mask, bitmap [2]uint64
		Unpack32(codes[:], table[:], 3)
		RunsToCodes(codes[:], table[:], 3)
		PrefixSum32(codes[:], 0, 0)
		Lookup(values[:], table[:8], codes[:], 4)
		LookupBits(bitmap[:], table[:8], codes[:])
		InRange(mask[:], values[:], 4, 0, 1)
		CompressBits(bitmap[:], bitmap[:], mask[:])
		Compact(values[:], values[:], mask[:], 4)
		Spread(values[:], values[:], mask[:], 128, 4)
		ValidUTF8(values[:])
	}))
}

// At some depth the stack grows, and so moves, just as an array on it is lent. The race detector's pointer checks add calls at which it can.
func TestLendingSurvivesAMovingStack(t *testing.T) {
	var sumAt func(depth int) uint32
	sumAt = func(depth int) uint32 {
		if depth > 0 {
			return sumAt(depth - 1)
		}
		var v [16]uint32
		PrefixSum32(v[:], 1, 0)
		return v[15]
	}
	for depth := range 2000 {
		sum := make(chan uint32)
		go func() { sum <- sumAt(depth) }()
		require.EqualValues(t, 16, <-sum, "at depth %d", depth)
	}
}
