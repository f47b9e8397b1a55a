package decode

import (
	"encoding/binary"
	"unicode/utf8"

	"github.com/chevron/chevron/internal/base/errs"
	"github.com/chevron/chevron/internal/base/pool"
	"github.com/chevron/chevron/kernels"
)

func errStrings() error { return errs.Corrupt("a string runs past the end of the page") }

// checkEach validates strings one at a time.
func checkEach(views []byte, heap *Heap) error {
	for at := 0; at < len(views); at += ViewWidth {
		if !utf8.Valid(heap.Value(views[at:])) {
			return errs.Corrupt("a string is not valid UTF-8; the option StringsAsBinary (--binary-strings) reads such a column as binary")
		}
	}
	return nil
}

// checkJoined validates strings that lie end to end. If the whole is valid, and no string starts on a
// continuation byte, then every cut falls between two characters. A view keeps its first byte at 4.
func checkJoined(joined, views []byte, heap *Heap) error {
	words := pool.As[uint32](views)
	var inside uint32
	for i := 1; i < len(words); i += 4 {
		inside |= words[i] &^ (words[i] << 1)
	}
	if inside&0x80 == 0 && kernels.ValidUTF8(joined) {
		return nil
	}
	return checkEach(views, heap)
}

// plainStrings decodes PLAIN byte arrays: each follows its 4-byte length.
type plainStrings struct {
	page Page
	heap *Heap
	at   int
	text bool
}

func (d *plainStrings) Next(dst []byte) ([]byte, error) {
	from, data := d.at, d.page.Data
	to, lengthBits, ok := kernels.PlainToViews(dst, data, from, d.heap.Add(d.page.Block, data))
	if !ok {
		return nil, errStrings()
	}
	d.at = to
	// Lengths whose bytes are all ASCII can neither begin nor continue a character, so the stretch is
	// valid as a whole exactly when each string in it is.
	if !d.text || lengthBits&0x80808080 == 0 && kernels.ValidUTF8(data[from:to]) {
		return dst, nil
	}
	return dst, checkEach(dst, d.heap)
}

func (d *plainStrings) Skip(n int) error {
	at, data := d.at, d.page.Data
	for ; n > 0 && at <= len(data)-4; n-- {
		at += 4 + int(binary.LittleEndian.Uint32(data[at:]))
	}
	if n > 0 || at > len(data) {
		return errStrings()
	}
	d.at = at
	return nil
}

// lengthBlock is how many lengths are decoded at a time to be skipped.
const lengthBlock = 512

// lengthStrings decodes DELTA_LENGTH_BYTE_ARRAY: the lengths as deltas, then the strings end to end.
type lengthStrings struct {
	plainStrings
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
	return &lengthStrings{plainStrings{page: p, heap: heap, text: text}, lengths}, nil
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
		return dst, checkJoined(data[from:to], dst, d.heap)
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
