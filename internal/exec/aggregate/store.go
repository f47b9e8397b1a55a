package aggregate

import (
	"context"
	"hash/maphash"
	"math/rand/v2"
	"sync"
	"sync/atomic"

	"github.com/chevron/chevron/internal/arrays/sortkey"
	"github.com/chevron/chevron/internal/base/errs"
	"github.com/chevron/chevron/internal/base/parallel"
)

const (
	partitionCount = 128
	// maxStore keeps a partition's places within 32 bits, though half of each chunk were left empty.
	maxStore = 8 * maxChunks << offsetBits / 4
)

// store holds each group once, however many workers have seen it. Groups are divided by hash among
// partitions, so that workers seldom wait for each other. Past its limit the store sorts them all, writes
// them to the spill file as a run, and starts again empty.
//
// Workers hold spilling for reading, and then one partition's lock at a time. The one that finds the
// store too large takes spilling for writing, which guards the partitions and the file too.
type store struct {
	Config
	layout *layout
	limit  int64

	spilling   sync.RWMutex
	partitions [partitionCount]partition
	used       atomic.Int64
	file       *spillFile // nil until the first spill
}

// parcel is records on their way to the store. One worker owns it.
type parcel struct {
	words  []uint64
	starts []uint32
	hashes []uint64
	sorted []hashed // by partition
}

// keySeed keeps a file from choosing keys that all collide.
var keySeed = maphash.MakeSeed()

// add starts a record of zeros, and returns its state.
func (p *parcel) add(key []byte, stateWords int) []uint64 {
	start := len(p.words)
	p.starts, p.hashes = append(p.starts, uint32(start)), append(p.hashes, maphash.Bytes(keySeed, key))
	state := start + 1 + wordsFor(len(key))
	p.words = grown(p.words, state+stateWords)
	r := record(p.words[start:])
	r.setHeader(len(key))
	copy(r.key(), key)
	return p.words[state:]
}

// finish makes the last record reach to the end of the words.
func (p *parcel) finish() {
	r := record(p.words[p.starts[len(p.starts)-1]:])
	r.setHeader(r.keyLen())
}

// divide sorts the records by partition, and returns where each partition's begin and end.
func (p *parcel) divide() (edges [partitionCount + 1]int) {
	for _, hash := range p.hashes {
		edges[hash%partitionCount+1]++
	}
	for i := range partitionCount {
		edges[i+1] += edges[i]
	}
	next := edges
	p.sorted = grown(p.sorted, len(p.hashes))
	for i, hash := range p.hashes {
		p.sorted[next[hash%partitionCount]] = hashed{uint32(hash >> 32), p.starts[i]}
		next[hash%partitionCount]++
	}
	return edges
}

// absorb takes in a parcel's records, and empties it.
func (s *store) absorb(ctx context.Context, p *parcel) error {
	s.distribute(p)
	p.words, p.starts, p.hashes = p.words[:0], p.starts[:0], p.hashes[:0]
	if s.used.Load() <= s.limit {
		return nil
	}
	s.spilling.Lock()
	defer s.spilling.Unlock()
	if s.used.Load() <= s.limit { // another worker came first
		return nil
	}
	return s.spill(ctx)
}

func (s *store) distribute(p *parcel) {
	edges := p.divide()
	chunkWords := int(min(s.limit/8/partitionCount/16, 1<<offsetBits))
	s.spilling.RLock()
	defer s.spilling.RUnlock()
	first := rand.IntN(partitionCount) //nolint:gosec // workers that start apart do not queue
	for step := range partitionCount {
		if i := (first + step) % partitionCount; edges[i] < edges[i+1] {
			s.addTo(&s.partitions[i], p.words, p.sorted[edges[i]:edges[i+1]], chunkWords)
		}
	}
}

func (s *store) addTo(part *partition, words []uint64, incoming []hashed, chunkWords int) {
	part.Lock()
	defer part.Unlock()
	before := part.memory()
	part.absorb(words, incoming, s.layout, chunkWords)
	s.used.Add(part.memory() - before)
}

func (s *store) spill(ctx context.Context) (err error) {
	if s.SpillLimit == 0 {
		return errs.Limit("the groups need more than %d bytes (MemoryLimit, --memory-limit), and spilling is off", s.MemoryLimit)
	}
	if s.file == nil {
		if s.file, err = newSpillFile(s.SpillLimit, s.limit); err != nil {
			return err
		}
	}
	sorted, err := s.drain(ctx)
	if err != nil {
		return err
	}
	return s.file.write(ctx, sorted)
}

// stream gives records in the order of their keys, and then nil. Each lasts until the next call.
type stream interface {
	next() (record, error)
}

// finish returns all the groups, once no worker is left.
func (s *store) finish(ctx context.Context) (stream, error) {
	if s.file == nil {
		return s.drain(ctx)
	}
	if err := s.spill(ctx); err != nil {
		return nil, err
	}
	return s.file.merged(ctx, s.layout)
}

// drain takes all the records out of the partitions, and sorts them.
func (s *store) drain(ctx context.Context) (*inMemory, error) {
	var firstChunk, firstEntry [partitionCount + 1]int
	m := new(inMemory)
	for i := range s.partitions {
		p := &s.partitions[i]
		p.cells, m.chunks = nil, append(m.chunks, p.chunks...)
		firstChunk[i+1], firstEntry[i+1] = len(m.chunks), firstEntry[i]+p.records
	}
	m.entries = make([]sortkey.Entry, firstEntry[partitionCount])
	workers := min(s.Workers, 1+len(m.entries)/4096)
	parallel.Each(workers, partitionCount, func(i int) {
		s.partitions[i].list(m.entries[firstEntry[i]:], firstChunk[i])
		s.partitions[i] = partition{}
	})
	s.used.Store(0)
	return m, sortkey.Sort(ctx, m.entries, func(ref uint64) []byte { return record(m.from(ref)).key() }, workers)
}

// inMemory is the stream of records that were sorted where they lie.
type inMemory struct {
	chunks  [][]uint64
	entries []sortkey.Entry // not yet given
	fetched uint64
}

func (m *inMemory) from(ref uint64) []uint64 {
	return m.chunks[ref>>offsetBits][ref&(1<<offsetBits-1):]
}

// fetchAhead is how many records are brought into the cache at once.
const fetchAhead = 64

func (m *inMemory) next() (record, error) {
	if len(m.entries) == 0 {
		return nil, nil
	}
	if len(m.entries)%fetchAhead == 0 {
		var sum uint64
		for _, e := range m.entries[:fetchAhead] {
			words := m.from(e.Ref)
			sum += words[0] + words[min(8, len(words)-1)]
		}
		m.fetched = sum
	}
	r := recordAt(m.from(m.entries[0].Ref))
	m.entries = m.entries[1:]
	return r, nil
}
