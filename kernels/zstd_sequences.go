package kernels

import (
	"slices"
	"unsafe"
)

// A sequence is a count of literals to copy, then the length and the offset of a match.
type sequence = [3]uint32

const (
	literalsOf = iota
	matchOf
	offsetOf

	maxStates = 512
)

// A sequenceField describes how one of a sequence's three numbers is coded.
type sequenceField struct {
	maxLog     int
	values     []entry
	predefined *distribution
}

var sequenceFields = [3]sequenceField{
	literalsOf: {9, lengthEntries(0, 16, 1, 1, 1, 1, 2, 2, 3, 3, 4, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16), distributionOf(6,
		4, 3, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 1, 1, 1, 2, 2, 2, 2, 2, 2, 2, 2, 2, 3, 2, 1, 1, 1, 1, 1, -1, -1, -1, -1)},
	matchOf: {9, lengthEntries(3, 32, 1, 1, 1, 1, 2, 2, 3, 3, 4, 4, 5, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16), distributionOf(6,
		slices.Concat([]int16{1, 4, 3, 2, 2, 2, 2, 2, 2}, slices.Repeat([]int16{1}, 37), slices.Repeat([]int16{-1}, 7))...)},
	offsetOf: {8, offsetEntries(), distributionOf(5,
		slices.Concat([]int16{1, 1, 1, 1, 1, 1, 2, 2, 2}, slices.Repeat([]int16{1}, 15), slices.Repeat([]int16{-1}, 5))...)},
}

// lengthEntries lists codes that cover the numbers from least up: exact ones, then those with extra bits.
func lengthEntries(least, exact int, extraBits ...int) (values []entry) {
	for _, extra := range append(make([]int, exact), extraBits...) {
		values, least = append(values, valueEntry(least, extra)), least+1<<extra
	}
	return values
}

// offsetEntries leaves out each code's least value, which is 1<<extraBits.
func offsetEntries() (values []entry) {
	for extra := range 32 {
		values = append(values, valueEntry(0, extra))
	}
	return values
}

// A sequenceReader decodes the sequences of one block after another.
type sequenceReader struct {
	sequenceState
	stream backwardBits
	logs   [3]int // -1 until the field has a table
}

// sequenceState is the part that the assembly shares, and sees as sequenceWords.
type sequenceState struct {
	bits    int // left in the stream
	left    int // sequences
	window  int // the farthest that a match may reach back
	states  [3]int
	recent  [4]uint32 // the last three offsets, and room for the assembly
	pending sequence  // decoded and not yet expanded, if it has a match
	entries [3 * maxStates]entry
}

type sequenceWords = [unsafe.Sizeof(sequenceState{}) / 8]uint64

func (r *sequenceReader) reset() { r.logs, r.recent = [3]int{-1, -1, -1}, [4]uint32{1, 4, 8} }

// open reads the header of a sequences section that is not empty.
func (r *sequenceReader) open(src []byte) (ok bool) {
	switch {
	case len(src) < 3 || src[0] == 0:
		return false
	case src[0] < 128:
		r.left, src = int(src[0]), src[1:]
	case src[0] < 255:
		r.left, src = int(src[0]-128)<<8|int(src[1]), src[2:]
	default:
		r.left, src = 0x7f00+int(src[2])<<8+int(src[1]), src[3:]
	}
	if r.left == 0 || len(src) == 0 || src[0]&3 != 0 {
		return false
	}
	order, modes, src := [3]int{literalsOf, offsetOf, matchOf}, src[0], src[1:]
	for i, field := range order {
		if src, ok = r.readTable(field, modes>>(6-2*i)&3, src); !ok {
			return false
		}
	}
	if !r.stream.open(src) {
		return false
	}
	for _, field := range order {
		r.states[field] = field*maxStates + r.stream.take(r.logs[field])
	}
	return true
}

func (r *sequenceReader) readTable(field int, mode byte, src []byte) (rest []byte, ok bool) {
	const predefined, oneSymbol, described = 0, 1, 2
	f, first := &sequenceFields[field], field*maxStates
	var d distribution
	switch mode {
	case predefined:
		d = *f.predefined
	case oneSymbol:
		if len(src) == 0 || int(src[0]) >= len(f.values) {
			return nil, false
		}
		d.symbols, d.shares[src[0]], src = int(src[0])+1, 1, src[1:]
	case described:
		if src, ok = d.read(src, f.maxLog, len(f.values)); !ok {
			return nil, false
		}
	default:
		return src, r.logs[field] >= 0
	}
	r.logs[field] = d.log
	d.build(r.entries[:], first, f.values)
	return src, true
}

// expand expands the block's sequences and then its last literals to dst[d:], and returns the position after
// them. The literals have 64 bytes of capacity to spare.
func (r *sequenceReader) expand(dst []byte, d int, literals []byte) (int, bool) {
	for r.left > 0 {
		r.pending = sequence{}
		if asm.zstdSequences != nil && r.left > 1 && r.stream.left > 56 {
			var used int
			r.bits = r.stream.left
			d, used = asm.zstdSequences(dst, literals[:len(literals)+64], d, r.stream.src, (*sequenceWords)(unsafe.Pointer(&r.sequenceState)))
			r.stream.left, literals = r.bits, literals[used:]
		}
		if r.pending[matchOf] == 0 {
			r.pending = r.next()
		}
		count, match, offset := int(r.pending[literalsOf]), int(r.pending[matchOf]), int(r.pending[offsetOf])
		if count > min(len(literals), len(dst)-d) || offset > r.window {
			return 0, false
		}
		d += copy(dst[d:], literals[:count])
		if !copyMatch(dst, d, offset, match) {
			return 0, false
		}
		d, literals = d+match, literals[count:]
	}
	return d + copy(dst[d:], literals), r.stream.left == 0 && len(literals) <= len(dst)-d
}

func (r *sequenceReader) next() (s sequence) {
	for _, field := range [...]int{offsetOf, matchOf, literalsOf} {
		s[field] = uint32(leastValue(r.entries[r.states[field]]) + r.stream.take(extraBits(r.entries[r.states[field]])))
	}
	s[offsetOf] = r.resolveOffset(s[offsetOf]+1<<extraBits(r.entries[r.states[offsetOf]]), s[literalsOf] == 0)
	if r.left--; r.left > 0 {
		for field, state := range r.states {
			r.states[field] = leastState(r.entries[state]) + r.stream.take(stateBits(r.entries[state]))
		}
	}
	return s
}

// resolveOffset turns a value into an offset, and makes that the most recent. Values of 1 to 3 name a recent offset.
func (r *sequenceReader) resolveOffset(value uint32, noLiterals bool) uint32 {
	offset, rank := value-3, 2
	if value <= 3 {
		if rank = int(value) - 1 + int(bit(noLiterals)); rank < 3 {
			offset = r.recent[rank]
		} else {
			offset, rank = r.recent[0]-1, 2
		}
	}
	for ; rank > 0; rank-- {
		r.recent[rank] = r.recent[rank-1]
	}
	r.recent[0] = offset
	return offset
}
