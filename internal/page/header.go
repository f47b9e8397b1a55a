package page

import (
	"errors"

	"github.com/chevron/chevron/internal/compact"
	"github.com/chevron/chevron/internal/errs"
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
	var parts [4]compact.Cursor // at the part for each page type, since the type may come last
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
			parts[f>>4-5] = c // the field's id is the page type plus 5
			c.Skip(f)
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
	return c.Pos(), h.parsePart(&parts[kind])
}

// parsePart reads the struct that belongs to the page's type. Each of the three starts with
// required integers, numbered from 1.
func (h *Header) parsePart(c *compact.Cursor) error {
	required := [...]compact.Field{
		thriftgen.PageType_DATA_PAGE: 4, thriftgen.PageType_DICTIONARY_PAGE: 2, thriftgen.PageType_DATA_PAGE_V2: 6,
	}[h.Type]
	v := [...]int{1: absent, absent, absent, absent, absent, absent}
	uncompressed := false
	for f := c.Next(0); f != 0; f = c.Next(f) {
		switch id := f >> 4; {
		case f.Type() == compact.I32 && id >= 1 && id <= required:
			v[id] = int(c.Int32())
		case f == 7<<4|compact.True, f == 7<<4|compact.False:
			uncompressed = f.Type() == compact.False
		default:
			c.Skip(f)
		}
	}
	h.NumValues, h.Encoding = v[1], thriftgen.Encoding(v[2])
	switch h.Type {
	case thriftgen.PageType_DATA_PAGE:
		h.defEncoding, h.repEncoding = thriftgen.Encoding(v[3]), thriftgen.Encoding(v[4])
	case thriftgen.PageType_DATA_PAGE_V2:
		h.NumNulls, h.NumRows, h.Encoding = max(v[2], -1), max(v[3], -1), thriftgen.Encoding(v[4])
		h.defBytes, h.repBytes, h.uncompressed = v[5], v[6], uncompressed
	default:
	}
	if c.Err() != nil || min(h.NumValues, int(h.Encoding), h.defBytes, h.repBytes) < 0 {
		return errs.Corrupt("the header of a %s has a missing or negative count, size or encoding", h.Type)
	}
	return nil
}
