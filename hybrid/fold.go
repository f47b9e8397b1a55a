package hybrid

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/chevron/chevron/internal/arrays/take"
	"github.com/chevron/chevron/internal/base/errs"
	"github.com/chevron/chevron/internal/base/limits"
	"github.com/chevron/chevron/internal/base/pool"
)

// Folder turns the batches of one map column into streams, and learns the Default keys as it goes.
type Folder struct {
	layout  Layout
	keyType arrow.DataType
	maxKeys int
	rows    int64 // folded so far

	// A key's id is its place among all the groups laid end to end, which is the order of the streams.
	ids  *keyIndex
	keys []foldedKey
}

// foldedKey is a key's place in the layout, and its state in the batch at hand.
type foldedKey struct {
	group, slot int
	lastRow     int64 // the last row that held it, counted from 1
	count       int   // its entries
	next        int   // where its next value goes
	firstBit    int   // where its in-map bits start
}

// NewFolder returns a Folder for maps with the given type of key. The groups must not overlap, and
// empty ones are left out. It allows maxKeys distinct keys; 0 means 1,048,576.
func NewFolder(keyType arrow.DataType, groups [][]Key, maxKeys int) (*Folder, error) {
	if err := checkKeyType(keyType); err != nil {
		return nil, err
	}
	f := &Folder{
		keyType: keyType,
		maxKeys: cmp.Or(maxKeys, limits.Limits{}.OrDefault().HybridKeys),
		ids:     newKeyIndex(0),
	}
	owner := map[Key]int{}
	for number, given := range groups {
		var group []Key
		for _, key := range given {
			key, err := key.As(keyType)
			if err != nil {
				return nil, fmt.Errorf("group %d: %w", number, err)
			}
			if other, seen := owner[key]; seen && other != number {
				return nil, fmt.Errorf("groups %d and %d overlap: both have key %s", other, number, key)
			}
			owner[key] = number
			group = append(group, key)
		}
		slices.SortFunc(group, Key.Compare)
		group = slices.Compact(group)
		for slot, key := range group {
			if err := f.add(key, slot); err != nil {
				return nil, err
			}
		}
		if len(group) > 0 {
			f.layout.Groups = append(f.layout.Groups, group)
		}
	}
	return f, nil
}

// add gives the next id to a key of the group that follows the finished ones.
func (f *Folder) add(key Key, slot int) error {
	if len(f.keys) >= f.maxKeys {
		return errs.Limit("key %s is past the limit of %d distinct keys in a hybrid map", key, f.maxKeys)
	}
	if !utf8.ValidString(key.text) {
		return fmt.Errorf("key %s is not UTF-8", key)
	}
	f.ids.add(key, int32(len(f.keys)))
	f.keys = append(f.keys, foldedKey{group: len(f.layout.Groups), slot: slot})
	return nil
}

// Layout returns the keys as they stand. The caller must not change them.
func (f *Folder) Layout() Layout { return f.layout }

// Fold returns the streams of every group, Default included; the caller releases them. A row with a
// repeated key is an error that counts rows from the first batch's row 0. After an error the Folder
// is of no further use.
func (f *Folder) Fold(m *array.Map, mem memory.Allocator) (Streams, error) {
	if !arrow.TypeEqual(m.Keys().DataType(), f.keyType) {
		return Streams{}, fmt.Errorf("the map's keys are %s, not %s", m.Keys().DataType(), f.keyType)
	}
	ids, present, err := f.identify(m)
	if err != nil {
		return Streams{}, err
	}
	s := Streams{Rows: m.Len(), Groups: make([]GroupStreams, len(f.layout.Groups)+1)}
	ends, err := f.place(s.Groups, present, m.Len()-m.NullN())
	if err != nil {
		return Streams{}, err
	}
	if m.NullN() > 0 {
		s.RowPresence = make([]byte, (m.Len()+7)/8)
		bitutil.CopyBitmap(m.NullBitmapBytes(), m.Data().Offset(), m.Len(), s.RowPresence, 0)
	}

	order := make([]int32, len(ids))
	for row, live := 0, 0; row < m.Len(); row++ {
		if m.IsNull(row) {
			continue
		}
		for entry, end := m.ValueOffsets(row); entry < end; entry++ {
			key := &f.keys[ids[0]]
			bitutil.SetBit(s.Groups[key.group].InMap, key.firstBit+live)
			order[key.next] = int32(entry)
			key.next++
			ids = ids[1:]
		}
		live++
	}

	blocks, done := pool.Borrow(mem)
	defer done()
	values, start := m.Items().Data(), 0
	for group, end := range ends {
		if end > 0 {
			s.Groups[group].Values = take.Indices(values, order[start:end], blocks)
			start = end
		}
	}
	return s, nil
}

// identify returns the id of each entry's key, and the distinct ids in ascending order.
func (f *Folder) identify(m *array.Map) (ids, present []int32, err error) {
	keyAt := keysOf(m.Keys())
	ids = make([]int32, 0, m.Keys().Len())
	for row := range m.Len() {
		f.rows++
		if m.IsNull(row) {
			continue
		}
		for entry, end := m.ValueOffsets(row); entry < end; entry++ {
			key := keyAt(int(entry))
			id, err := f.idOf(key)
			if err != nil {
				return nil, nil, fmt.Errorf("row %d: %w", f.rows-1, err)
			}
			state := &f.keys[id]
			if state.lastRow == f.rows {
				return nil, nil, fmt.Errorf("row %d has key %s twice", f.rows-1, key)
			}
			if state.count == 0 {
				present = append(present, id)
			}
			state.lastRow = f.rows
			state.count++
			ids = append(ids, id)
		}
	}
	slices.Sort(present)
	return ids, present, nil
}

// idOf finds a key, or adds it to Default.
func (f *Folder) idOf(key Key) (int32, error) {
	if id, known := f.ids.find(key); known {
		return id, nil
	}
	key.text = strings.Clone(key.text) // it lies in the batch's buffer
	if err := f.add(key, len(f.layout.Default)); err != nil {
		return 0, err
	}
	f.layout.Default = append(f.layout.Default, key)
	return int32(len(f.keys) - 1), nil
}

// place writes key presence, makes room for the in-map bits, and tells each present key where its
// bits and values go. It returns where each group's values end, or 0 for a group without any.
func (f *Folder) place(groups []GroupStreams, present []int32, live int) (ends []int, err error) {
	if int64(len(present))*int64(live) > math.MaxInt32 {
		return nil, errs.Limit("%d keys in a batch of %d rows need too many in-map bits; use smaller batches", len(present), live)
	}
	ends = make([]int, len(groups))
	bits := make([]int, len(groups))
	next := 0
	for _, id := range present {
		key := &f.keys[id]
		group := &groups[key.group]
		if group.KeyPresence == nil {
			group.KeyPresence = make([]byte, (len(f.layout.Keys(key.group))+7)/8)
		}
		bitutil.SetBit(group.KeyPresence, key.slot)
		key.firstBit, key.next = bits[key.group], next
		bits[key.group] += live
		next += key.count
		ends[key.group], key.count = next, 0
	}
	for group, n := range bits {
		if n > 0 {
			groups[group].InMap = make([]byte, (n+7)/8)
		}
	}
	return ends, nil
}

// keysOf reads an array whose type has passed checkKeyType.
func keysOf(keys arrow.Array) func(int) Key {
	switch keys := keys.(type) {
	case *array.Int8:
		return integerKeys(keys.Values())
	case *array.Int16:
		return integerKeys(keys.Values())
	case *array.Int32:
		return integerKeys(keys.Values())
	case *array.Int64:
		return integerKeys(keys.Values())
	default:
		texts := keys.(interface{ Value(int) string })
		return func(i int) Key { return StringKey(texts.Value(i)) }
	}
}

func integerKeys[T int8 | int16 | int32 | int64](keys []T) func(int) Key {
	return func(i int) Key { return IntKey(int64(keys[i])) }
}
