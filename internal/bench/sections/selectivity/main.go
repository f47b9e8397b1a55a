// Command selectivity compares a filtered scan with reading everything and filtering afterwards.
package main

import (
	"context"
	"fmt"
	"os"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/chevron/chevron/internal/arrays/take"
	"github.com/chevron/chevron/internal/base/pool"
	"github.com/chevron/chevron/internal/bench"
	"github.com/chevron/chevron/kernels"
	"github.com/chevron/chevron/reader"
	"github.com/chevron/chevron/reader/filter"
)

// steps is the range of the filter's columns.
const steps = 100_000

func main() {
	bench.Main(func(r *bench.Run) error {
		rows := 3_000_000
		if r.Small {
			rows = steps
		}
		path := r.File(fmt.Sprint("sweep-", rows))
		if _, err := os.Stat(path); err != nil {
			if err := r.Script("sections/selectivity/make_sweep.py", path, rows).Run(); err != nil {
				return err
			}
		}
		bench.Heading("Selectivity",
			fmt.Sprintf("Milliseconds to filter %d rows of numbers, strings and lists, tuned. \"Afterwards\" reads them all, "+
				"and filters each batch with the same kernels.", rows),
			"rows that pass", "share", "filtered scan", "afterwards", "ratio", "bound")
		for _, column := range []string{"scattered", "clustered", "sorted"} {
			for _, below := range []int{1, 10, 100, 1000, 10_000, 25_000, 50_000, 75_000, 90_000, 99_000, 99_990, steps} {
				if err := measure(r, path, column, below); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

func measure(r *bench.Run, path, column string, below int) error {
	filtered := &bench.Read{Path: path, Options: bench.Tuned(reader.Columns("price", "host", "user", "tags", column), reader.Where(filter.Less(column, below)))}
	var kept int64
	ms, err := bench.Time(r.Runs, filtered.Run, func() (err error) {
		kept, err = filterAfterwards(path, column, below)
		return err
	})
	if err != nil {
		return err
	}
	if kept != filtered.Rows {
		return fmt.Errorf("%s < %d: the scan gave %d rows, and filtering afterwards %d", column, below, filtered.Rows, kept)
	}
	bench.Row(column, fmt.Sprintf("%g%%", 100*float64(below)/steps), bench.Ms(ms[0]), bench.Ms(ms[1]),
		bench.Ratio(ms[1]/ms[0]), bench.AtLeast(ms[1]/ms[0], 1))
	return nil
}

func filterAfterwards(path, column string, below int) (kept int64, err error) {
	ctx, mem := context.Background(), pool.New(nil, true)
	f, err := reader.Open(ctx, path)
	if err != nil {
		return 0, err
	}
	defer f.Close()
	scan, err := f.Scan(ctx, bench.Tuned(reader.Columns("price", "host", "user", "tags", column))...)
	if err != nil {
		return 0, err
	}
	defer scan.Release()
	for scan.Next() {
		kept += filterBatch(scan.RecordBatch(), below, mem)
	}
	return kept, scan.Err()
}

// filterBatch tests the last column. It copies nothing if all rows pass, or none.
func filterBatch(batch arrow.RecordBatch, below int, mem *pool.Pool) int64 {
	rows, columns := int(batch.NumRows()), batch.Columns()
	block := mem.Bitmap(rows)
	defer block.Release()
	keep := pool.As[uint64](block.Bytes)
	kernels.InRange(keep, columns[len(columns)-1].Data().Buffers()[1].Bytes()[:8*rows], 8, 0, uint64(below-1))
	count := kernels.CountBits(keep, 0, rows)
	if count > 0 && count < rows {
		for _, column := range columns {
			take.Rows(column.Data(), keep, mem).Release()
		}
	}
	return int64(count)
}
