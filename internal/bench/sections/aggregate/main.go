// Command aggregate times aggregations of lineitem against DuckDB and Polars, and checks that all agree.
package main

import (
	"cmp"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"math"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/chevron/chevron/internal/bench"
	"github.com/chevron/chevron/reader"
	"github.com/chevron/chevron/reader/filter"
)

const (
	summed      = "sum(l_quantity), sum(l_extendedprice), sum(l_discount), count(*)"
	lastDay     = "1998-09-02"
	where       = "l_shipdate <= DATE '" + lastDay + "'"
	manyThreads = 64
)

// outcome is a time, and enough of the result to compare: its groups, and each aggregate's total over them.
type outcome struct {
	bench.Result
	Totals []float64
}

// grouping is a row of the table. Its groups are many if a run takes seconds, and the peers then sort them as Chevron does.
type grouping struct {
	by     []string
	target float64
	many   bool
}

var groupings = []grouping{
	{by: []string{"l_returnflag", "l_linestatus"}, target: 1.5},
	{},
	{by: []string{"l_shipdate"}},
	{by: []string{"l_partkey"}, target: 1},
	{by: []string{"l_comment"}, target: 1, many: true},
}

func (g grouping) name() string { return cmp.Or(strings.Join(g.by, ","), "none") }

var peakOf = flag.Int("peak", -1, "aggregate once on this many threads, by the keys given, and print the peak memory")

func main() {
	bench.Main(func(r *bench.Run) error {
		if *peakOf >= 0 {
			return printPeak(r)
		}
		bench.Heading("Aggregates", fmt.Sprintf("Milliseconds for `%s` of lineitem where `%s`, and Chevron's peak memory. "+
			"Chevron always sorts its groups; the peers do only for l_comment. The 64 threads all run at once, on this machine's cores.", summed, where),
			"keys", "groups", "Chevron", "DuckDB", "Polars", "ratio", "target", "on 64 threads", "MB", "MB on 64 threads")
		for _, g := range groupings {
			if len(r.Names) > 0 && !slices.Contains(r.Names, g.name()) {
				continue
			}
			if err := measure(r, g); err != nil {
				return err
			}
		}
		return nil
	})
}

func printPeak(r *bench.Run) error {
	var o outcome
	_, err := crowded(r.File("lineitem"), r.Names, *peakOf)
	if err != nil {
		return err
	}
	if o.PeakKiB, err = bench.PeakKiB(); err != nil {
		return err
	}
	return json.NewEncoder(os.Stdout).Encode(o)
}

// peakMB aggregates in a process of its own.
func peakMB(r *bench.Run, by []string, threads int) (string, error) {
	peaks, err := bench.Lines[outcome](exec.Command(os.Args[0], append([]string{"-dir", r.Dir, "-peak", fmt.Sprint(threads)}, by...)...))
	if err != nil {
		return "", err
	}
	return fmt.Sprint(peaks[0].PeakKiB * 1024 / 1e6), nil
}

func measure(r *bench.Run, g grouping) error {
	var ours outcome
	var groupsOfMany int64
	by, runs := g.by, r.Runs
	if g.many {
		runs = 1
	}
	ms, err := bench.Time(2*runs-1, func() (err error) {
		ours, err = aggregate(r.File("lineitem"), by)
		return err
	}, func() (err error) {
		groupsOfMany, err = crowded(r.File("lineitem"), by, manyThreads)
		return err
	})
	if err != nil {
		return err
	}
	script := r.Script("sections/aggregate/peers_aggregate.py", r.File("lineitem"), runs, lastDay, g.many)
	script.Args = append(script.Args, by...)
	peers, err := bench.Lines[outcome](script)
	if err != nil {
		return err
	}
	var times bench.Results
	for _, peer := range peers {
		near := func(a, b float64) bool { return math.Abs(a-b) <= 1e-9*math.Abs(a) }
		if peer.Rows != ours.Rows || peer.Rows != groupsOfMany || !slices.EqualFunc(peer.Totals, ours.Totals, near) {
			return fmt.Errorf("by %v: Chevron gave %+v, against %+v", by, ours, peer)
		}
		times = append(times, peer.Result)
	}
	ratio, bound := times.Best(bench.DuckDB, bench.Polars)/ms[0], ""
	if g.target > 0 {
		bound = bench.AtLeast(ratio, g.target)
	}
	peak, errPeak := peakMB(r, by, 0)
	peakOfMany, errMany := peakMB(r, by, manyThreads)
	if err := cmp.Or(errPeak, errMany); err != nil {
		return err
	}
	bench.Row(g.name(), fmt.Sprint(ours.Rows), bench.Ms(ms[0]), bench.Ms(times.Best(bench.DuckDB)), bench.Ms(times.Best(bench.Polars)),
		bench.Ratio(ratio), bound, bench.Ms(ms[1]), peak, peakOfMany)
	return nil
}

// aggregate goes from opening the file to the last group.
func aggregate(path string, by []string) (o outcome, err error) {
	ctx := context.Background()
	aggregates, err := reader.ParseAggregates(summed)
	if err != nil {
		return o, err
	}
	condition, err := filter.Parse(where)
	if err != nil {
		return o, err
	}
	f, err := reader.Open(ctx, path)
	if err != nil {
		return o, err
	}
	defer f.Close()
	groups, err := f.Aggregate(ctx, by, aggregates, reader.Where(condition))
	if err != nil {
		return o, err
	}
	defer groups.Release()
	for o.Totals = make([]float64, len(aggregates)); groups.Next(); {
		o.Rows += groups.RecordBatch().NumRows()
		for i, column := range groups.RecordBatch().Columns()[len(by):] {
			switch column := column.(type) {
			case *array.Float64:
				o.Totals[i] += total(column.Float64Values())
			case *array.Int64:
				o.Totals[i] += total(column.Int64Values())
			}
		}
	}
	return o, groups.Err()
}

func total[T int64 | float64](values []T) (sum float64) {
	for _, value := range values {
		sum += float64(value)
	}
	return sum
}
