package page

import (
	"io"
	"sync"

	"github.com/chevron/chevron/internal/base/pool"
	"github.com/chevron/chevron/internal/format/footer"
)

// Bundle is a file in which one range, of many small chunks, is read in one piece when its first header is wanted.
// A Source that reads from it then takes that range's pages from memory. If the piece cannot be read, each page
// is read by itself as usual, so the error comes from the page that it harms.
type Bundle struct {
	io.ReaderAt
	Range footer.Range
	Mem   *pool.Pool

	read   sync.Once
	block  *pool.Block
	memory Memory
}

// window implements inMemory.
func (b *Bundle) window(from, to int64) []byte {
	b.read.Do(func() {
		b.block = b.Mem.Get(int(b.Range.Length))
		if whole := (Memory{b.block.Bytes, b.Range.Offset}); whole.Fill(b.ReaderAt) == nil {
			b.memory = whole
		}
	})
	return b.memory.window(from, to)
}

// Release gives the memory back, once no Stored page of it is in use. It does nothing on nil.
func (b *Bundle) Release() {
	if b != nil {
		b.block.Release()
	}
}
