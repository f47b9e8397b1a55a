package kernels

import (
	"bytes"
	stdgzip "compress/gzip"
	"encoding/binary"
	"hash/crc32"
	"io"
	"math/bits"
	"slices"
	"testing"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
	"github.com/stretchr/testify/require"
)

var gzipCodec = codec{Gzip, func(src []byte, size int) []byte {
	r, err := gzip.NewReader(bytes.NewReader(src))
	if err != nil {
		return nil
	}
	out, err := io.ReadAll(io.LimitReader(r, int64(size)+1))
	if err != nil || len(out) != size {
		return nil
	}
	return out
}}

// deflateCodec leaves out the CRC, behind which a wrong reading of a damaged stream would hide.
var deflateCodec = codec{
	func(dst, src []byte) bool {
		size, _, ok := inflate(dst, &forwardBits{src: src}, new(deflateCodes))
		return ok && size == len(dst)
	},
	func(src []byte, size int) []byte {
		// The library reads ahead by the length of the code that ends a block.
		out, err := io.ReadAll(io.LimitReader(flate.NewReader(bytes.NewReader(append(slices.Clip(src), 0, 0, 0))), int64(size)+1))
		if err != nil || len(out) != size {
			return nil
		}
		return out
	},
}

func gzipped(t testing.TB, text []byte, level int) []byte {
	var out bytes.Buffer
	w, err := stdgzip.NewWriterLevel(&out, level)
	require.NoError(t, err)
	_, err = w.Write(text)
	require.NoError(t, err)
	require.NoError(t, w.Close())
	return out.Bytes()
}

// bitWriter writes DEFLATE by hand.
type bitWriter struct {
	out  []byte
	bits int
}

func (w *bitWriter) put(value, n int) {
	for k := range n {
		if w.bits%8 == 0 {
			w.out = append(w.out, 0)
		}
		w.out[w.bits/8] |= byte(value >> k & 1 << (w.bits % 8))
		w.bits++
	}
}

// canonical returns a function that writes the code of a symbol.
func (w *bitWriter) canonical(lengths []int) func(symbol int) {
	codes, next := make([]int, len(lengths)), 0
	for length := 1; length <= longestCode; length, next = length+1, 2*next {
		for symbol := range lengths {
			if lengths[symbol] == length {
				codes[symbol] = int(bits.Reverse16(uint16(next)) >> (16 - length))
				next++
			}
		}
	}
	return func(symbol int) { w.put(codes[symbol], lengths[symbol]) }
}

// randomCode returns the lengths of a complete code, from flat to as steep as can be.
func randomCode(c *trial, symbols int) []int {
	lengths, steep := []int{1, 1}, c.IntN(3)
	for len(lengths) < symbols {
		k := c.IntN(len(lengths))
		if c.IntN(3) < steep {
			k = len(lengths) - 1
		}
		if lengths[k] < longestCode {
			lengths[k]++
			lengths = append(lengths, lengths[k])
		}
	}
	c.Shuffle(symbols, func(i, j int) { lengths[i], lengths[j] = lengths[j], lengths[i] })
	return lengths
}

// randomDeflate writes blocks that use long codes as often as short ones, as no encoder would.
func randomDeflate(c *trial, least int) (stream []byte, size int) {
	var w bitWriter
	for last := false; !last; {
		end := size + c.IntN(least+2)
		last = end >= least
		literals, distances := randomCode(c, 286), randomCode(c, 30)
		w.put(int(bit(last))|2<<1|29<<3|29<<8|15<<13, 17)
		for k := range 19 {
			w.put(4*int(bit(k >= 3)), 3)
		}
		putLength := w.canonical(slices.Repeat([]int{4}, 16))
		for _, length := range slices.Concat(literals, distances) {
			putLength(length)
		}
		putLiteral, putDistance, longest := w.canonical(literals), w.canonical(distances), 1+c.IntN(29)
		for size < end {
			if size < 4 || c.IntN(2) == 0 {
				putLiteral(c.IntN(256))
				size++
				continue
			}
			symbol := endOfBlock + 1 + c.IntN(longest)
			putLiteral(symbol)
			least, extraBits := lengthOfSymbol(symbol - endOfBlock - 1)
			extra := c.IntN(1 << extraBits)
			w.put(extra, extraBits)
			symbol = c.IntN(min(30, 2*bits.Len(uint(size))-2))
			putDistance(symbol)
			w.put(c.Int(), max(symbol/2-1, 0))
			size += least + extra
		}
		putLiteral(endOfBlock)
	}
	return w.out, size
}

func lengthOfSymbol(k int) (least, extraBits int) {
	switch {
	case k < 8:
		return 3 + k, 0
	case k == 28:
		return 258, 0
	}
	return 3 + (4+k%4)<<(k/4-1), k/4 - 1
}

func TestInflateExpandsEveryForm(t *testing.T) {
	c := newTrial(t)
	for i := range 200 {
		stream, size := randomDeflate(c, i*(1+i%3*i))
		deflateCodec.checkDamaged(c, stream, size, 6)
	}
}

func TestGzip(t *testing.T) {
	c := newTrial(t)
	for i := range 150 {
		size := 1 + i*(1+i%3*40)
		member := gzipped(t, randomText(c, size), []int{stdgzip.HuffmanOnly, 0, 1, 6, 9}[i%5])
		gzipCodec.checkDamaged(c, member, size, 2)
		deflateCodec.checkDamaged(c, member[gzipHeaderBytes:], size, 6)
	}
	for _, text := range sampleTexts(c, 200_000) {
		gzipCodec.check(c, gzipped(t, text, 6), len(text), true)
	}
}

func TestGzipChecksEachMember(t *testing.T) {
	c := newTrial(t)
	first, second := gzipped(t, randomText(c, 5000), 6), gzipped(t, randomText(c, 3000), 6)
	members := slices.Concat(first, gzipped(t, nil, 6), second)
	gzipCodec.check(c, members, 8000, true)
	dst := make([]byte, 8000)
	require.False(t, Gzip(dst, append(members, 0)), "a byte after the last")
	for back := 1; back <= gzipTrailerBytes; back++ {
		for _, end := range []int{len(first), len(members)} {
			damaged := slices.Clone(members)
			damaged[end-back] ^= 1
			require.False(t, Gzip(dst, damaged), "the CRC or the length")
		}
	}

	// A match may not reach into the member before.
	text := c.bytes(1000)
	var body bytes.Buffer
	w, err := flate.NewWriterDict(&body, 9, text)
	require.NoError(t, err)
	_, err = w.Write(text)
	require.NoError(t, err)
	require.NoError(t, w.Close())
	reaching := binary.LittleEndian.AppendUint64(slices.Concat(first[:gzipHeaderBytes], body.Bytes()), 1000<<32|uint64(crc32.ChecksumIEEE(text)))
	require.Less(t, len(reaching), 100)
	require.False(t, Gzip(dst[:2000], slices.Concat(gzipped(t, text, 6), reaching)))
}

func TestGzipExpandsBlocksLargerThanAStint(t *testing.T) {
	c := newTrial(t)
	stream, size := randomDeflate(c, 3*stintBytes)
	got := make([]byte, size)
	require.True(t, deflateCodec.expand(got, stream) && bytes.Equal(deflateCodec.oracle(stream, size), got))
}

func FuzzInflate(f *testing.F) {
	deflateCodec.fuzz(f, func(c *trial) ([]byte, int) {
		if size := 1 + c.IntN(6000); size%2 == 0 {
			return gzipped(f, randomText(c, size), 6)[gzipHeaderBytes:], size
		}
		return randomDeflate(c, 2000)
	})
}

func FuzzGzip(f *testing.F) {
	gzipCodec.fuzz(f, func(c *trial) ([]byte, int) {
		size := 1 + c.IntN(3000)
		return slices.Concat(gzipped(f, randomText(c, size), 6), gzipped(f, randomText(c, size), 1)), 2 * size
	})
}
