package footer

import "github.com/chevron/chevron/thriftgen"

// A Range is a part of the file. The zero Range is absent.
type Range struct{ Offset, Length int64 }

// A Chunk is one column of one row group.
type Chunk struct {
	Codec            thriftgen.CompressionCodec
	NumValues        int64
	Start, End       int64 // as declared; equal if the chunk has no values
	Limit            int64 // End plus the slack that old writers need, within the file
	UncompressedSize int64
	ColumnIndex      Range
	OffsetIndex      Range
	Bloom            Range
	Cipher           Cipher // nil if the chunk is not encrypted
}

// A PageLocation places a data page, with its header.
type PageLocation struct{ Offset, Size, FirstRow int64 }

// A Cipher decrypts a chunk's pages in place. A module starts with its 4-byte length. An ordinal
// counts data pages from 0, and is -1 for the dictionary page.
type Cipher interface {
	PageHeader(module []byte, ordinal int) ([]byte, error)
	Page(module []byte, ordinal int) ([]byte, error)
	HasDictionary() bool
}
