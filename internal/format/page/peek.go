package page

import (
	"encoding/binary"
	"io"
	"math/bits"

	"github.com/chevron/chevron/internal/base/errs"
	"github.com/chevron/chevron/internal/base/pool"
	"github.com/chevron/chevron/internal/format/compact"
	"github.com/chevron/chevron/internal/format/footer"
	"github.com/chevron/chevron/thriftgen"
)

// SourceOf returns the pages of a chunk. The caller adds its levels and limits.
func SourceOf(c *footer.Chunk, r io.ReaderAt) Source {
	return Source{R: r, Start: c.Start, End: c.End, Limit: c.Limit, NumValues: c.NumValues, Codec: c.Codec, Cipher: c.Cipher}
}

// Statistics returns those in a data page's header, or nil if it has none or they are malformed.
func (p *Stored) Statistics() *thriftgen.Statistics {
	c := compact.New(p.encoded)
	header := new(thriftgen.PageHeader)
	switch {
	case c.Decode(header) != nil:
	case p.Type == thriftgen.PageType_DATA_PAGE && header.DataPageHeader != nil:
		return header.DataPageHeader.Statistics
	case p.Type == thriftgen.PageType_DATA_PAGE_V2 && header.DataPageHeaderV2 != nil:
		return header.DataPageHeaderV2.Statistics
	}
	return nil
}

// BareLevels reports whether a page's levels can be read without the rest of it.
func (s *Source) BareLevels(p *Stored) bool {
	return p.Type == thriftgen.PageType_DATA_PAGE_V2 && s.Cipher == nil
}

// startsRow reports whether the start of a page's body, which was read with its header, shows that its first repetition level
// is 0. That level lies in the open unless a codec hides it, and a Snappy block begins with a literal. A page with a checksum
// is believed only whole.
func (s *Source) startsRow(h *Header, body []byte) bool {
	if s.MaxRep == 0 || s.Cipher != nil || h.hasChecksum {
		return false
	}
	var runs []byte
	switch {
	case h.Type == thriftgen.PageType_DATA_PAGE_V2:
		runs = body[:min(h.repBytes, len(body))]
	case h.Type == thriftgen.PageType_DATA_PAGE && h.repEncoding == thriftgen.Encoding_RLE:
		if plain := s.plainStart(h, body); len(plain) > 4 {
			runs = plain[4:min(4+int64(binary.LittleEndian.Uint32(plain)), int64(len(plain)))]
		}
	}
	// Whether a run is repeated or packed, the low bits after its header are its first level. It may be empty.
	header, n := binary.Uvarint(runs)
	width := bits.Len(uint(s.MaxRep))
	return header>>1 > 0 && n < len(runs) && width <= 8 && bits.TrailingZeros8(runs[n]) >= width
}

// plainStart returns as much of the start of a V1 page as the start of its body shows without a codec.
func (s *Source) plainStart(h *Header, body []byte) []byte {
	switch s.Codec {
	case thriftgen.CompressionCodec_UNCOMPRESSED:
		return body
	case thriftgen.CompressionCodec_SNAPPY:
		elements := elementsOf(body, h.UncompressedSize)
		start, end := literalBounds(elements)
		return elements[start:min(end, len(elements))]
	default:
		return nil
	}
}

// Repetitions reads the repetition levels of a page that has BareLevels. The caller releases them.
func (s *Source) Repetitions(p *Stored, mem *pool.Pool) (*pool.Block, error) {
	if err := s.checkLimits(&p.Header); err != nil {
		return nil, err
	}
	if p.repBytes > p.CompressedSize {
		return nil, errs.Corrupt("the levels take %d bytes of a page of %d", p.repBytes, p.CompressedSize)
	}
	block := mem.Get(p.repBytes)
	if p.body != nil {
		copy(block.Bytes, p.body)
	} else if err := s.read(block.Bytes, p.Offset+p.Size-int64(p.CompressedSize)); err != nil {
		block.Release()
		return nil, err
	}
	return block, nil
}
