package footer

import (
	"io"

	"github.com/chevron/chevron/internal/format/compact"
	"github.com/chevron/chevron/internal/format/crypt"
	"github.com/chevron/chevron/thriftgen"
)

const (
	bloomBlockBytes  = 32
	bloomHeaderBytes = 256 // ample for a header, encrypted or not
)

// ReadBloom returns the bits of the chunk's split-block Bloom filter, a whole number of 32-byte
// blocks. It returns nil if the filter is absent, malformed or of another kind.
func (c *Chunk) ReadBloom(r io.ReaderAt) ([]byte, error) {
	at := c.Bloom
	if at.Offset == 0 {
		return nil, nil
	}
	if at.Length == 0 {
		at.Length = min(bloomHeaderBytes, c.file.dataEnd()-at.Offset)
	}
	data, err := readRange(r, at)
	if err != nil {
		return nil, err
	}
	size, used, err := c.bloomHeader(data)
	if size == 0 {
		return nil, err
	}
	stored := size
	if c.sealed != nil {
		stored = crypt.ModuleSize(data[used:])
	}
	if used+stored <= int64(len(data)) {
		data = data[used:][:stored]
	} else if data, err = readRange(r, c.file.usable(Range{at.Offset + used, stored}, 1)); err != nil || len(data) == 0 {
		return nil, err
	}
	if c.sealed != nil {
		data, err = c.sealed.Open(crypt.BloomBitset, data)
	}
	if int64(len(data)) != size {
		return nil, err
	}
	return data, nil
}

// bloomHeader returns the size of the bits, or 0 if they are of no use, and the header's own size.
func (c *Chunk) bloomHeader(data []byte) (size, used int64, err error) {
	if c.sealed != nil {
		used = crypt.ModuleSize(data)
		if data, err = c.sealed.Open(crypt.BloomHeader, data); err != nil {
			return 0, 0, err
		}
	}
	var h thriftgen.BloomFilterHeader
	cursor := compact.New(data)
	known := cursor.Decode(&h) == nil && h.Algorithm.BLOCK != nil && h.Hash.XXHASH != nil && h.Compression.UNCOMPRESSED != nil
	if !known || h.NumBytes <= 0 || h.NumBytes%bloomBlockBytes != 0 {
		return 0, 0, nil
	}
	if c.sealed == nil {
		used = int64(cursor.Pos())
	}
	return int64(h.NumBytes), used, nil
}
