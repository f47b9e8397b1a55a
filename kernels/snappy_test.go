package kernels

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
	"testing"

	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/snappy"
	"github.com/stretchr/testify/require"
)

// randomBlock writes elements of every form, including those that no encoder would choose.
func randomBlock(c *trial, size int) []byte {
	pick := func(choices ...int) int { return choices[c.IntN(len(choices))] }
	longest, farthest, rare := pick(4, 11, 20, 64), pick(8, 20, 100, 1<<16-1), pick(3, 100, 10_000)
	var body []byte
	done := 0
	for done < size {
		length, offset := 1+c.IntN(longest), 1+c.IntN(min(max(done, 1), farthest))
		switch isRare := c.IntN(rare) == 0; {
		case isRare && c.IntN(2) == 0:
			extra := 1 + c.IntN(4)
			length = 1 + c.IntN(min(pick(70, 300, 6000), 1<<(8*extra)))
			body = append(body, binary.LittleEndian.AppendUint32([]byte{byte(59+extra) << 2}, uint32(length-1))[:1+extra]...)
			body = append(body, c.bytes(length)...)
		case done == 0 || c.IntN(3) == 0:
			length = min(length, 60)
			body = append(append(body, byte(length-1)<<2), c.bytes(length)...)
		case isRare:
			body = binary.LittleEndian.AppendUint32(append(body, byte(length-1)<<2|3), uint32(1+c.IntN(done)))
		case length >= 4 && length < 12 && offset < 2048 && c.IntN(4) > 0:
			body = append(body, byte(offset>>8)<<5|byte(length-4)<<2|1, byte(offset))
		default:
			body = binary.LittleEndian.AppendUint16(append(body, byte(length-1)<<2|2), uint16(offset))
		}
		done += length
	}
	return append(binary.AppendUvarint(nil, uint64(done)), body...)
}

// checkSnappy holds Snappy to a strict decoder, on a block that may be damaged.
func checkSnappy(c *trial, block []byte) {
	size, err := s2.DecodedLen(block)
	if err != nil || max(size, len(block)) > regionSize/2 {
		return
	}
	want, err := snappy.DecodeStrict(nil, block)
	check := func() {
		dst := dirty[byte](c, size)
		equal(c, err == nil, Snappy(dst, placed(c, block)))
		require.True(c, err != nil || bytes.Equal(want, dst), Implementation())
	}
	c.run(check)
}

// sampleTexts are shaped like columns that each of the assembly's loops is meant for.
func sampleTexts(c *trial, size int) map[string][]byte {
	words := generate(300, func(int) []byte { return c.bytes(3 + c.IntN(7)) })
	var sorted, repeats, text, urls []byte
	for i := uint64(1 << 50); len(sorted) < size; i += uint64(c.IntN(2000)) {
		sorted = binary.LittleEndian.AppendUint64(sorted, i)
		repeats = append(repeats, bytes.Repeat(binary.LittleEndian.AppendUint64(nil, uint64(len(sorted))/8), 1+c.IntN(7))...)
		text = append(append(text, words[c.IntN(300)]...), words[c.IntN(300)]...)
		urls = fmt.Appendf(urls, "https://site%d.example/%s", c.IntN(50), words[c.IntN(300)])
	}
	return map[string][]byte{
		"sorted": sorted[:size], "repeats": repeats[:size], "text": text[:min(size, len(text))], "urls": urls[:size],
		"zeros": make([]byte, size), "noise": c.bytes(size),
	}
}

func TestSnappyExpandsEveryForm(t *testing.T) {
	c := newTrial(t)
	for size := range 400 {
		checkSnappy(c, randomBlock(c, size))
		checkSnappy(c, randomBlock(c, c.IntN(12_000)))
	}
	for range 20 {
		checkSnappy(c, randomBlock(c, 150_000))
	}
	for _, text := range sampleTexts(c, 200_000) {
		checkSnappy(c, s2.EncodeSnappy(nil, text))
	}
}

func TestSnappyExpandsBlocksLargerThanAStint(t *testing.T) {
	block := randomBlock(newTrial(t), 8*stintBytes)
	require.Greater(t, len(block), stintBytes)
	want, err := s2.Decode(nil, block)
	require.NoError(t, err)
	implementations(func() {
		got := make([]byte, len(want))
		require.True(t, Snappy(got, block) && bytes.Equal(want, got))
	})
}

func TestSnappyRefusesWhatAStrictDecoderRefuses(t *testing.T) {
	c := newTrial(t)
	for range 200 {
		block := randomBlock(c, c.IntN(8000))
		checkSnappy(c, block[:c.IntN(len(block))])
		for range 8 {
			damaged := slices.Clone(block)
			copy(damaged[c.IntN(len(block)):], [][]byte{c.bytes(1), {0}, {0, 0}, {0xff, 0xff}}[c.IntN(4)])
			checkSnappy(c, damaged)
		}
	}
}

// The odd copy has valid elements on both sides, so that it meets each of the loops.
func TestSnappyChecksEachOffset(t *testing.T) {
	c := newTrial(t)
	for _, filler := range [][]byte{{3 << 2, 1, 2, 3, 4}, {3<<2 | 2, 4, 0}, {19<<2 | 2, 20, 0}} {
		for before := range 200 {
			each := int(filler[0]>>2) + 1
			written := 20 + before*each
			for _, offset := range []int{0, written, written + 1, 1<<16 - 1} {
				for _, length := range []int{4, 40} {
					block := append(binary.AppendUvarint(nil, uint64(written+length+1000*each)), 19<<2)
					block = slices.Concat(block, c.bytes(20), bytes.Repeat(filler, before),
						[]byte{byte(length-1)<<2 | 2, byte(offset), byte(offset >> 8)}, bytes.Repeat(filler, 1000))
					dst := make([]byte, written+length+1000*each)
					implementations(func() { equal(c, offset == written, Snappy(dst, block)) })
				}
			}
		}
	}
}

func TestSnappyRefusesS2AndWrongSizes(t *testing.T) {
	text := bytes.Repeat([]byte("repeated offsets "), 1000)
	implementations(func() {
		require.False(t, Snappy(make([]byte, len(text)), s2.Encode(nil, text)))
		require.False(t, Snappy(make([]byte, len(text)+1), s2.EncodeSnappy(nil, text)))
		require.False(t, Snappy(make([]byte, len(text)-1), s2.EncodeSnappy(nil, text)))
		require.False(t, Snappy(nil, nil))
		require.True(t, Snappy(nil, []byte{0}))
	})
}

func FuzzSnappy(f *testing.F) {
	c := newTrial(f)
	for range 16 {
		f.Add(randomBlock(c, 5000))
	}
	f.Fuzz(func(t *testing.T, block []byte) {
		c.TB = t
		checkSnappy(c, block)
		checkSnappy(c, s2.EncodeSnappy(nil, block))
	})
}

func BenchmarkSnappy(b *testing.B) {
	for name, text := range sampleTexts(newTrial(b), 500_000) {
		block, dst := s2.EncodeSnappy(nil, text), make([]byte, len(text))
		measure(b, name, len(text), func() { Snappy(dst, block) })
		b.Run(name+"/s2", func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				_, _ = s2.Decode(dst, block)
			}
		})
	}
}
