package kernels

import (
	"testing"

	"github.com/stretchr/testify/require"
)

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
