package sortkey

import (
	"context"
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/chevron/chevron/internal/base/parallel"
)

// Entry stands for a key in a sort.
type Entry struct {
	Ref  uint64 // the caller's name for the key
	word uint64 // eight bytes of the key, with zeros after its end
}

// EntryBytes is the memory that a sort needs for each key, its Entry included.
const EntryBytes = 32

const (
	fewEntries   = 24   // are sorted by insertion
	leastToShare = 4096 // entries, in a job for another goroutine
)

// Sort puts entries in the order of their keys, of which none is the start of another. It is not stable.
//
// It is a radix sort from the most significant bit. Keys lie all over memory, so it works on a copy of
// eight of their bytes, and goes back for the next eight only among entries that those leave tied.
func Sort(ctx context.Context, entries []Entry, keyOf func(ref uint64) []byte, workers int) error {
	s := sorter{keyOf}
	share := max(len(entries)/(8*workers), leastToShare)
	blocks := slices.Collect(slices.Chunk(entries, share))
	parallel.Each(workers, len(blocks), func(i int) { s.load(blocks[i], 0) })

	// A span is split, a step in each round, until it is small enough to be one goroutine's.
	for spans := []span{{entries, make([]Entry, len(entries)), 0}}; len(spans) > 0; {
		parts := make([][]span, len(spans))
		parallel.Each(workers, len(spans), func(i int) {
			switch {
			case ctx.Err() != nil:
			case len(spans[i].entries) > share:
				s.split(spans[i], func(part span) { parts[i] = append(parts[i], part) })
			default:
				s.sort(spans[i])
			}
		})
		spans = slices.Concat(parts...)
	}
	return ctx.Err()
}

// span is entries whose keys agree before depth, and whose words are their bytes from there on.
type span struct {
	entries, spare []Entry
	depth          int
}

type sorter struct{ keyOf func(uint64) []byte }

// load reads each key's word at a depth, and reports whether any key is that long.
func (s sorter) load(entries []Entry, depth int) (more bool) {
	for i := range entries {
		key := s.keyOf(entries[i].Ref)
		switch left := len(key) - depth; {
		case left >= 8:
			entries[i].word, more = binary.BigEndian.Uint64(key[depth:]), true
		case left <= 0:
			entries[i].word = 0
		case len(key) >= 8:
			entries[i].word, more = binary.BigEndian.Uint64(key[len(key)-8:])<<(64-8*left), true
		default:
			var padded [8]byte
			copy(padded[:], key[depth:])
			entries[i].word, more = binary.BigEndian.Uint64(padded[:]), true
		}
	}
	return more
}

func (s sorter) sort(whole span) {
	for stack := []span{whole}; len(stack) > 0; {
		next := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		s.split(next, func(part span) { stack = append(stack, part) })
	}
}

// split takes one step, and passes on the parts that are still to be sorted.
func (s sorter) split(p span, unsorted func(span)) {
	var differing uint64
	for _, e := range p.entries {
		differing |= e.word ^ p.entries[0].word
	}
	switch {
	case differing == 0:
		if p.depth += 8; s.load(p.entries, p.depth) {
			unsorted(p)
		}
	case len(p.entries) <= fewEntries:
		p.byInsertion(unsorted)
	default:
		p.byDigit(max(bits.Len64(differing)-8, 0), unsorted)
	}
}

func (p span) pass(from, to int, unsorted func(span)) {
	if to-from > 1 {
		unsorted(span{p.entries[from:to], p.spare[from:to], p.depth})
	}
}

func (p span) byInsertion(unsorted func(span)) {
	entries := p.entries
	for i, e := range entries {
		for ; i > 0 && entries[i-1].word > e.word; i-- {
			entries[i] = entries[i-1]
		}
		entries[i] = e
	}
	from := 0
	for i, e := range entries {
		if e.word != entries[from].word {
			p.pass(from, i, unsorted)
			from = i
		}
	}
	p.pass(from, len(entries), unsorted)
}

// byDigit orders the entries by eight bits of their words.
func (p span) byDigit(shift int, unsorted func(span)) {
	var next [256]int
	shift &= 63
	for _, e := range p.entries {
		next[uint8(e.word>>shift)]++
	}
	at := 0
	for digit, count := range &next {
		next[digit] = at
		p.pass(at, at+count, unsorted)
		at += count
	}
	for _, e := range p.entries {
		digit := uint8(e.word >> shift)
		p.spare[next[digit]] = e
		next[digit]++
	}
	copy(p.entries, p.spare)
}
