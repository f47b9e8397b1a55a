package reader

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/chevron/chevron/internal/arrays/variant"
	"github.com/chevron/chevron/internal/base/pool"
	"github.com/chevron/chevron/internal/format/schema"
	"github.com/chevron/chevron/internal/query/plan"
)

// Unshred returns each variant, at any depth, as whole values: a struct of metadata and value,
// both plain binary, however the file shredded it. In one file, selectors and filters still name the
// stored fields, and a variant that is selected in part stays as it is stored.
func Unshred() ScanOption { return func(c *scanConfig) { c.layout.Unshred = true } }

// wholeType returns the type of a column once it is unshredded.
func wholeType(n *schema.Node) arrow.DataType {
	p, _ := variant.NewPlan(n) // unshred has reported any error
	return p.Type(n.Field.Type)
}

// unshred makes p finish its batches with whole variants, and returns their schema in place of stored.
func unshred(p *plan.File, stored *arrow.Schema) (*arrow.Schema, error) {
	plans, fields := make([]*variant.Plan, len(p.Columns)), stored.Fields()
	for i, n := range p.Columns {
		var err error
		if plans[i], err = variant.NewPlan(n); err != nil {
			return nil, err
		}
		fields[i].Type = plans[i].Type(fields[i].Type)
	}
	if !slices.ContainsFunc(plans, func(p *variant.Plan) bool { return p != nil }) {
		return stored, nil
	}
	p.Finish = func(b plan.Batch, mem *pool.Pool, emit func(plan.Batch) error) error {
		for i, shredded := range b.Columns {
			whole, err := plans[i].Apply(shredded, mem)
			if err != nil {
				b.Release()
				return err
			}
			shredded.Release()
			b.Columns[i] = whole
		}
		return emit(b)
	}
	metadata := stored.Metadata()
	return arrow.NewSchema(fields, &metadata), nil
}
