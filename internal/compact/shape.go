package compact

import (
	"encoding/binary"
	"math"
)

// shapeBytes is the longest struct whose layout is remembered.
const shapeBytes = 512

// Shapes steps over structs that are laid out like recent ones, without parsing them.
//
// Thrift has no lengths to jump by, but only some bits steer a parser: field and list headers,
// the lengths of binaries, and the continuation bit of each byte of an integer. Bytes that equal
// a parsed struct in all those bits lead the parser along the same path, so they are a well-formed
// struct of the same length:
//
//	parsed  16 c8 01 18 02 'a' 'b' 00    {1: 100, 2: "ab"}
//	mask    ff 80 80 ff ff 00  00  ff
//	match   16 90 03 18 02 'x' 'y' 00    {1: 200, 2: "xy"}
//
// A struct that matches no remembered layout is parsed, and its layout replaces the oldest.
// The zero value is ready for use, on one cursor.
type Shapes struct {
	Parsed int // how many structs matched nothing
	known  [8]shape
	last   int // the layout that fitted last
}

// shape is a parsed struct, and the mask of its bits that steer the parser.
type shape struct {
	start, size int // in the cursor's data; a size of 0 matches nothing
	mask        [shapeBytes]byte
}

// Skip steps over one struct.
func (s *Shapes) Skip(c *Cursor) {
	for i := range len(s.known) {
		at := (s.last + i) % len(s.known)
		if known := &s.known[at]; known.matches(c.data, c.pos) {
			s.last = at
			c.pos += known.size
			return
		}
	}
	s.last = s.Parsed % len(s.known)
	s.Parsed++
	s.known[s.last].learn(c)
}

func (s *shape) learn(c *Cursor) {
	for i := 0; i < shapeBytes; i += 8 {
		binary.LittleEndian.PutUint64(s.mask[i:], math.MaxUint64)
	}
	s.start = c.pos
	c.skip(Struct, 0, s)
	s.size = c.pos - s.start
	if s.size > shapeBytes || c.err != nil {
		s.size = 0
	}
	clear(s.mask[s.size:])
}

// relax sets the mask of the cursor's bytes from..to. The shape may be nil.
func (s *shape) relax(from, to int, mask byte) {
	if s == nil {
		return
	}
	for i := from - s.start; i < min(to-s.start, shapeBytes); i++ {
		s.mask[i] = mask
	}
}

func (s *shape) matches(data []byte, pos int) bool {
	const step = 32
	padded := (s.size + step - 1) &^ (step - 1)
	if padded == 0 || padded > len(data)-pos {
		return false
	}
	word := binary.LittleEndian.Uint64
	for i := 0; i < padded; i += step {
		a, b, m := (*[step]byte)(data[s.start+i:]), (*[step]byte)(data[pos+i:]), (*[step]byte)(s.mask[i:])
		if (word(a[:])^word(b[:]))&word(m[:])|(word(a[8:])^word(b[8:]))&word(m[8:])|
			(word(a[16:])^word(b[16:]))&word(m[16:])|(word(a[24:])^word(b[24:]))&word(m[24:]) != 0 {
			return false
		}
	}
	return true
}
