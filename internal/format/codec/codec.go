// Package codec decompresses pages.
//
// A page's header declares its size, so every codec writes into a buffer of that size and stops
// there. A stream that would expand further is an error, and costs no more than an honest one.
package codec

import (
	"errors"
	"fmt"
	"math"
	"sync"

	"github.com/klauspost/compress/zstd"

	"github.com/chevron/chevron/internal/base/errs"
	"github.com/chevron/chevron/kernels"
	"github.com/chevron/chevron/thriftgen"
)

// hasKernels says whether LZ4 and Zstandard go to kernels, which is quicker than their libraries only with its
// assembly. What it declines goes on to a library, which reads the rarer forms and names any fault.
var hasKernels = kernels.HasCodecs()

type codec struct {
	decompress func(dst, src []byte) error
	expansion  int64 // no stored byte yields more bytes than this
}

var codecs = [...]codec{
	thriftgen.CompressionCodec_UNCOMPRESSED: {copyBytes, 1},
	thriftgen.CompressionCodec_SNAPPY:       {snappyBlock, 22},       // a copy of 64 bytes takes 3
	thriftgen.CompressionCodec_GZIP:         {gzipMembers, 1032},     // a match of 258 bytes takes 2 bits
	thriftgen.CompressionCodec_BROTLI:       {brotliStream, 1 << 24}, // a whole meta-block
	thriftgen.CompressionCodec_LZ4:          {legacyLZ4, 255},        // each length byte adds 255
	thriftgen.CompressionCodec_ZSTD:         {zstdFrames, 1 << 15},   // a block of 128 KiB takes 4
	thriftgen.CompressionCodec_LZ4_RAW:      {lz4Block, 255},
}

// Check reports an unsupported codec, or a size that the stored bytes cannot reach. Call it before
// allocating that size.
func Check(c thriftgen.CompressionCodec, size, stored int) error {
	switch {
	case c == thriftgen.CompressionCodec_LZO:
		return errs.Unsupported("the LZO codec")
	case c < 0 || int(c) >= len(codecs):
		return errs.Unsupported("compression codec %d", int(c))
	case int64(size) > int64(stored)*codecs[c].expansion:
		return errs.Corrupt("%d bytes of %s data cannot expand to the declared %d", stored, c, size)
	}
	return nil
}

// Decompress fills dst exactly from src, and writes nothing past it. It is safe for concurrent use.
func Decompress(c thriftgen.CompressionCodec, dst, src []byte) error {
	if err := Check(c, len(dst), len(src)); err != nil {
		return err
	}
	if len(dst) == 0 {
		return nil // writers store either an empty stream or no bytes at all
	}
	if err := codecs[c].decompress(dst[:len(dst):len(dst)], src); err != nil {
		// The cause goes in as text: a codec's io.EOF must not pass for the end of a file or chunk.
		return errs.Corrupt("%s data does not expand to the declared %d bytes: %s", c, len(dst), err.Error())
	}
	return nil
}

func checkSize(got int, dst []byte) error {
	if got != len(dst) {
		return fmt.Errorf("it holds %d", got)
	}
	return nil
}

func copyBytes(dst, src []byte) error {
	copy(dst, src)
	return checkSize(len(src), dst)
}

func snappyBlock(dst, src []byte) error {
	if !kernels.Snappy(dst, src) {
		return errors.New("invalid block")
	}
	return nil
}

// zstdDecoders hold no goroutine and no window: DecodeAll uses its output as the history, so a
// frame may ask for any window without costing memory.
var zstdDecoders = sync.Pool{New: func() any {
	decoder, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecodeAllCapLimit(true),
		zstd.WithDecoderMaxWindow(math.MaxInt32+1))
	if err != nil {
		panic(err) // the options are constant
	}
	return decoder
}}

func zstdFrames(dst, src []byte) error {
	if hasKernels && kernels.Zstd(dst, src) {
		return nil
	}
	decoder := zstdDecoders.Get().(*zstd.Decoder)
	defer zstdDecoders.Put(decoder)
	out, err := decoder.DecodeAll(src, dst[:0])
	if err != nil {
		return err
	}
	if len(out) > 0 && &out[0] != &dst[0] {
		copy(dst, out) // the decoder moved to a buffer with room for its wide stores
	}
	return checkSize(len(out), dst)
}
