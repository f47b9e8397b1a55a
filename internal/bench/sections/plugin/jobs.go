package main

import (
	"encoding/json"
	"fmt"
	"math"

	"github.com/chevron/chevron/internal/bench"
)

// A job is a table of jobs.py: a library by itself, and with Chevron.
type job struct {
	name, title, note, own string
	target                 float64
}

var jobs = []job{
	{"duckdb", "Inside DuckDB", "a query over `scan.to_dataset()`; a real workload is fetched as Arrow batches", "`read_parquet`", 1.3},
	{"polars", "Inside Polars", "a query over `scan.to_polars()`", "`scan_parquet`", 1},
	{"pandas", "Into pandas", "`scan.to_pandas()`", "`read_parquet`", 2},
	{"training", "Into NumPy", "200 keys of a map of 2,000 as dense matrices of 4,096 rows", "pyarrow and NumPy, on the plain map", 10},
}

type timing struct {
	Name         string
	Own, Chevron float64
}

func (j job) run(r *bench.Run) error {
	workloads, err := r.Workloads("kind=real")
	if err != nil {
		return err
	}
	described := []map[string]any{}
	for _, w := range workloads {
		described = append(described, map[string]any{"name": w.Name, "path": r.File(w.File), "columns": w.Columns, "where": append([][3]any{}, w.Where...)})
	}
	text, err := json.Marshal(described)
	if err != nil {
		return err
	}
	timings, err := bench.Lines[timing](r.Script("sections/plugin/jobs.py", r.Dir, r.Runs, j.name, string(text)))
	if err != nil || len(timings) == 0 {
		return err
	}
	bench.Heading(j.title, fmt.Sprintf("Milliseconds for %s; the median of %d runs.", j.note, r.Runs), "workload", j.own, "Chevron", "speed-up", "target")
	var logs float64
	for i, t := range timings {
		target := ""
		if j.name == "training" && i == 0 { // the hybrid file
			target = bench.AtLeast(t.Own/t.Chevron, j.target)
		}
		bench.Row(t.Name, bench.Ms(t.Own), bench.Ms(t.Chevron), bench.Ratio(t.Own/t.Chevron), target)
		logs += math.Log(t.Own / t.Chevron)
	}
	if mean := math.Exp(logs / float64(len(timings))); j.name != "training" {
		bench.Row("**geometric mean**", "", "", bench.Ratio(mean), bench.AtLeast(mean, j.target))
	}
	return nil
}
