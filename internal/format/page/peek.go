package page

import (
	"io"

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
