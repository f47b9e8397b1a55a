package column

import (
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/chevron/chevron/internal/base/pool"
	"github.com/chevron/chevron/internal/column/decode"
	"github.com/chevron/chevron/kernels"
)

// joined is strings as Arrow lays them out with offsets, and without the nulls. PLAIN pages are copied into
// it as they are met. Codes and views wait in the leaf's values, until their exact size is known.
type joined struct {
	count         int
	offsets, data *pool.Block
}

func (j *joined) release() {
	j.offsets.Release()
	j.data.Release()
	*j = joined{}
}

func (j *joined) size() int {
	if j.count == 0 {
		return 0
	}
	return int(pool.As[int32](j.offsets.Bytes)[j.count])
}

// reserve returns a block of at least needed bytes that starts with the used bytes of old, which may be nil.
// If it must allocate, it allows for expected.
func reserve(old *pool.Block, used, needed, expected int, mem *pool.Pool) *pool.Block {
	if old != nil && needed <= len(old.Bytes) {
		return old
	}
	block := mem.Get(max(needed, expected, used+used/2))
	block.Bytes = block.Bytes[:min(cap(block.Bytes)-pool.Slack, maxStringBytes)]
	if old != nil {
		copy(block.Bytes, old.Bytes[:used])
		old.Release()
	}
	return block
}

// nextOffsets returns the last offset and room for n more, in a block that allows for slots strings in all.
func (j *joined) nextOffsets(n, slots int, mem *pool.Pool) []int32 {
	j.offsets = reserve(j.offsets, 4*(j.count+1), 4*(max(j.count+n, slots)+1), 0, mem)
	offsets := pool.As[int32](j.offsets.Bytes)
	offsets[0] = 0
	return offsets[j.count:][:n+1]
}

// buffer returns the strings. If their size was guessed far too high, they move, so that the batch does not keep the excess.
func (j *joined) buffer(mem *pool.Pool) *memory.Buffer {
	const smallExcess = 1 << 10
	strings := j.data.Bytes[:j.size()]
	if len(j.data.Bytes) <= 2*len(strings)+smallExcess {
		return mem.Share(j.data, strings)
	}
	exact := mem.Get(len(strings))
	copy(exact.Bytes, strings)
	return mem.Finish(exact)
}

// takeOffsets hands over the block of offsets, cut to those of slots strings.
func (j *joined) takeOffsets(slots int) *pool.Block {
	block := j.offsets
	block.Bytes, j.offsets, j.count = block.Bytes[:4*(slots+1)], nil, 0
	return block
}

// allowJoined checks that the joined strings may grow by so many bytes.
func (l *leaf) allowJoined(bytes int64) error {
	if int64(l.joined.size())+bytes > maxStringBytes {
		return l.errStringBytes()
	}
	return l.w.allow(bytes)
}

func (l *leaf) chargeJoined(bytes int64) error {
	if err := l.allowJoined(bytes); err != nil {
		return err
	}
	return l.w.charge(bytes)
}

// reserveJoined makes room for needed more bytes, and if it must allocate, for as many of wanted as the batch may take.
func (l *leaf) reserveJoined(needed, wanted int) []byte {
	j, size := &l.joined, l.joined.size()
	j.data = reserve(j.data, size, size+needed, min(size+min(wanted, int(l.w.room)), maxStringBytes), l.mem)
	return j.data.Bytes
}

// joinValues moves the gathered codes or views to the joined strings, of which there may come to be slots.
// more is a guess at the bytes of those that will follow.
func (l *leaf) joinValues(slots, more int) error {
	n := l.values.len()
	offsets := l.joined.nextOffsets(n, slots, l.mem)
	var err error
	if l.hasCodes() {
		err = l.joinCodes(offsets, more)
	} else {
		err = l.joinViews(offsets, more)
	}
	if err == nil {
		l.joined.count += n
		l.values.release()
		l.heap.Release()
	}
	return err
}

func (l *leaf) joinCodes(offsets []int32, more int) error {
	entries, codes := l.dictionary.dictionary.entries, pool.As[uint32](l.values.bytes)
	if !entries.Ends(offsets, codes) { // the codes were checked
		return l.errStringBytes()
	}
	total := int(offsets[len(codes)] - offsets[0])
	if err := l.chargeJoined(int64(total)); err != nil {
		return err
	}
	entries.Copy(l.reserveJoined(total, total+more), offsets, codes)
	l.w.env.Stats.StringsFromCodes.Add(1)
	return nil
}

func (l *leaf) joinViews(offsets []int32, more int) error {
	if err := l.lookUpCodes(); err != nil {
		return err
	}
	total := kernels.ViewBytes(l.values.bytes)
	if err := l.chargeJoined(total); err != nil {
		return err
	}
	kernels.ViewsToOffsets(offsets, l.reserveJoined(int(total), int(total)+more), l.values.bytes, l.heap.Buffers)
	return nil
}

// joinPlain is the path with one pass: it copies the next n strings of a page and notes their ends. To learn
// their size first would take as long again, so it guesses, and moves to a larger block if it was wrong.
func (l *leaf) joinPlain(plain *decode.PlainStrings, n int) error {
	j, entries := &l.joined, l.levels.Entries
	later := max(l.expected-entries, 0) * (j.count + l.values.len() + n) / entries // strings in the batch's other pages
	guess := func(n int) int { return plain.Guess(n) + plain.Guess(n)*later/n }
	slots := max(l.expected, entries)
	if err := l.joinValues(slots, guess(n)); err != nil {
		return err
	}
	for needed := 0; n > 0; {
		if err := l.allowJoined(int64(needed)); err != nil {
			return err
		}
		size := j.size()
		done, next, err := plain.Join(j.nextOffsets(n, slots, l.mem), l.reserveJoined(needed, guess(n)))
		if err != nil {
			return err
		}
		j.count, n, needed = j.count+done, n-done, next
		if err := l.w.charge(int64(j.size() - size)); err != nil {
			return err
		}
	}
	l.w.env.Stats.StringsJoined.Add(1)
	return nil
}
