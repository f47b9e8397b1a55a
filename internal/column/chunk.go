package column

import (
	"errors"
	"io"
	"sort"
	"sync"
	"sync/atomic"

	"github.com/chevron/chevron/internal/base/errs"
	"github.com/chevron/chevron/internal/base/rowset"
	"github.com/chevron/chevron/internal/format/footer"
	"github.com/chevron/chevron/internal/format/page"
	"github.com/chevron/chevron/internal/format/schema"
)

// Stored describes a leaf's pages. It names no file and no footer, so the pages may come from anywhere.
type Stored struct {
	Source page.Source // NewChunk sets its levels and limits
	// Rows is how many rows the pages hold. FirstRow numbers the first of them, in errors.
	Rows, FirstRow int64
	// Locations, if any, place the pages so that their headers need not be walked.
	Locations []footer.PageLocation
	// Log, unless nil, stands in for them: it has the pages that earlier scans have counted, and gets those that this one does.
	Log *PageLog
	// Wanted, unless it is empty, holds every row that will be read. The located pages outside it are never listed.
	Wanted rowset.Span
	// AtOnceBytes is the most that the wanted data pages may take for one read to fetch them all.
	AtOnceBytes int64
	// Skipping says that not every page will be read, so one is not loaded to be counted if its levels will do.
	Skipping bool
	// Ledger, unless nil, is told the weights of the pages that are in use.
	Ledger *Ledger
	// Dictionary is nil unless an earlier scan has kept it. Keeper is nil unless this scan may.
	Dictionary *KeptDictionary
	Keeper     Keeper
}

// Chunk is the pages of one leaf in one row group. One goroutine at a time calls its exported
// methods, in the order of rows; readers use it meanwhile.
type Chunk struct {
	env    *Env
	stored Stored
	node   *schema.Node
	leaf   *schema.Leaf
	format format

	walker     *page.Walker // nil when every page is listed
	pages      []*Page      // listed, and not yet passed
	counted    int          // of those, how many have their rows
	known      int64        // the row at which the counted pages end
	dictionary *Page
	passed     bool // all of it, so it no longer holds the dictionary
	carried    carried
	first      firstPages
}

// firstPages is room for all that a chunk of one data page needs, so that a look-up or a small row group allocates none of it.
// Each part is used once.
type firstPages struct {
	walker           page.Walker
	bundle           page.Bundle
	dictionary, data Page
	headers          [2]page.Stored
	usedHeaders      int
	list             [1]*Page

	loadedDictionary, loadedData loaded
	entries                      dictionary
	usedDictionary, usedData     atomic.Bool
}

// closedChunks are zero. Chunks would be most of the memory that a look-up allocates.
var closedChunks = sync.Pool{New: func() any { return new(Chunk) }}

// NewChunk returns the chunk of a leaf. It reads nothing.
func NewChunk(env *Env, node *schema.Node, stored Stored) (*Chunk, error) {
	leaf, source := node.Leaf, &stored.Source
	format, err := formatOf(node)
	if err == nil && leaf.MaxRep == 0 && source.NumValues > stored.Rows {
		err = errs.Corrupt("the chunk has %d values for %d rows", source.NumValues, stored.Rows)
	}
	if err != nil {
		return nil, errs.InColumn(err, leaf.Path)
	}
	c := closedChunks.Get().(*Chunk)
	c.env, c.stored, c.node, c.leaf, c.format = env, stored, node, leaf, format
	c.setLevelsAndLimits()
	c.dictionary, c.pages = &c.first.dictionary, c.first.list[:0]
	c.dictionary.chunk, c.dictionary.ordinal = c, -1
	c.dictionary.holds.Store(1)
	kept := stored.Dictionary
	if kept != nil {
		c.dictionary.stored.Store(&kept.header)
	}
	switch {
	case stored.Log != nil:
		c.listLogged()
	case len(stored.Locations) > 0:
		c.listLocated()
	case kept != nil:
		c.readAtOnce(kept.End(), stored.Source.End)
		c.first.walker, c.walker = c.stored.Source.WalkFrom(page.Place{Offset: kept.End()}), &c.first.walker
	default:
		c.first.walker, c.walker = c.stored.Source.Walk(), &c.first.walker
	}
	return c, nil
}

// listLocated lists the wanted pages from the offset index, and credits that with the others.
func (c *Chunk) listLocated() {
	all := c.stored.Locations
	from, to := 0, len(all)
	if wanted := c.stored.Wanted; wanted.Len() > 0 {
		from = sort.Search(len(all), func(i int) bool { return all[i].FirstRow > wanted.From }) - 1
		to = sort.Search(len(all), func(i int) bool { return all[i].FirstRow >= wanted.To })
	}
	var pages []Page // after the first
	if to-from > 1 {
		pages, c.pages = make([]Page, to-from-1), make([]*Page, 0, to-from)
	}
	for i, at := range all[from:to] {
		p, end := &c.first.data, c.stored.Rows
		if i > 0 {
			p = &pages[i-1]
		}
		if from+i+1 < len(all) {
			end = all[from+i+1].FirstRow
		}
		p.chunk, p.ordinal, p.offset, p.size, p.fromIndex = c, from+i, at.Offset, at.Size, true
		p.firstRow, p.rows = at.FirstRow, end-at.FirstRow
		p.holds.Store(1)
		p.rowsKnown.Store(true)
		c.pages = append(c.pages, p)
	}
	c.counted, c.known = len(c.pages), c.stored.Rows
	c.readAtOnce(all[from].Offset, all[to-1].Offset+all[to-1].Size)

	bytesOf := func(run []footer.PageLocation) int64 { // each page runs to the next
		return run[len(run)-1].Offset + run[len(run)-1].Size - run[0].Offset
	}
	c.env.Stats.PageIndex.Pages.Add(int64(len(all) - len(c.pages)))
	c.env.Stats.PageIndex.Bytes.Add(bytesOf(all) - bytesOf(all[from:to]))
}

func (c *Chunk) setLevelsAndLimits() {
	source := &c.stored.Source
	source.MaxRep, source.MaxDef = c.leaf.MaxRep, c.leaf.MaxDef
	source.MaxPageBytes, source.MaxPageValues = c.env.Limits.PageBytes, c.env.Limits.PageValues
}

// Repeated reports whether a row may hold many values, and so run on into the next page.
func (c *Chunk) Repeated() bool { return c.leaf.MaxRep > 0 }

// ValueWidth is the size of a value in the output; for strings, that of a view.
func (c *Chunk) ValueWidth() int { return c.format.width }

// Path names the leaf.
func (c *Chunk) Path() string { return c.leaf.Path }

// readAtOnce has the wanted pages, which lie between two offsets, come in one read with their headers if they are small.
func (c *Chunk) readAtOnce(from, to int64) {
	source := &c.stored.Source
	if to == source.End {
		to = max(to, source.Limit)
	}
	if from < to && to-from <= c.stored.AtOnceBytes {
		c.first.bundle = page.Bundle{ReaderAt: source.R, Range: footer.Range{Offset: from, Length: to - from}, Mem: c.env.Mem}
		source.R = &c.first.bundle
	}
}

func (c *Chunk) newHeader() *page.Stored {
	first := &c.first
	if first.usedHeaders == len(first.headers) {
		return new(page.Stored)
	}
	first.usedHeaders++
	return &first.headers[first.usedHeaders-1]
}

// nextPage returns the walker's next data page that has entries, or nil at the end.
func (c *Chunk) nextPage() (*Page, error) {
	for {
		stored := c.newHeader()
		switch err := c.walker.NextInto(stored); {
		case errors.Is(err, io.EOF):
			return nil, nil
		case err != nil:
			return nil, err
		case stored.Ordinal < 0:
			c.dictionary.stored.Store(stored)
		case stored.NumValues > 0:
			p := &c.first.data
			if p.chunk != nil {
				p = new(Page)
			}
			p.chunk, p.ordinal, p.offset, p.size = c, stored.Ordinal, stored.Offset, stored.Size
			p.stored.Store(stored)
			return p, nil
		}
	}
}

// list adds a page to the list, or notes that there are no more. An error takes a page's place in
// the list, so that it comes out only when that page is needed.
func (c *Chunk) list() {
	p, err := c.nextPage()
	switch {
	case err != nil:
		p, c.walker = &Page{chunk: c}, nil
		p.setRows(nil, err)
	case p == nil:
		c.walker = nil
		return
	case !c.Repeated():
		p.rows = int64(p.stored.Load().NumValues)
		p.rowsKnown.Store(true)
	}
	p.holds.Store(1)
	c.pages = append(c.pages, p)
}

// Cover lists the pages of the rows in [from, end), and passes those before. In a repeated chunk that
// takes in the page where row end starts, since the row before it may run on there, unless the page's
// first bytes show that it does not. It is false if a page must first be counted.
func (c *Chunk) Cover(from, end int64) (ok bool, err error) {
	for c.Pass(from); c.known < end || c.known == end && c.Repeated(); c.Pass(from) {
		if c.counted == len(c.pages) && c.walker != nil {
			c.list()
		}
		if c.counted == len(c.pages) {
			return true, errs.InColumn(c.checkTotal(c.known), c.leaf.Path)
		}
		p := c.pages[c.counted]
		if !p.rowsKnown.Load() {
			return c.known == end && end < c.stored.Rows && p.stored.Load().StartsRow, nil
		}
		if p.err != nil {
			return false, errs.InColumn(p.err, c.leaf.Path)
		}
		c.logCounted(p)
		p.firstRow = c.known
		c.known += p.rows
		c.counted++
		if c.known > c.stored.Rows {
			return false, errs.InColumn(c.checkTotal(c.known), c.leaf.Path)
		}
	}
	return true, nil
}

func (c *Chunk) checkTotal(rows int64) error {
	if source := &c.stored.Source; rows != c.stored.Rows {
		if source.NumValues == 0 && source.Start == source.End {
			return errs.Corrupt("the footer gives the chunk 0 values, and its row group %d rows", c.stored.Rows)
		}
		return errs.Corrupt("the pages hold %d rows, and the row group has %d", rows, c.stored.Rows)
	}
	return nil
}

// Edges returns the rows of the page in which a row starts. The row is covered and not yet passed.
func (c *Chunk) Edges(row int64) (from, to int64) {
	i := c.counted - 1
	for c.pages[i].firstRow > row {
		i--
	}
	return c.pages[i].firstRow, c.pages[i].end()
}

// Pass releases the counted pages that end before a row.
func (c *Chunk) Pass(row int64) {
	for c.counted > 0 && c.pages[0].end() <= row {
		c.free(c.pages[0])
		c.pages[0].release()
		c.pages, c.counted = c.pages[1:], c.counted-1
	}
	if row >= c.stored.Rows {
		c.passDictionary()
	}
}

func (c *Chunk) passDictionary() {
	if !c.passed {
		c.passed = true
		c.dictionary.release()
	}
}

// Close releases everything, and the chunk itself. No task of the chunk is still running.
func (c *Chunk) Close() {
	Pages{list: c.pages}.Release()
	c.passDictionary()
	c.first.bundle.Release()
	if c.dictionary.holds.Load() == 0 { // or else a panic has left a reader in the chunk
		*c = Chunk{}
		closedChunks.Put(c)
	}
}
