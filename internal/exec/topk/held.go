package topk

import (
	"cmp"
	"sort"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/chevron/chevron/internal/arrays/take"
	"github.com/chevron/chevron/internal/base/parallel"
	"github.com/chevron/chevron/internal/base/pool"
)

// Held is batches of one schema, whose rows are numbered from 0 as they came.
type Held struct {
	Memory  *Memory
	Workers int

	batches [][]arrow.ArrayData
	ends    []int
	buffers map[*byte]bool // that have been counted: batches may share dictionaries and pages
	bytes   int64
	taken   int // rows in the last batch that Take gave

	dictionaries []dictionaries // for each coded array of a batch, depth first
}

// dictionaries are the last that an array came with, which is only compared, and the equal one that is held.
type dictionaries struct {
	came, held arrow.ArrayData
}

// Len returns the number of rows.
func (h *Held) Len() int {
	if len(h.ends) == 0 {
		return 0
	}
	return h.ends[len(h.ends)-1]
}

// Add takes over a batch's arrays, even if it fails.
func (h *Held) Add(columns []arrow.ArrayData, rows int) error {
	h.batches, h.ends = append(h.batches, columns), append(h.ends, h.Len()+rows)
	if h.buffers == nil {
		h.buffers = map[*byte]bool{}
	}
	h.shareDictionaries(columns, 0)
	before := h.bytes
	for _, d := range columns {
		h.count(d)
	}
	return h.Memory.add(h.bytes - before)
}

// shareDictionaries replaces each dictionary with that of the batch before, if they are equal: pandas repeats all of a
// column's categories in every row group. It takes and returns the number of coded arrays that have been passed.
func (h *Held) shareDictionaries(columns []arrow.ArrayData, passed int) int {
	for _, d := range columns {
		passed = h.shareDictionaries(d.Children(), passed)
		if d.DataType().ID() != arrow.DICTIONARY {
			continue
		}
		came := d.Dictionary()
		if passed == len(h.dictionaries) {
			h.dictionaries = append(h.dictionaries, dictionaries{came, came})
		}
		last := &h.dictionaries[passed]
		if came != last.came && !equal(came, last.held) {
			last.held = came
		}
		if came != last.held {
			d.(*array.Data).SetDictionary(last.held)
		}
		last.came, passed = came, passed+1
	}
	return passed
}

func equal(a, b arrow.ArrayData) bool {
	x, y := array.MakeFromData(a), array.MakeFromData(b)
	defer x.Release()
	defer y.Release()
	return array.Equal(x, y)
}

func (h *Held) count(d arrow.ArrayData) {
	for _, buffer := range d.Buffers() {
		if buffer != nil && buffer.Len() > 0 && !h.buffers[&buffer.Bytes()[0]] {
			h.buffers[&buffer.Bytes()[0]] = true
			h.bytes += int64(buffer.Len())
		}
	}
	for _, child := range d.Children() {
		h.count(child)
	}
	if dictionary, _ := d.Dictionary().(*array.Data); dictionary != nil {
		h.count(dictionary)
	}
}

// Release releases the batches.
func (h *Held) Release() {
	for _, columns := range h.batches {
		release(columns)
	}
	_ = h.Memory.add(-h.bytes) // less cannot be too much
	*h = Held{Memory: h.Memory, Workers: h.Workers}
}

func release(columns []arrow.ArrayData) {
	for _, d := range columns {
		if d != nil {
			d.Release()
		}
	}
}

// Take returns a batch of the rows with these numbers, or of as many of the first as make at most maxBytes.
func (h *Held) Take(rows []int, maxBytes int64, mem *pool.Pool) (columns []arrow.ArrayData, n int, err error) {
	n = int(min(int64(len(rows)), maxBytes/(h.bytes/int64(h.Len())+1)+1))
	if h.taken > 0 { // so that what does not fit is not tried again for every batch
		n = min(n, 2*h.taken)
	}
	for ; ; n /= 2 {
		columns, err = h.take(rows[:n], mem)
		if err == nil && (n == 1 || sizeOf(columns) <= maxBytes) {
			h.taken = n
			return columns, n, nil
		}
		release(columns)
		if n == 1 { // more may fail for having too many dictionaries, or bytes for their offsets
			return nil, 0, err
		}
	}
}

func (h *Held) take(rows []int, mem *pool.Pool) ([]arrow.ArrayData, error) {
	var used []int
	picks, partOf := make([]take.Pick, len(rows)), make([]int32, len(h.batches))
	for i, row := range rows {
		batch := sort.SearchInts(h.ends, row+1)
		if partOf[batch] == 0 {
			used = append(used, batch)
			partOf[batch] = int32(len(used))
		}
		if batch > 0 {
			row -= h.ends[batch-1]
		}
		picks[i] = take.Pick{Part: partOf[batch] - 1, Row: int32(row)}
	}
	columns, failures := make([]arrow.ArrayData, len(h.batches[0])), make([]error, len(h.batches[0]))
	parallel.Each(min(h.Workers, 1+len(rows)/1024), len(columns), func(column int) {
		parts := make([]arrow.ArrayData, len(used))
		for i, batch := range used {
			parts[i] = h.batches[batch][column]
		}
		columns[column], failures[column] = take.Gather(parts, picks, mem)
	})
	return columns, cmp.Or(failures...)
}

// sizeOf counts arrays' own bytes, without their dictionaries.
func sizeOf(columns []arrow.ArrayData) (bytes int64) {
	for _, d := range columns {
		for _, buffer := range d.Buffers() {
			if buffer != nil {
				bytes += int64(buffer.Len())
			}
		}
		bytes += sizeOf(d.Children())
	}
	return bytes
}
