package reader

import (
	"cmp"
	"context"
	"slices"

	"github.com/chevron/chevron/internal/base/pool"
	"github.com/chevron/chevron/internal/column"
	"github.com/chevron/chevron/internal/exec/aggregate"
	"github.com/chevron/chevron/internal/format/schema"
	"github.com/chevron/chevron/internal/query/plan"
)

// Aggregate is a function of one column over each group's rows. The column is a selector that gives
// one value for each row: name, a.b or m['key']. Nulls are left out, and a group with no value has
// a count of 0 and null for the other functions.
type Aggregate struct{ spec aggregate.Spec }

func call(f aggregate.Func, column string) Aggregate {
	return Aggregate{aggregate.Spec{Func: f, Column: column}}
}

// CountRows is count(*), an int64.
func CountRows() Aggregate { return Count(aggregate.Rows) }

// Count counts the values of any type that are not null, as an int64.
func Count(column string) Aggregate { return call(aggregate.Count, column) }

// Sum adds numbers or durations, or counts true booleans. The result is the widest type of the
// column's kind. Integers and decimals are exact, and a total that does not fit is an error.
func Sum(column string) Aggregate { return call(aggregate.Sum, column) }

// Mean is the sum divided by the count, as a float64.
func Mean(column string) Aggregate { return call(aggregate.Mean, column) }

// Min is the least value, of the column's type. It ignores NaN.
func Min(column string) Aggregate { return call(aggregate.Min, column) }

// Max is the greatest value, of the column's type. It ignores NaN.
func Max(column string) Aggregate { return call(aggregate.Max, column) }

// As names the result's column. Otherwise it is named as it is written, such as "sum(x)".
func (a Aggregate) As(name string) Aggregate {
	a.spec.Name = name
	return a
}

// String returns the aggregate as [ParseAggregates] reads it.
func (a Aggregate) String() string { return a.spec.String() }

// ParseAggregates reads a list such as "count(*), sum(x), max(m['k']) AS top".
// The functions are count, sum, min, max, and mean or avg, in any case.
func ParseAggregates(list string) ([]Aggregate, error) {
	specs, err := aggregate.Parse(list)
	var aggregates []Aggregate
	for _, spec := range specs {
		aggregates = append(aggregates, Aggregate{spec})
	}
	return aggregates, err
}

// Aggregate returns a row for each distinct combination of the keys in by, or one row if there are
// none: the keys, then the aggregates. Rows ascend by their keys, with NaN and then null last.
//
// The work is done in the first call to Next. [Where] picks the rows that go in, [Offset] and [Limit]
// pick among those that come out, and the groups must fit in [MemoryLimit]. Options that choose
// columns, dictionaries or fixed lists have no effect. The caller must Release the scan.
func (f *File) Aggregate(ctx context.Context, by []string, aggregates []Aggregate, options ...ScanOption) (*Scan, error) {
	return aggregateOf(ctx, f, by, aggregates, options)
}

func aggregateOf(ctx context.Context, t table, by []string, aggregates []Aggregate, options []ScanOption) (*Scan, error) {
	specs := make([]aggregate.Spec, len(aggregates))
	for i, a := range aggregates {
		specs[i] = a.spec
	}
	g := &groups{ctx: ctx}
	s, err := newScan(ctx, t, append(slices.Clip(options), func(c *scanConfig) {
		g.window, c.window = c.window, everything
		g.batchRows, c.batchRows = cmp.Or(c.batchRows, plan.DefaultBatchRows), 0
		c.columns, c.fixedLists, c.layout.FixedLists, c.layout.Dictionaries = aggregate.Selectors(by, specs), false, nil, nil
		c.mode = func(top *schema.Node) column.Mode {
			return column.Mode{Codes: namesColumn(by, top.Field.Name), Transient: true}
		}
	}))
	if err != nil {
		return nil, err
	}
	if g.plan, err = aggregate.NewPlan(s.query.schema, by, specs); err != nil {
		s.Release()
		return nil, err
	}
	// No caller sees the decoded columns, so their memory is always reused.
	g.scan, g.mem, s.config.Env.Mem = s, s.config.Env.Mem, s.config.Env.Mem.Recycling()
	s.query.schema, s.output = g.plan.Schema, g
	return s, nil
}

func namesColumn(selectors []string, name string) bool {
	return slices.ContainsFunc(selectors, func(selector string) bool {
		path, err := schema.ParseSelector(selector, func(whole string) bool { return whole == name })
		return err == nil && path[0].Name == name
	})
}

// groups is the output of a scan that aggregates.
type groups struct {
	ctx       context.Context
	scan      *Scan
	plan      *aggregate.Plan
	mem       *pool.Pool
	window    plan.Window
	batchRows int

	result *aggregate.Result
	left   plan.Span
}

func (g *groups) Next() (plan.Batch, bool, error) {
	if g.result == nil && g.window.Take > 0 {
		if err := g.compute(); err != nil {
			return plan.Batch{}, false, err
		}
	}
	if err := g.ctx.Err(); err != nil || g.left.From == g.left.To {
		return plan.Batch{}, false, err
	}
	from := int(g.left.From)
	columns, rows := g.result.Batch(from, from+min(int(g.left.To)-from, g.batchRows), g.scan.config.BatchBytes, g.mem)
	g.left.From += int64(rows)
	return plan.Batch{Columns: columns, Len: rows}, true, nil
}

func (g *groups) compute() (err error) {
	config := g.scan.config
	budget := &aggregate.Budget{Limit: config.Env.MemoryLimit}
	tables := make([]*aggregate.Table, config.Workers)
	for i := range tables {
		tables[i] = g.plan.NewTable(g.mem, budget)
	}
	err = drain(g.ctx, g.scan.query.files, config, func(worker int, b plan.Batch) error {
		return tables[worker].Add(b.Columns, b.Len)
	})
	if err != nil {
		return err
	}
	if g.result, err = aggregate.Finish(tables); err != nil {
		return err
	}
	if inside := g.window.Clip([]plan.Span{{To: int64(g.result.Len())}}); inside != nil {
		g.left = inside[0]
	}
	return nil
}

func (g *groups) Close() { g.result = nil }
