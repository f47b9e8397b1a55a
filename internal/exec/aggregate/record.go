package aggregate

import (
	"bytes"
	"math"

	"github.com/chevron/chevron/internal/base/pool"
)

// A record is a group once it has left its worker's table. It holds no pointer, so it has the same form
// in memory and in a spill file:
//
//	one word   the record's words, and in the low half the key's bytes
//	key        a sortkey of the group's keys, with zeros up to a whole word
//	state      the words that the layout describes
//	texts      for each min or max of bytes: a word with the length + 1, or 0 for none, then the bytes
//
// Where distinct values are counted, a tag follows the group's keys. Tag 0 is the group itself. Each other
// tag is followed by one of the values, and its record has no state. So the store removes repeats and spills
// as it does for groups, and in sorted order a group is followed by its values, which need only be counted.
type record []uint64

// tagBytes is the length of a tag, which is big-endian.
const tagBytes = 4

// retired is the key length of a record that a larger one has replaced.
const retired = math.MaxUint32

func wordsFor(bytes int) int { return (bytes + 7) / 8 }

// recordAt returns the record that words open with.
func recordAt(words []uint64) record { return words[:words[0]>>32] }

func (r record) keyLen() int { return int(uint32(r[0])) }

func (r record) key() []byte { return pool.BytesOf(r[1:])[:r.keyLen()] }

func (r record) state() []uint64 { return r[1+wordsFor(r.keyLen()):] }

func (r record) setHeader(keyLen int) { r[0] = uint64(len(r))<<32 | uint64(keyLen) }

// appendPadded appends bytes, and zeros up to a whole word.
func appendPadded(words []uint64, b []byte) []uint64 {
	start := len(words)
	words = grown(words, start+wordsFor(len(b)))
	copy(pool.BytesOf(words[start:]), b)
	return words
}

// appendText appends one of a record's texts, or none for nil.
func appendText(words []uint64, text []byte) []uint64 {
	if text == nil {
		return append(words, 0)
	}
	return appendPadded(append(words, uint64(len(text))+1), text)
}

// cutText undoes appendText.
func cutText(words []uint64) (text []byte, rest []uint64) {
	if words[0] == 0 {
		return nil, words[1:]
	}
	length := int(words[0] - 1)
	return pool.BytesOf(words)[8:][:length], words[1+wordsFor(length):]
}

// layout says what each word of a state is, and so how two states of one group combine.
type layout struct {
	words  int
	counts []int    // int64s that add up. The first is the group's rows
	floats []int    // float64s that add up
	maxima []int    // uint64s of which the greater stays
	exact  [][2]int // from and to, of long integers that add up
	texts  []bool   // for each text, whether the greater stays
}

// place adds a word to one of the layout's lists, and returns its place.
func (l *layout) place(list *[]int) int {
	*list = append(*list, l.words)
	l.words++
	return l.words - 1
}

// combine takes a group's other record into r. If the texts outgrow r, it returns a new record with
// room to grow, and r is of no more use. Otherwise it returns nil.
func (l *layout) combine(r, other record) (larger record) {
	state, theirs := r.state(), other.state()
	if len(state) == 0 {
		return nil
	}
	for _, at := range l.counts {
		state[at] += theirs[at]
	}
	for _, at := range l.floats {
		state[at] = math.Float64bits(math.Float64frombits(state[at]) + math.Float64frombits(theirs[at]))
	}
	for _, at := range l.maxima {
		state[at] = max(state[at], theirs[at])
	}
	for _, span := range l.exact {
		addWords(state[span[0]:span[1]], theirs[span[0]:span[1]])
	}
	if len(l.texts) == 0 {
		return nil
	}
	var spare [32]uint64
	texts := l.bestTexts(spare[:0], state[l.words:], theirs[l.words:])
	if copy(state[l.words:], texts) == len(texts) {
		return nil
	}
	fixed := len(r) - len(state) + l.words
	larger = make(record, fixed+2*len(texts))
	copy(larger, r[:fixed])
	copy(larger[fixed:], texts)
	larger.setHeader(r.keyLen())
	return larger
}

func (l *layout) bestTexts(dst, mine, theirs []uint64) []uint64 {
	for _, greatest := range l.texts {
		var best, other []byte
		best, mine = cutText(mine)
		other, theirs = cutText(theirs)
		if best == nil || other != nil && (bytes.Compare(other, best) > 0) == greatest {
			best = other
		}
		dst = appendText(dst, best)
	}
	return dst
}
