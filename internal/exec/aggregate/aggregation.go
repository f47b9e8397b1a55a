// Package aggregate groups rows, and accumulates count, sum, min, max and mean.
//
//	batches -> a small table for each worker -> one store, partitioned by hash -> (sorted runs on disk) -> Result
//
// A table takes in rows, and is all that few groups ever need. When it is full, its groups move to the
// store and it starts again. The tables share a fixed amount of memory, so more workers need no more.
package aggregate

import (
	"cmp"
	"context"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/chevron/chevron/internal/base/parallel"
	"github.com/chevron/chevron/internal/base/pool"
)

// Config is how an aggregation runs.
type Config struct {
	Workers     int
	MemoryLimit int64
	// SpillLimit bounds the spill file. With 0 there is none.
	SpillLimit int64
	// Mem gives scratch memory, and that of the result's batches.
	Mem *pool.Pool
}

// tablesBytes is the most that all the workers' tables hold.
const tablesBytes = 64 << 20

// Aggregation is one run of a plan. Workers call Add at once, each with its own number; the other
// methods are for one goroutine, when they have finished.
type Aggregation struct {
	plan    *Plan
	store   store
	workers []*worker // nil until used
	share   int64     // of memory, for each table
}

// worker is what one goroutine owns.
type worker struct {
	tables []*table // one for each of the plan's groupings
	parcel parcel
	inputs []arrow.ArrayData
}

// Start returns an aggregation of no rows, which the caller must Close.
func (p *Plan) Start(c Config) *Aggregation {
	tables := min(c.MemoryLimit/8, tablesBytes)
	return &Aggregation{
		plan: p, workers: make([]*worker, c.Workers), share: tables / int64(c.Workers*len(p.groupings)),
		store: store{Config: c, layout: &p.layout, limit: min(c.MemoryLimit-tables, maxStore)},
	}
}

func (a *Aggregation) worker(i int) *worker {
	if a.workers[i] == nil {
		a.workers[i] = new(worker)
		for _, g := range a.plan.groupings {
			a.workers[i].tables = append(a.workers[i].tables, newTable(a.plan, g, a.share))
		}
	}
	return a.workers[i]
}

// Add takes in a batch of the scan. Any column may come as a dictionary array. It keeps no reference.
func (a *Aggregation) Add(ctx context.Context, worker int, columns []arrow.ArrayData, rows int) error {
	w, mem := a.worker(worker), a.store.Mem.Recycling()
	if len(a.plan.inputs) == 0 {
		w.tables[0].addRows(int64(rows))
		return nil
	}
	defer w.releaseInputs()
	for _, in := range a.plan.inputs {
		d, err := in.values(columns[in.top], a.share, mem)
		if err != nil {
			return err
		}
		w.inputs = append(w.inputs, d)
	}
	for _, t := range w.tables {
		for from := 0; from < rows; from += blockRows {
			t.add(w.inputs, from, min(blockRows, rows-from))
			if !t.full() {
				continue
			}
			if err := t.flush(ctx, &w.parcel, &a.store); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *worker) releaseInputs() {
	for _, d := range w.inputs {
		d.Release()
	}
	w.inputs = w.inputs[:0]
}

// Finish returns the groups. They last until Close.
func (a *Aggregation) Finish(ctx context.Context) (*Result, error) {
	if len(a.plan.groupings[0].keys) == 0 {
		a.worker(0).tables[0].addRows(0) // its one group is there even with no rows
	}
	failures := make([]error, len(a.workers))
	parallel.Each(a.store.Workers, len(a.workers), func(i int) {
		w := a.workers[i]
		for k := 0; w != nil && k < len(w.tables) && failures[i] == nil; k++ {
			failures[i] = w.tables[k].flush(ctx, &w.parcel, &a.store)
		}
		a.workers[i] = nil
	})
	if err := cmp.Or(failures...); err != nil {
		return nil, err
	}
	groups, err := a.store.finish(ctx)
	if err != nil {
		return nil, err
	}
	return &Result{plan: a.plan, config: a.store.Config, groups: groups}, nil
}

// Spilled returns the bytes that have been written to disk.
func (a *Aggregation) Spilled() int64 {
	if a.store.file == nil {
		return 0
	}
	return a.store.file.size
}

// Close removes the spill file.
func (a *Aggregation) Close() { a.store.file.close() }
