package filter_test

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/chevron/chevron/internal/base/errs"
	"github.com/chevron/chevron/reader/filter"
)

// spellings maps what people type to its plain form; "" means that it is plain already.
var spellings = map[string]string{
	"fare > 20 AND city IN ('Oslo', 'Lima')":     "",
	"a=1 and(b<>2 or not c==3)":                  "a = 1 AND (b != 2 OR NOT c = 3)",
	"\ta\n>=\u00a0-.5e-3 ":                       "a >= -.5e-3",
	"a<-1 Or a>+1_000 or a=.5":                   "a < -1 OR a > +1000 OR a = .5",
	"5 < a AND 'x' = b AND 7>=c":                 "a > 5 AND b = 'x' AND c <= 7",
	"a not between 1 and 2 and b not in(1,2,)":   "a NOT BETWEEN 1 AND 2 AND b NOT IN (1, 2)",
	"5 between a and b or 6 not between a and b": "a <= 5 AND b >= 5 OR NOT (a <= 6 AND b >= 6)",
	"not a is null and b is not nan":             "a IS NOT NULL AND b IS NOT NAN",
	"active and not deleted":                     "active = TRUE AND NOT deleted = TRUE",
	"a is not true or true or null":              "a IS NOT TRUE OR TRUE OR NULL",
	`s not like '50!%' escape '!'`:               `s NOT LIKE '50!%' ESCAPE '!'`,
	"s = 'it''s AND (' OR s = ''":                "",
	"`first name` = x'00FF'":                     `"first name" = X'00ff'`,
	`"a""b".c[7]['k'].not[-1] IS NULL`:           "",
	"date > date'2024-1-31' and time<time'9:30'": "date > DATE '2024-1-31' AND time < TIME '9:30'",
	"timestamp = TIMESTAMP '2024-01-31T10:00Z'":  "",
	"nan < inf and x > -INF and in != nan":       "nan < Infinity AND x > -Infinity AND in != NaN",
	"größe = 1 AND 都市 IN ()":                     "",
	"((a = NULL))":                               "a = NULL",
	"NOT NOT NOT (a = 1 AND b = 2)":              "",
	"a<b.c and a between `inf` and 2":            `a < b.c AND a >= "inf" AND a <= 2`,
	"s not ilike 'a%' or t = units'-5'":          "s NOT ILIKE 'a%' OR t = UNITS '-5'",
	"not REGEXP_MATCHES (s,'a+','i')":            "NOT regexp_matches(s, 'a+', 'i')",
	"list_contains(a.tags, 'x')":                 "",
}

func TestParseTakesWhatPeopleType(t *testing.T) {
	for text, want := range spellings {
		if want == "" {
			want = text
		}
		e, err := filter.Parse(text)
		if assert.NoError(t, err, text) {
			assert.Equal(t, want, e.String())
		}
	}
}

func TestErrorsPointAtThePlace(t *testing.T) {
	for text, want := range map[string]string{
		"":                       "the filter is empty",
		"é > ":                   `at character 5 of the filter, "é > ▶": expected a value, found the end`,
		`city LIKE "Oslo"`:       "text takes single quotes",
		"a = 1 OR upper(b)":      `"a = 1 OR ▶upper(b)": the functions`,
		"list_contains(a)":       `"list_contains(a▶)": expected ","`,
		"a = 1 AND":              `"a = 1 AND▶": expected a condition`,
		"a = 1 AND OR b = 2":     `"a = 1 AND ▶OR b = 2": expected a condition`,
		"a = 1 b = 2":            `"a = 1 ▶b = 2": expected AND, OR`,
		"a = 1 && b = 2":         `"a = 1 ▶&& b = 2": expected AND, OR`,
		"(a = 1":                 `"(a = 1▶": expected AND, OR`,
		"a = 1)":                 `"a = 1▶)"`,
		"first name = 1":         `"first ▶name = 1": expected a comparison`,
		"a IN (1 2)":             `"a IN (1 ▶2)": expected "," or ")"`,
		"a IN (1, b)":            `"a IN (1, ▶b)": expected a value`,
		"a IN 1":                 `"a IN ▶1": expected a list`,
		"a IS 5":                 `"a IS ▶5": expected NULL`,
		"a NOT = 5":              `"a NOT ▶= 5": expected BETWEEN`,
		"a BETWEEN 1 OR 2":       `"a BETWEEN 1 ▶OR 2": expected AND,`,
		"a BETWEEN 1 AND":        `▶": expected a value`,
		"1 = 1":                  `"1 = ▶1": expected a column`,
		"a[1.5] = 1":             `"a[▶1.5] = 1": expected a map key`,
		"a[b] = 1":               `"a[▶b] = 1": expected a map key`,
		"a. = 1":                 `"a. ▶= 1": expected a field`,
		"a = 'open":              `"a = ▶'open": this quote is never closed`,
		"a = 12abc":              `"a = ▶12abc": not a number`,
		"a = X'0'":               "pairs of hexadecimal digits",
		"a = DATE '2023-02-29'":  "not a date",
		"a = TIME '24:00:01'":    "not a time",
		"a = TIMESTAMP '2024-1'": "not a date or timestamp",
		"5":                      "a value alone",
		"a = 1 \x1b[J":           `▶\x1b[J`,
	} {
		_, err := filter.Parse(text)
		assert.ErrorContains(t, err, want, text)
	}
}

func TestLimits(t *testing.T) {
	nested := func(n int) string { return strings.Repeat("NOT (b = 1 OR ", n) + "a IN (1)" + strings.Repeat(")", n) }
	_, err := filter.Parse(nested(200))
	require.NoError(t, err)
	for _, text := range []string{
		nested(201), strings.Repeat("(", 1e6), strings.Repeat("NOT ", 1e4) + "a",
		strings.Repeat("a OR ", 125_000) + "a", "a = '" + strings.Repeat("x", 16<<20) + "'",
	} {
		_, err := filter.Parse(text)
		assert.ErrorIs(t, err, errs.ErrLimit, text[:20])
	}
}

func TestBuildersSpellWhatParseReads(t *testing.T) {
	type name string
	seven := 7
	chain := filter.Equal("a", 0)
	for range 1000 {
		chain = filter.Or(chain, filter.Equal("a", 0))
	}
	for _, c := range []struct {
		built filter.Expr
		want  string
	}{
		{filter.And(filter.Greater("a.b", 1), nil, filter.Or(filter.Less("m[7]", 0.1), filter.IsNaN("c"))), "a.b > 1 AND (m[7] < 0.1 OR c IS NAN)"},
		{filter.Not(filter.In("first name", name("it's"), "x")), `"first name" NOT IN ('it''s', 'x')`},
		{filter.Equal("a", big.NewRat(-1, 20)), "a = -0.05"},
		{filter.Between("not", math.Inf(-1), uint64(math.MaxUint64)), `"not" BETWEEN -Infinity AND 18446744073709551615`},
		{filter.In[any]("a", nil, &seven, (*int)(nil), true, big.NewInt(-3), json.Number("1.10"), float32(0.1), 0x1p62),
			"a IN (NULL, 7, NULL, TRUE, -3, 1.10, 0.1, 4611686018427387904)"},
		{filter.GreaterOrEqual("t", time.Date(2024, 1, 31, 1, 0, 0, 5, time.FixedZone("", 3600))), "t >= TIMESTAMP '2024-01-31 00:00:00.000000005'"},
		{filter.LessOrEqual("t", 90*time.Minute), "t <= '1h30m0s'"},
		{filter.NotEqual("b", [2]byte{0, 255}), "b != X'00ff'"},
		{filter.Like("s", `50\%`), `s LIKE '50\%' ESCAPE '\'`},
		{filter.Not(filter.IsNull("m['k']")), "m['k'] IS NOT NULL"},
		{filter.Or(filter.And(), filter.Or()), "TRUE OR FALSE"},
		{filter.In[any]("a", arrow.Timestamp(-5), arrow.Date32(1), decimal128.FromI64(150), sql.NullInt32{}, sql.Null[string]{V: "x", Valid: true}),
			"a IN (UNITS '-5', DATE '1970-01-02', UNITS '150', NULL, 'x')"},
		{filter.And(filter.ILike("s", "a"), filter.RegexpMatches("s", "b"), filter.ListContains("l", 1)),
			`s ILIKE 'a' ESCAPE '\' AND regexp_matches(s, 'b') AND list_contains(l, 1)`},
		{filter.Between("a", 1, filter.Column("b c")), `a >= 1 AND a <= "b c"`},
		{chain, "a = 0" + strings.Repeat(" OR a = 0", 1000)},
	} {
		assert.Equal(t, c.want, c.built.String())
		parsed, err := filter.Parse(c.want)
		require.NoError(t, err)
		assert.Equal(t, c.want, parsed.String())
	}
}

func FuzzParse(f *testing.F) {
	for text := range spellings {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, e := range []filter.Expr{parsed(text), filter.Equal(text, text)} {
			if e != nil {
				again, err := filter.Parse(e.String())
				require.NoError(t, err)
				require.Equal(t, e.String(), again.String())
			}
		}
	})
}

func parsed(text string) filter.Expr {
	e, _ := filter.Parse(text)
	return e
}

func BenchmarkParseLongList(b *testing.B) {
	values := make([]int, 100_000)
	for i := range values {
		values[i] = i * 7919
	}
	text := filter.In("id", values...).String()
	for b.Loop() {
		require.NotNil(b, parsed(text))
	}
}

func ExampleParse() {
	where, _ := filter.Parse("fare>20 and city in ('Oslo','Lima')")
	fmt.Println(where)
	_, err := filter.Parse("fare > AND tip > 0")
	fmt.Println(err)
	// Output:
	// fare > 20 AND city IN ('Oslo', 'Lima')
	// at character 8 of the filter, "fare > ▶AND tip > 0": expected a value, found "AND"
}

func ExampleAnd() {
	fmt.Println(filter.And(filter.Between("fare", 20, 50), filter.Not(filter.IsNull("driver.name"))))
	// Output: fare BETWEEN 20 AND 50 AND driver.name IS NOT NULL
}
