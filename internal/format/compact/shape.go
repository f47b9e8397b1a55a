package compact

import (
	"encoding/binary"
	"math"
)

const (
	shapeBytes = 512 // the longest struct whose layout is remembered
	step       = 32  // bytes compared at a time
)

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
// The zero value is ready for use.
type Shapes struct {
	Parsed int // how many structs matched nothing
	known  [8]shape
	last   uint // the layout that fitted last
}

// shape is a parsed struct's layout.
type shape struct {
	size   int // 0 matches nothing
	blocks [shapeBytes / step]block
}

// block is step bytes of a struct, and the mask of their bits that steer the parser.
type block struct{ bytes, mask [step / 8]uint64 }

// trace is the mask of the struct that is being parsed.
type trace struct {
	start int // in the cursor's data
	mask  [shapeBytes]byte
}

// relax sets the mask of the cursor's bytes from..to. The trace may be nil.
func (t *trace) relax(from, to int, mask byte) {
	if t == nil {
		return
	}
	for i := from - t.start; i < min(to-t.start, shapeBytes); i++ {
		t.mask[i] = mask
	}
}

// Index steps over len(starts) structs, and notes where each starts.
func (s *Shapes) Index(c *Cursor, starts []uint32) {
	for len(starts) > 0 && c.err == nil {
		n := 0
		for i := 0; i < len(s.known) && n == 0; i++ {
			at := (s.last + uint(i)) % uint(len(s.known))
			if n = s.known[at].match(c, starts); n > 0 {
				s.last = at
			}
		}
		if n == 0 {
			starts[0], n = uint32(c.pos), 1
			s.last = uint(s.Parsed % len(s.known))
			s.Parsed++
			s.known[s.last].learn(c)
		}
		starts = starts[n:]
	}
}

func (s *shape) learn(c *Cursor) {
	t := trace{start: c.pos}
	for i := 0; i < shapeBytes; i += 8 {
		binary.LittleEndian.PutUint64(t.mask[i:], math.MaxUint64)
	}
	c.skip(Struct, 0, &t)
	s.size = c.pos - t.start
	if s.size > shapeBytes || s.size+step > len(c.data)-t.start { // a failure leaves no bytes over
		s.size = 0
	}
	clear(t.mask[s.size:])
	for i := 0; i < (s.size+step-1)&^(step-1); i += 8 {
		b := &s.blocks[i/step]
		b.bytes[i%step/8] = binary.LittleEndian.Uint64(c.data[t.start+i:])
		b.mask[i%step/8] = binary.LittleEndian.Uint64(t.mask[i:])
	}
}

// match is Index for as long as the structs have this layout. It returns how many did.
func (s *shape) match(c *Cursor, starts []uint32) (n int) {
	data, pos, size := c.data, c.pos, s.size
	blocks := s.blocks[:(size+step-1)/step]
	for ; size > 0 && n < len(starts) && size+step <= len(data)-pos; n++ {
		for i := range blocks {
			at := pos + i*step
			next, b := (*[step]byte)(data[at:at+step:at+step]), &blocks[i]
			if b.differs(next, 0)|b.differs(next, 1)|b.differs(next, 2)|b.differs(next, 3) != 0 {
				c.pos = pos
				return n
			}
		}
		starts[n] = uint32(pos)
		pos += size
	}
	c.pos = pos
	return n
}

func (b *block) differs(next *[step]byte, word int) uint64 {
	return (binary.LittleEndian.Uint64(next[8*word:]) ^ b.bytes[word]) & b.mask[word]
}
