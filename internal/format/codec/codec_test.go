package codec_test

import (
	"bytes"
	"encoding/binary"
	"io"
	"runtime"
	"slices"
	"testing"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/chevron/chevron/internal/base/errs"
	"github.com/chevron/chevron/internal/format/codec"
	"github.com/chevron/chevron/internal/testing/testfile"
	"github.com/chevron/chevron/thriftgen"
)

const (
	gzip      = thriftgen.CompressionCodec_GZIP
	legacyLZ4 = thriftgen.CompressionCodec_LZ4
	rawLZ4    = thriftgen.CompressionCodec_LZ4_RAW
	zstandard = thriftgen.CompressionCodec_ZSTD
)

// text returns n bytes with both repeats and noise.
func text(n int) []byte {
	r, out := testfile.Seeded(n), []byte{}
	for len(out) < n {
		out = append(append(out, testfile.Pick(r, "north", "south-east", "west west west")...), byte(r.Uint32()))
	}
	return out[:n]
}

// decompress also checks that the bytes after the output stay as they were.
func decompress(t *testing.T, c thriftgen.CompressionCodec, size int, src []byte) ([]byte, error) {
	t.Helper()
	guard := bytes.Repeat([]byte{0xA5}, 64)
	buffer := append(make([]byte, size), guard...)
	err := codec.Decompress(c, buffer[:size], src)
	require.Equal(t, guard, buffer[size:])
	if err != nil {
		require.NotErrorIs(t, err, io.EOF)
	}
	return buffer[:size], err
}

func TestEveryCodecFillsItsOutputExactly(t *testing.T) {
	for _, c := range testfile.Codecs {
		t.Run(c.String(), func(t *testing.T) {
			t.Parallel()
			for _, n := range []int{2, 63, 1000, 70_000, 300_000} {
				want := text(n)
				src := testfile.Compress(c, want)
				for _, bad := range []struct{ size, stored int }{{n - 1, len(src)}, {n + 1, len(src)}, {n, len(src) / 2}, {n, 0}} {
					_, err := decompress(t, c, bad.size, src[:bad.stored])
					require.ErrorIs(t, err, errs.ErrCorrupt, "%d: %+v", n, bad)
				}
				got, err := decompress(t, c, n, src)
				require.NoError(t, err)
				require.True(t, bytes.Equal(want, got))
			}
		})
	}
}

func TestAnEmptyPageMayHaveAStreamOrNothing(t *testing.T) {
	for _, c := range testfile.Codecs {
		require.NoError(t, codec.Decompress(c, nil, nil))
		require.NoError(t, codec.Decompress(c, nil, testfile.Compress(c, nil)))
	}
}

func TestFramings(t *testing.T) {
	want := text(5000)
	halves := func(c thriftgen.CompressionCodec, frame func([]byte) []byte) []byte {
		return slices.Concat(frame(testfile.Compress(c, want[:2000])), frame(testfile.Compress(c, want[2000:])))
	}
	sized := func(block []byte) []byte {
		return append(binary.BigEndian.AppendUint32(nil, uint32(len(block))), block...)
	}
	for name, c := range map[string]struct {
		codec thriftgen.CompressionCodec
		src   []byte
	}{
		"gzip members":               {gzip, halves(gzip, bytes.Clone)},
		"zstd frames":                {zstandard, halves(zstandard, bytes.Clone)},
		"Hadoop frames":              {legacyLZ4, halves(legacyLZ4, bytes.Clone)},
		"a Hadoop frame of 2 blocks": {legacyLZ4, append(binary.BigEndian.AppendUint32(nil, 5000), halves(rawLZ4, sized)...)},
		"LZ4 as a bare block":        {legacyLZ4, testfile.Compress(rawLZ4, want)},
		"LZ4 in its frame format":    {legacyLZ4, testfile.LZ4Frame(want)},
	} {
		got, err := decompress(t, c.codec, len(want), c.src)
		require.NoError(t, err, name)
		assert.Equal(t, want, got, name)
	}
}

func TestUnsupportedCodecsAreNamed(t *testing.T) {
	for c, name := range map[thriftgen.CompressionCodec]string{thriftgen.CompressionCodec_LZO: "LZO", 8: "codec 8", -1: "codec -1"} {
		err := codec.Decompress(c, make([]byte, 1), []byte{1})
		require.ErrorIs(t, err, errs.ErrUnsupported)
		require.ErrorContains(t, err, name)
	}
}

func allocatedBy(f func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestABombCostsOnlyItsDeclaredSize(t *testing.T) {
	zeros := make([]byte, 32<<20)
	for _, c := range testfile.Codecs[1:] {
		src := testfile.Compress(c, zeros)
		require.NoError(t, codec.Check(c, len(zeros), len(src)), "%s: the best real ratio is plausible", c)
		assert.Less(t, allocatedBy(func() {
			assert.ErrorIs(t, codec.Decompress(c, make([]byte, 1000), src), errs.ErrCorrupt)
		}), uint64(20<<20), c) // Brotli's window is up to 16 MiB
		require.ErrorIs(t, codec.Check(c, 1<<30, 10), errs.ErrCorrupt)
	}
}

func TestAZstdWindowIsNeverAllocated(t *testing.T) {
	// No content size, a window of 1 GiB, and one last block that repeats 7 a thousand times.
	src := []byte{0x28, 0xb5, 0x2f, 0xfd, 0, 20 << 3, 0x43, 0x1f, 0, 7}
	var header zstd.Header
	require.NoError(t, header.Decode(src))
	require.EqualValues(t, 1<<30, header.WindowSize)
	dst := make([]byte, 1000)
	assert.Less(t, allocatedBy(func() { assert.NoError(t, codec.Decompress(zstandard, dst, src)) }), uint64(4<<20))
	assert.Equal(t, bytes.Repeat([]byte{7}, 1000), dst)
}

func TestDamagedBrotliGetsTheVerdictOfAnotherDecoder(t *testing.T) {
	const size = 3000
	r, accepted := testfile.Seeded(1), 0
	whole := testfile.Compress(thriftgen.CompressionCodec_BROTLI, text(size))
	for range 300 {
		src := bytes.Clone(whole)
		src[1+r.IntN(len(src)-1)] ^= 1 << r.IntN(8) // the first byte is the size of the window
		want, err := io.ReadAll(io.LimitReader(brotli.NewReader(bytes.NewReader(src)), size+1))
		got, ours := decompress(t, thriftgen.CompressionCodec_BROTLI, size, src)
		require.Equal(t, err == nil && len(want) == size, ours == nil, "%v, %v", err, ours)
		if ours == nil {
			require.Equal(t, want, got)
			accepted++
		}
	}
	require.Positive(t, accepted)
}

func FuzzDecompress(f *testing.F) {
	for _, c := range testfile.Codecs {
		f.Add(byte(c), uint16(300), testfile.Compress(c, text(300)))
	}
	f.Add(byte(legacyLZ4), uint16(300), testfile.LZ4Frame(text(300)))
	f.Fuzz(func(t *testing.T, c byte, size uint16, src []byte) {
		first, err := decompress(t, thriftgen.CompressionCodec(c%8), int(size), src)
		if err != nil {
			return
		}
		// Success means that every byte was written, so what the buffer held does not matter.
		second := bytes.Repeat([]byte{0xff}, int(size))
		require.NoError(t, codec.Decompress(thriftgen.CompressionCodec(c%8), second, src))
		require.Equal(t, first, second)
	})
}
