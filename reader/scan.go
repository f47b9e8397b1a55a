package reader

import (
	"context"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/chevron/chevron/internal/base/limits"
	"github.com/chevron/chevron/internal/base/pool"
	"github.com/chevron/chevron/internal/column"
	"github.com/chevron/chevron/internal/exec/scan"
	"github.com/chevron/chevron/internal/query/plan"
)

// table is what can be scanned: a file or a dataset.
type table interface {
	query(ctx context.Context, c *scanConfig) (*query, error)
}

// query is a scan's options, resolved against a table.
type query struct {
	schema *arrow.Schema
	files  scan.Files
	limits limits.Limits
	// window is the offset and limit that are left to apply to the files' batches.
	window plan.Window
	// file is the only one of files, if the table is a File.
	file *plan.File
}

// outline resolves options against a table, for a caller that will read no page.
func outline(ctx context.Context, t table, options []ScanOption) (q *query, c *scanConfig, err error) {
	if c, err = newScanConfig(options); err != nil {
		return nil, nil, err
	}
	c.describing = true
	err = scan.Guard(func() (err error) { q, err = t.query(ctx, c); return err })
	return q, c, err
}

// engine returns the engine's settings for one run. Its pool is the caller's to close.
func (c *scanConfig) engine(l limits.Limits) scan.Config {
	config := scan.Config{
		Env:     &column.Env{Mem: pool.New(c.allocator, c.reuse), Limits: l, MemoryLimit: c.memoryLimit, NoDetection: c.noDetection},
		Workers: c.workers, NoPruning: c.noPruning, BatchRows: c.batchRows, BatchBytes: c.batchBytes,
	}
	config.Env.Stats.FilesPruned.Store(int64(c.filesPruned))
	return config
}

// drain runs a scan to its end, and shows each batch to sink on the worker that made it, in no order.
func drain(ctx context.Context, files scan.Files, config scan.Config, sink func(worker int, b plan.Batch) error) error {
	config.Sink = sink
	defer config.Env.Mem.Close()
	running := scan.Start(ctx, files, config)
	defer running.Close()
	_, _, err := running.Next()
	return err
}

// batches is where a Scan's rows come from: the engine, or an aggregation of what it reads.
type batches interface {
	Next() (plan.Batch, bool, error)
	Close()
}

// Scan is a stream of record batches. Any goroutine may call its methods, one at a time; Stats may be
// called at any time.
type Scan struct {
	ctx    context.Context
	query  *query
	config scan.Config
	gather bool
	refs   atomic.Int64

	output batches // nil until the first batch is asked for
	batch  arrow.RecordBatch
	ended  bool
	err    error
}

var _ array.RecordReader = (*Scan)(nil)

func newScan(ctx context.Context, t table, options []ScanOption) (*Scan, error) {
	c, err := newScanConfig(options)
	if err != nil {
		return nil, err
	}
	var q *query
	if err = scan.Guard(func() (err error) { q, err = t.query(ctx, c); return err }); err != nil {
		return nil, err
	}
	if c.keysAsStruct {
		if err = q.spreadKeys(c.columns); err != nil {
			return nil, err
		}
	}
	s := &Scan{ctx: ctx, query: q, config: c.engine(q.limits), gather: c.selective() && c.mode == nil}
	s.refs.Store(1)
	return s, nil
}

// Schema returns the schema of every batch.
func (s *Scan) Schema() *arrow.Schema { return s.query.schema }

// Next moves to the next batch. It returns false at the end, or on an error, which Err then returns.
func (s *Scan) Next() bool {
	s.dropBatch()
	return s.advance(func(b plan.Batch) {
		arrays := make([]arrow.Array, len(b.Columns))
		for i, data := range b.Columns {
			arrays[i] = array.MakeFromData(data)
			defer arrays[i].Release()
		}
		s.batch = array.NewRecordBatch(s.query.schema, arrays, int64(b.Len))
	})
}

// advance shows the next batch to use, if there is one.
func (s *Scan) advance(use func(plan.Batch)) (more bool) {
	if s.ended {
		return false
	}
	if s.output == nil {
		s.output = &scan.Output{Scan: scan.Start(s.ctx, s.query.files, s.config), Window: s.query.window, Gather: s.gather}
	}
	s.err = scan.Guard(func() error {
		b, ok, err := s.output.Next()
		if ok {
			defer b.Release()
			use(b)
			s.config.Env.Stats.RowsReturned.Add(int64(b.Len))
		}
		more = ok
		return err
	})
	if !more {
		s.stop()
	}
	return more
}

// RecordBatch returns the current batch. It lasts until the next call to Next, unless it is retained.
func (s *Scan) RecordBatch() arrow.RecordBatch { return s.batch }

// Record returns the current batch.
//
// Deprecated: Use [Scan.RecordBatch]. This method is here because array.RecordReader has it.
func (s *Scan) Record() arrow.RecordBatch { return s.batch }

// Err returns the error that ended the scan, if any.
func (s *Scan) Err() error { return s.err }

// Retain adds a reference to the scan.
func (s *Scan) Retain() { s.refs.Add(1) }

// Release drops a reference. The last one stops the scan's goroutines, and waits for them.
func (s *Scan) Release() {
	if s.refs.Add(-1) == 0 {
		s.dropBatch()
		s.stop()
	}
}

func (s *Scan) dropBatch() {
	if s.batch != nil {
		s.batch.Release()
		s.batch = nil
	}
}

func (s *Scan) stop() {
	if !s.ended && s.output != nil {
		s.output.Close()
	}
	s.ended = true
	s.config.Env.Mem.Close()
}
