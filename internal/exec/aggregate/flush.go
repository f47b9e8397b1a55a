package aggregate

import (
	"context"
	"encoding/binary"
)

// cachedTable is about the size of a table that stays in a core's own cache.
const cachedTable = 512 << 10

// full reports whether the table must be flushed. Its slices may have twice the capacity that they use.
func (t *table) full() bool {
	memory := 8 * int64(len(t.rows))
	for _, k := range t.numbering {
		memory += k.numbers.memory() + k.texts.memory()
	}
	for _, p := range t.pairs {
		memory += p.memory()
	}
	for _, s := range t.columns {
		memory += 8 * int64(len(s.nulls))
		for _, a := range s.accumulators {
			memory += a.memory()
		}
	}
	return 2*memory > t.limit && len(t.keys) > 0
}

// flush moves the table's groups to the store.
func (t *table) flush(ctx context.Context, p *parcel, s *store) error {
	var (
		slots      = t.slots[:0]
		states     = make([]int, 0, min(blockRows, len(t.rows)))
		key        []byte
		parcelFull = int(max(min(t.limit, cachedTable)/16, 1<<10)) // words
	)
	for slot, rows := range t.rows {
		if t.isGroup(uint32(slot), rows) {
			key = t.appendKey(key[:0], uint32(slot), len(t.keys))
			slots, states = append(slots, uint32(slot)), append(states, t.startRecord(p, key, uint32(slot)))
		}
		if len(slots) < blockRows && len(p.words) < parcelFull && slot < len(t.rows)-1 {
			continue
		}
		t.export(p.words, states, slots)
		if err := s.absorb(ctx, p); err != nil {
			return err
		}
		slots, states = slots[:0], states[:0]
	}
	t.reset()
	return nil
}

// isGroup leaves out the ids that no row has used, and a null among distinct values.
func (t *table) isGroup(slot uint32, rows int64) bool {
	if len(t.keys) == 0 {
		return slot == only
	}
	if t.tag != 0 {
		_, last := t.split(slot, len(t.keys))
		return rows > 0 && last != nullID
	}
	return rows > 0
}

// split takes a slot of the first n keys, and returns that of the keys before the last, and the last one's id.
func (t *table) split(slot uint32, n int) (before, id uint32) {
	if n == 1 {
		return only, slot
	}
	pair := t.pairs[n-2].words[slot]
	return uint32(pair >> 32), uint32(pair)
}

// appendKey appends the sortkey of a slot of the first n keys.
func (t *table) appendKey(key []byte, slot uint32, n int) []byte {
	if n > 0 {
		before, id := t.split(slot, n)
		key = t.numbering[n-1].appendKey(t.appendKey(key, before, n-1), id)
	}
	if len(t.plan.groupings) > 1 && n == len(t.plan.groupings[0].keys) {
		key = binary.BigEndian.AppendUint32(key, t.tag)
	}
	return key
}

// startRecord adds a slot's record to a parcel, complete but for its state. It returns where that is.
func (t *table) startRecord(p *parcel, key []byte, slot uint32) (state int) {
	if t.tag != 0 {
		return p.add(key, 0)
	}
	state = p.add(key, t.plan.layout.words)
	for _, text := range t.texts {
		p.words = appendText(p.words, text.of(slot))
		p.finish()
	}
	return state
}

func (t *table) export(words []uint64, states []int, slots []uint32) {
	if t.tag != 0 || len(slots) == 0 {
		return
	}
	exportWords(words, states, slots, t.rows)
	for _, s := range t.columns {
		exportWords(words[s.nullsAt:], states, slots, s.nulls)
		for _, a := range s.accumulators {
			a.export(words, states, slots)
		}
	}
}

// reset empties the table. One that filled before it could combine many rows is a mere stop on their
// way to the store, and from then on is kept small enough to be a cheap one.
func (t *table) reset() {
	if t.seen < 2*len(t.rows) && t.limit > 2*cachedTable {
		*t = *newTable(t.plan, t.grouping, 2*cachedTable)
		return
	}
	t.seen, t.rows, t.slots = 0, t.rows[:0], [blockRows]uint32{}
	for _, k := range t.numbering {
		k.reset()
	}
	for _, p := range t.pairs {
		p.reset()
	}
	for i := range t.columns {
		t.columns[i].nulls = t.columns[i].nulls[:0]
		for _, a := range t.columns[i].accumulators {
			a.reset()
		}
	}
}
