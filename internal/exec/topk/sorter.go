package topk

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/chevron/chevron/internal/base/pool"
)

// Sorter finds the first k rows among batches that come only once, and so must hold them. One goroutine uses it.
type Sorter struct {
	Held
	ranking *Ranking
}

// NewSorter takes a k above 0. The caller releases the sorter.
func (o *Order) NewSorter(k int64, workers int, memory *Memory) *Sorter {
	return &Sorter{Held{Memory: memory, Workers: workers}, o.NewRanking(k, workers, memory)}
}

// Add takes over a batch's arrays, even if it fails.
func (s *Sorter) Add(ctx context.Context, columns []arrow.ArrayData, rows int, mem *pool.Pool) error {
	if err := s.offer(ctx, columns, rows, mem); err != nil {
		return err
	}
	if int64(s.Len()/4) < s.ranking.k || s.bytes < min(s.Memory.limit/8, 16<<20) {
		return nil
	}
	return s.dropLosers(ctx, mem)
}

func (s *Sorter) offer(ctx context.Context, columns []arrow.ArrayData, rows int, mem *pool.Pool) error {
	kept, err := s.ranking.Offer(ctx, Batch{Columns: columns, Len: rows, First: Position{Row: int64(s.Len())}}, mem)
	if err != nil || !kept {
		release(columns)
		return err
	}
	return s.Held.Add(columns, rows)
}

// dropLosers starts again with the first k rows alone. It takes them in order, so ties keep theirs.
func (s *Sorter) dropLosers(ctx context.Context, mem *pool.Pool) error {
	rows, err := s.Finish(ctx, 0)
	if err != nil {
		return err
	}
	old, r := s.Held, s.ranking
	defer old.Release()
	*s = *r.order.NewSorter(r.k, r.workers, r.memory)
	s.ranking.charged = r.charged
	for len(rows) > 0 {
		columns, n, err := old.Take(rows, chunkBytes, mem)
		if err == nil {
			err = s.offer(ctx, columns, n, mem)
		}
		if err != nil {
			return err
		}
		rows = rows[n:]
	}
	return nil
}

// Finish returns the numbers of the first k rows, less the first skip of them, for Take.
func (s *Sorter) Finish(ctx context.Context, skip int64) ([]int, error) {
	w, err := s.ranking.Finish(ctx, skip)
	if err != nil {
		return nil, err
	}
	rows := w.Rows[0]
	for i, number := range w.Order {
		w.Order[i] = int(rows[number])
	}
	return w.Order, nil
}
