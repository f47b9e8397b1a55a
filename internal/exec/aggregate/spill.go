package aggregate

import (
	"bufio"
	"bytes"
	"container/heap"
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/chevron/chevron/internal/base/errs"
	"github.com/chevron/chevron/internal/base/pool"
)

// spillFile is sorted runs of records, one after another, in a file that has no name. It is always
// encrypted, with a key that is never stored: that costs little, and any file of a dataset may be secret.
type spillFile struct {
	file        *os.File
	key         cipher.Block
	size, limit int64
	runs        []run

	buffer int // bytes that are read or written at a time
	fanIn  int // runs whose buffers fit in memory together
}

type run struct{ from, to int64 }

func newSpillFile(limit, memory int64) (*spillFile, error) {
	secret := make([]byte, 32)
	_, _ = rand.Read(secret) // it cannot fail
	key, err := aes.NewCipher(secret)
	if err != nil {
		return nil, err
	}
	file, err := os.CreateTemp("", "chevron-groups-*")
	if err != nil {
		return nil, spillError(err)
	}
	_ = os.Remove(file.Name()) // so that a killed process leaves nothing; Windows waits for close
	buffer := min(max(memory/256, 4<<10), 256<<10)
	return &spillFile{file: file, key: key, limit: limit, buffer: int(buffer), fanIn: int(max(memory/2/buffer, 8))}, nil
}

func spillError(err error) error {
	if errors.Is(err, errs.ErrLimit) {
		return err
	}
	return fmt.Errorf("spilling groups that do not fit in MemoryLimit (--memory-limit) to the temporary folder: %w", err)
}

func (f *spillFile) close() {
	if f != nil {
		_ = f.file.Close() // nothing in it is wanted any more
		_ = os.Remove(f.file.Name())
	}
}

// keyStream returns the key stream of the run at an offset. No two runs start at one offset, unless the first is empty.
func (f *spillFile) keyStream(from int64) cipher.Stream {
	var counter [aes.BlockSize]byte
	binary.BigEndian.PutUint64(counter[:], uint64(from))
	return cipher.NewCTR(f.key, counter[:])
}

// write adds a run.
func (f *spillFile) write(ctx context.Context, records stream) error {
	from := f.size
	keyStream, pending := f.keyStream(from), make([]byte, 0, f.buffer)
	for {
		r, err := records.next()
		if err != nil {
			return err
		}
		if r == nil || len(pending)+8*len(r) > cap(pending) {
			keyStream.XORKeyStream(pending, pending)
			if err := errors.Join(ctx.Err(), f.append(pending)); err != nil {
				return err
			}
			pending = pending[:0]
		}
		if r == nil {
			f.runs = append(f.runs, run{from, f.size})
			return nil
		}
		pending = append(pending, pool.BytesOf(r)...)
	}
}

func (f *spillFile) append(b []byte) error {
	at := f.size
	if f.size += int64(len(b)); f.size > f.limit {
		return errs.Limit("the groups need more than %d bytes on disk (SpillLimit, --spill-limit)", f.limit)
	}
	if _, err := f.file.WriteAt(b, at); err != nil {
		return spillError(err)
	}
	return nil
}

// merged returns the groups of all the runs. Where there are too many to read at once, it merges some first.
func (f *spillFile) merged(ctx context.Context, l *layout) (stream, error) {
	for len(f.runs) > f.fanIn {
		some, err := f.merge(min(f.fanIn, len(f.runs)-f.fanIn+1), l)
		if err == nil {
			err = f.write(ctx, some)
		}
		if err != nil {
			return nil, err
		}
	}
	return f.merge(len(f.runs), l)
}

// merge takes the oldest runs.
func (f *spillFile) merge(n int, l *layout) (stream, error) {
	m := &merger{layout: l}
	for _, r := range f.runs[:n] {
		plain := cipher.StreamReader{S: f.keyStream(r.from), R: io.NewSectionReader(f.file, r.from, r.to-r.from)}
		c := &cursor{reader: bufio.NewReaderSize(plain, f.buffer), left: r.to - r.from}
		if err := c.advance(); err != nil {
			return nil, err
		}
		if c.key != nil {
			heap.Push(&m.cursors, c)
		}
	}
	f.runs = f.runs[n:]
	return m, nil
}

// cursor is a run, and its first record that is not yet merged.
type cursor struct {
	reader *bufio.Reader
	left   int64
	record record
	key    []byte // nil at the end
}

func (c *cursor) advance() error {
	c.key = nil
	if c.left == 0 {
		return nil
	}
	header, err := c.reader.Peek(8)
	if err != nil {
		return spillError(err)
	}
	words := int64(binary.NativeEndian.Uint64(header) >> 32)
	if c.left -= 8 * words; c.left < 0 || words == 0 {
		return spillError(errors.New("the file has been damaged"))
	}
	c.record = grown(c.record[:0], int(words))
	if _, err := io.ReadFull(c.reader, pool.BytesOf(c.record)); err != nil {
		return spillError(err)
	}
	c.key = c.record.key()
	return nil
}

// cursors is a heap, with the least key first.
type cursors []*cursor

func (h cursors) Len() int           { return len(h) }
func (h cursors) Less(i, k int) bool { return bytes.Compare(h[i].key, h[k].key) < 0 }
func (h cursors) Swap(i, k int)      { h[i], h[k] = h[k], h[i] }
func (h *cursors) Push(c any)        { *h = append(*h, c.(*cursor)) }

func (h *cursors) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}

// merger is the stream of several runs. It combines the records that a group has in each.
type merger struct {
	layout  *layout
	cursors cursors
	group   record
}

func (m *merger) next() (record, error) {
	if len(m.cursors) == 0 {
		return nil, nil
	}
	m.group = append(m.group[:0], m.cursors[0].record...)
	for {
		if err := m.cursors[0].advance(); err != nil {
			return nil, err
		}
		if m.cursors[0].key == nil {
			heap.Pop(&m.cursors)
		} else {
			heap.Fix(&m.cursors, 0)
		}
		if len(m.cursors) == 0 || !bytes.Equal(m.cursors[0].key, m.group.key()) {
			return m.group, nil
		}
		if larger := m.layout.combine(m.group, m.cursors[0].record); larger != nil {
			m.group = larger
		}
	}
}
