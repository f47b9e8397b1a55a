package schema

import (
	"encoding/base64"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
)

// flatbuffer reads FlatBuffers from base64 text in place: byte i lies in the four characters from
// i/3*4, so a look at one field of thousands decodes a few dozen bytes.
//
//	table:  int32 distance back to its vtable, then its fields
//	vtable: uint16 own size, uint16 table size, a uint16 offset into the table for each slot (0: absent)
//	a field that is a table, vector or string holds the uint32 distance forward to it
//	vector, string: uint32 length, then the items
//
// A read that fails gives zero, which every caller takes as "absent".
type flatbuffer struct {
	text []byte // without padding
	size int    // decoded
	// budget is what may still be copied out. Offsets can point many fields at one long string.
	budget int

	reads   int
	decoded []byte // all of text, once reading in place has cost as much
}

func newFlatbuffer(text []byte) *flatbuffer {
	for len(text) > 0 && (text[len(text)-1] == '=' || text[len(text)-1] <= ' ') {
		text = text[:len(text)-1]
	}
	size := base64.RawStdEncoding.DecodedLen(len(text))
	return &flatbuffer{text: text, size: size, budget: 8*size + 1<<20}
}

// bytesPerRead is about how many bytes are decoded in bulk in the time of one read in place.
const bytesPerRead = 32

// read returns n bytes, or nil. It uses scratch if that is large enough.
func (f *flatbuffer) read(scratch []byte, at, n int) []byte {
	if at < 0 || n > f.size-at {
		return nil
	}
	if f.reads++; f.reads == f.size/bytesPerRead {
		f.decoded, _ = base64.RawStdEncoding.AppendDecode(nil, f.text) // text that is not all base64 stays in place
	}
	if len(f.decoded) == f.size {
		return f.decoded[at : at+n]
	}
	text := f.text[at/3*4 : min((at+n+2)/3*4, len(f.text))]
	decoded, err := base64.RawStdEncoding.AppendDecode(scratch[:0], text)
	if err != nil || len(decoded) < at%3+n {
		return nil
	}
	return decoded[at%3:][:n]
}

// number reads an unsigned integer of up to four bytes.
func (f *flatbuffer) number(at, width int) int {
	var scratch [16]byte
	n := 0
	for k, digit := range f.read(scratch[:], at, width) {
		n |= int(digit) << (8 * k)
	}
	return n
}

// follow returns the object that the offset at a position leads to.
func (f *flatbuffer) follow(at int) object {
	if distance := f.number(at, 4); distance > 0 && distance <= f.size-at-4 {
		return object{f, at + distance}
	}
	return object{}
}

// object is a table, vector or string. Its zero value is an absent one, which reads as empty.
type object struct {
	buffer *flatbuffer
	at     int
}

func (o object) ok() bool { return o.buffer != nil }

// field returns the position of a table's slot, or 0.
func (o object) field(slot int) int {
	if !o.ok() {
		return 0
	}
	vtable, entry := o.at-int(int32(o.buffer.number(o.at, 4))), 4+2*slot
	if entry+2 > o.buffer.number(vtable, 2) {
		return 0
	}
	if offset := o.buffer.number(vtable+entry, 2); offset != 0 {
		return o.at + offset
	}
	return 0
}

func (o object) scalar(slot, width, absent int) int {
	if at := o.field(slot); at != 0 {
		return o.buffer.number(at, width)
	}
	return absent
}

func (o object) child(slot int) object {
	if at := o.field(slot); at != 0 {
		return o.buffer.follow(at)
	}
	return object{}
}

// length returns that of a vector or string, if so many items lie within the buffer.
func (o object) length(itemSize int) int {
	if !o.ok() {
		return 0
	}
	if n := o.buffer.number(o.at, 4); n*itemSize <= o.buffer.size-o.at-4 {
		return n
	}
	return 0
}

// item returns a table of a vector. The caller has checked i against the length.
func (o object) item(i int) object { return o.buffer.follow(o.at + 4 + 4*i) }

func (o object) text() string {
	n := o.length(1)
	if n == 0 || !o.buffer.spend(n) {
		return ""
	}
	var scratch [64]byte
	return string(o.buffer.read(scratch[:], o.at+4, n))
}

func (f *flatbuffer) spend(n int) bool {
	if n > f.budget {
		return false
	}
	f.budget -= n
	return true
}

// metadata reads a slot that holds Arrow's key-value pairs.
func (o object) metadata(slot int) arrow.Metadata {
	const pairSize = 32 // two string headers
	pairs := o.child(slot)
	n := pairs.length(4)
	if n == 0 || !o.buffer.spend(n*pairSize) {
		return arrow.Metadata{}
	}
	keys, values := make([]string, n), make([]string, n)
	for i := range n {
		pair := pairs.item(i)
		keys[i], values[i] = strings.ToValidUTF8(pair.child(0).text(), "\uFFFD"), pair.child(1).text()
	}
	return arrow.NewMetadata(keys, values)
}
