package oracle

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/chevron/chevron/internal/testing/testfile"
)

// truth is ordered so that AND is the least and OR the greatest.
type truth int

const (
	no truth = iota - 1
	unknown
	yes
)

func known(holds bool) truth { return map[bool]truth{false: no, true: yes}[holds] }

// Filter is a condition and its meaning.
type Filter struct {
	Text string
	eval func(row any) truth
}

// Apply returns the rows that pass.
func (f Filter) Apply(rows []any) []any {
	return slices.DeleteFunc(append([]any{}, rows...), func(row any) bool { return f.eval(row) != yes })
}

// RandomFilter returns a filter whose literals are at or near the values in rows.
func RandomFilter(r *rand.Rand, schema *arrow.Schema, rows []any) Filter {
	return randomTree(r, schema, rows, r.IntN(4))
}

func randomTree(r *rand.Rand, schema *arrow.Schema, rows []any, depth int) Filter {
	if depth == 0 {
		return randomLeaf(r, schema, rows)
	}
	a, b := randomTree(r, schema, rows, depth-1), randomTree(r, schema, rows, r.IntN(depth))
	switch r.IntN(5) {
	case 0:
		return Filter{"NOT (" + a.Text + ")", func(row any) truth { return -a.eval(row) }}
	case 1, 2:
		return Filter{"(" + a.Text + " OR " + b.Text + ")", func(row any) truth { return max(a.eval(row), b.eval(row)) }}
	}
	return Filter{a.Text + " AND " + b.Text, func(row any) truth { return min(a.eval(row), b.eval(row)) }}
}

type literal struct {
	text  string
	value any // in the column's units
}

func (l literal) compared(operator string, value any) truth {
	switch {
	case value == nil || l.value == nil:
		return unknown
	case isNaN(value) || isNaN(l.value):
		return known(operator == "!=")
	}
	order := compare(value, l.value)
	return known(strings.Contains(operator, [...]string{"<", "=", ">"}[order+1]) != (operator == "!="))
}

func randomTest(r *rand.Rand, c column, rows []any) Filter {
	not, sign := "", yes
	if testfile.OneIn(r, 3) {
		not, sign = "NOT ", no
	}
	test := func(text string, holds func(value any) truth) Filter {
		return Filter{c.name + " " + text, func(row any) truth { return sign * holds(c.value(row)) }}
	}
	given := func(holds func(value any) bool) func(any) truth {
		return func(value any) truth {
			if value == nil {
				return unknown
			}
			return known(holds(value))
		}
	}
	next := func() literal { return randomLiteral(r, c.typ, c.sample(r, rows)) }
	sample, kind := c.sample(r, rows), r.IntN(12)
	_, isText := sample.(string)
	_, isFloat := plain(sample).(float64)
	switch {
	case kind == 0 || !c.flat() || sample == nil:
		return test("IS "+not+"NULL", func(value any) truth { return known(value == nil) })
	case kind == 1 && isFloat:
		return test("IS "+not+"NAN", given(isNaN))
	case kind < 4 && isText:
		pattern := randomPattern(r, characters(c.typ, sample))
		return test(fmt.Sprintf("%sLIKE X'%x' ESCAPE '!'", not, strings.Join(pattern, "")),
			given(func(value any) bool { return like(pattern, characters(c.typ, value)) }))
	case kind == 4:
		low, high := next(), next()
		return test(not+"BETWEEN "+low.text+" AND "+high.text,
			func(value any) truth { return min(low.compared(">=", value), high.compared("<=", value)) })
	case kind < 7:
		members, texts := make([]literal, testfile.Pick(r, 0, 1, 2, 5, 25)), []string{}
		for i := range members {
			members[i] = next()
			texts = append(texts, members[i].text)
		}
		return test(not+"IN ("+strings.Join(texts, ", ")+")", func(value any) truth {
			found := no
			for _, member := range members {
				found = max(found, member.compared("=", value))
			}
			return found
		})
	}
	operator, l := testfile.Pick(r, "=", "=", "!=", "<", "<=", ">", ">="), next()
	sign = yes
	return test(operator+" "+l.text, func(value any) truth { return l.compared(operator, value) })
}

func randomLiteral(r *rand.Rand, t arrow.DataType, near any) literal {
	if truthValue, ok := near.(bool); ok {
		return literal{strconv.FormatBool(truthValue), near}
	}
	if near == nil || testfile.OneIn(r, 80) {
		return literal{text: "NULL"}
	}
	switch v := plain(near).(type) {
	case string:
		v = testfile.Pick(r, v, v, v, v[:r.IntN(len(v)+1)], v+"\x00", v+"\xff")
		return literal{testfile.Pick(r, quote(v), fmt.Sprintf("X'%x'", v)), v}
	case float64:
		v = testfile.Pick(r, v, v, v, -v, 0, 0.25, math.Inf(1))
		digits := map[arrow.Type]int{arrow.FLOAT16: 5, arrow.FLOAT32: 9, arrow.FLOAT64: 17}[t.ID()]
		return literal{strconv.FormatFloat(v, 'g', digits, 64), v}
	}
	v := plain(near).(*big.Rat)
	v.Add(v, big.NewRat(testfile.Pick[int64](r, 0, 0, 0, 0, 4, -4, 1, -2), 4))
	switch t := t.(type) {
	case *arrow.Date32Type:
		return instant(v, big.NewRat(86400, 1))
	case *arrow.TimestampType:
		return instant(v, big.NewRat(int64(t.Unit.Multiplier()), 1e9))
	case *arrow.Time32Type, *arrow.Time64Type:
		l := instant(v.Abs(v), big.NewRat(int64(t.(arrow.TemporalWithUnit).TimeUnit().Multiplier()), 1e9))
		return literal{strings.Replace(l.text, "STAMP '1970-01-01 ", " '", 1), l.value}
	}
	if testfile.OneIn(r, 12) { // beyond the range of most types
		v.Add(v, new(big.Rat).SetFloat64(math.Ldexp(testfile.Pick(r, 1.0, -1), 8<<r.IntN(6))))
	}
	text := new(big.Rat).Mul(v, unit(t)).FloatString(40)
	return literal{strings.TrimSuffix(strings.TrimRight(text, "0"), "."), v}
}

// instant writes a count of ticks, each of some seconds, as a timestamp.
func instant(ticks, tick *big.Rat) literal {
	seconds := new(big.Rat).Mul(ticks, tick)
	whole := new(big.Int).Div(seconds.Num(), seconds.Denom())
	fraction := seconds.Sub(seconds, new(big.Rat).SetInt(whole)).FloatString(12)[1:]
	return literal{"TIMESTAMP '" + time.Unix(whole.Int64(), 0).UTC().Format(time.DateTime) + fraction + "'", ticks}
}

// characters splits a string into its characters, and a binary into its bytes.
func characters(t arrow.DataType, value any) (parts []string) {
	text := value.(string)
	if binary, ok := t.(arrow.BinaryDataType); ok && binary.IsUtf8() {
		return strings.Split(text, "")
	}
	for i := range len(text) {
		parts = append(parts, text[i:i+1])
	}
	return parts
}

// randomPattern puts wildcards in a value, and escapes those that it has.
func randomPattern(r *rand.Rand, value []string) (pattern []string) {
	for _, c := range value {
		if strings.Contains("%_!", c) || c >= "\x80" && len(c) == 1 {
			c = "!" + c
		}
		pattern = append(pattern, c)
	}
	for range r.IntN(3) {
		from := r.IntN(len(pattern) + 1)
		if to := testfile.Pick(r, from, len(pattern), from+r.IntN(len(pattern)-from+1)); to > from && testfile.OneIn(r, 3) {
			pattern[from] = "_"
		} else {
			pattern = slices.Replace(pattern, from, to, "%")
		}
	}
	return pattern
}

func like(pattern, value []string) bool {
	switch {
	case len(pattern) == 0:
		return len(value) == 0
	case pattern[0] == "%":
		return like(pattern[1:], value) || len(value) > 0 && like(pattern, value[1:])
	}
	return len(value) > 0 && (pattern[0] == "_" || strings.TrimPrefix(pattern[0], "!") == value[0]) && like(pattern[1:], value[1:])
}
