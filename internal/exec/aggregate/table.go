package aggregate

import (
	"math/bits"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/chevron/chevron/internal/arrays/take"
	"github.com/chevron/chevron/internal/base/errs"
	"github.com/chevron/chevron/internal/base/pool"
)

// blockRows keeps a block's slots in the first-level cache.
const blockRows = 2048

// Budget is the memory that the tables of one aggregation may hold together.
type Budget struct {
	Limit int64
	used  atomic.Int64
}

// Table holds one worker's groups.
type Table struct {
	plan    *Plan
	mem     *pool.Pool
	budget  *Budget
	charged int64

	keys    []*key
	pairs   []*pairs // one for each key after the first
	rows    counter
	columns []state // one for each input

	slots, ids, valid [blockRows]uint32
	lanes, validLanes [blockRows]uint8
	scratch           [blockRows]uint64
}

// state is what a table keeps for an input.
type state struct {
	nulls        counter // so that a column without nulls needs no count of its own
	accumulators []accumulator
}

// An accumulator keeps one result for each slot.
type accumulator interface {
	add(b *block, d arrow.ArrayData)
	// merge adds each slot i of an accumulator of its own type to slot into[i].
	merge(other accumulator, into []uint32, size int)
	memory() int64
}

// NewTable returns an empty table. It takes scratch memory from mem.
func (p *Plan) NewTable(mem *pool.Pool, budget *Budget) *Table {
	t := &Table{plan: p, mem: mem.Recycling(), budget: budget, columns: make([]state, len(p.inputs))}
	for i, input := range p.keys {
		if t.keys = append(t.keys, newKey(p.inputs[input].order)); i > 0 {
			t.pairs = append(t.pairs, &pairs{wordSet: wordSet{words: make([]uint64, 1), first: 1}})
		}
	}
	for i, in := range p.inputs {
		for _, f := range in.funcs {
			t.columns[i].accumulators = append(t.columns[i].accumulators, newAccumulator(f, in.order))
		}
	}
	return t
}

func newAccumulator(f Func, o order) accumulator {
	switch {
	case f == Sum && o.kind == float:
		return &floatSum{order: o}
	case f == Sum:
		return &exactSum{order: o, span: max(o.width/8, 1) + 1}
	case o.kind >= wide:
		return &byteExtreme{order: o, greatest: f == Max}
	case f == Max:
		return &extreme{order: o}
	}
	return &extreme{order: o, invert: ^uint64(0)}
}

// only is the slot of the one group that there is without keys.
const only = 1

// size returns the number of slots once the first n keys are combined.
func (t *Table) size(n int) int {
	switch n {
	case 0:
		return only + 1
	case 1:
		return t.keys[0].size()
	}
	return len(t.pairs[n-2].words)
}

// Add takes in a batch of the scan. Any column may come as a dictionary array. It keeps no reference.
func (t *Table) Add(columns []arrow.ArrayData, rows int) error {
	if len(t.plan.inputs) == 0 {
		t.rows = grown(t.rows, only+1)
		t.rows[only] += int64(rows)
		return nil
	}
	stored, plain := make([]arrow.ArrayData, len(t.columns)), make([]arrow.ArrayData, len(t.columns))
	for i, in := range t.plan.inputs {
		stored[i] = in.Extract(columns[in.top], t.mem)
		defer stored[i].Release()
		if plain[i] = stored[i]; len(in.funcs) > 0 && plain[i].DataType().ID() == arrow.DICTIONARY {
			plain[i] = t.decode(stored[i])
			defer plain[i].Release()
		}
	}
	for from := 0; from < rows; from += blockRows {
		b := t.group(stored, from, min(blockRows, rows-from))
		t.rows.add(&b)
		for i, in := range t.plan.inputs {
			if in.counted {
				t.accumulate(&t.columns[i], b, plain[i])
			}
		}
	}
	return t.charge()
}

// decode returns a dictionary array's values.
func (t *Table) decode(d arrow.ArrayData) arrow.ArrayData {
	at := make([]uint32, d.Len())
	for from := 0; from < len(at); from += blockRows {
		codes := codesOf(d, from, t.scratch[:min(blockRows, len(at)-from)])
		copy(at[from:], codes)
	}
	eachNull(d, 0, len(at), func(i int) { at[i] = ^uint32(0) })
	return take.Indices(d.Dictionary(), pool.As[int32](pool.BytesOf(at)), t.mem)
}

// block is some rows of a batch, and where each belongs.
type block struct {
	from, size int // the first row; the number of slots in the table
	slots      []uint32
	single     bool // every slot is the only one
	// lanes, where there are few slots, spreads each slot over laneCount cells in turn. Rows of one
	// group often follow each other, and would otherwise each wait for the sum of the one before.
	lanes   []uint8
	scratch []uint64
}

const (
	laneCount = 4
	laneCells = 256
)

func (b *block) spread(lanes []uint8) {
	if b.lanes = nil; b.single || b.size*laneCount > laneCells {
		return
	}
	b.lanes = lanes[:len(b.slots)]
	rest, words := b.slots, pool.As[uint32](b.lanes)
	for i := 0; i < len(words) && len(rest) >= laneCount; i++ {
		words[i] = (rest[0]|rest[1]<<8|rest[2]<<16|rest[3]<<24)*laneCount + 0x03020100
		rest = rest[laneCount:]
	}
	for i, slot := range rest {
		b.lanes[laneCount*len(words)+i] = uint8(slot * laneCount)
	}
}

func (t *Table) group(columns []arrow.ArrayData, from, n int) block {
	b := block{from: from, slots: t.slots[:n], single: len(t.keys) == 0, scratch: t.scratch[:n]}
	if b.single && b.slots[n-1] != only {
		for i := range b.slots {
			b.slots[i] = only
		}
	}
	for i, k := range t.keys {
		if d := columns[t.plan.keys[i]]; i == 0 {
			k.identify(b.slots, d, from, t.scratch[:])
		} else {
			k.identify(t.ids[:n], d, from, t.scratch[:])
			t.pairs[i-1].combine(b.slots, t.ids[:n], t.size(i), k.size(), b.scratch)
		}
	}
	b.size = t.size(len(t.keys))
	b.spread(t.lanes[:])
	return b
}

func (t *Table) accumulate(s *state, b block, d arrow.ArrayData) {
	if d.DataType().ID() == arrow.NULL || d.NullN() == d.Len() {
		s.nulls.add(&b)
		return
	}
	if d.NullN() > 0 {
		s.nulls = grown(s.nulls, b.size)
		valid := t.valid[:len(b.slots)]
		copy(valid, b.slots)
		eachNull(d, b.from, len(valid), func(i int) {
			s.nulls[valid[i]]++
			valid[i] = 0
		})
		b.slots, b.single = valid, false
		b.spread(t.validLanes[:])
	}
	for _, a := range s.accumulators {
		a.add(&b, d)
	}
}

// eachNull visits the nulls among n rows from one on, which is a multiple of 8.
func eachNull(d arrow.ArrayData, from, n int, visit func(i int)) {
	if d.NullN() == 0 {
		return
	}
	for at, valid := range d.Buffers()[0].Bytes()[from/8:][:(n+7)/8] {
		for nulls := ^valid; nulls != 0; nulls &= nulls - 1 {
			if i := 8*at + bits.TrailingZeros8(nulls); i < n {
				visit(i)
			}
		}
	}
}

// charge holds the tables to their budget. Ids have 32 bits, whatever the budget.
func (t *Table) charge() error {
	memory, most := 8*int64(cap(t.rows)), 0
	for _, k := range t.keys {
		memory, most = memory+k.numbers.memory()+k.bytes, max(most, k.size())
	}
	for _, p := range t.pairs {
		memory, most = memory+p.memory(), max(most, len(p.words))
	}
	for _, s := range t.columns {
		memory += 8 * int64(cap(s.nulls))
		for _, a := range s.accumulators {
			memory += a.memory()
		}
	}
	used := t.budget.used.Add(memory - t.charged)
	if t.charged = memory; used > t.budget.Limit {
		return errs.Limit("the groups need more than %d bytes (MemoryLimit, --memory-limit)", t.budget.Limit)
	}
	if most > 1<<30 {
		return errs.Limit("there are more than 2^30 groups")
	}
	return nil
}

// keyIDs returns, for each key, its id in each of the slots.
func (t *Table) keyIDs(slots []uint32) [][]uint32 {
	ids := make([][]uint32, len(t.keys))
	for k := len(ids) - 1; k > 0; k-- {
		left, right := make([]uint32, len(slots)), make([]uint32, len(slots))
		for i, slot := range slots {
			pair := t.pairs[k-1].words[slot]
			left[i], right[i] = uint32(pair>>32), uint32(pair)
		}
		ids[k], slots = right, left
	}
	if len(ids) > 0 {
		ids[0] = slots
	}
	return ids
}

// merge takes in another table, which is of no use afterwards.
func (t *Table) merge(other *Table) error {
	into := []uint32{0, only}
	for i, k := range t.keys {
		ids := k.adopt(other.keys[i])
		if i == 0 {
			into = ids
			continue
		}
		next := make([]uint32, other.size(i+1))
		for slot, pair := range other.pairs[i-1].words[1:] {
			next[slot+1] = t.pairs[i-1].id(uint64(into[pair>>32])<<32 | uint64(ids[uint32(pair)]))
		}
		into = next
	}
	size := t.size(len(t.keys))
	t.rows = addSlots(t.rows, other.rows, into, size)
	for i := range t.columns {
		s, theirs := &t.columns[i], other.columns[i]
		s.nulls = addSlots(s.nulls, theirs.nulls, into, size)
		for k, a := range s.accumulators {
			a.merge(theirs.accumulators[k], into, size)
		}
	}
	t.budget.used.Add(-other.charged)
	*other = Table{}
	return t.charge()
}
