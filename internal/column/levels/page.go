package levels

import (
	"math/bits"

	"github.com/chevron/chevron/detect"
	"github.com/chevron/chevron/internal/base/errs"
	"github.com/chevron/chevron/internal/base/pool"
	"github.com/chevron/chevron/kernels"
)

// Encoded is the levels of one page, as runs.
type Encoded struct {
	Entries        int
	Rep, Def       []byte
	MaxRep, MaxDef int
	// NoDetection turns off the proofs for list pages.
	NoDetection bool
	// PaddedLists is that of schema.Leaf.
	PaddedLists []int
}

// Page is the planes of one page. It is immutable, so tasks may share it.
type Page struct {
	Entries int
	// Rows counts the rows that start in the page, and Values its non-null values.
	Rows, Values int
	// Proved says that the page's lists have one length at each depth, and that only whole rows are null.
	Proved bool

	starts  []Plane // starts[r]: rep <= r
	defined []Plane // defined[d]: def > d; nil if every entry is a value
	blocks  [2]*pool.Block
}

// RowStarts marks the entries that start a row.
func (p *Page) RowStarts() Plane {
	if len(p.starts) == 0 {
		return full
	}
	return p.starts[0]
}

// Present marks the entries that hold a value.
func (p *Page) Present() Plane {
	if p.defined == nil {
		return full
	}
	return p.defined[len(p.defined)-1]
}

// NullFree reports whether the page was proved to have no null, with no definition level decoded.
func (p *Page) NullFree() bool { return p.defined == nil }

// Bytes is the memory that the planes take.
func (p *Page) Bytes() (n int) {
	for _, b := range p.blocks {
		if b != nil {
			n += len(b.Bytes)
		}
	}
	return n
}

// Release frees the planes.
func (p *Page) Release() {
	p.blocks[0].Release()
	p.blocks[1].Release()
}

// Decode builds the page's planes. It calls allow with each size before it allocates.
func (p *Page) Decode(e Encoded, mem *pool.Pool, allow func(bytes int64) error) (err error) {
	n := e.Entries
	p.Entries = n
	detecting := e.MaxRep == 0 || !e.NoDetection
	// One level throughout, and that the maximum, means that every entry is a value: no plane is needed.
	nullFree := e.MaxDef == 0 || detecting && detect.Constant(e.Def, bits.Len(uint(e.MaxDef)), n, byte(e.MaxDef))
	if !nullFree {
		if p.defined, p.blocks[0], err = planesAbove(e.Def, n, e.MaxDef, "definition", mem, allow); err != nil {
			return err
		}
		for d, plane := range p.defined {
			if e.MaxDef > 1 && detecting && plane.Count(0, n) == n {
				p.defined[d] = full
			}
		}
	}
	if e.MaxRep > 0 {
		if p.Proved = nullFree && p.proveStrides(e); !p.Proved {
			if p.starts, p.blocks[1], err = planesAbove(e.Rep, n, e.MaxRep, "repetition", mem, allow); err != nil {
				return err
			}
			for _, plane := range p.starts {
				Invert(plane.words, n)
			}
			if !nullFree && e.PaddedLists != nil {
				n = p.dropPadding(e.PaddedLists, mem)
			}
		}
	}
	p.Rows, p.Values = p.RowStarts().Count(0, n), p.Present().Count(0, n)
	if e.MaxRep > 0 && !nullFree && detecting {
		p.Proved = p.uniformAroundNulls(mem)
	}
	return nil
}

// proveStrides is the fast path for lists of one length. detect.Stride holds only if the entries that
// start a list at a depth lie exactly one period apart, so the periodic plane equals the decoded one.
func (p *Page) proveStrides(e Encoded) bool {
	p.starts = make([]Plane, e.MaxRep)
	for r := range p.starts {
		first, period, ok := detect.Stride(e.Rep, bits.Len(uint(e.MaxRep)), e.Entries, byte(r))
		if !ok {
			return false
		}
		p.starts[r] = Plane{first: first, period: period}
	}
	return true
}

// uniformAroundNulls reports whether each entry without a value is a whole row, and the lists of the
// other rows have one length at each depth. A ragged page fails within its first words.
func (p *Page) uniformAroundNulls(mem *pool.Pool) bool {
	n, present, rows := p.Entries, p.Present().words, p.starts[0].words
	if present == nil {
		return false
	}
	var afterAbsent uint64
	for i := range rows {
		inside := ^uint64(0) >> max(64*(i+1)-n, 0)
		absent := ^present[i] & inside
		if (absent|absent<<1|afterAbsent)&inside&^rows[i] != 0 {
			return false
		}
		afterAbsent = absent >> 63
	}
	block := mem.Bitmap(n)
	defer block.Release()
	for _, plane := range p.starts {
		dense := pool.As[uint64](block.Bytes)
		kernels.CompressBits(dense, plane.words, present)
		if !evenlySpaced(dense[:kernels.Words(p.Values)], p.Values) {
			return false
		}
	}
	return true
}

// evenlySpaced reports whether the ones lie one period apart, with no longer gap at either end.
func evenlySpaced(words []uint64, n int) bool {
	first, last, period := 0, -1, 0
	for i, word := range words {
		for ; word != 0; word &= word - 1 {
			at := 64*i + bits.TrailingZeros64(word)
			switch {
			case last < 0:
				first = at
			case period == 0:
				period = at - last
			case at-last != period:
				return false
			}
			last = at
		}
	}
	return period == 0 || first < period && n-last <= period
}

// planesAbove decodes n levels into the planes "level > 0" to "level > top-1".
func planesAbove(runs []byte, n, top int, kind string, mem *pool.Pool, allow func(int64) error) ([]Plane, *pool.Block, error) {
	words, stride := kernels.Words(n), kernels.Words(n)+1
	need := int64(8 * stride * top)
	if top > 1 {
		need += int64(n)
	}
	if err := allow(need); err != nil {
		return nil, nil, err
	}
	block := mem.Get(8 * stride * top)
	all := pool.As[uint64](block.Bytes)
	planes := make([]Plane, top)
	for i := range planes {
		planes[i].words = all[i*stride:][:words]
	}
	var ok bool
	if top == 1 {
		ok = kernels.RunsToBits(all, runs, n)
	} else {
		unpacked := mem.Get(n + 64)
		defer unpacked.Release()
		var largest byte
		largest, ok = kernels.RunsToBytes(unpacked.Bytes, n, runs, bits.Len(uint(top)))
		ok = ok && int(largest) <= top
		for i := 0; ok && i < top; i++ {
			kernels.AtLeast(planes[i].words, unpacked.Bytes[:n], byte(i+1))
		}
	}
	if !ok {
		block.Release()
		return nil, nil, errs.Corrupt("the %s levels do not hold %d values from 0 to %d", kind, n, top)
	}
	return planes, block, nil
}

// Invert flips the n bits of a bitmap.
func Invert(words []uint64, n int) {
	for i := range words {
		words[i] = ^words[i]
	}
	if n%64 != 0 {
		words[n/64] &= 1<<(n%64) - 1
	}
}
