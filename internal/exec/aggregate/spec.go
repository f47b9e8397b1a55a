package aggregate

import (
	"fmt"

	"github.com/chevron/chevron/internal/query/expr"
)

// Func is an aggregate function, by its name.
type Func string

// The functions.
const (
	Count Func = "count"
	Sum   Func = "sum"
	Min   Func = "min"
	Max   Func = "max"
	Mean  Func = "mean"
)

// Spec is a function of a column.
type Spec struct {
	Func   Func
	Column string // a selector, or Rows
	Name   string // of the result's column; "" for the call as it is written
}

// Rows is the Column of count(*).
const Rows = "*"

func (s Spec) call() string { return expr.Call{Func: string(s.Func), Column: s.Column}.String() }

// String returns what Parse reads.
func (s Spec) String() string {
	return expr.Call{Func: string(s.Func), Column: s.Column, Name: s.Name}.String()
}

var functions = map[string]Func{"count": Count, "sum": Sum, "min": Min, "max": Max, "mean": Mean, "avg": Mean}

// Parse reads a list such as "count(*), sum(x) AS total".
func Parse(list string) ([]Spec, error) {
	items, err := expr.SplitList(list)
	if err != nil {
		return nil, err
	}
	specs := make([]Spec, len(items))
	for i, item := range items {
		call, err := expr.ParseCall(item)
		specs[i] = Spec{Func: functions[call.Func], Column: call.Column, Name: call.Name}
		switch {
		case err != nil:
			return nil, err
		case specs[i].Func == "" || call.Distinct:
			return nil, fmt.Errorf("%.80q: the functions are count, sum, min, max and mean", item)
		case call.Column == Rows && specs[i].Func != Count:
			return nil, fmt.Errorf("%.80q: only count takes *", item)
		}
	}
	return specs, nil
}
