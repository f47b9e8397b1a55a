package column

import (
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/chevron/chevron/internal/arrays/predicate"
	"github.com/chevron/chevron/internal/base/errs"
	"github.com/chevron/chevron/internal/base/pool"
	"github.com/chevron/chevron/internal/column/decode"
	"github.com/chevron/chevron/internal/column/levels"
	"github.com/chevron/chevron/kernels"
	"github.com/chevron/chevron/thriftgen"
)

// dictionary is a chunk's dictionary page, as dense values of the output type.
// Strings are indexed where they lie, and get their table of views only if something asks for it.
//
// Tasks share a dictionary. All is fixed from the start but the table and the check of its text, which are done once, and
// what mu guards.
type dictionary struct {
	size    int
	heap    decode.Heap
	longest int64 // string

	index   *pool.Block
	entries *kernels.Entries // of a page of strings
	viewing sync.Once
	table   dense
	kept    *dictionary // that owns all of the above, if they are borrowed

	text, invalid bool // whoever opens the dictionary calls checkText
	checking      sync.Once

	mu       sync.Mutex
	output   arrow.ArrayData
	verdicts map[*predicate.Test]*verdicts
}

// read makes d the dictionary of a page. It may be one that has been released.
func (d *dictionary) read(f *format, p decode.Page, mem *pool.Pool) (err error) {
	if p.Encoding != thriftgen.Encoding_PLAIN && p.Encoding != thriftgen.Encoding_PLAIN_DICTIONARY {
		return errs.Unsupported("encoding %v for a dictionary", p.Encoding)
	}
	if p.Count > 8*len(p.Data) {
		return errs.Corrupt("%d bytes cannot hold %d entries", len(p.Data), p.Count)
	}
	p.Encoding = thriftgen.Encoding_PLAIN
	*d = dictionary{size: p.Count, table: dense{width: f.width}, heap: d.heap}
	d.heap.Mem = mem
	if f.strings {
		err = d.readStrings(f, p)
	} else {
		err = d.readValues(f, p)
	}
	if err != nil {
		d.release()
	}
	return err
}

func (d *dictionary) readValues(f *format, p decode.Page) error {
	// Values that need no conversion already are the table, if they fill the page and so are aligned.
	if size := p.Count * f.width; size > 0 && size == len(p.Data) && f.convert == nil && f.width == f.Width() &&
		f.Physical != thriftgen.Type_BYTE_ARRAY && f.Physical != thriftgen.Type_BOOLEAN {
		p.Block.Retain()
		d.table.bytes, d.table.block, d.table.borrowed = p.Data, p.Block, true
		return nil
	}
	decoder, err := decode.New(f.Column, p, &d.heap)
	if err != nil {
		return err
	}
	stream := decode.Stream{Decoder: decoder, Width: f.Width()}
	out := decode.Output{Bytes: d.table.extend(p.Count, p.Count, d.heap.Mem), Width: f.width, Convert: f.converter(&d.heap)}
	return stream.Select(out, 0, p.Count, nil, d.heap.Mem)
}

func (d *dictionary) readStrings(f *format, p decode.Page) (err error) {
	d.heap.Add(p.Block, p.Data)
	d.index = d.heap.Mem.Get(8 * p.Count)
	d.entries, err = decode.Index(p, pool.As[uint32](d.index.Bytes))
	if err == nil {
		d.longest, d.text = int64(d.entries.Longest()), f.Text
	}
	return err
}

// checkText validates the entries, if they are text.
func (d *dictionary) checkText() error {
	if d.checking.Do(func() { d.invalid = d.text && !d.entries.ValidUTF8() }); d.invalid {
		return errs.InPage(decode.ErrText(), -1)
	}
	return nil
}

// values returns the entries as dense values.
func (d *dictionary) values() *dense {
	if d.kept != nil {
		return d.kept.values()
	}
	if d.entries != nil {
		d.viewing.Do(func() { kernels.PlainToViews(d.table.extend(d.size, d.size, d.heap.Mem), d.heap.Buffers[0], 0, 0) })
	}
	return &d.table
}

func (d *dictionary) release() {
	if d == nil {
		return
	}
	if d.kept == nil {
		d.table.release()
		d.heap.Release()
		d.index.Release()
	}
	if d.output != nil {
		d.output.Release()
	}
}

func (d *dictionary) errCode() error {
	return errs.Corrupt("a code lies outside the dictionary's %d entries", d.size)
}

// lookup writes the entries that codes name. Views come to point into heap.
func (d *dictionary) lookup(dst, codes []byte, heap *decode.Heap) error {
	if !kernels.Lookup(dst, d.values().bytes, pool.As[uint32](codes), d.table.width) {
		return d.errCode()
	}
	d.pointInto(dst, heap)
	return nil
}

// pointInto makes entries that are views point into heap.
func (d *dictionary) pointInto(entries []byte, heap *decode.Heap) {
	if d.longest > decode.MaxInline {
		if buffer := heap.Add(d.heap.Blocks[0], d.heap.Buffers[0]); buffer != 0 {
			decode.Rebase(entries, buffer)
		}
	}
}

// checkCodes is for codes that go out as they are.
func (d *dictionary) checkCodes(codes []byte) error {
	if !kernels.CodesBelow(pool.As[uint32](codes), d.size) {
		return d.errCode()
	}
	return nil
}

// newArray returns the entries as an array.
func (d *dictionary) newArray(t arrow.DataType, mem *pool.Pool) arrow.ArrayData {
	return newData(t, levels.Validity{Slots: d.size}, false, d.values().buffers(t, &d.heap, mem), nil, mem)
}

// array returns the one array of entries that all the chunk's batches share.
func (d *dictionary) array(t arrow.DataType, mem *pool.Pool) arrow.ArrayData {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.output == nil {
		d.output = d.newArray(t, mem)
	}
	d.output.Retain()
	return d.output
}

// verdicts is a test's answer for each entry.
type verdicts struct {
	passes []byte
	none   bool
}

// test returns a test's verdicts, or nil if they are not known and cost more than testing so many rows.
func (d *dictionary) test(test *predicate.Test, t arrow.DataType, rows int, mem *pool.Pool) *verdicts {
	d.mu.Lock()
	defer d.mu.Unlock()
	n := d.size
	if known := d.verdicts[test]; known != nil || n > 8*rows+1024 {
		return known
	}
	entries, bits := d.newArray(t, mem), make([]uint64, kernels.Words(n))
	defer entries.Release()
	test.Values(bits, entries)
	v := &verdicts{passes: make([]byte, n), none: kernels.CountBits(bits, 0, n) == 0}
	decode.BitsToBytes(v.passes, pool.BytesOf(bits), 0)
	if d.verdicts == nil {
		d.verdicts = map[*predicate.Test]*verdicts{}
	}
	d.verdicts[test] = v
	return v
}

// encode replaces values with their codes in a new dictionary.
func encode(values *dense, f *format, heap *decode.Heap, mem *pool.Pool) *dictionary {
	d := &dictionary{table: dense{width: f.width}, heap: decode.Heap{Mem: mem}}
	n := values.len()
	block, seen := mem.Get(n*decode.CodeWidth), map[string]uint32{}
	codes := pool.As[uint32](block.Bytes)
	for i := range codes {
		value := values.bytes[i*f.width:][:f.width]
		key := value
		if f.strings {
			key = heap.Value(value)
			d.longest = max(d.longest, int64(len(key)))
		}
		code, ok := seen[string(key)]
		if !ok {
			code = uint32(len(seen))
			seen[string(key)] = code
			copy(d.table.extend(1, min(n, 64), mem), value)
		}
		codes[i] = code
	}
	if n == 0 { // the slots under a null parent need an entry to name
		clear(d.table.extend(1, 1, mem))
	}
	d.size = d.table.len()
	d.heap, *heap = *heap, decode.Heap{Mem: heap.Mem, Allow: heap.Allow}
	values.width = decode.CodeWidth
	values.replace(block, len(block.Bytes))
	return d
}
