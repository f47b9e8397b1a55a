package reader_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"

	"github.com/chevron/chevron/internal/testing/testfile"
	"github.com/chevron/chevron/reader"
	"github.com/chevron/chevron/reader/filter"
)

// seedRange returns [0, usual), or the range that an environment variable gives as FROM-TO.
// A short run takes a fifth.
func seedRange(t *testing.T, variable string, usual int) (from, to int) {
	t.Helper()
	text := os.Getenv(variable)
	if text == "" && testing.Short() {
		return 0, usual / 5
	} else if text == "" {
		return 0, usual
	}
	_, err := fmt.Sscanf(text, "%d-%d", &from, &to)
	require.NoError(t, err, "%s is not FROM-TO", variable)
	return from, to
}

func eachSeed(t *testing.T, usual int, test func(t *testing.T, r *rand.Rand)) {
	t.Helper()
	for seed, end := seedRange(t, "CHEVRON_SEEDS", usual); seed < end; seed++ {
		t.Run(strconv.Itoa(seed), func(t *testing.T) { test(t, testfile.Seeded(seed)) })
	}
}

// request is a random way to scan, none of which may change a value.
type request struct {
	Offset, Limit, BatchRows, BatchBytes, Parallelism int
	Views, Reuse, FixedLists, NoDetection, Tight      bool
	Dictionaries                                      []string
}

func randomRequest(r *rand.Rand, schema *arrow.Schema, rows int) request {
	q := request{
		Offset: testfile.Pick(r, 0, r.IntN(rows+2)), Limit: testfile.Pick(r, rows+1, rows+1, r.IntN(rows+2)),
		BatchRows:  testfile.Pick(r, 1+r.IntN(10), 64, 1+r.IntN(rows+1), 1<<16),
		BatchBytes: testfile.Pick(r, 300, 5000, 1<<24, 1<<24), Parallelism: 1 + r.IntN(4),
		Views: testfile.OneIn(r, 3), Reuse: testfile.OneIn(r, 2), FixedLists: testfile.OneIn(r, 4),
		NoDetection: testfile.OneIn(r, 5), Tight: testfile.OneIn(r, 5),
	}
	for _, field := range schema.Fields() {
		if arrow.IsBaseBinary(field.Type.ID()) && testfile.OneIn(r, 2) {
			q.Dictionaries = append(q.Dictionaries, field.Name)
		}
	}
	return q
}

func (q request) options() []reader.ScanOption {
	options := []reader.ScanOption{
		reader.Offset(int64(q.Offset)), reader.Limit(int64(q.Limit)), reader.BatchRows(q.BatchRows),
		reader.BatchBytes(int64(q.BatchBytes)), reader.Parallelism(q.Parallelism), reader.Dictionaries(q.Dictionaries...),
	}
	add := func(wanted bool, option reader.ScanOption) {
		if wanted {
			options = append(options, option)
		}
	}
	add(q.Views, reader.StringViews())
	add(q.Reuse, reader.ReuseBuffers())
	add(q.FixedLists, reader.FixedLists())
	add(q.NoDetection, reader.NoListDetection())
	add(q.Tight, reader.MemoryLimit(2<<20))
	return options
}

// check scans, keeping every batch until the scan is over: a batch must not change once it is out.
func (q request) check(t *testing.T, f *reader.File, want []any, more ...reader.ScanOption) {
	t.Helper()
	want = want[min(q.Offset, len(want)):]
	want = want[:min(q.Limit, len(want))]
	scanRows(t, f, append(q.options(), more...)...).is(t, want, "%+v", q)

	got := []any{}
	o := withScan(t, f, append(q.options(), more...), func(scan *reader.Scan) error {
		var kept []arrow.RecordBatch
		for scan.Next() {
			batch := scan.RecordBatch()
			require.True(t, batch.NumRows() > 0 && batch.NumRows() <= int64(q.BatchRows), "%d rows with %+v", batch.NumRows(), q)
			batch.Retain()
			kept = append(kept, batch)
		}
		for _, batch := range kept {
			got = append(got, testfile.Rows(batch)...)
			batch.Release()
		}
		return scan.Err()
	})
	o.rows = got
	o.is(t, want, "kept batches with %+v", q)
}

func randomRowCount(r *rand.Rand) int { return 1 + r.IntN(testfile.Pick(r, 5, 100, 300, 1500)) }

func TestRandomFilesReadBackEqual(t *testing.T) {
	eachSeed(t, 250, func(t *testing.T, r *rand.Rand) {
		hinted := !testfile.OneIn(r, 3)
		schema := testfile.RandomSchema(r, r.IntN(4), hinted)
		written := testfile.RandomFile(r, schema, randomRowCount(r))
		if !hinted {
			written.ArrowSchema = nil
		}
		f, want := fileOfBytes(t, written.Bytes()), written.Rows()
		got := scanRows(t, f).is(t, want, schema).schema
		for i, field := range schema.Fields() {
			require.Equal(t, field.Nullable, got.Field(i).Nullable)
			require.True(t, arrow.TypeEqual(field.Type, got.Field(i).Type), "want %s, got %s", field.Type, got.Field(i).Type)
		}
		for range 2 {
			randomRequest(r, schema, len(want)).check(t, f, want)
		}
	})
}

// A filter on a column of flags drives every decoder through skipping and reading by selection.
func TestRandomSelectionsReadBackEqual(t *testing.T) {
	eachSeed(t, 200, func(t *testing.T, r *rand.Rand) {
		schema := testfile.RandomSchema(r, r.IntN(4), true)
		written := testfile.RandomFile(r, schema, randomRowCount(r))
		all := written.Rows()
		flags := testfile.RandomValues(r, arrow.Field{Type: arrow.PrimitiveTypes.Int32, Nullable: true}, len(all))
		flag := arrow.Field{Name: "flag", Type: arrow.PrimitiveTypes.Int32, Nullable: true}
		written.Columns = append(written.Columns, testfile.NodeOf(flag).With(flags...))
		written.ArrowSchema = arrow.NewSchema(append(schema.Fields(), flag), nil)

		columns := r.Perm(schema.NumFields())[:1+r.IntN(schema.NumFields())]
		var names []string
		for _, c := range columns {
			names = append(names, schema.Field(c).Name)
		}
		f := fileOfBytes(t, written.Bytes())
		for where, null := range map[string]bool{"flag IS NULL": true, "flag IS NOT NULL": false} {
			var want []any
			for i, row := range all {
				if (flags[i] == nil) == null {
					want = append(want, testfile.Series(len(columns), func(k int) any { return row.([]any)[columns[k]] }))
				}
			}
			expression, err := filter.Parse(where)
			require.NoError(t, err)
			q := randomRequest(testfile.Seeded(len(want)), schema, len(want))
			q.Dictionaries = slices.DeleteFunc(q.Dictionaries, func(name string) bool { return !slices.Contains(names, name) })
			q.check(t, f, want, reader.Columns(names...), reader.Where(expression))
		}
	})
}

func TestRandomColumnsReadBackEqualAsArrays(t *testing.T) {
	eachSeed(t, 100, func(t *testing.T, r *rand.Rand) {
		written := testfile.RandomFile(r, testfile.RandomSchema(r, 3, true), randomRowCount(r))
		f := fileOfBytes(t, written.Bytes())
		for _, column := range written.Columns {
			got, _ := readArrays(t, f, column.Element.Name, reader.BatchRows(1+r.IntN(200)))
			require.NoError(t, testfile.Diff(column.Values, got), column.Element.Name)
		}
	})
}

// readArrays returns a column's values, and the types in which they came, without repeats in a row.
func readArrays(t *testing.T, f *reader.File, column string, options ...reader.ScanOption) (values []any, types []string) {
	t.Helper()
	mem := &meteredAllocator{}
	for a, err := range f.Arrays(t.Context(), column, append(options, reader.Allocator(mem))...) {
		require.NoError(t, err)
		require.NoError(t, testfile.ValidateArray(arrow.Field{Name: column, Type: a.DataType(), Nullable: true}, a))
		if values = append(values, testfile.Values(a)...); a.NullN() < a.Len() { // nulls alone show no length
			types = append(types, shapeOf(a.DataType()))
		}
	}
	require.Zero(t, mem.taken)
	return values, slices.Compact(types)
}

func TestAScanReleasedEarlyLeaksNothing(t *testing.T) {
	eachSeed(t, 60, func(t *testing.T, r *rand.Rand) {
		schema := testfile.RandomSchema(r, 2, true)
		f := fileOfBytes(t, testfile.RandomFile(r, schema, 500).Bytes())
		o := withScan(t, f, randomRequest(r, schema, 500).options(), func(scan *reader.Scan) error {
			for range r.IntN(4) {
				scan.Next()
			}
			return scan.Err()
		})
		require.NoError(t, o.err)
	})
}

// pickField walks to a random field through structs and lists. It returns the rest of the selector,
// and what prunes a value to that field.
func pickField(r *rand.Rand, dt arrow.DataType) (selector string, prune func(any) any) {
	var inside func(values []any) []any
	switch t := dt.(type) {
	case *arrow.StructType:
		i := r.IntN(t.NumFields())
		rest, next := pickField(r, t.Field(i).Type)
		selector, inside = "."+t.Field(i).Name+rest, func(fields []any) []any { return []any{next(fields[i])} }
	case *arrow.ListType, *arrow.LargeListType, *arrow.FixedSizeListType:
		rest, next := pickField(r, t.(arrow.ListLikeType).Elem())
		selector, inside = rest, func(elements []any) []any {
			return testfile.Series(len(elements), func(i int) any { return next(elements[i]) })
		}
	}
	return selector, func(value any) any {
		if value == nil || inside == nil {
			return value
		}
		return inside(value.([]any))
	}
}

func TestRandomFieldsReadBackEqual(t *testing.T) {
	eachSeed(t, 100, func(t *testing.T, r *rand.Rand) {
		schema := testfile.RandomSchema(r, 4, true)
		written := testfile.RandomFile(r, schema, 1+r.IntN(100))
		f := fileOfBytes(t, written.Bytes())
		for i, field := range schema.Fields() {
			selector, prune := pickField(r, field.Type)
			values := written.Columns[i].Values
			want := testfile.Series(len(values), func(row int) any { return []any{prune(values[row])} })
			scanRows(t, f, reader.Columns(field.Name+selector), reader.BatchRows(30)).is(t, want, field.Name+selector)
		}
	})
}

// Strings and slices from arrow-go alias its buffers, and outlive the batch in careless programs.
func TestBytesOutliveTheirBatchUnlessBuffersAreReused(t *testing.T) {
	eachSeed(t, 60, func(t *testing.T, r *rand.Rand) {
		schema := testfile.RandomSchema(r, 2, true)
		written := testfile.RandomFile(r, schema, 400)
		q := randomRequest(r, schema, 400)
		q.Reuse = false
		where := testfile.Pick(r, nil, filter.Not(filter.IsNull("c0")))
		scan, err := fileOfBytes(t, written.Bytes()).Scan(t.Context(), append(q.options(), reader.Where(where))...)
		require.NoError(t, err)
		var aliases, copies [][]byte
		var keep func(d arrow.ArrayData)
		keep = func(d arrow.ArrayData) {
			for _, buffer := range d.Buffers() {
				if buffer != nil {
					aliases, copies = append(aliases, buffer.Bytes()), append(copies, slices.Clone(buffer.Bytes()))
				}
			}
			for _, child := range d.Children() {
				keep(child)
			}
			if d.DataType().ID() == arrow.DICTIONARY {
				keep(d.Dictionary())
			}
		}
		for scan.Next() {
			for _, column := range scan.RecordBatch().Columns() {
				keep(column.Data())
			}
		}
		require.NoError(t, scan.Err())
		scan.Release()
		require.True(t, slices.EqualFunc(aliases, copies, slices.Equal), "%+v", q)
	})
}

func TestScansOfOneFileRunAtOnce(t *testing.T) {
	r := testfile.Seeded(7)
	schema := testfile.RandomSchema(r, 3, true)
	written := testfile.RandomFile(r, schema, 500)
	f, want := fileOfBytes(t, written.Bytes()), written.Rows()
	for i := range 8 {
		q := randomRequest(r, schema, len(want))
		t.Run(strconv.Itoa(i), func(t *testing.T) {
			t.Parallel()
			q.check(t, f, want)
		})
	}
}

func TestDictionariesThatOutgrowTheirIndexType(t *testing.T) {
	small := &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int8, ValueType: arrow.BinaryTypes.String}
	for _, layout := range []testfile.Layout{{}, {Encoding: withDictionary}, {Encoding: withDictionary, PageValues: 100, DictionaryPages: 1}} {
		written := oneColumn(sortedKeys(testfile.String("v")), layout)
		written.ArrowSchema = arrow.NewSchema([]arrow.Field{{Name: "v", Type: small}}, nil)
		scanBytes(t, written.Bytes()).is(t, written.Rows())
		scanBytes(t, written.Bytes(), reader.Where(filter.Like("v", "%prefix%"))).is(t, written.Rows())
	}
}

func TestFilesWithNothingInThem(t *testing.T) {
	noRows := oneColumn(testfile.List("v", testfile.String("e")).With(), testfile.Layout{})
	require.Equal(t, 1, scanBytes(t, noRows.Bytes(), reader.FixedLists()).is(t, []any{}).schema.NumFields())
	require.Zero(t, scanBytes(t, testfile.File{}.Bytes()).is(t, []any{}).schema.NumFields())
}

// Under such limits pages are dropped and loaded again, and rows are built one at a time.
func TestATinyMemoryLimitGivesTheRowsOrSaysSo(t *testing.T) {
	finished := 0
	eachSeed(t, 150, func(t *testing.T, r *rand.Rand) {
		schema := testfile.RandomSchema(r, r.IntN(3), true)
		written := testfile.RandomFile(r, schema, 1+r.IntN(300))
		q, want := randomRequest(r, schema, 300), written.Rows()
		q.Offset, q.Limit = 0, len(want)
		options := append(q.options(), reader.MemoryLimit(300<<r.IntN(7)))
		if testfile.OneIn(r, 2) {
			options = append(options, reader.Where(filter.Not(filter.IsNull("c0"))))
			want = slices.DeleteFunc(want, func(row any) bool { return row.([]any)[0] == nil })
		}
		if o := scanBytes(t, written.Bytes(), options...); o.err == nil {
			o.is(t, want, "%+v", q)
			finished++
		} else {
			o.fails(t, reader.ErrLimit, "MemoryLimit").rowsAreFirstOf(t, want)
		}
	})
	require.Positive(t, finished)
}
