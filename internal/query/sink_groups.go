package query

import (
	"cmp"
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/chevron/chevron/internal/base/pool"
	"github.com/chevron/chevron/internal/exec/aggregate"
	"github.com/chevron/chevron/internal/exec/scan"
	"github.com/chevron/chevron/internal/format/schema"
	"github.com/chevron/chevron/internal/query/plan"
)

// groups is the sink that aggregates. The caller's window and batch size apply to what it gives out.
type groups struct {
	ctx         context.Context
	plan        *Plan
	config      scan.Config
	aggregation *aggregate.Plan
	mem         *pool.Pool // of the result

	result *aggregate.Result
	left   plan.Span
}

func (p *Plan) newGroups(ctx context.Context, config scan.Config) (sink, *arrow.Schema, error) {
	aggregation, err := aggregate.NewPlan(p.Schema, p.By, p.Aggregates)
	if err != nil {
		return nil, nil, err
	}
	g := &groups{ctx: ctx, plan: p, config: config, aggregation: aggregation, mem: config.Env.Mem}
	config.Env.Mem = config.Env.Mem.Recycling() // no caller sees the decoded columns
	return g, aggregation.Schema, nil
}

// groupsBy reports whether a key lies in a top-level column.
func (p *Plan) groupsBy(name string) bool {
	return slices.ContainsFunc(p.By, func(selector string) bool {
		path, err := schema.ParseSelector(selector, func(whole string) bool { return whole == name })
		return err == nil && path[0].Name == name
	})
}

func (g *groups) Next() (plan.Batch, bool, error) {
	if g.result == nil && g.plan.asked.Window.Take > 0 {
		if err := g.compute(); err != nil {
			return plan.Batch{}, false, err
		}
	}
	if err := g.ctx.Err(); err != nil || g.left.From == g.left.To {
		return plan.Batch{}, false, err
	}
	from, most := int(g.left.From), cmp.Or(g.plan.asked.BatchRows, plan.DefaultBatchRows)
	columns, rows := g.result.Batch(from, from+min(int(g.left.To)-from, most), g.config.BatchBytes, g.mem)
	g.left.From += int64(rows)
	return plan.Batch{Columns: columns, Len: rows}, true, nil
}

func (g *groups) compute() (err error) {
	budget := &aggregate.Budget{Limit: g.config.Env.MemoryLimit}
	tables := make([]*aggregate.Table, g.config.Workers)
	for i := range tables {
		tables[i] = g.aggregation.NewTable(g.mem, budget)
	}
	err = drain(g.ctx, g.plan.Files, g.config, func(worker int, b plan.Batch) error {
		return tables[worker].Add(b.Columns, b.Len)
	})
	if err != nil {
		return err
	}
	if g.result, err = aggregate.Finish(tables); err != nil {
		return err
	}
	window := g.plan.asked.Window
	if inside := window.Clip([]plan.Span{{To: int64(g.result.Len())}}); inside != nil {
		g.left = inside[0]
	}
	return nil
}

func (g *groups) Close() { g.result = nil }
