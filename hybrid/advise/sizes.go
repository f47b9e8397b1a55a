package advise

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"

	"github.com/chevron/chevron/hybrid"
	"github.com/chevron/chevron/internal/base/errs"
	"github.com/chevron/chevron/internal/format/packed"
)

// Sizes holds what each key of a map costs: the uncompressed bytes of its in-map bits and values.
type Sizes struct {
	keyType arrow.DataType
	keys    []hybrid.Key // ascending
	bytes   []float64
	index   map[hybrid.Key]int
}

// Measure reads a map column to its end. batchRows is what the file will be packed with; 0 means
// the default.
func Measure(rows array.RecordReader, column string, batchRows int) (*Sizes, error) {
	at, t, err := packed.FindMap(rows.Schema(), column)
	if err != nil {
		return nil, err
	}
	folder, err := hybrid.NewFolder(t.KeyType(), nil, 0)
	if err != nil {
		return nil, err
	}
	count := tally{batchRows: max(cmp.Or(batchRows, packed.DefaultBatchRows), 1)}
	for rows.Next() {
		if err := count.add(folder, rows.RecordBatch().Column(at)); err != nil {
			return nil, errs.InColumn(err, column)
		}
	}
	if err := rows.Err(); err != nil {
		return nil, err
	}
	count.endBatch()
	seen := folder.Layout().Default
	s := &Sizes{keyType: t.KeyType(), keys: slices.SortedFunc(slices.Values(seen), hybrid.Key.Compare), index: map[hybrid.Key]int{}}
	for i, key := range s.keys {
		s.index[key] = i
	}
	s.bytes = make([]float64, len(seen))
	for slot, key := range seen {
		s.bytes[s.index[key]] = count.bytes[slot]
	}
	return s, nil
}

// tally adds up the streams that a layout without groups would have, key by key.
type tally struct {
	batchRows  int
	bytes      []float64 // by a key's slot in Default
	present    []bool    // in the open batch
	rows, live int       // of the open batch
}

func (t *tally) add(folder *hybrid.Folder, column arrow.Array) error {
	for from := 0; from < column.Len(); {
		to := min(column.Len(), from+t.batchRows-t.rows)
		m := array.NewSlice(column, int64(from), int64(to)).(*array.Map)
		streams, err := folder.Fold(m, nil)
		live := m.Len() - m.NullN()
		m.Release()
		if err != nil {
			return err
		}
		t.addStreams(streams.Groups[0], live)
		streams.Release()
		if t.rows, t.live, from = t.rows+to-from, t.live+live, to; t.rows == t.batchRows {
			t.endBatch()
		}
	}
	return nil
}

func (t *tally) addStreams(s hybrid.GroupStreams, live int) {
	if s.Values == nil {
		return
	}
	values := array.MakeFromData(s.Values)
	defer values.Release()
	if more := 8*len(s.KeyPresence) - len(t.bytes); more > 0 {
		t.bytes, t.present = append(t.bytes, make([]float64, more)...), append(t.present, make([]bool, more)...)
	}
	for slot, bit, first := 0, 0, 0; slot < 8*len(s.KeyPresence); slot++ {
		if bitutil.BitIsSet(s.KeyPresence, slot) {
			count := bitutil.CountSetBits(s.InMap, bit, live)
			t.bytes[slot] += bytesOf(values, first, first+count)
			t.present[slot], bit, first = true, bit+live, first+count
		}
	}
}

func (t *tally) endBatch() {
	for slot, present := range t.present {
		if present {
			t.bytes[slot] += float64(t.live) / 8
		}
	}
	clear(t.present)
	t.rows, t.live = 0, 0
}

// bytesOf returns the uncompressed size of a range of values. A length counts as four bytes.
func bytesOf(a arrow.Array, from, to int) (size float64) {
	switch a := a.(type) {
	case *array.Struct:
		for i := range a.NumField() {
			size += bytesOf(a.Field(i), from, to)
		}
	case array.ListLike:
		for i := from; i < to; i++ {
			start, end := a.ValueOffsets(i)
			size += 4 + bytesOf(a.ListValues(), int(start), int(end))
		}
	case *array.Dictionary:
		for i := from; i < to; i++ {
			if a.IsValid(i) {
				size += bytesOf(a.Dictionary(), a.GetValueIndex(i), a.GetValueIndex(i)+1)
			}
		}
	case interface{ ValueLen(int) int }:
		for i := from; i < to; i++ {
			size += 4 + float64(a.ValueLen(i))
		}
	default:
		if fixed, ok := a.DataType().(arrow.FixedWidthDataType); ok {
			size = float64(to-from) * float64(fixed.BitWidth()) / 8
		}
	}
	return size
}

// Score is what a layout costs a typical request: each field is a weighted mean over requests.
// Bytes are uncompressed in-map bits and values, for the whole table.
type Score struct {
	NeededBytes float64 // of the requested keys
	MovedBytes  float64 // of the selected groups
	Overfetch   float64 // moved over needed
	Groups      float64 // the number selected
}

// Score returns the cost of serving requests from a file packed with the given groups. Requests that
// name no key of the table do not count.
func (s *Sizes) Score(groups [][]hybrid.Key, requests []Request) (Score, error) {
	known, err := s.resolve(requests)
	if err != nil {
		return Score{}, err
	}
	groupOf := slices.Repeat([]int{len(groups)}, len(s.keys))
	for number, group := range groups {
		keys, err := s.indices(group)
		if err != nil {
			return Score{}, fmt.Errorf("group %d: %w", number, err)
		}
		for _, key := range keys {
			groupOf[key] = number
		}
	}
	var sum scoreSum
	sum.add(s.bytes, groupOf, known)
	return sum.mean(), nil
}

// request is a Request in terms of Sizes.keys.
type request struct {
	keys   []int // ascending
	weight float64
}

func (s *Sizes) indices(keys []hybrid.Key) (found []int, err error) {
	for _, key := range keys {
		if key, err = key.As(s.keyType); err != nil {
			return nil, err
		}
		if i, ok := s.index[key]; ok {
			found = append(found, i)
		}
	}
	slices.Sort(found)
	return slices.Compact(found), nil
}

// resolve drops what the table lacks, and merges equal requests, so that none is held back while
// its twin is learnt from. The result does not depend on the order of the log.
func (s *Sizes) resolve(requests []Request) ([]request, error) {
	var known []request
	heaviest := 0.0
	for number, r := range requests {
		keys, err := s.indices(r.Keys)
		if err == nil && (r.Weight < 0 || math.IsNaN(r.Weight) || math.IsInf(r.Weight, 0)) {
			err = fmt.Errorf("the weight is %v", r.Weight)
		}
		if err != nil {
			return nil, fmt.Errorf("request %d: %w", number+1, err)
		}
		if len(keys) > 0 && r.Weight > 0 {
			known, heaviest = append(known, request{keys, r.Weight}), max(heaviest, r.Weight)
		}
	}
	if known == nil {
		return nil, errors.New("no request with a weight above 0 names a key that the map has")
	}
	slices.SortFunc(known, func(a, b request) int { return slices.Compare(a.keys, b.keys) })
	var merged []request
	for _, r := range known {
		if len(merged) == 0 || !slices.Equal(merged[len(merged)-1].keys, r.keys) {
			merged = append(merged, request{keys: r.keys})
		}
		merged[len(merged)-1].weight += max(r.weight/heaviest, 1e-300)
	}
	return merged, nil
}

// scoreSum is a Score before its division by the weights.
type scoreSum struct {
	Score
	weight float64
}

func (sum *scoreSum) add(bytes []float64, groupOf []int, requests []request) {
	sizes := make([]float64, slices.Max(groupOf)+1)
	for key, group := range groupOf {
		sizes[group] += bytes[key]
	}
	lastRequest := make([]int, len(sizes))
	for number, r := range requests {
		var needed, moved, groups float64
		for _, key := range r.keys {
			needed += bytes[key]
			if group := groupOf[key]; lastRequest[group] != number+1 {
				lastRequest[group], moved, groups = number+1, moved+sizes[group], groups+1
			}
		}
		sum.NeededBytes += r.weight * needed
		sum.MovedBytes += r.weight * moved
		sum.Overfetch += r.weight * moved / needed
		sum.Groups += r.weight * groups
		sum.weight += r.weight
	}
}

func (sum *scoreSum) mean() Score {
	w := sum.weight
	return Score{sum.NeededBytes / w, sum.MovedBytes / w, sum.Overfetch / w, sum.Groups / w}
}
