package aggregate

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/chevron/chevron/internal/format/schema"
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

func (s Spec) call() string { return fmt.Sprintf("%s(%s)", s.Func, s.Column) }

// String returns what Parse reads.
func (s Spec) String() string {
	if s.Name == "" {
		return s.call()
	}
	return s.call() + ` AS "` + strings.ReplaceAll(s.Name, `"`, `""`) + `"`
}

var (
	callForm  = regexp.MustCompile(`^(?is)(\w+)\s*\(\s*(.*?)\s*\)(?:\s*AS\s+(?:"((?:[^"]|"")+)"|([^\s"]+)))?$`)
	functions = map[string]Func{"count": Count, "sum": Sum, "min": Min, "max": Max, "mean": Mean, "avg": Mean}
)

// Parse reads a list such as "count(*), sum(x) AS total".
func Parse(list string) ([]Spec, error) {
	calls, err := schema.SplitSelectors(list)
	if err != nil {
		return nil, err
	}
	specs := make([]Spec, len(calls))
	for i, call := range calls {
		match := callForm.FindStringSubmatch(strings.TrimSpace(call))
		if match == nil || match[2] == "" {
			return nil, fmt.Errorf("%.80q is not an aggregate such as count(*), sum(x) or max(x) AS top", call)
		}
		specs[i] = Spec{functions[strings.ToLower(match[1])], match[2], strings.ReplaceAll(match[3], `""`, `"`) + match[4]}
		if specs[i].Func == "" {
			return nil, fmt.Errorf("%.80q: the functions are count, sum, min, max and mean", call)
		}
		if specs[i].Column == Rows && specs[i].Func != Count {
			return nil, fmt.Errorf("%.80q: only count takes *", call)
		}
	}
	return specs, nil
}
