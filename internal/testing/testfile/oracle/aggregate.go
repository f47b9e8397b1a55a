package oracle

import (
	"cmp"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/chevron/chevron/internal/testing/testfile"
)

// Aggregation is some keys and aggregates.
type Aggregation struct {
	By    []string
	Calls string // as in "count(*),sum(x)"

	keys, arguments []column
	functions       []string
}

const distinct = "distinct"

// RandomAggregation returns one that the columns' types allow.
func RandomAggregation(r *rand.Rand, schema *arrow.Schema, rows []any) Aggregation {
	a := Aggregation{arguments: []column{{name: "*", value: func(row any) any { return row }}}, functions: []string{"count"}}
	for range r.IntN(4) {
		if c := randomColumn(r, schema, rows); c.flat() {
			a.By, a.keys = append(a.By, c.name), append(a.keys, c)
		}
	}
	for range r.IntN(5) {
		c, allowed := randomColumn(r, schema, rows), []string{"count"}
		if c.flat() {
			allowed = append(allowed, "min", "max", distinct)
		}
		if id := c.typ.ID(); arrow.IsInteger(id) || arrow.IsDecimal(id) || id == arrow.BOOL ||
			id == arrow.FLOAT16 || id == arrow.FLOAT32 || id == arrow.FLOAT64 {
			allowed = append(allowed, "sum", "sum", "mean")
		}
		a.arguments, a.functions = append(a.arguments, c), append(a.functions, testfile.Pick(r, allowed...))
	}
	var calls []string
	for i, c := range a.arguments {
		calls = append(calls, strings.Replace(a.functions[i]+"("+c.name+")", distinct+"(", "count(distinct ", 1))
	}
	a.Calls = strings.Join(calls, ",")
	return a
}

// Apply returns a row for each group, in order, or false if a sum overflows.
func (a Aggregation) Apply(rows []any) (result []any, fits bool) {
	order := func(x, y any) int {
		for _, key := range a.keys {
			if c := compareKeys(key.value(x), key.value(y)); c != 0 {
				return c
			}
		}
		return 0
	}
	rest := slices.SortedStableFunc(slices.Values(rows), order)
	for len(rest) > 0 || len(a.keys) == 0 && result == nil {
		size := 0
		for size < len(rest) && order(rest[0], rest[size]) == 0 {
			size++
		}
		var row []any
		for _, key := range a.keys {
			row = append(row, key.value(rest[0]))
		}
		for i, c := range a.arguments {
			value, fits := reduce(a.functions[i], c, rest[:size])
			if row = append(row, value); !fits {
				return nil, false
			}
		}
		result, rest = append(result, row), rest[size:]
	}
	return result, true
}

// compareKeys puts NaN after the numbers, and null last.
func compareKeys(x, y any) int {
	rank := func(v any) int { return slices.Index([]bool{v != nil && !isNaN(v), v != nil, true}, true) }
	if rank(x)+rank(y) > 0 {
		return cmp.Compare(rank(x), rank(y))
	}
	return compare(x, y)
}

func reduce(function string, c column, rows []any) (result any, fits bool) {
	var values []any
	for _, row := range rows {
		if v := c.value(row); v != nil && (!isNaN(v) || function != "min" && function != "max") {
			values = append(values, v)
		}
	}
	switch {
	case function == "count":
		return int64(len(values)), true
	case function == distinct:
		slices.SortFunc(values, compareKeys)
		return int64(len(slices.CompactFunc(values, func(x, y any) bool { return compareKeys(x, y) == 0 }))), true
	case len(values) == 0:
		return nil, true
	case function == "min":
		return slices.MinFunc(values, compare), true
	case function == "max":
		return slices.MaxFunc(values, compare), true
	}
	exact, rounded, count := new(big.Rat), 0.0, map[string]int64{"sum": 1, "mean": int64(len(values))}[function]
	for _, v := range values {
		if f, ok := plain(v).(float64); ok {
			rounded += f
		} else {
			exact.Add(exact, plain(v).(*big.Rat))
		}
	}
	if _, ok := plain(values[0]).(float64); ok {
		return rounded / float64(count), true
	}
	if function == "mean" {
		mean, _ := exact.Mul(exact, unit(c.typ)).Quo(exact, big.NewRat(count, 1)).Float64()
		return mean, true
	}
	sum := exact.Num()
	switch values[0].(type) {
	case int64:
		return sum.Int64(), sum.IsInt64()
	case *big.Int:
		return sum, len(new(big.Int).Abs(sum).String()) <= map[arrow.Type]int{arrow.DECIMAL128: 38, arrow.DECIMAL256: 76}[c.typ.ID()]
	}
	return sum.Uint64(), sum.IsUint64()
}

// DiffGroups is testfile.Diff for the rows of an aggregation, where floats need only be close.
func DiffGroups(want, got []any) error {
	if len(want) != len(got) {
		return fmt.Errorf("want %d groups, got %d", len(want), len(got))
	}
	for i := range want {
		for k, w := range want[i].([]any) {
			g := got[i].([]any)[k]
			x, xFloat := plain(w).(float64)
			y, yFloat := plain(g).(float64)
			if xFloat && yFloat && (x == y || isNaN(x) && isNaN(y) || math.Abs(x-y) < 1e-9) {
				continue
			}
			if err := testfile.Diff(w, g); err != nil {
				return fmt.Errorf("group %d, column %d:%w", i, k, err)
			}
		}
	}
	return nil
}
