package column

import (
	"errors"

	"github.com/chevron/chevron/internal/base/errs"
	"github.com/chevron/chevron/internal/column/decode"
)

// cursor is a reader's place among the pages of its task. It keeps that place from one task to the
// next, so a page that spans many tasks is not decoded from its start for each.
type cursor struct {
	chunk *Chunk
	pages []*Page
	index int
	held  []*Page // the end of the task's pages, not yet let go

	page   *Page
	data   *loaded
	mark   mark
	stream decode.Stream
	heap   *decode.Heap // which stream writes to
}

// mark is a known place in a page: this many rows start, and values lie, before this entry.
type mark struct{ row, entry, value int }

func (c *cursor) start(p Pages) {
	c.finish()
	c.chunk, c.pages, c.held, c.index = p.chunk, p.list, p.list, 0
}

// finish lets go of the task's pages.
func (c *cursor) finish() {
	Pages{list: c.held}.Release()
	c.held = nil
}

// unload drops the current page's memory, and the place in it.
func (c *cursor) unload() {
	c.data.release()
	c.data, c.mark, c.stream = nil, mark{}, decode.Stream{}
}

// moveTo makes a page current. The pages before it go, so that the next is loaded into warm memory.
func (c *cursor) moveTo(index int) {
	if passed := len(c.held) - (len(c.pages) - index); passed > 0 {
		Pages{list: c.held[:passed]}.Release()
		c.held = c.held[passed:]
	}
	c.index = index
	if index == len(c.pages) || c.page != c.pages[index] {
		c.unload()
		c.page = nil
	}
	if index < len(c.pages) {
		c.page = c.pages[index]
	}
}

// locate moves to the page in which a row starts.
func (c *cursor) locate(row int64) {
	i := c.index
	if i == len(c.pages) || c.pages[i].firstRow > row {
		i = 0
	}
	for c.pages[i].end() <= row {
		i++
	}
	c.moveTo(i)
}

// runsOn reports whether the current page's last row may go on in the next.
func (c *cursor) runsOn() bool { return c.index+1 < len(c.pages) }

func (c *cursor) load(w *Worker) (err error) {
	if c.data == nil {
		c.data, err = w.open(c.page)
	}
	return err
}

// seek returns the place where the page's row-th row starts, or the page's end.
func (c *cursor) seek(row int) mark {
	l := &c.data.levels
	if row >= l.Rows {
		return mark{l.Rows, l.Entries, l.Values}
	}
	if row < c.mark.row {
		c.mark = mark{}
	}
	entry := l.RowStarts().Find(c.mark.entry, row-c.mark.row, l.Entries)
	c.mark = mark{row, entry, c.mark.value + l.Present().Count(c.mark.entry, entry)}
	return c.mark
}

// streamAt returns the page's decoder, at or before a value.
func (c *cursor) streamAt(value int, heap *decode.Heap) (*decode.Stream, error) {
	if c.stream.Decoder == nil || c.stream.At > value {
		column := c.chunk.format.Column
		decoder, err := decode.New(column, c.data.values, heap)
		if err != nil {
			return nil, err
		}
		c.stream = decode.Stream{Decoder: decoder, Width: column.Width()}
		if decode.Coded(c.data.values.Encoding) {
			c.stream.Width = decode.CodeWidth
		}
	}
	return &c.stream, nil
}

// each calls visit for each page in which a selected row starts, with the selection's positions there.
func (c *cursor) each(rows Rows, visit func(from, to int) error) error {
	for from := rows.Find(0, 0); from < rows.N; {
		c.locate(rows.First + int64(from))
		page := c.page
		to := int(min(page.end()-rows.First, int64(rows.N)))
		if err := visit(from, to); err != nil {
			return err
		}
		if c.page == page && rows.First+int64(to) == page.end() {
			c.moveTo(c.index + 1)
		}
		from = rows.Find(to, 0)
	}
	if c.chunk.env.crowded() {
		c.unload()
	}
	return nil
}

// attempt runs read, and again on freshly counted pages if it disproves their row numbers.
func (c *cursor) attempt(read func() error) error {
	err := read()
	if errors.Is(err, errVoid) {
		var pages []*Page
		if pages, err = c.chunk.recount(); err == nil {
			c.finish()
			c.pages, c.index = pages, 0
			err = read()
		}
	}
	if err == nil {
		return nil
	}
	c.unload()
	if c.page != nil {
		err = errs.InPage(err, c.page.ordinal)
	}
	return errs.InColumn(err, c.chunk.leaf.Path)
}
