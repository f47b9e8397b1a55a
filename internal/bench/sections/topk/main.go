// Command topk times the first rows of an order, and look-ups of one row, beside the peers. It checks that all agree.
package main

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/chevron/chevron/internal/bench"
	"github.com/chevron/chevron/reader"
	"github.com/chevron/chevron/reader/filter"
)

// question asks for whole rows: the Top with the greatest Column, or those where it equals Key, or the one at Row.
type question struct {
	Name, File, Column string
	Top                int64
	Key, Row           *int64
	target             float64
}

func (q question) options() []reader.ScanOption {
	switch {
	case q.Key != nil:
		return []reader.ScanOption{reader.Where(filter.Equal(q.Column, *q.Key))}
	case q.Row != nil:
		return []reader.ScanOption{reader.Offset(*q.Row), reader.Limit(1)}
	}
	return []reader.ScanOption{reader.OrderBy(q.Column + " DESC"), reader.Limit(q.Top)}
}

// answer is a time, and enough of the rows to compare: their number, and Column in the last.
type answer struct {
	bench.Result
	Last float64
}

func main() {
	bench.Main(func(r *bench.Run) error {
		middle, err := ask(r.File("lineitem"), question{Column: "l_orderkey", Row: new(int64(3_456_789))})
		if err != nil {
			return err
		}
		bench.Heading("The top k, and look-ups", "Milliseconds from opening a file to having all the columns of the rows. lineitem has a page index.",
			"question", "file", "Chevron", "DuckDB", "Polars", "pyarrow", "ratio", "target")
		for _, q := range []question{
			{Name: "top 10, shuffled", File: "lineitem", Column: "l_extendedprice", Top: 10, target: 1},
			{Name: "top 1,000, shuffled", File: "lineitem", Column: "l_extendedprice", Top: 1000, target: 1},
			{Name: "top 10, clustered", File: "lineitem", Column: "l_orderkey", Top: 10, target: 3},
			{Name: "top 10, clustered", File: "events", Column: "ts", Top: 10, target: 3},
			{Name: "by sorted key", File: "lineitem", Column: "l_orderkey", Key: new(int64(middle.Last)), target: 5},
			{Name: "by row number", File: "lineitem", Column: "l_orderkey", Row: new(int64(3_456_789)), target: 5},
		} {
			if err := measure(r, q); err != nil {
				return fmt.Errorf("%s of %s: %w", q.Name, q.File, err)
			}
		}
		return nil
	})
}

func measure(r *bench.Run, q question) error {
	var ours answer
	runs := 2 * r.Runs
	if q.Top == 0 {
		runs = 40 * r.Runs // each is a millisecond or two
	}
	ms, err := bench.Time(runs, func() (err error) {
		ours, err = ask(r.File(q.File), q)
		return err
	})
	if err != nil {
		return err
	}
	asked, err := json.Marshal(q)
	if err != nil {
		return err
	}
	peers, err := bench.Lines[answer](r.Script("sections/topk/peers_topk.py", r.File(q.File), r.Runs, string(asked)))
	if err != nil {
		return err
	}
	var times bench.Results
	for _, peer := range peers {
		if peer.Rows != ours.Rows || peer.Last != ours.Last {
			return fmt.Errorf("we gave %+v, against %+v", ours, peer)
		}
		times = append(times, peer.Result)
	}
	ratio := times.Best(bench.DuckDB, bench.Polars, bench.PyArrow) / ms[0]
	bench.Row(q.Name, q.File, bench.Ms(ms[0]), bench.Ms(times.Best(bench.DuckDB)), bench.Ms(times.Best(bench.Polars)),
		bench.Ms(times.Best(bench.PyArrow)), bench.Ratio(ratio), bench.AtLeast(ratio, q.target))
	return nil
}

func ask(path string, q question) (a answer, err error) {
	f, err := reader.Open(context.Background(), path)
	if err != nil {
		return a, err
	}
	defer f.Close()
	rows, err := f.Scan(context.Background(), q.options()...)
	if err != nil {
		return a, err
	}
	defer rows.Release()
	for rows.Next() {
		column := rows.RecordBatch().Column(rows.Schema().FieldIndices(q.Column)[0]).Data()
		a.Rows += int64(column.Len())
		if column.DataType().ID() == arrow.FLOAT64 {
			a.Last = arrow.GetValues[float64](column, 1)[column.Len()-1]
		} else {
			a.Last = float64(arrow.GetValues[int64](column, 1)[column.Len()-1])
		}
	}
	return a, rows.Err()
}
