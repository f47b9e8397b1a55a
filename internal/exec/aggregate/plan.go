// Package aggregate groups rows and accumulates count, sum, min, max and mean.
//
// Each worker of a scan feeds a Table of its own, and the tables merge at the end. A table turns a
// block of rows into slots, one for each group, and then runs each accumulator down its column.
// Slot 0 belongs to no group: nulls are sent there, so that no accumulator has to test for them.
package aggregate

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/chevron/chevron/internal/column/predicate"
	"github.com/chevron/chevron/internal/format/schema"
)

// Selectors returns the columns that an aggregation reads. It is never nil.
func Selectors(by []string, specs []Spec) []string {
	selectors := []string{}
	add := func(selector string) {
		if !slices.Contains(selectors, selector) {
			selectors = append(selectors, selector)
		}
	}
	for _, key := range by {
		add(key)
	}
	for _, spec := range specs {
		if spec.Column != Rows || spec.Func != Count {
			add(spec.Column)
		}
	}
	return selectors
}

// Plan is an aggregation bound to the schema of a scan. It is immutable.
type Plan struct {
	// Schema has the keys, then the aggregates.
	Schema *arrow.Schema

	inputs  []*input
	keys    []int // in inputs
	outputs []output
}

// input is a column that is read, and what is accumulated from it.
type input struct {
	*predicate.Column
	order
	top     int // the scan's column
	counted bool
	funcs   []Func // Sum, Min or Max, each once
}

type output struct {
	Spec
	input, accumulator int // the first is -1 for count(*)
}

// NewPlan binds an aggregation to a scan of its Selectors.
func NewPlan(scanned *arrow.Schema, by []string, specs []Spec) (*Plan, error) {
	if len(by)+len(specs) == 0 {
		return nil, errors.New("an aggregation needs a key or an aggregate")
	}
	p, selectors := new(Plan), Selectors(by, specs)
	for _, selector := range selectors {
		in, err := newInput(scanned, selector)
		if err != nil {
			return nil, err
		}
		p.inputs = append(p.inputs, in)
	}
	var fields []arrow.Field
	for _, key := range by {
		i := slices.Index(selectors, key)
		if p.inputs[i].kind == unordered {
			return nil, fmt.Errorf("cannot group by column %q of type %s", key, p.inputs[i].typ)
		}
		p.keys, fields = append(p.keys, i), append(fields, p.inputs[i].field(p.inputs[i].Name))
	}
	for _, spec := range specs {
		field, err := p.addOutput(spec, slices.Index(selectors, spec.Column))
		if err != nil {
			return nil, err
		}
		fields = append(fields, field)
	}
	p.Schema = arrow.NewSchema(fields, nil)
	return p, nil
}

func newInput(scanned *arrow.Schema, selector string) (*input, error) {
	path, err := schema.ParseSelector(selector, scanned.HasField)
	if err != nil {
		return nil, err
	}
	tops := scanned.FieldIndices(path[0].Name)
	if len(tops) != 1 {
		return nil, fmt.Errorf("%d columns are named %q", len(tops), path[0].Name)
	}
	column, err := predicate.NewColumn(scanned.Field(tops[0]), path)
	if err != nil {
		return nil, err
	}
	return &input{Column: column, order: orderOf(column.Field.Type), top: tops[0]}, nil
}

// field describes a result of the input's own type, which may be an extension type such as UUID.
func (in *input) field(name string) arrow.Field {
	extension := in.Field.Metadata.ToMap()
	delete(extension, schema.FieldIDKey)
	return arrow.Field{Name: name, Type: in.typ, Nullable: true, Metadata: arrow.MetadataFrom(extension)}
}

func (p *Plan) addOutput(spec Spec, i int) (arrow.Field, error) {
	field := arrow.Field{Name: cmp.Or(spec.Name, spec.call()), Type: arrow.PrimitiveTypes.Int64}
	if spec.Func == Count && spec.Column == Rows {
		p.outputs = append(p.outputs, output{spec, -1, -1})
		return field, nil
	}
	in, accumulated := p.inputs[i], spec.Func
	switch spec.Func {
	case Count:
	case Min, Max:
		if what := schema.Unordered(in.Field); what != "" {
			return field, fmt.Errorf("cannot take the %s of column %q: its bytes stand for %s", spec.Func, spec.Column, what)
		}
		if field = in.field(field.Name); in.kind == unordered {
			field.Type = nil
		}
	case Sum, Mean:
		field.Type, field.Nullable, accumulated = in.sumType(), true, Sum
		if spec.Func == Mean && field.Type != nil {
			field.Type = arrow.PrimitiveTypes.Float64
		}
	default:
		return field, errors.New("an aggregate has no function")
	}
	if field.Type == nil {
		return field, fmt.Errorf("cannot take the %s of column %q of type %s", spec.Func, spec.Column, in.typ)
	}
	if in.counted = true; accumulated != Count && !slices.Contains(in.funcs, accumulated) {
		in.funcs = append(in.funcs, accumulated)
	}
	p.outputs = append(p.outputs, output{spec, i, slices.Index(in.funcs, accumulated)})
	return field, nil
}
