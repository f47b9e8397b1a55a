package levels

import (
	"github.com/chevron/chevron/internal/base/pool"
	"github.com/chevron/chevron/kernels"
)

// dropPadding takes out the entries that continue a list but are no element of it, and returns how many are
// left. DuckDB writes a null ARRAY of length n as n entries, where the format has one. None of the others
// starts a row or holds a value.
func (p *Page) dropPadding(elementDefs []int, mem *pool.Pool) int {
	n := p.Entries
	block := mem.Zeroed(8 * kernels.Words(n))
	defer block.Release()
	mask := pool.As[uint64](block.Bytes)
	for r, def := range elementDefs {
		for i, isElement := range p.defined[def-1].words { // a full plane has no words
			mask[i] |= ^p.starts[r].words[i] &^ isElement
		}
	}
	Invert(mask, n)
	if kernels.CountBits(mask, 0, n) == n {
		return n
	}
	for _, planes := range [][]Plane{p.starts, p.defined} {
		for i, plane := range planes {
			if !plane.Full() {
				p.Entries = kernels.CompressBits(plane.words, plane.words, mask)
				planes[i].words = plane.words[:kernels.Words(p.Entries)]
			}
		}
	}
	return p.Entries
}
