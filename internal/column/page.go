package column

import (
	"errors"
	"io"
	"sync"
	"sync/atomic"

	"github.com/chevron/chevron/internal/base/errs"
	"github.com/chevron/chevron/internal/base/pool"
	"github.com/chevron/chevron/internal/column/levels"
	"github.com/chevron/chevron/internal/format/page"
)

// Page is a page that tasks share. It stays loaded for as long as its chunk or any task holds it. Its lock
// is held while it loads, and no other lock of the scan is taken under it.
type Page struct {
	chunk        *Chunk
	ordinal      int
	offset, size int64
	fromIndex    bool // the offset index gave its rows, which are checked when it is loaded

	// These belong to whoever calls the chunk. Workers read weight and coded, which are set before a task has the page.
	firstRow int64
	weight   int64
	coded    bool
	assigned bool // a worker has been told to count it
	reserved bool // its weight is in the ledger
	taken    bool // a task has had it

	// These are fixed once rowsKnown is set.
	rows      int64 // that start in the page
	continues bool  // its first entry does not start one
	err       error
	rowsKnown atomic.Bool

	stored         atomic.Pointer[page.Stored] // nil until the header is read
	holds          atomic.Int32
	begun, loading atomic.Bool
	opened         atomic.Bool // it has been loaded at least once
	excluded       atomic.Bool // the dictionary has shown that none of its rows pass

	mu     sync.Mutex
	cached *loaded
}

func (p *Page) end() int64 { return p.firstRow + p.rows }

func (p *Page) setRows(l *levels.Page, err error) {
	if p.err = err; err == nil {
		p.rows, p.continues = int64(l.Rows), startsInRow(l)
	}
	p.rowsKnown.Store(true)
}

func startsInRow(l *levels.Page) bool { return l.RowStarts().Find(0, 0, l.Entries) > 0 }

// release drops one hold on the page. The last unloads it, and credits what saved it from being read.
func (p *Page) release() {
	if p.holds.Add(-1) > 0 {
		return
	}
	p.evict()
	if !p.opened.Load() && p.ordinal >= 0 && p.rowsKnown.Load() && p.err == nil {
		saved := &p.chunk.env.Stats.Selection
		if p.excluded.Load() {
			saved = &p.chunk.env.Stats.Dictionary
		} else if !p.taken && p.fromIndex {
			saved = &p.chunk.env.Stats.PageIndex
		}
		saved.Pages.Add(1)
		saved.Bytes.Add(p.size)
	}
}

// evict drops the page's memory, as far as no reader has it open.
func (p *Page) evict() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cached.release()
	p.cached = nil
}

// Count learns the page's rows, unless they are known. With keep, a page that is loaded for that stays so.
func (p *Page) Count(keep bool, mem *pool.Pool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.rowsKnown.Load() {
		return
	}
	if c := p.chunk; c.countsByLevels(p) {
		var l levels.Page
		defer l.Release()
		err := c.readRepetitions(p.stored.Load(), &l, mem)
		p.setRows(&l, errs.InPage(err, p.ordinal))
		return
	}
	data, err := p.load(keep, mem)
	if err != nil {
		p.setRows(nil, err)
		return
	}
	p.setRows(&data.levels, nil)
	data.release()
}

// Fail records why a page could not be counted.
func (p *Page) Fail(err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.rowsKnown.Load() {
		p.setRows(nil, err)
	}
}

// header returns the page's header.
func (p *Page) header() (stored *page.Stored, err error) {
	if stored = p.stored.Load(); stored != nil {
		return stored, nil
	}
	source := &p.chunk.stored.Source
	if p.ordinal < 0 {
		walker := source.Walk()
		stored, err = walker.Next()
		if errors.Is(err, io.EOF) || err == nil && stored.Ordinal >= 0 {
			err = errs.Corrupt("a page holds dictionary codes, and the chunk has no dictionary")
		}
	} else {
		stored, err = source.At(p.offset, p.size, p.ordinal)
	}
	if err != nil {
		return nil, err
	}
	p.stored.Store(stored)
	return stored, nil
}

// open returns the loaded page, which the caller releases.
func (p *Page) open(mem *pool.Pool) (*loaded, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.load(true, mem)
}

// await returns once nobody is loading the page.
func (p *Page) await() {
	p.mu.Lock()
	defer p.mu.Unlock()
}

// preload loads the page and reports true, unless somebody has begun to. An error is left for its reader.
func (p *Page) preload(mem *pool.Pool) bool {
	if p.begun.Load() || p.begun.Swap(true) {
		return false
	}
	data, _ := p.open(mem)
	data.release()
	return true
}

func (p *Page) load(keep bool, mem *pool.Pool) (*loaded, error) {
	if p.cached != nil {
		p.cached.refs.Add(1)
		return p.cached, nil
	}
	p.begun.Store(true)
	p.loading.Store(true)
	defer p.loading.Store(false)
	stored, err := p.header()
	if err != nil {
		return nil, err
	}
	data, err := p.chunk.load(stored, mem)
	if err == nil && p.ordinal >= 0 {
		if err = p.check(&data.levels); err != nil {
			data.release()
		}
	}
	if err != nil {
		return nil, errs.InPage(err, p.ordinal)
	}
	if p.opened.Swap(true) {
		p.chunk.env.Stats.PagesReloaded.Add(1)
	} else {
		var counts pageCounts
		counts.add(p.chunk, stored, data)
		counts.addTo(&p.chunk.env.Stats)
	}
	if keep && p.holds.Load() > 0 {
		p.cached = data
		data.refs.Add(1)
	}
	return data, nil
}

// check compares a loaded page with the rows that it was said to have.
func (p *Page) check(l *levels.Page) error {
	switch {
	case p.fromIndex && (startsInRow(l) || int64(l.Rows) != p.rows):
		return errs.Corrupt("the page does not hold the %d whole rows that the offset index gives it; NoPruning (--no-pruning) ignores the index", p.rows)
	case p.ordinal == 0 && startsInRow(l):
		return errs.Corrupt("the chunk starts inside a row")
	case p.rowsKnown.Load() && int64(l.Rows) != p.rows, p.stored.Load().StartsRow && startsInRow(l):
		return errs.Corrupt("the page changed while it was being read")
	}
	return nil
}
