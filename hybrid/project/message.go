package project

import (
	"slices"
	"sync"

	"github.com/chevron/chevron/internal/base/errs"
	"github.com/chevron/chevron/internal/column"
	"github.com/chevron/chevron/internal/format/page"
	"github.com/chevron/chevron/thriftgen"
)

// pagesOfMessage is each leaf's part of a message: a data page, perhaps after its dictionary.
type pagesOfMessage struct {
	memory page.Memory
	codecs []thriftgen.CompressionCodec
	data   []page.Stored
}

var spareMessages = sync.Pool{New: func() any { return new(pagesOfMessage) }}

func (m *pagesOfMessage) recycle() {
	clear(m.data)
	*m = pagesOfMessage{data: m.data[:0]}
	spareMessages.Put(m)
}

// split reads the headers of the pages, of which there is a data page for each codec.
func (m *pagesOfMessage) split(pages []byte, codecs []thriftgen.CompressionCodec) error {
	const shortestHeader = 8
	if len(pages) < shortestHeader*len(codecs) {
		return errs.Corrupt("a message of %d bytes cannot hold %d pages", len(pages), len(codecs))
	}
	m.memory, m.codecs, m.data = page.Memory{Bytes: pages}, codecs, slices.Grow(m.data, len(codecs))[:len(codecs)]
	all, end := page.Source{R: &m.memory, End: int64(len(pages))}, int64(0)
	for i := 0; i < len(codecs); {
		if end == all.End {
			return errs.Corrupt("the message ends after %d of its %d pages", i, len(codecs))
		}
		all.Codec = codecs[i]
		if err := all.Header(&m.data[i], end); err != nil {
			return err
		}
		end += m.data[i].Size
		if m.data[i].IsData() {
			i++
		}
	}
	if end != all.End {
		return errs.Corrupt("the message has %d bytes after its %d pages", all.End-end, len(codecs))
	}
	return nil
}

// point sets p to the i-th leaf's part.
func (m *pagesOfMessage) point(p *column.LonePage, i int) {
	p.Source, p.Header = page.Source{R: &m.memory, End: m.data[i].Offset + m.data[i].Size, Codec: m.codecs[i]}, &m.data[i]
	if i > 0 {
		p.Start = m.data[i-1].Offset + m.data[i-1].Size
	}
}
