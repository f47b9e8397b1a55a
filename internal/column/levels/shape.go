package levels

import (
	"github.com/chevron/chevron/internal/base/pool"
	"github.com/chevron/chevron/kernels"
)

// Depth places an array among the levels: it has a slot at each entry with a repetition level of at
// most Rep and a definition level of at least Def.
type Depth struct{ Rep, Def int }

func (b *Batch) definedTo(level int) Plane {
	if level == 0 {
		return full
	}
	return b.defined[level-1].Plane
}

// slots marks the entries that have a slot at a depth.
func (b *Batch) slots(at Depth, spare *Bits) Plane {
	defined := b.definedTo(at.Def)
	if at.Rep >= len(b.starts) {
		return defined
	}
	starts := b.starts[at.Rep].Plane
	if defined.Full() {
		return starts
	}
	words := spare.Cut(starts, 0, b.Entries)
	for i, word := range defined.bitmap(&b.scratch.d, b.Entries) {
		words[i] &= word
	}
	return Of(words)
}

// Validity is the slots of one array, and which of them are defined.
type Validity struct {
	Slots, Nulls int
	Block        *pool.Block // nil if there is no null; the caller releases it
}

// Bitmap has a bit for each slot, or is nil if there is no null.
func (v Validity) Bitmap() []uint64 {
	if v.Block == nil {
		return nil
	}
	return pool.As[uint64](v.Block.Bytes)
}

// Validity finds the slots at a depth, and those among them that are defined to a level.
func (b *Batch) Validity(at Depth, level int, mem *pool.Pool) Validity {
	n, slots, defined := b.Entries, b.slots(at, &b.scratch.a), b.definedTo(level)
	v := Validity{Slots: slots.Count(0, n)}
	if level == at.Def || defined.Full() || v.Slots == 0 {
		return v
	}
	block := mem.Bitmap(v.Slots)
	valid := pool.As[uint64](block.Bytes)
	if slots.Full() {
		defined.AppendTo(valid, 0, 0, n)
	} else {
		kernels.CompressBits(valid, defined.bitmap(&b.scratch.b, n), slots.bitmap(&b.scratch.c, n))
	}
	if v.Nulls = v.Slots - kernels.CountBits(valid, 0, v.Slots); v.Nulls == 0 {
		block.Release()
		return v
	}
	v.Block = block
	return v
}

// Width returns the length of every list at a depth, if the planes are periodic, or else 0.
// Lists and elements that each start one period apart from entry 0, with the last list whole, can
// only have the ratio of the two periods as their length.
func (b *Batch) Width(list, element Depth) int {
	if !b.definedTo(element.Def).Full() {
		return 0
	}
	outer, inner := b.slots(list, nil), b.slots(element, nil)
	if !outer.periodic() || !inner.periodic() || outer.first != 0 || inner.first != 0 ||
		outer.period%inner.period != 0 || b.Entries%outer.period != 0 || b.Entries == 0 {
		return 0
	}
	return outer.period / inner.period
}

// Offsets fills dst, which has one more item than there are lists, with where each list's elements start.
func (b *Batch) Offsets(dst []int32, list, element Depth) {
	n, s := b.Entries, b.scratch
	lists, elements := b.slots(list, &s.a).bitmap(&s.a, n), b.slots(element, &s.b).bitmap(&s.b, n)
	kernels.Ranks(dst, lists, elements)
	dst[len(dst)-1] = int32(kernels.CountBits(elements, 0, n))
}

// RowOf returns which of the batch's rows holds a slot.
func (b *Batch) RowOf(at Depth, slot int) int {
	entry := b.slots(at, &b.scratch.a).Find(0, slot, b.Entries)
	return b.slots(Depth{}, nil).Count(0, entry+1) - 1
}
