package aggregate

import (
	"cmp"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/chevron/chevron/internal/arrays/strarray"
	"github.com/chevron/chevron/internal/base/pool"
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
	translated int             // rows, with this dictionary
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
		ordinals := k.ordinals(scratch[:len(ids)], d, from, k.quietNaN())
		for i := 0; k.kind == float && i < len(ordinals); i++ {
			if ordinals[i] == top-1 { // -0 groups with +0
				ordinals[i] = top
			}
		}
		k.numbers.identify(ids, ordinals)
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

// smallDictionary is the size up to which all entries are hashed at once, used or not. Those of a
// larger one are hashed as rows use them; but numbers are so much cheaper in bulk that they too are
// all hashed, once it is clear that many rows will come.
const smallDictionary = 32

// translate looks up codes, and hashes no row: only the entries of a dictionary are hashed.
// Ids outlive the dictionary, so chunks may list their values in any order, or not use one at all.
func (k *key) translate(ids []uint32, d arrow.ArrayData, from int, scratch []uint64) {
	if dictionary := d.Dictionary(); dictionary != k.dictionary {
		k.dictionary, k.entries = dictionary, grown(k.entries[:0], dictionary.Len())
		k.complete, k.translated = false, 0
	}
	k.translated += len(ids)
	if !k.complete && (len(k.entries) <= smallDictionary || k.kind < wide && k.translated > len(k.entries)/8) {
		for at := 0; at < len(k.entries); at += len(scratch) {
			k.hash(k.entries[at:min(at+len(scratch), len(k.entries))], k.dictionary, at, scratch)
		}
		k.complete = true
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
	k.numbers.identify(ids[firstID:], other.numbers.words[firstID:])
	for i := firstID; i < len(other.strings); i++ {
		if ids[i] = k.ids[other.strings[i]]; ids[i] == 0 {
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

// valueOf returns an id's Arrow bytes, or nil for null. It may use spare.
func (k *key) valueOf(id uint32, spare *[8]byte) []byte {
	switch {
	case id == nullID:
		return nil
	case k.kind < wide:
		return k.value(k.numbers.words[id], spare)
	}
	return k.unsortable(k.strings[id])
}
