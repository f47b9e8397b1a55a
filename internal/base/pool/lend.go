package pool

import "github.com/apache/arrow-go/v18/arrow/memory"

// lent is a pool on its way through a public signature, which can only name a memory.Allocator.
type lent struct {
	memory.Allocator
	pool *Pool
}

// Lend returns an allocator that Borrow turns back into p. It serves no other purpose.
func (p *Pool) Lend() memory.Allocator { return lent{pool: p} }

// Borrow returns the pool that was lent as mem, or else a new pool on mem. Call done when finished.
func Borrow(mem memory.Allocator) (p *Pool, done func()) {
	if l, ok := mem.(lent); ok {
		return l.pool, func() {}
	}
	p = New(mem, false)
	return p, p.Close
}
