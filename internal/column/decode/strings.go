package decode

import (
	"encoding/binary"

	"github.com/chevron/chevron/internal/base/errs"
	"github.com/chevron/chevron/internal/base/pool"
	"github.com/chevron/chevron/kernels"
)

func errStrings() error { return errs.Corrupt("a string runs past the end of the page") }

// ErrText is the error of a text column that holds other bytes.
func ErrText() error {
	return errs.Corrupt("a string is not valid UTF-8; the option StringsAsBinary (--binary-strings) reads such a column as binary")
}

// checkJoined validates strings that lie end to end. If the whole is valid, and no string starts on a
// continuation byte, then every cut falls between two characters. A view keeps its first byte at 4.
func checkJoined(joined, views []byte) error {
	words := pool.As[uint32](views)
	var inside uint32
	for i := 1; i < len(words); i += 4 {
		inside |= words[i] &^ (words[i] << 1)
	}
	if inside&0x80 == 0 && kernels.ValidUTF8(joined) {
		return nil
	}
	return ErrText()
}

// stringPage is a place among the strings of a page.
type stringPage struct {
	page Page
	heap *Heap
	at   int
	text bool
}

// PlainStrings decodes PLAIN byte arrays: each follows its 4-byte length.
type PlainStrings struct {
	stringPage
	left int // strings
}

// Next implements Decoder.
func (d *PlainStrings) Next(dst []byte) ([]byte, error) {
	from, data := d.at, d.page.Data
	to, lengthBits, ok := kernels.PlainToViews(dst, data, from, d.heap.Add(d.page.Block, data))
	if !ok {
		return nil, errStrings()
	}
	d.at, d.left = to, d.left-len(dst)/ViewWidth
	if d.text && !kernels.ValidPlain(data[from:to], dst, lengthBits) {
		return nil, ErrText()
	}
	return dst, nil
}

// Skip implements Decoder.
func (d *PlainStrings) Skip(n int) error {
	at, data := d.at, d.page.Data
	d.left -= n
	for ; n > 0 && at <= len(data)-4; n-- {
		at += 4 + int(binary.LittleEndian.Uint32(data[at:]))
	}
	if n > 0 || at > len(data) {
		return errStrings()
	}
	d.at = at
	return nil
}

// Guess returns the likely length of the next n strings together. For all that are left, it is an upper bound.
func (d *PlainStrings) Guess(n int) int {
	rest := max(len(d.page.Data)-d.at-4*d.left, 0)
	return min(rest, rest*n/max(d.left, 1)*9/8+64)
}

// Join appends strings to data[:offsets[0]], one for each further offset, and makes no views. It returns
// how many it appended. If data has no room for the next one, it also returns that one's length.
func (d *PlainStrings) Join(offsets []int32, data []byte) (done, wanted int, err error) {
	src := d.page.Data
	usual := (len(src)-d.at)/max(d.left, 1) - 4
	step := max(blockBytes/max(usual, 8), 1) // so that the strings are validated while in the cache
	for done+1 < len(offsets) {
		part := offsets[done:min(done+step+1, len(offsets))]
		var count int
		count, d.at = kernels.PlainToOffsets(part, data, src, d.at, usual)
		done, d.left = done+count, d.left-count
		if d.text && !kernels.ValidStrings(data, part[:count+1]) {
			return 0, 0, ErrText()
		}
		if count+1 == len(part) {
			continue
		}
		if rest := src[d.at:]; len(rest) >= 4 && int(binary.LittleEndian.Uint32(rest)) <= len(rest)-4 {
			return done, int(binary.LittleEndian.Uint32(rest)), nil
		}
		return 0, 0, errStrings()
	}
	return done, 0, nil
}

// Index checks the lengths of a PLAIN page of byte arrays, and indexes it in space, which has two elements for each.
// The caller validates text.
func Index(p Page, space []uint32) (*kernels.Entries, error) {
	if entries := kernels.IndexEntries(p.Data, space); entries != nil {
		return entries, nil
	}
	return nil, errStrings()
}

// lengthBlock is how many lengths are decoded at a time to be skipped.
const lengthBlock = 512

// lengthStrings decodes DELTA_LENGTH_BYTE_ARRAY: the lengths as deltas, then the strings end to end.
type lengthStrings struct {
	stringPage
	lengths *delta[uint32]
}

func newLengthStrings(p Page, heap *Heap, text bool) (*lengthStrings, error) {
	lengths, err := newDelta[uint32](p.Data, p.Count)
	if err != nil {
		return nil, err
	}
	if p.Data, err = lengths.end(); err != nil {
		return nil, err
	}
	return &lengthStrings{stringPage{page: p, heap: heap, text: text}, lengths}, nil
}

// take fills lengths, and returns the page from the first of those strings, and their total length.
func (d *lengthStrings) take(lengths []uint32) (rest []byte, total int, err error) {
	if err := d.lengths.read(lengths); err != nil {
		return nil, 0, err
	}
	for _, length := range lengths {
		total += int(length)
	}
	if rest = d.page.Data[d.at:]; total > len(rest) {
		return nil, 0, errStrings()
	}
	d.at += total
	return rest, total, nil
}

func (d *lengthStrings) Next(dst []byte) ([]byte, error) {
	block := d.heap.Mem.Get(len(dst) / ViewWidth * 4)
	defer block.Release()
	lengths, from, data := pool.As[uint32](block.Bytes), d.at, d.page.Data
	if err := d.lengths.read(lengths); err != nil {
		return nil, err
	}
	buffer := d.heap.Add(d.page.Block, data)
	to, ok := kernels.LengthsToViews(dst, data, from, lengths, buffer)
	if !ok {
		return nil, errStrings()
	}
	d.heap.Joined = Joined{len(lengths), buffer, data[from:to]}
	if d.at = to; d.text {
		return dst, checkJoined(data[from:to], dst)
	}
	return dst, nil
}

func (d *lengthStrings) Skip(n int) error {
	var lengths [lengthBlock]uint32
	for ; n > 0; n -= lengthBlock {
		if _, _, err := d.take(lengths[:min(n, lengthBlock)]); err != nil {
			return err
		}
	}
	return nil
}
