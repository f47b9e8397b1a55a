package aggregate

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/chevron/chevron/internal/arrays/strarray"
)

// extreme keeps the greatest ordinal of each slot, or the least as the greatest of the inverted.
// A slot starts at 0, which no float has: NaN is given that, and so is ignored.
type extreme struct {
	order
	invert uint64
	best   []uint64
}

func (e *extreme) add(b *block, d arrow.ArrayData) {
	e.best = grown(e.best, b.size)
	best, invert := e.best, e.invert
	for i, ordinal := range e.ordinals(b.scratch, d, b.from, invert) {
		if slot := &best[b.slots[i]]; ordinal^invert > *slot {
			*slot = ordinal ^ invert
		}
	}
}

func (e *extreme) merge(other accumulator, into []uint32, size int) {
	e.best = grown(e.best, size)
	for i, ordinal := range other.(*extreme).best {
		e.best[into[i]] = max(e.best[into[i]], ordinal)
	}
}

func (e *extreme) memory() int64 { return 8 * int64(cap(e.best)) }

func (e *extreme) result(slot uint32, spare *[8]byte) []byte {
	if e.kind == float && e.best[slot] == 0 {
		return nil
	}
	return e.value(e.best[slot]^e.invert, spare)
}

// byteExtreme is extreme for strings and wide decimals.
type byteExtreme struct {
	order
	greatest bool
	best     [][]byte // sortable; nil for none
	bytes    int64
}

func (e *byteExtreme) add(b *block, d arrow.ArrayData) {
	e.best = grown(e.best, b.size)
	var buffer [32]byte
	values := strarray.Of(d)
	for i, slot := range b.slots {
		if slot != 0 {
			e.offer(slot, e.sortable(values.At(b.from+i), &buffer))
		}
	}
}

func (e *byteExtreme) offer(slot uint32, value []byte) {
	best := e.best[slot]
	if best == nil {
		best = []byte{}
	} else if (string(value) > string(best)) != e.greatest {
		return
	}
	e.best[slot] = append(best[:0], value...)
	e.bytes += int64(cap(e.best[slot]) - cap(best))
}

func (e *byteExtreme) merge(other accumulator, into []uint32, size int) {
	e.best = grown(e.best, size)
	for i, value := range other.(*byteExtreme).best {
		if value != nil {
			e.offer(into[i], value)
		}
	}
}

func (e *byteExtreme) memory() int64 { return 24*int64(cap(e.best)) + e.bytes }

func (e *byteExtreme) result(slot uint32, _ *[8]byte) []byte {
	return e.unsortable(string(e.best[slot]))
}
