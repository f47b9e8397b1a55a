package oracle

import (
	"math/big"
	"math/rand/v2"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/chevron/chevron/internal/testing/testfile"
)

// family names the types whose values can be compared with each other.
func family(t arrow.DataType) string {
	_, isText := t.(arrow.BinaryDataType)
	switch id := t.ID(); {
	case isText, id == arrow.FIXED_SIZE_BINARY:
		return "text"
	case arrow.IsInteger(id), arrow.IsDecimal(id), id == arrow.FLOAT16, id == arrow.FLOAT32, id == arrow.FLOAT64:
		return "number"
	case id == arrow.DATE32, id == arrow.TIMESTAMP:
		return "instant"
	case id == arrow.TIME32, id == arrow.TIME64:
		return "time"
	}
	return t.String()
}

// measure returns a plain value in seconds, or with its decimal point.
func (c column) measure(row any) any {
	value, exact := plain(c.value(row)).(*big.Rat)
	if !exact {
		return plain(c.value(row))
	}
	if timed, ok := c.typ.(arrow.TemporalWithUnit); ok {
		return value.Mul(value, big.NewRat(int64(timed.TimeUnit().Multiplier()), 1e9))
	}
	if c.typ.ID() == arrow.DATE32 {
		return value.Mul(value, big.NewRat(86400, 1))
	}
	return value.Mul(value, unit(c.typ))
}

// randomComparison compares a flat column with another, or with itself if it finds none.
func randomComparison(r *rand.Rand, left column, schema *arrow.Schema, rows []any) Filter {
	right := left
	for range 10 {
		if c := randomColumn(r, schema, rows); family(c.typ) == family(left.typ) && c.name != left.name {
			right = c
		}
	}
	operator := testfile.Pick(r, "=", "!=", "<", "<=", ">", ">=")
	return Filter{left.name + " " + operator + " " + right.name, func(row any) truth {
		a, b := left.measure(row), right.measure(row)
		return literal{value: roundedLike(b, a)}.compared(operator, roundedLike(a, b))
	}}
}

// roundedLike makes an exact number a float, if the other is one.
func roundedLike(value, other any) any {
	exact, isExact := value.(*big.Rat)
	if _, isFloat := other.(float64); isExact && isFloat {
		value, _ = exact.Float64()
	}
	return value
}

// randomContains seeks a value in a list of flat values.
func randomContains(r *rand.Rand, c column, element arrow.DataType, rows []any) Filter {
	var near any
	if elements, _ := c.sample(r, rows).([]any); len(elements) > 0 {
		near = testfile.Pick(r, elements...)
	}
	sought := randomLiteral(r, element, near)
	return Filter{"list_contains(" + c.name + ", " + sought.text + ")", func(row any) truth {
		elements, isList := c.value(row).([]any)
		if !isList || sought.value == nil {
			return unknown
		}
		return known(slices.ContainsFunc(elements, func(e any) bool { return sought.compared("=", e) == yes }))
	}}
}

func randomLeaf(r *rand.Rand, schema *arrow.Schema, rows []any) Filter {
	c := randomColumn(r, schema, rows)
	list, isList := c.typ.(arrow.ListLikeType)
	switch {
	case c.flat() && testfile.OneIn(r, 10):
		return randomComparison(r, c, schema, rows)
	case isList && (column{typ: list.Elem()}).flat() && testfile.OneIn(r, 2):
		return randomContains(r, c, list.Elem(), rows)
	}
	return randomTest(r, c, rows)
}
