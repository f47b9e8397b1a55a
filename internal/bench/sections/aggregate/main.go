// Command aggregate times aggregations of lineitem against DuckDB and Polars, and checks that all agree.
package main

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/chevron/chevron/internal/bench"
	"github.com/chevron/chevron/reader"
	"github.com/chevron/chevron/reader/filter"
)

const (
	summed  = "sum(l_quantity), sum(l_extendedprice), sum(l_discount), count(*)"
	lastDay = "1998-09-02"
	where   = "l_shipdate <= DATE '" + lastDay + "'"
	target  = 1.5
)

// outcome is a time, and enough of the result to compare: its groups, and each aggregate's total over them.
type outcome struct {
	bench.Result
	Totals []float64
}

func main() {
	bench.Main(func(r *bench.Run) error {
		bench.Heading("Aggregates", fmt.Sprintf("Milliseconds for `%s` of lineitem where `%s`.", summed, where),
			"keys", "groups", "Chevron", "DuckDB", "Polars", "ratio", "target")
		if err := measure(r, true, "l_returnflag", "l_linestatus"); err != nil {
			return err
		}
		if err := measure(r, false); err != nil {
			return err
		}
		if err := measure(r, false, "l_shipdate"); err != nil {
			return err
		}
		return measure(r, false, "l_partkey")
	})
}

func measure(r *bench.Run, held bool, by ...string) error {
	var ours outcome
	ms, err := bench.Time(2*r.Runs, func() (err error) {
		ours, err = aggregate(r.File("lineitem"), by)
		return err
	})
	if err != nil {
		return err
	}
	script := r.Script("sections/aggregate/peers_aggregate.py", r.File("lineitem"), r.Runs, lastDay)
	script.Args = append(script.Args, by...)
	peers, err := bench.Lines[outcome](script)
	if err != nil {
		return err
	}
	var times bench.Results
	for _, peer := range peers {
		near := func(a, b float64) bool { return math.Abs(a-b) <= 1e-9*math.Abs(a) }
		if peer.Rows != ours.Rows || !slices.EqualFunc(peer.Totals, ours.Totals, near) {
			return fmt.Errorf("by %v: Chevron gave %+v, against %+v", by, ours, peer)
		}
		times = append(times, peer.Result)
	}
	ratio, bound := times.Best(bench.DuckDB, bench.Polars)/ms[0], ""
	if held {
		bound = bench.AtLeast(ratio, target)
	}
	bench.Row(cmp.Or(strings.Join(by, ", "), "none"), fmt.Sprint(ours.Rows), bench.Ms(ms[0]),
		bench.Ms(times.Best(bench.DuckDB)), bench.Ms(times.Best(bench.Polars)), bench.Ratio(ratio), bound)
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
