package column

import (
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/chevron/chevron/internal/base/pool"
	"github.com/chevron/chevron/internal/column/decode"
)

// leastInPlaceBytes is the average length from which strings are cheaper to move one by one within their page
// than to copy, with moves of a fixed size, to another buffer.
const leastInPlaceBytes = 256

// leastInPageBytes is the average size of a PLAIN string from which its length is little for a batch to keep.
const leastInPageBytes = 24

// MayJoinInPlace reports whether a chunk of so many uncompressed bytes is of long strings, which may need no copy
// if a batch has all of a page.
func (c *Chunk) MayJoinInPlace(bytes int64) bool {
	return hasOffsets(c.node.Field.Type) && bytes >= leastInPlaceBytes*c.stored.Rows
}

// MayShareEach reports whether a chunk of so many uncompressed bytes is of strings so long that each is worth a batch of
// so many columns, in which it needs no copy.
func (c *Chunk) MayShareEach(bytes, columns int64) bool {
	const worthAnArray = 256 << 10
	return hasOffsets(c.node.Field.Type) && !c.Repeated() && bytes/max(c.stored.Rows, 1) >= worthAnArray*columns
}

// joinInDictionary is the path with no second buffer, for long strings that hardly repeat, such as documents and
// images. Writers put all of a small row group's in its dictionary page. If this batch is the whole chunk, nothing else
// needs that page, so the strings can be laid end to end inside it, and it becomes the batch's data. Otherwise this
// returns nil, and has changed nothing.
func (l *leaf) joinInDictionary(rows Rows, slots int) (*memory.Buffer, error) {
	if l.joined.count > 0 || !l.hasCodes() || l.small != nil || int64(rows.N) != l.chunk.stored.Rows || !l.w.mayPin() {
		return nil, nil
	}
	d, codes := l.dictionary.dictionary, pool.As[uint32](l.values.bytes)
	if d.kept != nil || len(d.heap.Buffers[0]) < leastInPlaceBytes*len(codes) {
		return nil, nil
	}
	block, offsets := d.heap.Blocks[0], l.joined.nextOffsets(len(codes), slots, l.mem)
	if !d.entries.Ends(offsets, codes) || !d.entries.FitInPlace(offsets, codes) || !l.chunk.dictionary.takeOver(l.dictionary, block) {
		return nil, nil
	}
	if err := l.chargeJoined(int64(offsets[len(codes)])); err != nil {
		return nil, err
	}
	l.joined.count = len(codes)
	l.w.env.Stats.ZeroCopyBuffers.Add(1)
	unchecked := false
	d.checking.Do(func() { unchecked = d.text }) // nobody else has d
	data, valid := d.entries.JoinInPlace(offsets, codes, unchecked)
	d.invalid = d.invalid || !valid
	return l.mem.Share(block, data), nil
}

// joinInPage is the path with no second buffer for a PLAIN page of n strings. If the batch is the whole page and no other
// reader holds it, nothing else needs its lengths. So the strings close up over them, and the page becomes the batch's data.
// Otherwise this is false, and has changed nothing.
func (l *leaf) joinInPage(plain *decode.PlainStrings, n int) (bool, error) {
	page := l.data.values
	if !l.wholePage || len(page.Data) < leastInPageBytes*n || !l.w.mayPin() {
		return false, nil
	}
	if l.page.holds.Load() > 1 || !l.page.takeOver(l.data, page.Block) {
		return false, nil
	}
	if err := l.chargeJoined(int64(len(page.Data))); err != nil {
		return false, err
	}
	j := &l.joined
	page.Block.Retain()
	j.data, page.Block.Bytes = page.Block, page.Data
	done, _, err := plain.Join(j.nextOffsets(n, l.levels.Entries, l.mem), page.Data)
	j.count = done
	l.w.env.Stats.ZeroCopyBuffers.Add(1)
	return true, err
}

// takeOver reports whether the caller is the only user of the loaded page and of its block. If so, the page forgets
// them, and the caller may overwrite the block. Whoever wants the page after all loads it again.
func (p *Page) takeOver(data *loaded, block *pool.Block) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	users := data.refs.Load()
	if p.cached == data {
		users--
	}
	if users != 1 || !block.Private() {
		return false
	}
	if p.cached == data {
		p.cached = nil
		data.release()
	}
	return true
}
