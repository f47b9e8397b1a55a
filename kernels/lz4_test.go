package kernels

import (
	"bytes"
	"encoding/binary"
	"slices"
	"testing"

	"github.com/pierrec/lz4/v4"
	"github.com/stretchr/testify/require"
)

// A codec pairs a kernel with an independent decoder, which returns nil for what it refuses.
type codec struct {
	expand func(dst, src []byte) bool
	oracle func(src []byte, size int) []byte
}

// check requires that whatever the kernel accepts is what the oracle gives, and that it accepts what is valid.
func (k codec) check(c *trial, src []byte, size int, valid bool) {
	if max(size, len(src)) > regionSize/2 {
		return
	}
	want, verdicts := k.oracle(src, size), []bool{}
	c.run(func() {
		dst := dirty[byte](c, size)
		ok := k.expand(dst, placed(c, src))
		require.True(c, ok || !valid, Implementation())
		require.True(c, !ok || want != nil && bytes.Equal(want, dst), "%s: %x", Implementation(), src[:min(len(src), 200)])
		verdicts = append(verdicts, ok)
	})
	require.Len(c, slices.Compact(verdicts), 1, "the assembly and its twin disagree")
}

// checkDamaged checks a valid stream, and then copies that are cut, overwritten or given the wrong size.
func (k codec) checkDamaged(c *trial, src []byte, size, copies int) {
	k.check(c, src, size, true)
	k.check(c, src, max(0, size+c.IntN(3)-1), false)
	k.check(c, src[:c.IntN(len(src))], size, false)
	for range copies {
		damaged := slices.Clone(src)
		copy(damaged[c.IntN(1+c.IntN(len(src))):], [][]byte{c.bytes(1), {0, 0}, {0xff}}[c.IntN(3)])
		k.check(c, damaged, size, false)
	}
}

var lz4Codec = codec{LZ4, func(src []byte, size int) []byte {
	dst := make([]byte, size)
	if n, err := lz4.UncompressBlock(src, dst); err != nil || n != size {
		return nil
	}
	return dst
}}

// randomSequences returns an LZ4 block with lengths and offsets of every kind, and its size.
func randomSequences(c *trial, least int) (block []byte, size int) {
	pick := func(choices ...int) int { return choices[c.IntN(len(choices))] }
	longest, farthest := pick(5, 15, 20, 80, 700), pick(8, 20, 100, 1<<16-1)
	more := func(length int) {
		if length >= 15 {
			block = append(append(block, bytes.Repeat([]byte{255}, (length-15)/255)...), byte((length-15)%255))
		}
	}
	for {
		literals, match := max(c.IntN(longest), 1-size), c.IntN(longest)*int(bit(size < least))
		block = append(block, byte(min(literals, 15)<<4|min(match, 15)))
		more(literals)
		if block = append(block, c.bytes(literals)...); size >= least {
			return block, size + literals
		}
		block = binary.LittleEndian.AppendUint16(block, uint16(1+c.IntN(min(size+literals, farthest))))
		more(match)
		size += literals + match + 4
	}
}

func TestLZ4(t *testing.T) {
	c := newTrial(t)
	for least := range 500 {
		block, size := randomSequences(c, least*(1+least%2*20))
		lz4Codec.checkDamaged(c, block, size, 6)
	}
	for _, text := range sampleTexts(c, 200_000) {
		block := make([]byte, lz4.CompressBlockBound(len(text)))
		n, err := lz4.CompressBlock(text, block, nil)
		require.NoError(t, err)
		lz4Codec.check(c, block[:n], len(text), true)
	}
}

func TestLZ4ExpandsBlocksLargerThanAStint(t *testing.T) {
	block, size := randomSequences(newTrial(t), stintBytes+1000)
	got := make([]byte, size)
	require.True(t, LZ4(got, block) && bytes.Equal(lz4Codec.oracle(block, size), got))
}

// fuzz seeds a target with valid streams.
func (k codec) fuzz(f *testing.F, seed func(c *trial) (src []byte, size int)) {
	c := newTrial(f)
	for range 24 {
		src, size := seed(c)
		f.Add(src, uint16(size))
	}
	f.Fuzz(func(t *testing.T, src []byte, size uint16) {
		c.TB = t
		k.check(c, src, int(size), false)
	})
}

func FuzzLZ4(f *testing.F) {
	lz4Codec.fuzz(f, func(c *trial) ([]byte, int) { return randomSequences(c, 2000) })
}
