package aggregate

import (
	"slices"
	"sync"

	"github.com/chevron/chevron/internal/arrays/sortkey"
)

// A record's place in a partition is its chunk's number, then offsetBits for its first word in that.
const (
	offsetBits = 15
	maxChunks  = 1<<(32-offsetBits) - 1
)

// partition is a hash table of records, by open addressing. Its lock guards all of it.
type partition struct {
	sync.Mutex
	// A cell is 0, or 32 bits of a key's hash and then its record's place + 1.
	cells   []uint64
	records int
	chunks  [][]uint64 // of records, one after another. Growing copies none
	words   int        // that the chunks can hold
	fetched uint64     // the sum of what prefetch loaded, kept so that the compiler cannot drop the loads
}

// hashed is a record among others, and its key's hash.
type hashed struct {
	hash uint32
	at   uint32
}

// memory counts the sort that is to come, which is larger than the cells and takes their place.
func (p *partition) memory() int64 { return 8*int64(p.words) + sortkey.EntryBytes*int64(p.records) }

func (p *partition) from(place uint32) []uint64 {
	return p.chunks[place>>offsetBits][place&(1<<offsetBits-1):]
}

// absorb takes in records that lie in words.
func (p *partition) absorb(words []uint64, incoming []hashed, l *layout, chunkWords int) {
	p.reserve(p.records + len(incoming))
	p.prefetch(incoming)
	for _, in := range incoming {
		r := recordAt(words[in.at:])
		cell, known := p.find(in.hash, r)
		if known == nil {
			p.records++
		} else if r = l.combine(known, r); r != nil {
			known.setHeader(retired)
		} else {
			continue
		}
		*cell = uint64(in.hash)<<32 | uint64(p.keep(r, chunkWords)+1)
	}
}

// prefetch brings the cells and records that will be asked for into the cache. With no branch that
// depends on them, the loads overlap.
func (p *partition) prefetch(incoming []hashed) {
	var sum uint64
	mask := uint32(len(p.cells) - 1)
	for _, in := range incoming {
		sum += p.cells[in.hash&mask]
	}
	for _, in := range incoming {
		if cell := p.cells[in.hash&mask]; uint32(cell>>32) == in.hash && cell != 0 {
			sum += p.from(uint32(cell) - 1)[0]
		}
	}
	p.fetched = sum
}

// find returns the cell for a record's key, and the record that it leads to, if any.
func (p *partition) find(hash uint32, r record) (*uint64, record) {
	key := r[1 : 1+wordsFor(r.keyLen())]
	for at := hash; ; at++ {
		cell := &p.cells[at&uint32(len(p.cells)-1)]
		if *cell == 0 {
			return cell, nil
		}
		if uint32(*cell>>32) != hash {
			continue
		}
		if known := recordAt(p.from(uint32(*cell) - 1)); known.keyLen() == r.keyLen() && slices.Equal(known[1:1+len(key)], key) {
			return cell, known
		}
	}
}

// reserve keeps the cells at most two thirds full.
func (p *partition) reserve(records int) {
	size := max(len(p.cells), 16)
	for 3*records > 2*size {
		size *= 2
	}
	if size == len(p.cells) {
		return
	}
	cells, mask := make([]uint64, size), uint64(size-1)
	for _, cell := range p.cells {
		if cell == 0 {
			continue
		}
		at := cell >> 32
		for cells[at&mask] != 0 {
			at++
		}
		cells[at&mask] = cell
	}
	p.cells = cells
}

// keep copies a record, and returns its place. Chunks start small, and double up to chunkWords.
func (p *partition) keep(r record, chunkWords int) uint32 {
	last := len(p.chunks) - 1
	if last < 0 || cap(p.chunks[last])-len(p.chunks[last]) < len(r) {
		size := max(min(p.words, chunkWords), len(r))
		p.chunks, p.words, last = append(p.chunks, make([]uint64, 0, size)), p.words+size, last+1
	}
	place := last<<offsetBits | len(p.chunks[last])
	p.chunks[last] = append(p.chunks[last], r...)
	return uint32(place)
}

// list gives entries a reference to each record. first is the number of its first chunk among all partitions'.
func (p *partition) list(entries []sortkey.Entry, first int) {
	for i, chunk := range p.chunks {
		for at := 0; at < len(chunk); {
			r := recordAt(chunk[at:])
			if uint32(r[0]) != retired {
				entries[0].Ref, entries = uint64(first+i)<<offsetBits|uint64(at), entries[1:]
			}
			at += len(r)
		}
	}
}
