package kernels

import (
	"bytes"
	"math/big"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestNarrow(t *testing.T) {
	everyLength(t, 150, func(c *trial, n int) {
		width := 1 + c.IntN(2)
		want, got := c.bytes(n*width), dirty[byte](c, n*width)
		Narrow(got, placed(c, generate(n, func(i int) uint32 { return uint32(load(want, i*width) & low(8*width)) })), width)
		equal(c, want, got)
	})
}

func TestWiden128(t *testing.T) {
	number := func(littleEndian []byte) *big.Int {
		bigEndian := slices.Clone(littleEndian)
		slices.Reverse(bigEndian)
		return new(big.Int).SetBytes(bigEndian)
	}
	everyLength(t, 200, func(c *trial, n int) {
		width, bigEndian := 1+c.IntN(16), c.IntN(4) > 0
		if !bigEndian {
			width = 4 << c.IntN(2)
		}
		used, largest := 1+c.IntN(width), new(big.Int)
		src, want := []byte{}, []byte{}
		for range n {
			value := c.bytes(used)
			sign := byte(int8(value[used-1]) >> 7)
			value = append(value, bytes.Repeat([]byte{sign}, 16-used)...)
			if size := number(generate(16, func(i int) byte { return value[i] ^ sign })); size.Cmp(largest) > 0 {
				largest = size
			}
			if want = append(want, value...); bigEndian {
				slices.Reverse(value[:width])
			}
			src = append(src, value[:width]...)
		}
		got := bytesOf(dirty[wide](c, n))
		words := Widen128(got, placed(c, src), width, bigEndian)
		equal(c, string(want), string(got))
		bound := number(bytesOf(words[:]))
		require.GreaterOrEqual(c, bound.Cmp(largest), 0)
		require.Equal(c, largest.BitLen(), bound.BitLen(), "a loose bound would send every page to the exact check")
	})
}
