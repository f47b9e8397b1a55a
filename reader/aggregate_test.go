package reader_test

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/chevron/chevron/hybrid"
	"github.com/chevron/chevron/hybrid/pack"
	"github.com/chevron/chevron/internal/testing/testfile"
	"github.com/chevron/chevron/internal/testing/testfile/oracle"
	"github.com/chevron/chevron/reader"
	"github.com/chevron/chevron/thriftgen"
)

type aggregable interface {
	Aggregate(context.Context, []string, []reader.Aggregate, ...reader.ScanOption) (*reader.Scan, error)
}

// aggregateRows is scanRows for an aggregation.
func aggregateRows(t *testing.T, f aggregable, by []string, calls string, options ...reader.ScanOption) (o outcome) {
	t.Helper()
	aggregates, err := reader.ParseAggregates(calls)
	require.NoError(t, err)
	mem := &meteredAllocator{}
	scan, err := f.Aggregate(t.Context(), by, aggregates, append(options, reader.Allocator(mem))...)
	if o.err = err; err == nil {
		o.rows, o.err = testfile.ReadAll(scan)
		o.schema, o.stats = scan.Schema(), scan.Stats()
		scan.Release()
	}
	require.Zero(t, mem.taken, "bytes leaked")
	return o
}

func checkAggregation(t *testing.T, f aggregable, a oracle.Aggregation, rows []any, options ...reader.ScanOption) {
	t.Helper()
	o := aggregateRows(t, f, a.By, a.Calls, options...)
	want, fits := a.Apply(rows)
	if !fits {
		require.ErrorContains(t, o.err, "overflows")
		return
	}
	require.NoError(t, o.err, "%q by %q", a.Calls, a.By)
	require.NoError(t, oracle.DiffGroups(want, o.rows), "%q by %q", a.Calls, a.By)
}

func TestRandomAggregatesEqualPlainCode(t *testing.T) {
	eachSeed(t, 150, func(t *testing.T, r *rand.Rand) {
		written, schema := numberedFile(r)
		if testfile.OneIn(r, 2) { // mostly coded pages, with a dictionary in another order in each row group
			written.LayoutOf = func(_ string, physical thriftgen.Type) testfile.Layout {
				l := testfile.RandomLayout(r, physical)
				if physical != thriftgen.Type_BOOLEAN {
					l.Encoding = thriftgen.Encoding_RLE_DICTIONARY
				}
				return l
			}
		}
		f, rows := fileOfBytes(t, written.Bytes()), written.Rows()
		checkAggregation(t, f, oracle.RandomAggregation(r, schema, rows), rows)

		condition, q := oracle.RandomFilter(r, schema, rows), randomRequest(r, schema, len(rows))
		q.Offset, q.Limit, q.Tight = 0, math.MaxInt, false
		checkAggregation(t, f, oracle.RandomAggregation(r, schema, rows), condition.Apply(rows), append(q.options(), whereText(t, condition.Text))...)
	})
}

func TestRandomQueriesOnADataset(t *testing.T) {
	eachSeed(t, 30, func(t *testing.T, r *rand.Rand) {
		schema := testfile.RandomSchema(r, r.IntN(3), true)
		first, second := testfile.RandomFile(r, schema, 100), testfile.RandomFile(r, schema, 70)
		d, err := reader.OpenDataset(t.Context(), []string{first.Write(t), second.Write(t)})
		require.NoError(t, err)
		defer d.Close()
		rows := append(first.Rows(), second.Rows()...)
		condition := oracle.RandomFilter(r, schema, rows)
		scanRows(t, d, whereText(t, condition.Text)).is(t, condition.Apply(rows), "%q on %s", condition.Text, schema)
		checkAggregation(t, d, oracle.RandomAggregation(r, schema, rows), condition.Apply(rows), whereText(t, condition.Text))
	})
}

func TestCountingRowsReadsNoPage(t *testing.T) {
	f := fileOfBytes(t, savingsFile(testfile.Layout{}))
	assert.Zero(t, aggregateRows(t, f, nil, "count(*)").is(t, asRows(800)).stats.Pages)
	assert.Zero(t, aggregateRows(t, f, nil, "count(*)", whereText(t, "key < 800")).is(t, asRows(400)).stats.Pages)
}

func TestAHybridFileAggregatesLikeItsSource(t *testing.T) {
	source := fileAtPath(t, "../testdata/trips.parquet")
	var packed bytes.Buffer
	require.NoError(t, withScan(t, source, nil, func(scan *reader.Scan) error {
		return pack.Pack(&packed, scan, pack.Options{Maps: map[string][][]hybrid.Key{"features": nil}, BatchRows: 64})
	}).err)
	f, by, calls := fileOfBytes(t, packed.Bytes()), []string{"city"}, "count(features[7]),max(features[7]),min(driver.name)"
	aggregateRows(t, f, by, calls).is(t, aggregateRows(t, source, by, calls).rows)
	assert.Zero(t, aggregateRows(t, f, nil, "count(*)").is(t, asRows(400)).stats.Pages)
}

func TestAggregatesOfNoRows(t *testing.T) {
	f, none := fileOfBytes(t, savingsFile(testfile.Layout{})), whereText(t, "word = 'm'")
	aggregateRows(t, f, nil, "count(*),count(key),sum(key),min(word),mean(key)", none).is(t, []any{[]any{0, 0, nil, nil, nil}})
	aggregateRows(t, f, []string{"word"}, "count(*)", none).is(t, []any{})
}

func TestOffsetAndLimitCountGroups(t *testing.T) {
	f := fileOfBytes(t, savingsFile(testfile.Layout{}))
	o := aggregateRows(t, f, []string{"word", "key"}, "", reader.Offset(399), reader.Limit(2), reader.BatchRows(1))
	o.is(t, []any{[]any{"a", 1596}, []any{"z", 2}})
	assert.EqualValues(t, []int64{800, 2}, []int64{o.stats.RowsConsidered, o.stats.RowsReturned})
}

func TestTheSchemaOfAnAggregation(t *testing.T) {
	f := fileOfBytes(t, testfile.File{Columns: []testfile.Column{
		testfile.String("the key").With("a"), testfile.Int32("u").Converted(thriftgen.ConvertedType_UINT_8).With(1),
		testfile.Int32("d").Decimal(5, 2).With(150), testfile.Leaf("f", thriftgen.Type_FLOAT).With(math.NaN()),
	}}.Bytes())
	o := aggregateRows(t, f, []string{"the key"}, "COUNT(*), sum(u), max(u), sum(d), avg(d), min(f) as low", reader.Dictionaries("the key"))
	var fields []string
	for _, field := range o.schema.Fields() {
		fields = append(fields, fmt.Sprint(field.Name, ": ", field.Type))
	}
	assert.Equal(t, []string{
		"the key: utf8", "count(*): int64", "sum(u): uint64", "max(u): uint8", "sum(d): decimal(38, 2)", "mean(d): float64", "low: float32",
	}, fields)
	assert.Equal(t, []any{1.5, nil}, o.rows[0].([]any)[5:])
}

func TestAggregatesThatFail(t *testing.T) {
	f := fileOfBytes(t, savingsFile(testfile.Layout{}))
	assert.ErrorContains(t, aggregateRows(t, f, nil, "sum(word)").err, `cannot take the sum of column "word" of type utf8`)
	assert.ErrorContains(t, aggregateRows(t, f, []string{"list"}, "").err, `cannot group by column "list"`)
	assert.ErrorContains(t, aggregateRows(t, f, nil, "max(keys)").err, `"key"`)
	assert.ErrorContains(t, aggregateRows(t, f, nil, "").err, "needs a key or an aggregate")

	large := fileOfBytes(t, oneColumn(testfile.Int64("x").With(testfile.Series(50_000, func(i int) any { return i << 40 })...),
		testfile.Layout{PageValues: 1000}).Bytes())
	assert.EqualError(t, aggregateRows(t, large, nil, "sum(x)").err, `the sum of column "x" overflows int64`)
	aggregateRows(t, large, []string{"x"}, "count(*)", reader.MemoryLimit(1<<19), reader.SpillLimit(0)).fails(t, reader.ErrLimit, "groups", "MemoryLimit")
	spilled := aggregateRows(t, large, []string{"x"}, "count(*)", reader.MemoryLimit(1<<19), reader.Offset(49_999))
	assert.Positive(t, spilled.is(t, []any{[]any{49_999 << 40, 1}}).stats.BytesSpilled)

	ctx, cancel := context.WithCancel(t.Context())
	scan, err := f.Aggregate(ctx, nil, []reader.Aggregate{reader.Sum("key")})
	require.NoError(t, err)
	defer scan.Release()
	cancel()
	assert.False(t, scan.Next())
	assert.ErrorIs(t, scan.Err(), context.Canceled)
}
