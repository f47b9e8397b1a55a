// Package page finds the pages of a column chunk and turns them into levels and encoded values.
//
//	chunk        = [dictionary page] data page...
//	page         = Thrift header, body
//	V1 body      = compress(length, repetition levels, length, definition levels, values)
//	V2 body      = repetition levels, definition levels, compress(values)
//
// In an encrypted chunk the header and the body are a module each, after a 4-byte length. The
// checksum covers the body as stored.
package page

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/chevron/chevron/internal/base/errs"
	"github.com/chevron/chevron/internal/format/footer"
	"github.com/chevron/chevron/thriftgen"
)

const (
	headerRead = 128      // enough for a header without long statistics
	tinyBytes  = 4 << 10  // below this size, copying a page is cheaper than a read of its own
	windowRead = 64 << 10 // how much is read at once among tiny pages
)

// Source is a column chunk's pages. It is immutable, and safe for concurrent use.
type Source struct {
	R              io.ReaderAt
	Start, End     int64 // pages start in this range
	Limit          int64 // and end by this offset, which may lie a little past End
	NumValues      int64 // if set, a walk ends with the page that reaches this count
	Codec          thriftgen.CompressionCodec
	Cipher         footer.Cipher // nil if the chunk is not encrypted
	MaxRep, MaxDef int
	MaxPageBytes   int64 // Limits.PageBytes; 0 for the most that the format allows
	MaxPageValues  int   // Limits.PageValues; likewise
}

// Stored is a page whose header has been read. It is immutable.
type Stored struct {
	Header
	Offset, Size int64 // with the header
	Ordinal      int   // among the data pages; -1 for the dictionary page
	// StartsRow says that the first entry of a list's page is known to start a row. False proves nothing.
	StartsRow bool

	encoded []byte // the header, decrypted
	body    []byte // set if it was read along with the header
}

// Detached returns a copy of the header that holds none of the file's bytes.
func (p *Stored) Detached() Stored {
	return Stored{Header: p.Header, Offset: p.Offset, Size: p.Size, Ordinal: p.Ordinal}
}

// Walker steps through a chunk's pages.
type Walker struct {
	source   *Source
	position int64
	limit    int64
	window   []byte // bytes already read, from position on; never written again
	readSize int64  // of the next read
	ordinal  int    // of the next data page
	values   int64

	dictionaryNext bool // whether the next header is encrypted as a dictionary page's
}

// Walk starts at the chunk's first page.
func (s *Source) Walk() Walker {
	w := s.walker(s.Start, max(s.End, s.Limit))
	w.dictionaryNext = s.Cipher != nil && s.Cipher.HasDictionary()
	return w
}

func (s *Source) walker(from, to int64) Walker {
	w := Walker{source: s, position: from, limit: to, readSize: headerRead}
	if to-from <= 2*tinyBytes {
		w.readSize = to - from
	}
	return w
}

// Next returns the next dictionary or data page, or io.EOF. It reads headers only, except that
// among tiny pages it reads many at once, so that Load needs no read.
func (w *Walker) Next() (*Stored, error) {
	p := new(Stored)
	if err := w.NextInto(p); err != nil {
		return nil, err
	}
	return p, nil
}

// NextInto is Next, and overwrites p.
func (w *Walker) NextInto(p *Stored) error {
	s := w.source
	for w.position < s.End && (s.NumValues <= 0 || w.values < s.NumValues) {
		*p = Stored{}
		switch err := w.step(p); {
		case err != nil:
			return errs.InPage(err, w.nextOrdinal())
		case p.Type == thriftgen.PageType_DICTIONARY_PAGE:
			if w.ordinal > 0 {
				return errs.InPage(errs.Corrupt("a dictionary page follows a data page"), w.ordinal)
			}
			p.Ordinal, w.dictionaryNext = -1, false
			return nil
		case p.IsData():
			p.Ordinal, w.dictionaryNext = w.ordinal, false
			w.ordinal++
			w.values += int64(p.NumValues)
			return nil
		}
	}
	return io.EOF
}

// At returns the page that the offset index places at offset, within size bytes.
func (s *Source) At(offset, size int64, ordinal int) (*Stored, error) {
	p := new(Stored) // inlined, so that the caller's stack may hold it
	return p, s.at(p, offset, size, ordinal)
}

func (s *Source) at(p *Stored, offset, size int64, ordinal int) error {
	limit := max(s.End, s.Limit)
	if offset < s.Start || size <= 0 || size > limit-offset {
		return errs.InPage(errs.Corrupt("%d bytes at offset %d lie outside the column chunk", size, offset), ordinal)
	}
	if offset+size < s.End {
		limit = offset + size
	}
	w := s.walker(offset, limit)
	w.ordinal, w.dictionaryNext = ordinal, ordinal < 0
	if err := w.step(p); err != nil {
		return errs.InPage(err, ordinal)
	}
	if ordinal < 0 && p.Type != thriftgen.PageType_DICTIONARY_PAGE || ordinal >= 0 && !p.IsData() {
		return errs.InPage(errs.Corrupt("the offset index points at a page of type %s", p.Type), ordinal)
	}
	p.Ordinal = ordinal
	return nil
}

// Header reads the header of the page at offset, whatever its type. It is for pages of several chunks that lie
// end to end, which a Walker would refuse.
func (s *Source) Header(p *Stored, offset int64) error {
	*p = Stored{}
	w := s.walker(offset, s.End)
	return w.step(p)
}

func (w *Walker) nextOrdinal() int {
	if w.dictionaryNext {
		return -1
	}
	return w.ordinal
}

// step reads one page's header, of any type, and moves past its body.
func (w *Walker) step(p *Stored) error {
	p.Offset = w.position
	headerSize, err := w.readHeader(p)
	if err != nil {
		return err
	}
	p.Size = int64(headerSize) + int64(p.CompressedSize)
	if left := w.limit - w.position; p.Size > left {
		return errs.Corrupt("a page of %d bytes at offset %d has only %d left in its column chunk", p.Size, p.Offset, left)
	}
	if w.source.Codec == thriftgen.CompressionCodec_UNCOMPRESSED && w.source.Cipher == nil {
		p.UncompressedSize = p.CompressedSize
	}
	p.StartsRow = w.source.startsRow(&p.Header, w.window[headerSize:min(p.Size, int64(len(w.window)))])
	if p.Size <= int64(len(w.window)) {
		p.body, w.window = w.window[headerSize:p.Size], w.window[p.Size:]
	} else {
		w.window = nil
	}
	w.position += p.Size
	w.readSize = int64(headerSize) + headerRead
	if p.Size < tinyBytes && p.IsData() {
		w.readSize = windowRead
	}
	return nil
}

// readHeader widens the window until it holds a whole header, and returns the header's size.
func (w *Walker) readHeader(p *Stored) (int, error) {
	if m, ok := w.source.R.(inMemory); ok && w.window == nil {
		w.window = m.window(w.position, w.limit)
	}
	for {
		if len(w.window) > 0 {
			if size, err := w.parseWindow(p); !errors.Is(err, errShort) {
				return size, err
			}
		}
		have := int64(len(w.window))
		if have >= w.limit-w.position {
			return 0, errs.Corrupt("the page header at offset %d runs past the end of its column chunk", w.position)
		}
		if most := w.source.maxBytes(); have > most {
			return 0, errs.Limit("a page header is larger than Limits.PageBytes (%d)", most)
		}
		window := make([]byte, min(max(w.readSize, 4*have), w.limit-w.position))
		copy(window, w.window)
		if err := w.source.read(window[have:], w.position+have); err != nil {
			return 0, err
		}
		w.window = window
	}
}

func (w *Walker) parseWindow(p *Stored) (size int, err error) {
	if w.source.Cipher == nil {
		p.encoded = w.window
		return p.parse(w.window)
	}
	if len(w.window) < 4 {
		return 0, errShort
	}
	end := 4 + int64(binary.LittleEndian.Uint32(w.window))
	if end > int64(len(w.window)) {
		return 0, errShort
	}
	plain, err := w.source.Cipher.PageHeader(bytes.Clone(w.window[:end]), w.nextOrdinal())
	if err != nil {
		return 0, err
	}
	p.encoded = plain
	if _, err = p.parse(plain); errors.Is(err, errShort) {
		return 0, errs.Corrupt("the decrypted page header is cut short")
	}
	return int(end), err
}

func (s *Source) maxBytes() int64 { return cmp.Or(s.MaxPageBytes, math.MaxInt32) }

// read fills dst. Its error is never io.EOF, which callers take for the end of the chunk.
func (s *Source) read(dst []byte, offset int64) error {
	if len(dst) == 0 {
		return nil
	}
	n, err := s.R.ReadAt(dst, offset)
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return fmt.Errorf("reading %d bytes at offset %d: %w", len(dst), offset, err)
	case n < len(dst):
		return errs.Corrupt("reading %d bytes at offset %d gave %d: %w", len(dst), offset, n, io.ErrUnexpectedEOF)
	}
	return nil
}
