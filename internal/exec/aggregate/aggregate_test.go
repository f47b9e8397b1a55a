package aggregate

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/chevron/chevron/internal/base/errs"
	"github.com/chevron/chevron/internal/base/pool"
	"github.com/chevron/chevron/internal/testing/testfile"
	"github.com/chevron/chevron/internal/testing/testfile/oracle"
)

func dataOf(batch arrow.RecordBatch) (columns []arrow.ArrayData) {
	for _, column := range batch.Columns() {
		columns = append(columns, column.Data())
	}
	return columns
}

func newPlan(t testing.TB, s *arrow.Schema, by []string, calls string) *Plan {
	specs, err := Parse(calls)
	require.NoError(t, err)
	plan, err := NewPlan(s, by, specs)
	require.NoError(t, err)
	return plan
}

// run deals batches of rows to three tables in turn.
func run(t *testing.T, s *arrow.Schema, by []string, calls string, rows []any, batchRows int) ([]any, error) {
	allocator := memory.NewCheckedAllocator(memory.DefaultAllocator)
	defer allocator.AssertSize(t, 0)
	mem := pool.New(allocator, false)
	defer mem.Close()
	plan, budget := newPlan(t, s, by, calls), &Budget{Limit: 1 << 30}
	tables := []*Table{plan.NewTable(mem, budget), plan.NewTable(mem, budget), plan.NewTable(mem, budget)}
	for i, part := range slices.Collect(slices.Chunk(rows, batchRows)) {
		require.NoError(t, tables[(i+1)%3].Add(dataOf(testfile.Batch(s, part)), len(part)))
	}
	result, err := Finish(tables)
	var got []any
	for err == nil && len(got) < result.Len() {
		columns, n := result.Batch(len(got), result.Len(), 2000, mem)
		data := array.NewData(arrow.StructOf(plan.Schema.Fields()...), n, []*memory.Buffer{nil}, columns, 0, 0)
		groups := array.MakeFromData(data)
		require.NoError(t, testfile.ValidateArray(arrow.Field{Type: data.DataType()}, groups))
		got = append(got, testfile.Values(groups)...)
		groups.Release()
		for _, d := range append(columns, data) {
			d.Release()
		}
	}
	return got, err
}

func TestRandomAggregationsEqualPlainCode(t *testing.T) {
	pool.Poison.Store(true)
	for seed := range 400 {
		r := testfile.Seeded(seed)
		s, size := testfile.RandomSchema(r, r.IntN(3), true), testfile.Pick(r, 0, 1, 50, 200)
		if seed%40 == 0 {
			size = 5000
		}
		rows := testfile.RandomFile(r, s, size).Rows()
		a := oracle.RandomAggregation(r, s, rows)
		want, fits := a.Apply(rows)
		got, err := run(t, s, a.By, a.Calls, rows, size/testfile.Pick(r, 1, 2, 7)+1)
		if !fits {
			require.ErrorContains(t, err, "overflows", "seed %d", seed)
			continue
		}
		require.NoError(t, err, "seed %d", seed)
		require.NoError(t, oracle.DiffGroups(want, got), "seed %d: %s by %q on %s", seed, a.Calls, a.By, s)
	}
}

var (
	coded = &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int32, ValueType: arrow.BinaryTypes.String}
	sales = arrow.NewSchema([]arrow.Field{
		{Name: "a", Type: coded}, {Name: "b", Type: coded},
		{Name: "n", Type: arrow.PrimitiveTypes.Int64}, {Name: "x", Type: arrow.PrimitiveTypes.Float64},
	}, nil)
)

func salesRows(n, distinct int) []any {
	r := testfile.Seeded(1)
	return testfile.Series(n, func(i int) any {
		return []any{fmt.Sprint(r.IntN(distinct)), fmt.Sprint(r.IntN(2)), int64(i), r.Float64()}
	})
}

func TestOnlyTheTotalCanOverflow(t *testing.T) {
	var rows []any
	for _, n := range []int64{math.MaxInt64, math.MaxInt64, -math.MaxInt64, 1} {
		rows = append(rows, []any{"", "", n, 0.0})
	}
	got, err := run(t, sales, nil, "sum(n)", rows[:3], 3)
	require.NoError(t, err)
	assert.Equal(t, []any{[]any{int64(math.MaxInt64)}}, got)
	_, err = run(t, sales, nil, "sum(n)", rows, 2)
	assert.EqualError(t, err, `the sum of column "n" overflows int64`)
}

// Once a dictionary's entries and their pairs are known, rows do not reach the hash tables.
func TestCodedKeysAreNotHashed(t *testing.T) {
	for _, distinct := range []int{3, 100} {
		batch := dataOf(testfile.Batch(sales, salesRows(2000, distinct)))
		table := newPlan(t, sales, []string{"a", "b"}, "count(*)").NewTable(pool.New(nil, true), &Budget{Limit: 1 << 30})
		require.NoError(t, table.Add(batch, 2000))
		table.keys[0].ids, table.keys[1].ids, table.pairs[0].table = nil, nil, nil
		require.NoError(t, table.Add(batch, 2000))
		assert.Nil(t, table.pairs[0].table)
		assert.Equal(t, distinct <= smallDictionary, table.keys[0].complete)
	}
}

func TestGroupsStayWithinTheBudget(t *testing.T) {
	table := newPlan(t, sales, []string{"n"}, "max(a)").NewTable(pool.New(nil, true), &Budget{Limit: 1 << 16})
	assert.ErrorIs(t, table.Add(dataOf(testfile.Batch(sales, salesRows(5000, 3))), 5000), errs.ErrLimit)
}

func TestParse(t *testing.T) {
	specs, err := Parse(`COUNT( * ), avg(m['a,b']) as mean, sum(price (net)) AS "a ""b"""`)
	require.NoError(t, err)
	assert.Equal(t, []Spec{{Count, Rows, ""}, {Mean, "m['a,b']", "mean"}, {Sum, "price (net)", `a "b"`}}, specs)
	for text, want := range map[string]string{
		"x": "is not an aggregate", "sum()": "expected a column", "median(x)": "the functions are", "sum(*)": "only count",
	} {
		_, err := Parse(text)
		assert.ErrorContains(t, err, want)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(`count(*), avg(m['a']) as "b"`)
	f.Fuzz(func(t *testing.T, text string) {
		specs, _ := Parse(text)
		for _, spec := range specs {
			require.Contains(t, functions, string(spec.Func))
			require.NotEmpty(t, spec.Column)
		}
	})
}

func BenchmarkAdd(b *testing.B) {
	const rows = 8192
	batch := dataOf(testfile.Batch(sales, salesRows(rows, 3)))
	for _, by := range [][]string{nil, {"a", "b"}, {"n"}} {
		for _, calls := range []string{"count(*)", "sum(x)", "sum(n)", "max(x)"} {
			b.Run(fmt.Sprint(calls, by), func(b *testing.B) {
				table := newPlan(b, sales, by, calls).NewTable(pool.New(nil, true), &Budget{Limit: 1 << 30})
				for b.Loop() {
					_ = table.Add(batch, rows)
				}
				b.ReportMetric(float64(b.Elapsed())/float64(b.N)/rows, "ns/row")
			})
		}
	}
}
