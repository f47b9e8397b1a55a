package aggregate

import (
	"cmp"
	"math/bits"
	"math/rand/v2"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/chevron/chevron/internal/pool"
	"github.com/chevron/chevron/internal/strarray"
	"github.com/chevron/chevron/kernels"
)

// The ids of a key's values start after those of no group and of null.
const (
	nullID  = 1
	firstID = 2
)

// key numbers the distinct values of one column.
type key struct {
	order
	numbers wordSet           // of ordinals
	ids     map[string]uint32 // of sortable bytes
	strings []string          // by id
	bytes   int64

	dictionary arrow.ArrayData // the last one seen. Only its address matters after its batch
	entries    []uint32        // the id of each of its entries; 0 until a row uses it
	complete   bool            // no entry is 0
}

func newKey(o order) *key {
	return &key{
		order: o, numbers: wordSet{words: make([]uint64, firstID), first: firstID},
		ids: map[string]uint32{}, strings: make([]string, firstID),
	}
}

func (k *key) size() int { return max(len(k.numbers.words), len(k.strings)) }

// identify gives the rows from one on their ids.
func (k *key) identify(ids []uint32, d arrow.ArrayData, from int, scratch []uint64) {
	switch {
	case d.NullN() == d.Len() || k.kind == nothing:
		for i := range ids {
			ids[i] = nullID
		}
		return
	case d.DataType().ID() == arrow.DICTIONARY:
		k.translate(ids, d, from, scratch)
	default:
		k.hash(ids, d, from, scratch)
	}
	eachNull(d, from, len(ids), func(i int) { ids[i] = nullID })
}

func (k *key) hash(ids []uint32, d arrow.ArrayData, from int, scratch []uint64) {
	if k.kind < wide {
		for i, ordinal := range k.ordinals(scratch[:len(ids)], d, from, k.quietNaN()) {
			if k.kind == float && ordinal == top-1 { // -0 groups with +0
				ordinal = top
			}
			ids[i] = k.numbers.id(ordinal)
		}
		return
	}
	var buffer [32]byte
	values := strarray.Of(d)
	for i := range ids {
		value := k.sortable(values.At(from+i), &buffer)
		if ids[i] = k.ids[string(value)]; ids[i] == 0 {
			ids[i] = k.add(string(value))
		}
	}
}

func (k *key) add(value string) uint32 {
	k.ids[value], k.strings = uint32(len(k.strings)), append(k.strings, value)
	k.bytes += int64(len(value)) + 64
	return uint32(len(k.strings) - 1)
}

// smallDictionary is the size up to which all entries are hashed at once, used or not.
const smallDictionary = 32

// translate looks up codes, and hashes no row: each entry of a dictionary is hashed once at most.
// Ids outlive the dictionary, so chunks may list their values in any order, or not use one at all.
func (k *key) translate(ids []uint32, d arrow.ArrayData, from int, scratch []uint64) {
	if dictionary := d.Dictionary(); dictionary != k.dictionary {
		k.dictionary, k.entries = dictionary, grown(k.entries[:0], dictionary.Len())
		if k.complete = dictionary.Len() <= smallDictionary; k.complete {
			k.hash(k.entries, dictionary, 0, scratch)
		}
	}
	codes := codesOf(d, from, scratch[:len(ids)])
	if k.complete && kernels.Lookup(pool.BytesOf(ids), pool.BytesOf(k.entries), codes, 4) {
		return
	}
	for i, code := range codes {
		if int(code) >= len(k.entries) { // under a null
			continue
		}
		if k.entries[code] == 0 {
			k.hash(k.entries[code:][:1], k.dictionary, int(code), scratch)
		}
		ids[i] = k.entries[code]
	}
}

// codesOf returns len(scratch) codes of a dictionary array, from a row on.
func codesOf(d arrow.ArrayData, from int, scratch []uint64) []uint32 {
	index := order{kind: unsigned, width: d.DataType().(*arrow.DictionaryType).BitWidth() / 8}
	if index.width == 4 {
		return pool.As[uint32](d.Buffers()[1].Bytes())[from:][:len(scratch)]
	}
	codes := make([]uint32, len(scratch))
	for i, code := range index.words(scratch, d, from) {
		codes[i] = uint32(code)
	}
	return codes
}

// adopt returns k's id for each of another table's.
func (k *key) adopt(other *key) []uint32 {
	ids := make([]uint32, other.size())
	ids[nullID] = nullID
	for i := firstID; i < len(ids); i++ {
		if k.kind < wide {
			ids[i] = k.numbers.id(other.numbers.words[i])
		} else if ids[i] = k.ids[other.strings[i]]; ids[i] == 0 {
			ids[i] = k.add(other.strings[i])
		}
	}
	return ids
}

// ranks returns each id's place in ascending order, with null last.
func (k *key) ranks() []uint32 {
	type entry struct {
		ordinal uint64
		id      uint32
	}
	entries := make([]entry, k.size()-firstID)
	for i := range entries {
		if entries[i].id = uint32(i + firstID); k.kind < wide {
			entries[i].ordinal = k.numbers.words[i+firstID]
		}
	}
	slices.SortFunc(entries, func(a, b entry) int {
		if a.ordinal != b.ordinal || k.kind < wide {
			return cmp.Compare(a.ordinal, b.ordinal)
		}
		return cmp.Compare(k.strings[a.id], k.strings[b.id])
	})
	ranks := make([]uint32, k.size())
	for rank, e := range entries {
		ranks[e.id] = uint32(rank)
	}
	ranks[nullID] = uint32(len(entries))
	return ranks
}

// valueOf returns an id's Arrow bytes, or nil for null.
func (k *key) valueOf(id uint32) []byte {
	switch {
	case id == nullID:
		return nil
	case k.kind < wide:
		return k.value(k.numbers.words[id])
	}
	return k.unsortable(k.strings[id])
}

// wordSet numbers distinct words in the order that they come, by open addressing.
type wordSet struct {
	words []uint64 // by id
	first int      // the first id, which is above 0
	table []uint32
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

func (s *wordSet) find(word uint64) *uint32 {
	for at := hashWord(word); ; at++ {
		if cell := &s.table[at&uint64(len(s.table)-1)]; *cell == 0 || s.words[*cell] == word {
			return cell
		}
	}
}

func (s *wordSet) memory() int64 { return int64(8*cap(s.words) + 4*len(s.table)) }

// pairs numbers the combinations of the keys so far with one more. While both have few ids, a grid
// remembers each combination, and only the first row of a combination is hashed.
type pairs struct {
	wordSet
	grid  []uint32
	shift int // the bits of the right id in the grid
}

const maxGridBits = 20

// combine replaces each left id by that of its pair.
func (p *pairs) combine(left, right []uint32, lefts, rights int) {
	shift := bits.Len(uint(rights - 1))
	size := bits.Len(uint(lefts-1)) + shift
	right = right[:len(left)]
	if size > maxGridBits {
		for i, id := range left {
			left[i] = p.id(uint64(id)<<32 | uint64(right[i]))
		}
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
