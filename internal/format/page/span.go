package page

import (
	"io"
	"sync"

	"github.com/chevron/chevron/internal/base/pool"
	"github.com/chevron/chevron/internal/format/footer"
)

// Span is a file in which one range, of many small chunks, is read in one piece when its first header is wanted.
// A Source that reads from it then takes that range's pages from memory. If the piece cannot be read, each page
// is read by itself as usual, so the error comes from the page that it harms.
type Span struct {
	io.ReaderAt
	Range footer.Range
	Mem   *pool.Pool

	read   sync.Once
	block  *pool.Block
	memory Memory
}

// window implements inMemory.
func (s *Span) window(from, to int64) []byte {
	s.read.Do(func() {
		s.block = s.Mem.Get(int(s.Range.Length))
		if whole := (Memory{s.block.Bytes, s.Range.Offset}); whole.Fill(s.ReaderAt) == nil {
			s.memory = whole
		}
	})
	return s.memory.window(from, to)
}

// Release gives the memory back, once no Stored page of it is in use. It does nothing on nil.
func (s *Span) Release() {
	if s != nil {
		s.block.Release()
	}
}
