package column

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/chevron/chevron/internal/base/pool"
	"github.com/chevron/chevron/internal/format/schema"
)

// Decode reads rows of a node from the pages of its leaves, with no scan, on the caller's goroutine.
func (w *Worker) Decode(node *schema.Node, stored func(*schema.Leaf) Stored, rows Rows) (arrow.ArrayData, error) {
	return w.DecodeAs(node, Mode{}, w.env.Mem, stored, rows)
}

// DecodeAs is Decode with a mode, and a pool for the array.
func (w *Worker) DecodeAs(node *schema.Node, mode Mode, mem *pool.Pool, stored func(*schema.Leaf) Stored, rows Rows) (arrow.ArrayData, error) {
	end := rows.First + int64(rows.N)
	var chunks []*Chunk
	for _, leaf := range node.Leaves() {
		c, err := NewChunk(w.env, leaf, stored(leaf.Leaf))
		if err != nil {
			return nil, err
		}
		defer c.Close()
		for {
			covered, err := c.Cover(rows.First, end)
			if err != nil {
				return nil, err
			}
			if covered {
				break
			}
			c.Uncounted(true).Page.Count(true, w.Mem)
		}
		chunks = append(chunks, c)
	}
	pages := make([]Pages, len(chunks))
	for i, c := range chunks {
		pages[i] = Pages{chunk: c, list: c.pages[:c.reach(end)]}
		for _, p := range pages[i].list {
			p.holds.Add(1)
		}
	}
	r := w.NewReader(node, mode, mem)
	defer r.Close()
	r.Start(pages)
	return r.Read(rows)
}
