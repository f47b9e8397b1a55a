package column

import (
	"errors"
	"io"

	"github.com/chevron/chevron/internal/column/decode"
	"github.com/chevron/chevron/internal/format/page"
	"github.com/chevron/chevron/internal/format/schema"
)

// A chunk of a few hundred values costs less to decode than to schedule. So a leaf can also read all the rows of
// many small chunks into one array, with no list of pages, no weights and no locks. That is correct because a row
// never runs on from one chunk into the next, and each page is loaded, checked and appended by the same code as any
// other. Only a dictionary belongs to one chunk, so its codes become values before the next chunk begins.
//
// Anything out of the ordinary is an error here, which need not be the right one. The caller then reads the same
// chunks in the usual way, which gives the rows or the true error.

// SmallChunk is the pages of one leaf in a small row group.
type SmallChunk struct {
	Source page.Source
	Rows   int
}

// MaxSmallPageBytes bounds a page of a small chunk, which takes that memory while it is read.
const MaxSmallPageBytes = 1 << 20

var errNotSmall = errors.New("the chunk must be read page by page")

// SmallPages returns some chunks of one leaf as a task's pages. The task reads all of their rows in one call.
func SmallPages(chunks []SmallChunk) Pages { return Pages{small: chunks} }

// smallScratch is what a worker reuses for each page of small chunks.
type smallScratch struct {
	header               page.Stored
	data, dictionaryPage loaded
	dictionary           dictionary
}

// gatherSmall is gather for all the rows of the task's small chunks. It leaves no codes.
func (l *leaf) gatherSmall(node *schema.Node, rows Rows) error {
	if l.smallChunk == nil {
		format, err := formatOf(node)
		if err != nil {
			return err
		}
		l.smallChunk = &Chunk{env: l.w.env, leaf: node.Leaf, format: format}
	}
	if l.w.small == nil {
		l.w.small = new(smallScratch)
	}
	l.chunk, l.wantOffsets = l.smallChunk, hasOffsets(node.Field.Type)
	l.beginBatch(rows, false)
	if l.chunk.Repeated() {
		l.expected = 0
		for i := range l.small {
			l.expected += int(min(l.small[i].Source.NumValues, l.w.room/int64(len(l.small)*max(l.chunk.format.width, 1))))
		}
	}
	for i := range l.small {
		if err := l.appendSmallChunk(&l.small[i]); err != nil {
			return err
		}
	}
	return nil
}

func (l *leaf) appendSmallChunk(small *SmallChunk) error {
	c, scratch := l.chunk, l.w.small
	c.stored.Source = small.Source
	c.setLevelsAndLimits()
	if !c.Repeated() && small.Source.NumValues != int64(small.Rows) {
		return errNotSmall
	}
	if l.wantOffsets {
		l.coded, l.values.width = true, decode.CodeWidth
	}
	walker, rows := c.stored.Source.Walk(), 0
	for {
		header := &scratch.header
		err := walker.NextInto(header)
		switch {
		case errors.Is(err, io.EOF) && rows == small.Rows:
			return l.endSmallChunk()
		case err != nil:
			return err
		case max(header.UncompressedSize, header.NumValues) > MaxSmallPageBytes:
			return errNotSmall
		case header.Ordinal < 0:
			err = l.loadSmallDictionary(header)
		case header.NumValues > 0:
			var more int
			more, err = l.appendSmallPage(header, rows, small.Rows)
			rows += more
		}
		if err != nil {
			return err
		}
	}
}

func (l *leaf) loadSmallDictionary(header *page.Stored) error {
	if l.dictionary != nil {
		return errNotSmall
	}
	if l.chunk.format.width == 0 { // no value of the null type is decoded
		return nil
	}
	scratch := l.w.small
	if err := l.chunk.loadInto(&scratch.dictionaryPage, &scratch.dictionary, header, l.w.Mem); err != nil {
		return err
	}
	l.dictionary = &scratch.dictionaryPage
	l.w.counts.add(l.chunk, header, l.dictionary)
	return scratch.dictionary.checkText()
}

// appendSmallPage adds a data page that follows some of its chunk's rows, and returns how many more start in it.
func (l *leaf) appendSmallPage(header *page.Stored, rowsBefore, chunkRows int) (rows int, err error) {
	if l.dictionary == nil && decode.Coded(header.Encoding) && l.chunk.format.width > 0 {
		return 0, errNotSmall
	}
	data := &l.w.small.data
	if err := l.chunk.loadInto(data, nil, header, l.w.Mem); err != nil {
		return 0, err
	}
	l.data = data
	defer l.unload()
	levels := &data.levels
	if rowsBefore == 0 && startsInRow(levels) || rowsBefore+levels.Rows > chunkRows {
		return 0, errNotSmall
	}
	l.w.counts.add(l.chunk, header, data)
	return levels.Rows, l.append(mark{}, mark{levels.Rows, levels.Entries, levels.Values}, nil)
}

// endSmallChunk turns what has been gathered into values that do not need the chunk's dictionary, and drops that.
func (l *leaf) endSmallChunk() error {
	if l.wantOffsets {
		entries := max(l.levels.Entries, 1)
		if err := l.joinValues(max(l.expected, entries), l.joined.size()*max(l.expected-entries, 0)/entries); err != nil {
			return err
		}
	}
	l.dictionary.release()
	l.dictionary = nil
	return nil
}
