package column

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/chevron/chevron/internal/base/pool"
	"github.com/chevron/chevron/internal/format/page"
	"github.com/chevron/chevron/internal/format/schema"
)

// KeptDictionary is a chunk's decoded dictionary, which outlives the scan that read it. Later scans of the chunk use it
// where it lies, so a look-up pays nothing for a dictionary however large that is. It is correct because nothing writes
// to a dictionary's entries, and its blocks are never released: the collector frees them after their last user.
type KeptDictionary struct {
	header  page.Stored
	entries dictionary
	bytes   int64
}

// Keeper is offered the dictionaries that a scan loads.
type Keeper interface {
	// Wants reports whether a dictionary of so many bytes is to be kept.
	Wants(bytes int64) bool
	Keep(leaf *schema.Node, d *KeptDictionary)
}

// Bytes returns about the memory that it holds.
func (k *KeptDictionary) Bytes() int64 { return k.bytes }

// End returns the offset at which the chunk's data pages begin.
func (k *KeptDictionary) End() int64 { return k.header.Offset + k.header.Size }

// MayShareDictionary reports whether a scan may use a kept dictionary for a leaf. Every byte that a batch reaches must be
// from the scan's allocator, if it has one, and views and dictionary arrays point into their dictionary.
func MayShareDictionary(leaf *schema.Node, mem *pool.Pool) bool {
	t := leaf.Field.Type
	return t.ID() != arrow.NULL && (mem.Allocator() == nil || !isView(t) && t.ID() != arrow.DICTIONARY)
}

// ownMemory is Go's heap, apart from the blocks that scans recycle among themselves.
type ownMemory struct{ memory.GoAllocator }

// keptDictionary returns the chunk's dictionary in the form that is kept, or nil if it is to be loaded as any other page.
func (c *Chunk) keptDictionary(stored *page.Stored) (*KeptDictionary, error) {
	keeper := c.stored.Keeper
	if c.stored.Dictionary != nil || keeper == nil || stored.Offset != c.stored.Source.Start {
		return c.stored.Dictionary, nil
	}
	k := &KeptDictionary{header: stored.Detached(), bytes: pageOverhead + c.weightOf(stored)}
	if !keeper.Wants(k.bytes) {
		return nil, nil
	}
	mem := pool.New(&ownMemory{}, true)
	defer mem.Close()
	if err := c.loadInto(new(loaded), &k.entries, stored, mem); err != nil {
		return nil, err
	}
	if err := k.entries.checkText(); err != nil {
		return nil, err
	}
	keeper.Keep(c.node, k)
	return k, nil
}

// borrow makes d a scan's own view of a kept dictionary. Only its verdicts and its output array are its own.
func (d *dictionary) borrow(k *KeptDictionary, width int) {
	shared := &k.entries
	*d = dictionary{size: shared.size, heap: shared.heap, longest: shared.longest, entries: shared.entries, kept: shared}
	d.table.width = width
}
