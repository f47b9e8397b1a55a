package bench

import (
	"context"
	"math/rand/v2"
	"runtime"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/chevron/chevron/reader"
)

// Time returns the median time of each job in milliseconds, after a warm-up. The jobs take turns in a
// shuffled order, so that a change in the machine's speed, or another job's garbage, meets them all alike.
func Time(runs int, jobs ...func() error) ([]float64, error) {
	runtime.GC()
	order := rand.New(rand.NewPCG(1, 1))
	times := make([][]float64, len(jobs))
	for run := range 1 + runs {
		for _, k := range order.Perm(len(jobs)) {
			start := time.Now()
			if err := jobs[k](); err != nil {
				return nil, err
			}
			if run > 0 {
				times[k] = append(times[k], time.Since(start).Seconds()*1000)
			}
		}
	}
	medians := make([]float64, len(jobs))
	for k, ms := range times {
		slices.Sort(ms)
		medians[k] = (ms[(runs-1)/2] + ms[runs/2]) / 2
	}
	return medians, nil
}

// Tuned returns the options of the tuned mode, and then more.
func Tuned(more ...reader.ScanOption) []reader.ScanOption {
	return append([]reader.ScanOption{reader.ReuseBuffers(), reader.StringViews()}, more...)
}

// Read is one timed job: from opening a file to its last batch.
type Read struct {
	Path    string
	Options []reader.ScanOption
	Keep    bool // hold every batch until the end

	Rows  int64 // of the last run
	Stats reader.Stats
}

// Run reads the file once. Nothing parsed or decoded carries over to the next run.
func (r *Read) Run() error {
	ctx := context.Background()
	f, err := reader.Open(ctx, r.Path)
	if err != nil {
		return err
	}
	defer f.Close()
	scan, err := f.Scan(ctx, r.Options...)
	if err != nil {
		return err
	}
	defer scan.Release()
	r.Rows, err = drain(scan, r.Keep)
	r.Stats = scan.Stats()
	return err
}

// ReadDataset opens a dataset and reads it once. With keep, it holds every batch until the end.
func ReadDataset(names []string, keep bool, options ...reader.ScanOption) (rows int64, err error) {
	ctx := context.Background()
	d, err := reader.OpenDataset(ctx, names)
	if err != nil {
		return 0, err
	}
	defer d.Close()
	scan, err := d.Scan(ctx, options...)
	if err != nil {
		return 0, err
	}
	defer scan.Release()
	return drain(scan, keep)
}

func drain(scan *reader.Scan, keep bool) (rows int64, err error) {
	var kept []arrow.RecordBatch
	for scan.Next() {
		batch := scan.RecordBatch()
		rows += batch.NumRows()
		if keep {
			batch.Retain()
			kept = append(kept, batch)
		}
	}
	for _, batch := range kept {
		batch.Release()
	}
	return rows, scan.Err()
}

// Median times the read alone.
func (r *Read) Median(runs int) (float64, error) {
	ms, err := Time(runs, r.Run)
	if err != nil {
		return 0, err
	}
	return ms[0], nil
}
