package reader_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/chevron/chevron/internal/testing/testenv"
	"github.com/chevron/chevron/internal/testing/testfile"
	"github.com/chevron/chevron/internal/testing/testfile/oracle"
	"github.com/chevron/chevron/reader"
	"github.com/chevron/chevron/reader/filter"
	"github.com/chevron/chevron/thriftgen"
)

func whereText(t testing.TB, text string) reader.ScanOption {
	t.Helper()
	e, err := filter.Parse(text)
	require.NoError(t, err)
	return reader.Where(e)
}

func TestTrapsWithAPredicate(t *testing.T) {
	var cases []struct{ Name, File, Where, Expect string }
	require.NoError(t, json.NewDecoder(openOrFail(t, filepath.Join(trapFolder, "cases.json"))).Decode(&cases))
	cases = slices.DeleteFunc(cases, func(c struct{ Name, File, Where, Expect string }) bool { return c.Where == "" })
	require.NotEmpty(t, cases)
	for _, c := range cases {
		t.Run(c.Name, func(t *testing.T) {
			expected, err := ipc.NewReader(openOrFail(t, filepath.Join(trapFolder, c.Expect)))
			require.NoError(t, err)
			want := []any{}
			for expected.Next() {
				want = append(want, testfile.Rows(expected.RecordBatch())...)
			}
			f := fileAtPath(t, filepath.Join(trapFolder, c.File))
			scanRows(t, f, whereText(t, c.Where)).is(t, want)
			scanRows(t, f, whereText(t, c.Where), reader.NoPruning(), reader.BatchRows(7)).is(t, want)
			checkRandomQueries(t, f, 25)
		})
	}
}

// numberedFile is a random file whose first column rises, so that filters keep runs of rows as well as scattered ones.
func numberedFile(r *rand.Rand) (testfile.File, *arrow.Schema) {
	id := arrow.Field{Name: "id", Type: arrow.PrimitiveTypes.Int64}
	schema := arrow.NewSchema(append([]arrow.Field{id}, testfile.RandomSchema(r, r.IntN(3), true).Fields()...), nil)
	rows := randomRowCount(r)
	if testfile.OneIn(r, 60) {
		rows = 9000
	}
	written := testfile.RandomFile(r, schema, rows)
	written.Columns[0].Values = testfile.Series(rows, func(i int) any { return int64(i) })
	return written, schema
}

// project returns some of the columns in a random order, and those columns of the rows.
func project(r *rand.Rand, schema *arrow.Schema, rows []any) (names []string, projected []any) {
	order := r.Perm(schema.NumFields())[:1+r.IntN(min(schema.NumFields(), 4))]
	for _, i := range order {
		names = append(names, schema.Field(i).Name)
	}
	return names, testfile.Series(len(rows), func(row int) any {
		return testfile.Series(len(order), func(i int) any { return rows[row].([]any)[order[i]] })
	})
}

func TestRandomFiltersEqualAFullScanFilteredInMemory(t *testing.T) {
	eachSeed(t, 150, func(t *testing.T, r *rand.Rand) {
		written, schema := numberedFile(r)
		f, rows := fileOfBytes(t, written.Bytes()), written.Rows()
		for range 3 {
			condition := oracle.RandomFilter(r, schema, rows)
			t.Logf("%q on %s", condition.Text, schema)
			want, where := condition.Apply(rows), whereText(t, condition.Text)
			scanRows(t, f, where).is(t, want)

			names, want := project(r, schema, want)
			options := []reader.ScanOption{where, reader.Columns(names...)}
			if testfile.OneIn(r, 3) {
				options = append(options, reader.NoPruning())
			}
			q := randomRequest(r, schema, len(want))
			q.Dictionaries = slices.DeleteFunc(q.Dictionaries, func(name string) bool { return !slices.Contains(names, name) })
			q.check(t, f, want, options...)
		}
	})
}

// checkRandomQueries holds filters and aggregates to a full scan of the same file.
func checkRandomQueries(t *testing.T, f *reader.File, n int) {
	all := scanRows(t, f)
	require.NoError(t, all.err)
	for seed, end := seedRange(t, "CHEVRON_SEEDS", n); seed < end; seed++ {
		r := testfile.Seeded(seed)
		condition := oracle.RandomFilter(r, all.schema, all.rows)
		passing := condition.Apply(all.rows)
		names, want := project(r, all.schema, passing)
		scanRows(t, f, whereText(t, condition.Text), reader.Columns(names...)).is(t, want, "%q", condition.Text)
		if seed%10 == 0 {
			checkAggregation(t, f, oracle.RandomAggregation(r, all.schema, all.rows), passing, whereText(t, condition.Text))
		}
	}
}

func TestFiltersOnFilesOfOtherWriters(t *testing.T) {
	folder := t.TempDir()
	out, err := exec.CommandContext(t.Context(), testenv.Python(t), "testdata/write_filtered.py", folder).CombinedOutput()
	require.NoError(t, err, "%s", out)
	for name, has := range map[string]struct{ pageIndex, bloom bool }{
		"pyarrow": {true, true}, "pyarrow-v2": {true, false}, "polars": {true, false}, "duckdb-v1": {false, true}, "duckdb-v2": {false, true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := fileAtPath(t, filepath.Join(folder, name+".parquet"))
			checkRandomQueries(t, f, 50)
			few := scanRows(t, f, whereText(t, "point.x BETWEEN 0 AND 10")).stats
			assert.Positive(t, few.ByStatistics.Rows)
			assert.Equal(t, has.pageIndex, few.ByPageIndex.Rows > 0)
			absent := scanRows(t, f, whereText(t, "amount = 1.5 OR word = 'b'")).is(t, []any{})
			assert.Equal(t, has.bloom, absent.stats.ByBloom.RowGroups > 0)
		})
	}
	ids := fileAtPath(t, filepath.Join(folder, "uuids.parquet"))
	assert.Len(t, scanRows(t, ids, whereText(t, "id = '80000000-0000-0000-0000-000000000002'")).rows, 25)
	assert.Len(t, scanRows(t, ids, whereText(t, "id > '7fffffff-0000-0000-0000-000000000000'")).rows, 50)
	assert.ErrorContains(t, scanRows(t, ids, whereText(t, "id = 'soon'")).err, "UUID")
}

// Two row groups of four pages. key rises in steps of 2; word is coded; noise is in no order.
func savingsFile(layout testfile.Layout) []byte {
	const rows = 800
	layout.PageValues = 100
	return testfile.File{
		Columns: []testfile.Column{
			testfile.Int64("key").With(testfile.Series(rows, func(i int) any { return 2 * i })...),
			testfile.String("word").With(testfile.Series(rows, func(i int) any { return []string{"a", "z"}[i%2] })...),
			testfile.Int64("noise").With(testfile.Series(rows, func(i int) any { return i * 37 % rows })...),
			testfile.List("list", testfile.Int32("element")).With(testfile.Series(rows, func(i int) any { return []any{i, i} })...),
		},
		GroupRows: rows / 2,
		LayoutOf: func(path string, _ thriftgen.Type) testfile.Layout {
			l := layout
			if path == "word" {
				l.Encoding = thriftgen.Encoding_RLE_DICTIONARY
			}
			return l
		},
	}.Bytes()
}

func TestStatsShowWhatEachStepSaved(t *testing.T) {
	run := func(layout testfile.Layout, text string, rows int, more ...reader.ScanOption) reader.Stats {
		o := scanBytes(t, savingsFile(layout), append(more, whereText(t, text))...)
		require.NoError(t, o.err)
		require.Len(t, o.rows, rows)
		s := o.stats
		assert.EqualValues(t, 800, s.RowsConsidered, text)
		assert.EqualValues(t, rows, s.RowsReturned, text)
		return s
	}
	plain, indexed := testfile.Layout{}, testfile.Layout{PageIndex: true, V2: true}
	whole := run(plain, "TRUE", 800)
	assert.EqualValues(t, 2*(4+5+4+8), whole.Pages)

	s := run(plain, "key >= 800", 400)
	assert.Equal(t, reader.Saved{RowGroups: 1, Rows: 400, Bytes: whole.BytesRead - s.BytesRead}, s.ByStatistics)
	assert.Zero(t, run(plain, "key >= 800", 400, reader.NoPruning()).ByStatistics)

	s = run(testfile.Layout{Bloom: true}, "key = 3", 0)
	assert.EqualValues(t, []int64{1, 1, 400, 0}, []int64{s.ByStatistics.RowGroups, s.ByBloom.RowGroups, s.ByBloom.Rows, s.Pages})
	assert.Positive(t, s.ByBloom.Bytes)

	s = run(indexed, "key = 220", 1)
	assert.EqualValues(t, []int64{300, 3 + 3 + 3 + 6, 1 + 2 + 1 + 1}, []int64{s.ByPageIndex.Rows, s.ByPageIndex.Pages, s.Pages})
	assert.Positive(t, s.ByPageIndex.Bytes)

	s = run(plain, "word = 'm'", 0)
	assert.EqualValues(t, []int64{800, 2, 2}, []int64{s.ByDictionary.Rows, s.ByDictionary.RowGroups, s.Pages}, "no list page is counted")
	s = run(plain, "word = 'm'", 0, reader.Columns("key"))
	assert.EqualValues(t, []int64{800, 8, 2}, []int64{s.ByDictionary.Rows, s.ByDictionary.Pages, s.Pages}, "only the dictionaries are read")

	// With no index, pages in which no row passes are still not decompressed.
	s = run(plain, "noise = 37", 1, reader.Columns("key", "word"))
	assert.EqualValues(t, []int64{799, 7 + 7, 8 + 1 + 2}, []int64{s.BySelection.Rows, s.BySelection.Pages, s.Pages})
	assert.Positive(t, s.BySelection.Bytes)
}

func TestSparseRowsAreGatheredIntoFewBatches(t *testing.T) {
	written := oneColumn(testfile.Int32("x").With(testfile.Series(5000, func(i int) any { return i % 50 })...), testfile.Layout{})
	written.GroupRows = 50
	require.NoError(t, withScan(t, fileOfBytes(t, written.Bytes()), []reader.ScanOption{whereText(t, "x = 7")}, func(scan *reader.Scan) error {
		require.True(t, scan.Next())
		assert.EqualValues(t, 100, scan.RecordBatch().NumRows())
		return scan.Err()
	}).err)
}

func TestFiltersNameColumnsAsSelectorsDo(t *testing.T) {
	entry := func(key, value any) any { return []any{key, value} }
	f := fileOfBytes(t, testfile.File{Columns: []testfile.Column{
		testfile.Int32("id").With(0, 1, 2),
		testfile.Group("a", testfile.Int32("b"), testfile.Int32("c d")).Optional().With([]any{1, 5}, []any{2, 0}, nil),
		testfile.Int32("a.b").With(2, 1, 1),
		testfile.Map("m", testfile.Int64("key"), testfile.String("value").Optional()).Optional().
			With([]any{entry(7, "old"), entry(7, "new")}, []any{entry(7, nil), entry(8, "x")}, nil),
		testfile.List("l", testfile.Int32("element")).Optional().With([]any{}, nil, []any{1}),
	}}.Bytes())
	for text, want := range map[string][]any{
		"a.b = 1": {1, 2}, `"a".b = 1`: {0}, `a."c d" = 0`: {1}, `NOT a."c d" = 0`: {0}, "a IS NULL": {2}, "l IS NULL": {1},
		"m[7] = 'new'": {0}, "m[7] = 'old'": {}, "m[7] IS NULL": {1, 2}, "m[8] != 'y'": {1}, "m IS NOT NULL AND m[9] IS NULL": {0, 1},
	} {
		scanRows(t, f, whereText(t, text), reader.Columns("id")).is(t, asRows(want...), text)
	}
	scanRows(t, f, whereText(t, "m[7] = 'new'"), reader.Columns("m[8]")).is(t, asRows([]any{}))
	for text, want := range map[string]string{
		"ids = 1": `"id"`, "id = 'one'": `column "id" of type int32`, "l[0] = 1": `"l"`, "m['k'] = 'x'": "int64", "m.value = 'x'": `"m"`,
	} {
		assert.ErrorContains(t, scanRows(t, f, whereText(t, text)).err, want, text)
	}
}

func TestAListOf100000Values(t *testing.T) {
	numbers, words := make([]int, 100_000), make([]string, 100_000)
	for i := range numbers {
		numbers[i], words[i] = i*37*2, fmt.Sprint(i, "z")
	}
	f := fileOfBytes(t, savingsFile(testfile.Layout{PageIndex: true, Bloom: true}))
	o := scanRows(t, f, whereText(t, filter.In("key", numbers...).String()), reader.Where(filter.In("word", append(words, "z")...)))
	require.NoError(t, o.err)
	assert.Len(t, o.rows, 11) // the odd multiples of 37 below 800
}
