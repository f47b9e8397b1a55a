package column

import (
	"errors"
	"io"
	"sync"
	"sync/atomic"

	"github.com/chevron/chevron/internal/base/errs"
	"github.com/chevron/chevron/internal/column/decode"
	"github.com/chevron/chevron/internal/column/levels"
	"github.com/chevron/chevron/internal/format/page"
)

// errVoid says that a page disproves the row numbers that an index or a header gave it.
var errVoid = errors.New("the page's row numbers are void")

// Page is a page that tasks share. It stays loaded for as long as any of them holds it.
type Page struct {
	chunk        *Chunk
	ordinal      int
	offset, size int64
	expanded     int64 // the size decompressed, if known from the start
	claimed      bool  // its rows are on the word of an index or a header
	assigned     bool  // somebody has been asked to count it

	// rows counts the rows that start in the page. It and err are fixed once settled is set.
	firstRow, rows int64
	err            error
	settled        atomic.Bool

	mu                      sync.Mutex
	stored                  *page.Stored // nil until the header is read
	cached                  *loaded
	holds                   int
	taken, opened, excluded bool // by a task; at least once; by the dictionary
}

func (p *Page) end() int64 { return p.firstRow + p.rows }

func (p *Page) settle(rows int) {
	p.rows = int64(rows)
	p.settled.Store(true)
}

func (p *Page) found(stored *page.Stored) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.stored == nil {
		p.stored = stored
	}
}

func (p *Page) hold() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.holds++
	p.taken = true
}

func (p *Page) exclude() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.excluded = true
}

func (p *Page) letGo() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.holds--; p.holds > 0 {
		return
	}
	p.cached.release()
	p.cached = nil
	if !p.opened && p.ordinal >= 0 && p.err == nil {
		saved := &p.chunk.env.Stats.Selection
		if p.excluded {
			saved = &p.chunk.env.Stats.Dictionary
		} else if !p.taken && p.claimed {
			saved = &p.chunk.env.Stats.PageIndex
		}
		saved.Pages.Add(1)
		saved.Bytes.Add(p.size)
	}
}

// count is Count. It is false if the page needs the overdraft.
func (p *Page) count(overdraft bool) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.settled.Load() {
		return true
	}
	if c := p.chunk; c.stored.Skipping && c.stored.Source.BareLevels(p.stored) {
		rows, err := c.countLevels(p.stored)
		p.err = errs.InPage(err, p.ordinal)
		p.settle(rows)
		return true
	}
	data, err := p.load(overdraft)
	if errors.Is(err, errCrowded) {
		return false
	}
	if p.err = err; err != nil {
		p.settle(0)
		return true
	}
	p.settle(data.levels.Rows)
	data.release()
	return true
}

// countLevels counts the rows of a V2 page by its repetition levels. Its header may count values instead.
func (c *Chunk) countLevels(stored *page.Stored) (rows int, err error) {
	block, err := c.stored.Source.Repetitions(stored, c.env.Mem)
	if err != nil {
		return 0, err
	}
	defer block.Release()
	var l levels.Page
	defer l.Release()
	err = l.Decode(levels.Encoded{Entries: stored.NumValues, Rep: block.Bytes, MaxRep: c.leaf.MaxRep}, c.env.Mem, func(bytes int64) error {
		if bytes > c.env.MemoryLimit {
			return errs.Limit("the page needs %d bytes, and MemoryLimit (--memory-limit) is %d", bytes, c.env.MemoryLimit)
		}
		return nil
	})
	return l.Rows, err
}

// Fail settles a page that could not be counted.
func (p *Page) Fail(err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.settled.Load() {
		p.err = err
		p.settle(0)
	}
}

// header returns the page's header.
func (p *Page) header() (*page.Stored, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.readHeader()
}

func (p *Page) readHeader() (*page.Stored, error) {
	source := &p.chunk.stored.Source
	switch {
	case p.stored != nil:
	case p.ordinal < 0:
		stored, err := source.Walk().Next()
		if errors.Is(err, io.EOF) || err == nil && stored.Ordinal >= 0 {
			err = errs.Corrupt("a page holds dictionary codes, and the chunk has no dictionary")
		}
		if err != nil {
			return nil, err
		}
		p.stored = stored
	default:
		stored, err := source.At(p.offset, p.size, p.ordinal)
		if errors.Is(err, errs.ErrCorrupt) || err == nil && !p.chunk.Repeated() && int64(stored.NumValues) != p.rows {
			err = errVoid
		}
		if err != nil {
			return nil, err
		}
		p.stored = stored
	}
	return p.stored, nil
}

func (p *Page) open(overdraft bool) (*loaded, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.load(overdraft)
}

func (p *Page) load(overdraft bool) (*loaded, error) {
	env := p.chunk.env
	if p.cached != nil {
		p.cached.refs.Add(1)
		return p.cached, nil
	}
	stored, err := p.readHeader()
	if err != nil {
		return nil, err
	}
	data, err := p.chunk.load(stored, overdraft)
	if err != nil {
		return nil, errs.InPage(err, p.ordinal)
	}
	if p.ordinal >= 0 {
		if err := p.check(&data.levels); err != nil {
			data.release()
			return nil, err
		}
	}
	if !p.opened {
		p.opened = true
		p.chunk.count(stored, data)
	}
	if p.holds > 0 && !env.crowded() {
		p.cached = data
		data.refs.Add(1)
	}
	return data, nil
}

// check holds a loaded page to the rows that it was given.
func (p *Page) check(l *levels.Page) error {
	continues := l.RowStarts().Find(0, 0, l.Entries) > 0
	switch {
	case p.claimed && (continues || int64(l.Rows) != p.rows):
		return errVoid
	case continues && p.ordinal == 0:
		return errs.InPage(errs.Corrupt("the chunk starts inside a row"), 0)
	case p.settled.Load() && int64(l.Rows) != p.rows:
		return errs.InPage(errs.Corrupt("the page changed while it was being read"), p.ordinal)
	}
	return nil
}

// loaded is a page in memory. It is immutable and counted.
type loaded struct {
	levels     levels.Page
	values     decode.Page
	dictionary *dictionary // set for the dictionary page

	env   *Env
	bytes int64
	refs  atomic.Int32
}

func (l *loaded) release() {
	if l == nil || l.refs.Add(-1) > 0 {
		return
	}
	l.env.pinned.Add(-l.bytes)
	l.levels.Release()
	l.values.Block.Release()
	l.dictionary.release()
}

func (c *Chunk) load(stored *page.Stored, overdraft bool) (*loaded, error) {
	env, size := c.env, int64(max(stored.UncompressedSize, stored.CompressedSize))
	l := &loaded{env: env}
	l.refs.Store(1)
	allow := func(more int64) error { return l.reserve(size+more, overdraft) }
	var data page.Data
	err := allow(0)
	if err == nil {
		data, err = c.stored.Source.Load(stored, env.Mem)
	}
	if err != nil {
		l.release()
		return nil, err
	}
	l.values = decode.Page{Encoding: stored.Encoding, Count: stored.NumValues, Data: data.Values, Block: data.Block}
	if stored.Ordinal < 0 {
		if err = allow(int64(stored.NumValues) * int64(c.format.width)); err == nil {
			l.dictionary, err = newDictionary(c.format, l.values, env.Mem)
		}
		if err == nil {
			// The table is a copy, and the dictionary has its own hold on the strings.
			l.values = decode.Page{}
			data.Block.Release()
			size = l.dictionary.bytes()
		}
	} else {
		err = l.levels.Decode(levels.Encoded{
			Entries: stored.NumValues, Rep: data.Rep, Def: data.Def,
			MaxRep: c.leaf.MaxRep, MaxDef: c.leaf.MaxDef, NoDetection: env.NoDetection,
		}, env.Mem, allow)
		l.values.Count = l.levels.Values
	}
	if err != nil {
		l.release()
		return nil, err
	}
	l.account(size + int64(l.levels.Bytes()))
	return l, nil
}

func (c *Chunk) count(stored *page.Stored, l *loaded) {
	s := &c.env.Stats
	s.Pages.Add(1)
	s.BytesRead.Add(stored.Size)
	s.BytesDecompressed.Add(int64(stored.UncompressedSize))
	if stored.Ordinal < 0 {
		return
	}
	if c.leaf.MaxDef > 0 && l.levels.NullFree() {
		s.NullFreePages.Add(1)
	}
	if l.levels.Proved {
		s.ListPagesProved.Add(1)
	} else if c.Repeated() {
		s.ListPagesDeclined.Add(1)
	}
}
