package testfile

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"io"
	"slices"
	"sync"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"

	"github.com/chevron/chevron/thriftgen"
)

// Codecs are all that the reader supports.
var Codecs = []thriftgen.CompressionCodec{
	thriftgen.CompressionCodec_UNCOMPRESSED, thriftgen.CompressionCodec_SNAPPY, thriftgen.CompressionCodec_GZIP,
	thriftgen.CompressionCodec_BROTLI, thriftgen.CompressionCodec_LZ4, thriftgen.CompressionCodec_ZSTD,
	thriftgen.CompressionCodec_LZ4_RAW,
}

// The encoders are kept, since making one costs more than a tiny page.
var (
	zstdEncoder = sync.OnceValue(func() *zstd.Encoder {
		return must(zstd.NewWriter(nil, zstd.WithZeroFrames(true), zstd.WithEncoderConcurrency(1), zstd.WithEncoderCRC(false)))
	})
	gzipWriters   = sync.Pool{New: func() any { return must(gzip.NewWriterLevel(nil, gzip.BestSpeed)) }}
	brotliWriters = sync.Pool{New: func() any { return brotli.NewWriterLevel(nil, 1) }}
)

// Compress compresses data. The codec LZ4 gets Hadoop's framing, and an unknown codec stores data as it is.
func Compress(codec thriftgen.CompressionCodec, data []byte) []byte {
	switch codec {
	case thriftgen.CompressionCodec_SNAPPY:
		return snappy.Encode(nil, data)
	case thriftgen.CompressionCodec_GZIP:
		return throughPooled(&gzipWriters, data)
	case thriftgen.CompressionCodec_BROTLI:
		return throughPooled(&brotliWriters, data)
	case thriftgen.CompressionCodec_ZSTD:
		return zstdEncoder().EncodeAll(data, nil)
	case thriftgen.CompressionCodec_LZ4_RAW:
		out := make([]byte, lz4.CompressBlockBound(len(data)))
		return out[:must(lz4.CompressBlock(data, out, nil))]
	case thriftgen.CompressionCodec_LZ4:
		var out []byte
		for frame := range slices.Chunk(data, 1000) {
			block := Compress(thriftgen.CompressionCodec_LZ4_RAW, frame)
			out = binary.BigEndian.AppendUint32(out, uint32(len(frame)))
			out = append(binary.BigEndian.AppendUint32(out, uint32(len(block))), block...)
		}
		return out
	default:
		return data
	}
}

// LZ4Frame compresses data in LZ4's own frame format.
func LZ4Frame(data []byte) []byte { return through(lz4.NewWriter(nil), data) }

type compressor interface {
	io.WriteCloser
	Reset(io.Writer)
}

func throughPooled(writers *sync.Pool, data []byte) []byte {
	w := writers.Get()
	defer writers.Put(w)
	return through(w.(compressor), data)
}

func through(w compressor, data []byte) []byte {
	var out bytes.Buffer
	w.Reset(&out)
	must(w.Write(data))
	return must(&out, w.Close()).Bytes()
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}
