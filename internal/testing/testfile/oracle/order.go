package oracle

import (
	"math/rand/v2"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/chevron/chevron/internal/testing/testfile"
)

// Order is some sort keys. It may have none.
type Order struct {
	Keys []string // as in "x DESC"

	columns    []column
	descending []bool
}

// RandomOrder returns one that the columns' types allow.
func RandomOrder(r *rand.Rand, schema *arrow.Schema, rows []any) (o Order) {
	for range testfile.Pick(r, 1, 1, 2, 3, 6) {
		if c := randomColumn(r, schema, rows); c.flat() {
			direction := testfile.Pick(r, "", " asc", " DESC", " desc")
			o.Keys, o.columns = append(o.Keys, c.name+direction), append(o.columns, c)
			o.descending = append(o.descending, len(direction) == len(" DESC"))
		}
	}
	return o
}

// Apply returns the rows in order. Ties keep theirs, and NaN and then null come last in both directions.
func (o Order) Apply(rows []any) []any {
	sorted := append([]any{}, rows...)
	slices.SortStableFunc(sorted, func(a, b any) int {
		for i, c := range o.columns {
			x, y := c.value(a), c.value(b)
			if o.descending[i] && x != nil && y != nil && !isNaN(x) && !isNaN(y) {
				x, y = y, x
			}
			if order := compareKeys(x, y); order != 0 {
				return order
			}
		}
		return 0
	})
	return sorted
}
