// Command resources prints what the main table leaves out: one thread, a table kept whole, peak memory
// and a tiny file.
package main

import (
	"cmp"
	"fmt"
	"os"
	"runtime"

	"github.com/chevron/chevron/internal/bench"
	"github.com/chevron/chevron/reader"
)

var peers = []string{bench.PyArrow, bench.Polars, bench.DuckDB}

func main() {
	bench.Main(func(r *bench.Run) error {
		workloads, err := r.Workloads("lineitem", "events", "orders", "vectors-768", "filter-q6")
		if err != nil {
			return err
		}
		if *childMode != "" {
			return reportPeak(r, workloads[0])
		}
		for _, table := range []func(*bench.Run, []bench.Workload) error{threads, wholeTable, peakMemory, tinyFile} {
			if err := table(r, workloads); err != nil {
				return err
			}
		}
		return nil
	})
}

func threads(r *bench.Run, workloads []bench.Workload) error {
	bench.Heading("One thread against two", "Milliseconds. Chevron is tuned, and its garbage collector has no spare core.",
		"workload", "threads", "pyarrow", "Polars", "DuckDB", "Chevron", "ratio to the fastest", "gain over one thread")
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for _, w := range workloads {
		var single float64
		for _, n := range []int{1, 2} {
			runtime.GOMAXPROCS(n)
			ms, read, err := r.Time(w, false, bench.Tuned(reader.Parallelism(n))...)
			if err != nil {
				return err
			}
			results, err := r.Peers(w.Name, read.Rows, "--threads", n)
			if err != nil {
				return err
			}
			single = cmp.Or(single, ms)
			bench.Row(append(withPeers(results, w.Name, fmt.Sprint(n)), bench.Ms(ms), lead(results, ms), bench.Ratio(single/ms))...)
		}
	}
	return nil
}

func wholeTable(r *bench.Run, workloads []bench.Workload) error {
	bench.Heading("The whole table kept in memory", "Milliseconds. Both ratios are against the fastest peer.",
		"workload", "pyarrow", "Polars", "DuckDB", "Chevron tuned", "ratio", "Chevron default", "ratio")
	for _, w := range workloads {
		tuned, read, tunedErr := r.Time(w, true, bench.Tuned()...)
		plain, _, plainErr := r.Time(w, true)
		if err := cmp.Or(tunedErr, plainErr); err != nil {
			return err
		}
		results, err := r.Peers(w.Name, read.Rows, "--modes", "table")
		if err != nil {
			return err
		}
		bench.Row(append(withPeers(results, w.Name), bench.Ms(tuned), lead(results, tuned), bench.Ms(plain), lead(results, plain))...)
	}
	return nil
}

func tinyFile(r *bench.Run, _ []bench.Workload) error {
	const name = "tiny"
	if err := r.Script("make_tiny.py", r.File(name)).Run(); err != nil {
		return err
	}
	info, err := os.Stat(r.File(name))
	if err != nil {
		return err
	}
	runs, read := 40*r.Runs, bench.Read{Path: r.File(name)}
	ms, err := read.Median(runs)
	if err != nil {
		return err
	}
	results, err := r.Peers(name, read.Rows, "--runs", runs, "--modes", "stream,table,file")
	if err != nil {
		return err
	}
	bench.Heading("A tiny file", fmt.Sprintf("Milliseconds to open and read it, with no options; the median of %d runs.", runs),
		"file", "pyarrow", "Polars", "DuckDB", "Chevron", "ratio to the fastest")
	bench.Row(append(withPeers(results, fmt.Sprintf("%.1f KB, %d rows", float64(info.Size())/1000, read.Rows)), bench.Ms(ms), lead(results, ms))...)
	return nil
}

// withPeers returns a row's first cells, followed by each peer's time.
func withPeers(results bench.Results, cells ...string) []string {
	for _, peer := range peers {
		cells = append(cells, bench.Ms(results.Best(peer)))
	}
	return cells
}

func lead(results bench.Results, ms float64) string {
	ratio := results.Best(peers...) / ms
	if ratio < 1 {
		return "**" + bench.Ratio(ratio) + "**"
	}
	return bench.Ratio(ratio)
}
