package aggregate

import (
	"math/bits"
	"math/rand/v2"
)

// wordSet numbers distinct words in the order that they come, by open addressing.
type wordSet struct {
	words []uint64 // by id
	first int      // the first id, which is above 0
	table []uint32
}

func newWordSet(first int) wordSet { return wordSet{words: make([]uint64, first), first: first} }

func (s *wordSet) reset() {
	s.words = s.words[:s.first]
	clear(s.table)
}

// seed keeps a file from choosing keys that all collide.
var seed = rand.Uint64() //nolint:gosec // the runtime seeds it unpredictably

func hashWord(word uint64) uint64 {
	high, low := bits.Mul64(word^seed, 0x9e3779b97f4a7c15)
	return (high ^ low) * 0xbf58476d1ce4e5b9 >> 32
}

func (s *wordSet) id(word uint64) uint32 {
	if 2*len(s.words) > len(s.table) {
		s.table = make([]uint32, max(64, 1<<bits.Len(uint(2*len(s.words)))))
		for id := s.first; id < len(s.words); id++ {
			*s.find(s.words[id]) = uint32(id)
		}
	}
	cell := s.find(word)
	if *cell == 0 {
		*cell, s.words = uint32(len(s.words)), append(s.words, word)
	}
	return *cell
}

// identify is id for many words. A large table misses the cache, so each step is taken for all the
// words before the next: with no branch between them, the loads overlap.
func (s *wordSet) identify(ids []uint32, words []uint64) {
	ids = ids[:len(words)]
	if table, known := s.table, s.words; len(table) == 0 {
		clear(ids)
	} else {
		for i, word := range words {
			ids[i] = table[hashWord(word)&uint64(len(table)-1)]
		}
		for i, id := range ids {
			difference := known[id] ^ words[i]
			ids[i] = id & uint32((difference|-difference)>>63-1)
		}
	}
	for i, id := range ids {
		if id == 0 {
			ids[i] = s.id(words[i])
		}
	}
}

func (s *wordSet) find(word uint64) *uint32 {
	for at := hashWord(word); ; at++ {
		if cell := &s.table[at&uint64(len(s.table)-1)]; *cell == 0 || s.words[*cell] == word {
			return cell
		}
	}
}

func (s *wordSet) memory() int64 { return (8 + 8) * int64(len(s.words)) }

// pairs numbers the combinations of the keys so far with one more. While both have few ids, a grid
// remembers each combination, and only the first row of a combination is hashed.
type pairs struct {
	wordSet
	grid  []uint32
	shift int // the bits of the right id in the grid

	maxCells int
}

func (p *pairs) reset() {
	p.wordSet.reset()
	p.grid = p.grid[:0]
}

// combine replaces each left id by that of its pair.
func (p *pairs) combine(left, right []uint32, lefts, rights int, scratch []uint64) {
	shift := bits.Len(uint(rights - 1))
	size := bits.Len(uint(lefts-1)) + shift
	right = right[:len(left)]
	if size >= bits.Len(uint(p.maxCells)) {
		for i, id := range left {
			scratch[i] = uint64(id)<<32 | uint64(right[i])
		}
		p.identify(left, scratch[:len(left)])
		return
	}
	if shift != p.shift || 1<<size != len(p.grid) {
		p.grid, p.shift = grown(p.grid[:0], 1<<size), shift
	}
	for done := 0; ; done++ {
		if done += lookUpPairs(left[done:], right[done:], p.grid, 1<<shift); done == len(left) {
			return
		}
		cell := &p.grid[left[done]<<shift|right[done]]
		*cell = p.id(uint64(left[done])<<32 | uint64(right[done]))
		left[done] = *cell
	}
}

// lookUpPairs stops at the first pair that the grid lacks, and returns its place.
//
//go:noinline
func lookUpPairs(left, right, grid []uint32, stride uint32) int {
	right = right[:len(left)]
	for i, id := range left {
		if id = grid[id*stride+right[i]]; id == 0 {
			return i
		}
		left[i] = id
	}
	return len(left)
}

// grown returns s with zeros added up to length n.
func grown[T any](s []T, n int) []T { return append(s, make([]T, max(n-len(s), 0))...) }
