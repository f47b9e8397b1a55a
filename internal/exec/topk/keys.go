package topk

import (
	"context"
	"encoding/binary"
	"iter"

	"github.com/chevron/chevron/internal/arrays/sortkey"
)

// Position is where a row is. Among rows with equal keys, the earlier position comes first.
type Position struct {
	File int
	Row  int64
}

// positionBytes is the length of a position at the end of a row's key. With it, no two keys are equal.
const positionBytes = 12

func (p Position) appendTo(key []byte) []byte {
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint32(key, uint32(p.File)), uint64(p.Row))
}

func positionOf(key []byte) Position {
	end := key[len(key)-positionBytes:]
	return Position{int(binary.BigEndian.Uint32(end)), int64(binary.BigEndian.Uint64(end[4:]))}
}

func (p Position) after(other Position) bool {
	return p.File > other.File || p.File == other.File && p.Row > other.Row
}

// keyList is keys, each after its length. An entry's Ref is a chunk's number, then a place in that.
type keyList struct {
	chunks [][]byte
	count  int64
	bytes  int64 // with those of a sort
}

func (l *keyList) key(ref uint64) []byte {
	from := l.chunks[ref>>32][uint32(ref):]
	return from[4 : 4+binary.LittleEndian.Uint32(from)]
}

// keysOf yields where each key of a chunk is.
func keysOf(chunk []byte) iter.Seq[int] {
	return func(yield func(int) bool) {
		for at := 0; at < len(chunk) && yield(at); {
			at += 4 + int(binary.LittleEndian.Uint32(chunk[at:]))
		}
	}
}

// add takes over a chunk.
func (l *keyList) add(chunk []byte) {
	for range keysOf(chunk) {
		l.count++
		l.bytes += sortkey.EntryBytes
	}
	l.chunks, l.bytes = append(l.chunks, chunk), l.bytes+int64(cap(chunk))
}

func (l *keyList) sorted(ctx context.Context, workers int) ([]sortkey.Entry, error) {
	entries := make([]sortkey.Entry, 0, l.count)
	for i, chunk := range l.chunks {
		for at := range keysOf(chunk) {
			entries = append(entries, sortkey.Entry{Ref: uint64(i)<<32 | uint64(at)})
		}
	}
	return entries, sortkey.Sort(ctx, entries, l.key, workers)
}

// chunkBytes is about the most that a chunk is filled to.
const chunkBytes = 1 << 20

// only returns a list of some of the keys.
func (l *keyList) only(entries []sortkey.Entry) (kept keyList) {
	var chunk []byte
	for i, e := range entries {
		key := l.key(e.Ref)
		chunk = append(binary.LittleEndian.AppendUint32(chunk, uint32(len(key))), key...)
		if len(chunk) >= chunkBytes || i == len(entries)-1 {
			kept.add(chunk)
			chunk = nil
		}
	}
	return kept
}
