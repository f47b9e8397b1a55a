package kernels

import (
	"bytes"
	"encoding/binary"
	"math"
	"os/exec"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/require"

	"github.com/chevron/chevron/internal/testing/testenv"
)

func zstdCodec(t testing.TB) codec {
	decoder, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecodeAllCapLimit(true),
		zstd.WithDecoderMaxWindow(math.MaxInt32+1))
	require.NoError(t, err)
	t.Cleanup(decoder.Close)
	return codec{Zstd, func(src []byte, size int) []byte {
		out, err := decoder.DecodeAll(src, make([]byte, 0, size))
		if err != nil || len(out) != size {
			return nil
		}
		return out
	}}
}

// randomText mixes stretches with matches of every kind and stretches of skewed bytes.
func randomText(c *trial, size int) (text []byte) {
	for len(text) < size {
		n := 1 + c.IntN(size)
		if spread := []float64{0, 0, 0.01, 0.5, 3, 40}[c.IntN(6)]; spread > 0 {
			text = append(text, generate(n, func(int) byte { return byte(int(c.ExpFloat64() * spread)) })...)
		} else {
			text = append(text, lz4Codec.oracle(randomSequences(c, n))...)
		}
	}
	return text[:size]
}

func zstdEncoders(t testing.TB) (encoders []*zstd.Encoder) {
	for _, options := range [][]zstd.EOption{
		{zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderCRC(false), zstd.WithAllLitEntropyCompression(true)},
		{zstd.WithEncoderLevel(zstd.SpeedDefault), zstd.WithEncoderCRC(false), zstd.WithWindowSize(1 << 12)},
		{zstd.WithEncoderLevel(zstd.SpeedBetterCompression), zstd.WithSingleSegment(true)},
	} {
		encoder, err := zstd.NewWriter(nil, append(options, zstd.WithEncoderConcurrency(1))...)
		require.NoError(t, err)
		encoders = append(encoders, encoder)
	}
	return encoders
}

func TestZstd(t *testing.T) {
	c, k := newTrial(t), zstdCodec(t)
	for _, encoder := range zstdEncoders(t) {
		for i := range 150 {
			size := 1 + i*(1+i%3*40)
			k.checkDamaged(c, encoder.EncodeAll(randomText(c, size), nil), size, 6)
		}
		for _, text := range sampleTexts(c, 300_000) {
			k.check(c, encoder.EncodeAll(text, nil), len(text), true)
		}
	}
}

func TestZstdDeclinesAllButOneFrame(t *testing.T) {
	frame := zstdEncoders(t)[2].EncodeAll([]byte("text"), nil)
	require.True(t, Zstd(make([]byte, 4), frame))
	require.False(t, Zstd(make([]byte, 8), bytes.Repeat(frame, 2)))
	require.False(t, Zstd(make([]byte, 4), bytes.Replace(frame, []byte("text"), []byte("next"), 1)), "the checksum")
}

// The reference encoder, which pyarrow holds, uses forms that the Go one does not.
func TestZstdExpandsTheReferenceEncodersFrames(t *testing.T) {
	const script = `
import sys, struct, pyarrow
read, write = sys.stdin.buffer.read, sys.stdout.buffer.write
while header := read(8):
    size, level = struct.unpack("<Ii", header)
    frame = pyarrow.Codec("zstd", level).compress(read(size), asbytes=True)
    write(struct.pack("<I", len(frame)) + frame)`
	command := exec.CommandContext(t.Context(), testenv.Python(t), "-c", script)
	c, k := newTrial(t), zstdCodec(t)
	texts := generate(200, func(i int) []byte { return randomText(c, 1+c.IntN([]int{100, 3000, 30_000, 30_000, 300_000}[i%5])) })
	var input []byte
	for _, text := range texts {
		level := []int{-3, 1, 3, 9, 19}[c.IntN(5)]
		input = append(binary.LittleEndian.AppendUint64(input, uint64(level<<32|len(text))), text...)
	}
	command.Stdin = bytes.NewReader(input)
	output, err := command.Output()
	require.NoError(t, err)
	for _, text := range texts {
		end := 4 + binary.LittleEndian.Uint32(output)
		k.checkDamaged(c, output[4:end], len(text), 2)
		output = output[end:]
	}
}

func FuzzZstd(f *testing.F) {
	encoders := zstdEncoders(f)
	zstdCodec(f).fuzz(f, func(c *trial) ([]byte, int) {
		size := 1 + c.IntN(6000)
		return encoders[c.IntN(2)].EncodeAll(randomText(c, size), nil), size
	})
}
