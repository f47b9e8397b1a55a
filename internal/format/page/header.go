package page

import (
	"errors"

	"github.com/chevron/chevron/internal/base/errs"
	"github.com/chevron/chevron/internal/format/compact"
	"github.com/chevron/chevron/thriftgen"
)

// errShort says that a header goes on past the bytes read so far.
var errShort = compact.ErrShort

// absent marks a required number that the header has not given.
const absent = -1

// Header is what decoding needs of a page's header. No count or size in it is negative, but for
// the two that only V2 pages have.
type Header struct {
	Type                             thriftgen.PageType
	UncompressedSize, CompressedSize int
	NumValues                        int // nulls included
	NumRows, NumNulls                int // -1 unless the page is V2
	Encoding                         thriftgen.Encoding

	repEncoding, defEncoding thriftgen.Encoding // V1
	repBytes, defBytes       int                // V2
	uncompressed             bool               // V2
	hasChecksum              bool
	checksum                 uint32
}

// IsData reports whether the page is a data page, of either version.
func (h *Header) IsData() bool {
	return h.Type == thriftgen.PageType_DATA_PAGE || h.Type == thriftgen.PageType_DATA_PAGE_V2
}

// parse reads a PageHeader from the start of data, and returns its size. It allocates nothing,
// and steps over statistics.
func (h *Header) parse(data []byte) (int, error) {
	c := compact.New(data)
	kind, uncompressed, compressed := absent, absent, absent
	var checksum int32
	var hasChecksum bool
	var parts [4]part // for each page type, since the type may come last
	for f := c.Next(0); f != 0; f = c.Next(f) {
		switch f {
		case 1<<4 | compact.I32:
			kind = int(c.Int32())
		case 2<<4 | compact.I32:
			uncompressed = int(c.Int32())
		case 3<<4 | compact.I32:
			compressed = int(c.Int32())
		case 4<<4 | compact.I32:
			checksum, hasChecksum = c.Int32(), true
		case 5<<4 | compact.Struct, 7<<4 | compact.Struct, 8<<4 | compact.Struct:
			parts[f>>4-5].read(&c) // the field's id is the page type plus 5
		default:
			c.Skip(f)
		}
	}
	if errors.Is(c.Err(), errShort) {
		return 0, errShort
	} else if c.Err() != nil {
		return 0, errs.Corrupt("page header: %w", c.Err())
	}
	if min(kind, uncompressed, compressed) < 0 {
		return 0, errs.Corrupt("the page header's type or size is missing or negative")
	}
	*h = Header{
		Type: thriftgen.PageType(kind), UncompressedSize: uncompressed, CompressedSize: compressed,
		NumRows: -1, NumNulls: -1, hasChecksum: hasChecksum, checksum: uint32(checksum),
	}
	if !h.IsData() && h.Type != thriftgen.PageType_DICTIONARY_PAGE {
		return c.Pos(), nil
	}
	return c.Pos(), h.setPart(&parts[kind])
}

// part is the struct that belongs to a page's type. Each of the three starts with integers,
// numbered from 1.
type part struct {
	ints         [7]int32 // plus 1, so that one that is absent reads as -1
	uncompressed bool
}

func (p *part) read(c *compact.Cursor) {
	*p = part{}
	for f := c.Next(0); f != 0; f = c.Next(f) {
		switch id := f >> 4; {
		case f.Type() == compact.I32 && id >= 1 && id <= 6:
			p.ints[id] = c.Int32() + 1
		case f == 7<<4|compact.True, f == 7<<4|compact.False:
			p.uncompressed = f.Type() == compact.False
		default:
			c.Skip(f)
		}
	}
}

func (p *part) field(id int) int { return int(p.ints[id] - 1) }

func (h *Header) setPart(p *part) error {
	h.NumValues, h.Encoding = p.field(1), thriftgen.Encoding(p.field(2))
	switch h.Type {
	case thriftgen.PageType_DATA_PAGE:
		h.defEncoding, h.repEncoding = thriftgen.Encoding(p.field(3)), thriftgen.Encoding(p.field(4))
	case thriftgen.PageType_DATA_PAGE_V2:
		h.NumNulls, h.NumRows, h.Encoding = max(p.field(2), -1), max(p.field(3), -1), thriftgen.Encoding(p.field(4))
		h.defBytes, h.repBytes, h.uncompressed = p.field(5), p.field(6), p.uncompressed
	default:
	}
	if min(h.NumValues, int(h.Encoding), h.defBytes, h.repBytes) < 0 {
		return errs.Corrupt("the header of a %s has a missing or negative count, size or encoding", h.Type)
	}
	return nil
}
