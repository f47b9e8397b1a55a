package aggregate

import (
	"context"
	"encoding/binary"
)

// cachedTable is about the size of a table that stays in a core's own cache.
const cachedTable = 512 << 10

// full reports whether the table must be flushed. Its slices may have twice the capacity that they use.
func (t *table) full() bool {
	memory := 8 * int64(len(t.states))
	for _, k := range t.numbering {
		memory += k.numbers.memory() + k.texts.memory()
	}
	for _, p := range t.pairs {
		memory += p.memory()
	}
	for _, s := range t.columns {
		memory += 8 * int64(len(s.nulls))
	}
	for _, text := range t.texts {
		memory += text.memory()
	}
	return 2*memory > t.limit && len(t.keys) > 0
}

// flush moves the table's groups to the store.
func (t *table) flush(ctx context.Context, p *parcel, s *store) error {
	var key []byte
	parcelFull := int(min(max(t.limit/64, 1<<10), 32<<10)) // words
	for slot := range uint32(len(t.states) / t.stride) {
		if t.isGroup(slot, t.states[int(slot)*t.stride]) {
			key = t.appendKey(key[:0], slot, len(t.keys))
			t.addRecord(p, key, slot)
		}
		if len(p.words) < parcelFull {
			continue
		}
		if err := s.absorb(ctx, p); err != nil {
			return err
		}
	}
	t.reset()
	return s.absorb(ctx, p)
}

// isGroup leaves out the ids that no row has used, and a null among distinct values.
func (t *table) isGroup(slot uint32, rows uint64) bool {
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

func (t *table) addRecord(p *parcel, key []byte, slot uint32) {
	if t.tag != 0 {
		p.add(key, 0)
		return
	}
	state := p.add(key, t.plan.layout.words)
	copy(state, t.states[int(slot)*t.stride:][:t.stride])
	for i := range t.columns {
		if s := &t.columns[i]; int(slot) < len(s.nulls) {
			state[s.nullsAt] = s.nulls[slot]
		}
	}
	for _, text := range t.texts {
		p.words = appendText(p.words, text.of(slot))
		p.finish()
	}
}

// reset empties the table. One that filled before it could combine many rows saves the store no work,
// so from then on it is kept small enough to stay in the cache.
func (t *table) reset() {
	if t.seen < 2*t.size(len(t.keys)) && t.limit > 2*cachedTable {
		*t = *newTable(t.plan, t.grouping, 2*cachedTable)
		return
	}
	t.seen, t.states = 0, t.states[:0]
	for _, k := range t.numbering {
		k.reset()
	}
	for _, p := range t.pairs {
		p.reset()
	}
	for i := range t.columns {
		t.columns[i].nulls = t.columns[i].nulls[:0]
	}
	for _, text := range t.texts {
		text.reset()
	}
}
