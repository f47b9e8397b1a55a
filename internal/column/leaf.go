package column

import (
	"math"
	"unsafe"

	"github.com/chevron/chevron/internal/base/pool"
	"github.com/chevron/chevron/internal/column/decode"
	"github.com/chevron/chevron/internal/column/levels"
	"github.com/chevron/chevron/kernels"
)

// leaf gathers the levels and the dense values of a batch's rows from one leaf's pages.
type leaf struct {
	cursor
	w           *Worker
	mem         *pool.Pool
	wantCodes   bool
	wantOffsets bool
	smallChunk  *Chunk // stands for each small chunk in turn

	levels      levels.Batch
	values      dense
	coded       bool   // values are codes
	joined      joined // strings that come before the values
	evenOffsets evenOffsets
	constant    constant
	dictionary  *loaded
	sparse      bool    // the batch outlives its task, and holds few of the task's rows
	wholePage   bool    // the batch is the current page, no more and no less
	checksLast  bool    // the dictionary's text is validated once the batch is built, which joinInDictionary does on its way
	nullFree    bool    // the last batch was. If not, codes are kept, to be looked up and spread at once
	oneEntry    bool    // the last batch's dictionary had one. If so, codes are kept, and need no look-up
	expected    int     // entries in the batch
	fanOut      float64 // entries a row, in the last batch
}

// clear drops what was gathered.
func (l *leaf) clear() {
	l.values.release()
	l.joined.release()
	l.heap.Release()
	l.dictionary.release()
	l.dictionary = nil
}

// beginBatch readies the leaf to gather some rows, as codes if coded is set and their pages have them.
func (l *leaf) beginBatch(rows Rows, coded bool) {
	l.clear()
	l.levels.Reset()
	l.values.width, l.coded, l.wholePage = l.chunk.format.width, coded, false
	if coded {
		l.values.width = decode.CodeWidth
	}
	l.expected = rows.Count
	if l.chunk.Repeated() {
		l.expected = int(1.1 * l.fanOut * float64(rows.Count))
	}
	l.expected = min(l.expected, int(l.w.room)/max(l.chunk.format.width, 1))
}

func (l *leaf) gather(rows Rows) error {
	return l.attempt(func() error {
		l.beginBatch(rows, l.wantCodes || l.oneEntry || l.chunk.leaf.MaxDef > 0 && !l.nullFree)
		err := l.each(rows, func(from, to int) error { return l.gatherPage(rows, from, to) })
		l.fanOut = float64(l.levels.Entries) / float64(max(rows.Count, 1))
		return err
	})
}

// gatherPage adds the selected rows at positions [from, to), which start in the current page.
func (l *leaf) gatherPage(rows Rows, from, to int) error {
	if err := l.load(l.w); err != nil {
		return err
	}
	part := rows.Part(from, to, &l.w.segment)
	row := int(part.First - l.page.firstRow)
	l.wholePage = part.Count == rows.Count && part.Count == int(l.page.rows) && !l.page.continues && !l.runsOn()
	start := l.seek(row)
	if err := l.append(start, l.seek(row+part.N), part.Keep); err != nil {
		return err
	}
	if !l.chunk.Repeated() || row+part.N < int(l.page.rows) || rows.Find(to-1, 0) != to-1 {
		return nil
	}
	// The page's last row is wanted, and it ends only where another starts.
	for l.runsOn() {
		l.moveTo(l.index + 1)
		if err := l.load(l.w); err != nil {
			return err
		}
		if err := l.append(mark{}, l.seek(0), nil); err != nil || l.page.rows > 0 {
			return err
		}
	}
	return nil
}

// append adds the entries between two places in the current page, for the rows that keep has set.
func (l *leaf) append(from, to mark, keep []uint64) error {
	if from.entry == to.entry {
		return nil
	}
	before := l.levels.Entries
	keep = l.levels.Append(&l.data.levels, from.entry, to.entry, keep)
	if most := min(l.w.env.Limits.RowValues, math.MaxInt32); l.levels.Entries > most {
		return l.w.overflow("one row holds more than the %d values of Limits.RowValues", most)
	}
	planes := l.chunk.leaf.MaxRep + l.chunk.leaf.MaxDef
	if err := l.w.charge(int64(l.levels.Entries-before) * int64(planes) / 8); err != nil {
		return err
	}
	n := to.value - from.value
	count := levels.Of(keep).Count(0, n)
	if count == 0 || l.chunk.format.width == 0 {
		return nil
	}
	if count == n {
		keep = nil
	}
	if err := l.w.charge(int64(count) * int64(l.chunk.format.width)); err != nil {
		return err
	}
	if keep != nil || l.chunk.format.convert != nil { // these decode at least 64 stored values at a time
		if err := l.w.allow(int64(min(n, 64)) * int64(l.chunk.format.Width())); err != nil {
			return err
		}
	}
	if err := l.appendValues(from.value, n, keep, count); err != nil {
		return err
	}
	return l.boundHeap()
}

// boundHeap keeps the views gathered so far from holding more pages than the batch has room for.
func (l *leaf) boundHeap() error {
	if len(l.heap.Buffers) < 2 || l.heap.Bytes() <= l.w.room {
		return nil
	}
	if !l.chunk.format.strings {
		l.heap.Release() // the views have been converted
		return nil
	}
	total := kernels.ViewBytes(l.values.bytes)
	err := l.w.allow(total)
	if err == nil && total < min(l.heap.Bytes()/2, maxStringBytes) {
		l.heap.Compact(l.values.bytes, int(total))
	}
	return err
}

func (l *leaf) loadDictionary() (d *dictionary, err error) {
	if l.dictionary == nil {
		if l.dictionary, err = l.openDictionary(); err != nil {
			return nil, err
		}
	}
	if d = l.dictionary.dictionary; l.checksLast {
		return d, nil
	}
	return d, d.checkText()
}

func (l *leaf) appendValues(from, n int, keep []uint64, count int) error {
	stream, err := l.streamAt(from, l.heap)
	if err != nil {
		return err
	}
	if plain, ok := stream.Decoder.(*decode.PlainStrings); ok && keep == nil && l.wantOffsets && !l.mayShareAlone(plain.Guess(1)) {
		if err := stream.Seek(from); err != nil {
			return err
		}
		stream.At += n
		if joined, err := l.joinInPage(plain, n); joined || err != nil {
			return err
		}
		return l.joinPlain(plain, n)
	}
	var out decode.Output
	var d *dictionary
	if decode.Coded(l.data.values.Encoding) {
		if d, err = l.loadDictionary(); err != nil {
			return err
		}
		if !l.coded {
			out.Convert = func(dst, codes []byte) error { return d.lookup(dst, codes, l.heap) }
		}
	} else {
		if err := l.lookUpCodes(); err != nil {
			return err
		}
		if out.Convert = l.chunk.format.converter(l.heap); out.Convert == nil && keep == nil && l.borrow(stream, from, n) {
			return nil
		}
	}
	out.Bytes, out.Width = l.values.extend(count, l.expected, l.mem), l.values.width
	if err := stream.Select(out, from, n, keep, l.mem); err != nil || !l.coded {
		return err
	}
	return d.checkCodes(out.Bytes)
}

// borrow is the path with no copy. PLAIN values of a fixed width that need no conversion already are
// an Arrow buffer, so the batch's first values are left in their page, if they are aligned there.
func (l *leaf) borrow(stream *decode.Stream, from, n int) bool {
	plain, ok := stream.Decoder.(*decode.Plain)
	alignment := uintptr(min(stream.Width&-stream.Width, 8))
	if !ok || l.values.block != nil || !l.mayBorrow(n*stream.Width, l.data.values.Block) || uintptr(unsafe.Pointer(unsafe.SliceData(l.data.values.Data)))%alignment != 0 {
		return false
	}
	plain.Take(from - stream.At)
	stream.At = from + n
	l.values.bytes, l.values.block, l.values.borrowed = plain.Take(n), l.data.values.Block, true
	l.values.block.Retain()
	return true
}

// mayBorrow reports whether the batch may keep a block alive for the sake of some bytes in it. Small
// results of a filter are held until there are enough of them, so each must not keep a page.
func (l *leaf) mayBorrow(bytes int, block *pool.Block) bool {
	return l.w.mayPin() && (!l.sparse || bytes >= len(block.Bytes)/4)
}

// lookUpCodes turns the codes gathered so far into values, where a chunk falls back from its dictionary.
func (l *leaf) lookUpCodes() error {
	if !l.coded {
		return nil
	}
	codes := l.values
	defer codes.release()
	l.values, l.coded = dense{width: l.chunk.format.width}, false
	if len(codes.bytes) == 0 {
		return nil
	}
	return l.dictionary.dictionary.lookup(l.values.extend(codes.len(), l.expected, l.mem), codes.bytes, l.heap)
}

// spread moves the values to their slots, and zeroes the others. Codes become values on the way.
func (l *leaf) spread(v levels.Validity) error {
	if !l.hasCodes() || v.Nulls == 0 {
		err := l.lookUpCodes()
		if err == nil {
			l.values.spread(v, l.mem)
		}
		return err
	}
	codes, d := l.values, l.dictionary.dictionary
	defer codes.release()
	l.values, l.coded = dense{width: l.chunk.format.width}, false
	slots := l.values.extend(v.Slots, v.Slots, l.mem)
	kernels.LookupSpread(slots, d.values().bytes, pool.As[uint32](codes.bytes), v.Bitmap(), v.Slots, d.table.width) // the codes were checked
	d.pointInto(slots, l.heap)
	l.w.env.Stats.LookupsSpread.Add(1)
	return nil
}

// chargeStrings accounts for the strings of the gathered views, exactly if asked to.
// Views that keep little of their pages get a buffer of their own, so that the pages can go.
func (l *leaf) chargeStrings(exact bool) error {
	pages := l.heap.Bytes()
	bound := pages
	if l.dictionary != nil {
		d := l.dictionary.dictionary
		bound += d.longest * int64(l.values.len())
		if d.longest > decode.MaxInline {
			pages -= d.heap.Bytes()
		}
	}
	selective, unpin := l.sparse && pages > 0, !l.w.mayPin()
	manyPages := l.small != nil && len(l.heap.Buffers) > 1
	if !exact && !selective && !unpin && l.small == nil && !l.w.exactStrings && bound < l.w.room/8 {
		return l.w.charge(bound)
	}
	total := kernels.ViewBytes(l.values.bytes)
	if total > maxStringBytes {
		return l.errStringBytes()
	}
	if err := l.w.charge(total); err != nil {
		return err
	}
	if !exact && (selective && total < pages/4 || (unpin || manyPages) && total < l.heap.Bytes()) {
		l.heap.Compact(l.values.bytes, int(total))
	}
	return nil
}

func (l *leaf) errStringBytes() error {
	return l.w.overflow("the strings of one row pass the 2 GiB that Arrow's offsets can reach")
}
