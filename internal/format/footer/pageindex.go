package footer

import (
	"io"

	"github.com/chevron/chevron/internal/format/compact"
	"github.com/chevron/chevron/internal/format/crypt"
	"github.com/chevron/chevron/thriftgen"
)

// An index only saves work, so one that is malformed or doubtful counts as absent. A failed read
// and a failed authentication are errors.

// A PageLocation places a data page, with its header.
type PageLocation struct{ Offset, Size, FirstRow int64 }

// readModule reads a range, and decrypts it if the chunk is encrypted.
func (c *Chunk) readModule(r io.ReaderAt, at Range, kind crypt.Module) ([]byte, error) {
	if at.Length == 0 {
		return nil, nil
	}
	data, err := readRange(r, at)
	if err != nil || c.sealed == nil {
		return data, err
	}
	return c.sealed.Open(kind, data)
}

// ReadColumnIndex returns the statistics of each page, or nil. Its lists of flags, bounds and
// counts have one length, except for counts that are nil.
func (c *Chunk) ReadColumnIndex(r io.ReaderAt) (*thriftgen.ColumnIndex, error) {
	data, err := c.readModule(r, c.ColumnIndex, crypt.ColumnIndex)
	if err != nil || data == nil {
		return nil, err
	}
	index := new(thriftgen.ColumnIndex)
	wellFormed := decode(data, index) == nil
	pages := len(index.NullPages)
	if !wellFormed || len(index.MinValues) != pages || len(index.MaxValues) != pages {
		return nil, nil
	}
	for _, counts := range []*[]int64{&index.NullCounts, &index.NanCounts} {
		if len(*counts) != pages {
			*counts = nil
		}
	}
	return index, nil
}

// ReadOffsetIndex returns the chunk's data pages, or nil. They ascend within the chunk and the row
// group, from row 0. Each runs to the next or to the chunk's end, since some writers leave the
// header out of the stored size.
func (c *Chunk) ReadOffsetIndex(r io.ReaderAt) ([]PageLocation, error) {
	data, err := c.readModule(r, c.OffsetIndex, crypt.OffsetIndex)
	if err != nil {
		return nil, err
	}
	pages := readLocations(data)
	end, endRow := c.End, c.numRows
	for i := len(pages) - 1; i >= 0; i-- {
		p := &pages[i]
		if p.Offset < c.Start || p.Offset >= end || p.FirstRow >= endRow {
			return nil, nil
		}
		p.Size = end - p.Offset
		end, endRow = p.Offset, p.FirstRow
	}
	if endRow != 0 {
		return nil, nil
	}
	return pages, nil
}

func readLocations(data []byte) (pages []PageLocation) {
	c := compact.New(data)
	for field := c.Next(0); field != 0; field = c.Next(field) {
		if field != 1<<4|compact.List {
			c.Skip(field)
			continue
		}
		const leastBytes = 7 // three fields and a stop
		n := c.Structs()
		if n > len(data)/leastBytes {
			return nil
		}
		pages = make([]PageLocation, n)
		for i := range pages {
			pages[i] = readLocation(&c)
		}
	}
	if c.Err() != nil {
		return nil
	}
	return pages
}

func readLocation(c *compact.Cursor) PageLocation {
	p := PageLocation{FirstRow: -1}
	for field := c.Next(0); field != 0; field = c.Next(field) {
		switch field {
		case 1<<4 | compact.I64:
			p.Offset = c.Int()
		case 3<<4 | compact.I64:
			p.FirstRow = c.Int()
		default:
			c.Skip(field)
		}
	}
	return p
}
