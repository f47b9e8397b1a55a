// Package column reads the rows of one column from its pages, into Arrow buffers.
//
// A Chunk lists a leaf's pages and their rows. The scan cuts it into tasks, which share the pages at
// their edges, so that no page is decompressed or walked twice. A Reader belongs to one goroutine, and
// reads a selection of a task's rows: reading everything is the selection "all".
package column

import (
	"github.com/chevron/chevron/internal/base/limits"
	"github.com/chevron/chevron/internal/base/pool"
	"github.com/chevron/chevron/internal/base/stats"
	"github.com/chevron/chevron/internal/column/levels"
)

// Env is what the columns of one scan share.
type Env struct {
	Mem         *pool.Pool
	Limits      limits.Limits
	MemoryLimit int64
	NoDetection bool
	Stats       stats.Counters
}

// Rows selects rows of a row group.
type Rows struct {
	First int64
	N     int
	Keep  []uint64 // a bit for each of the N rows; nil keeps them all
	Count int      // how many are kept
	// Sparse says that rows around these were dropped, even if Keep is nil.
	Sparse bool
}

// AllRows selects n rows from first.
func AllRows(first int64, n int) Rows { return Rows{First: first, N: n, Count: n} }

// Part returns the selection's rows in [from, to). Its mask lives in spare.
func (r Rows) Part(from, to int, spare *levels.Bits) Rows {
	part := AllRows(r.First+int64(from), to-from)
	if part.Sparse = r.Sparse || r.Keep != nil; r.Keep == nil {
		return part
	}
	if part.Count = levels.Of(r.Keep).Count(from, to); part.Count < part.N {
		part.Keep = spare.Cut(levels.Of(r.Keep), from, part.N)
	}
	return part
}

// Find returns the position of the k-th kept row at or after from, or N.
func (r Rows) Find(from, k int) int { return levels.Of(r.Keep).Find(from, k, r.N) }
