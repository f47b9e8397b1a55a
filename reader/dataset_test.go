package reader_test

import (
	"fmt"
	"io/fs"
	"math"
	"math/big"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/chevron/chevron/internal/testing/testfile"
	"github.com/chevron/chevron/reader"
	"github.com/chevron/chevron/reader/filter"
	"github.com/chevron/chevron/reader/storage"
	"github.com/chevron/chevron/thriftgen"
)

// tree is files by their paths.
type tree map[string][]byte

func (files tree) store() storage.Store {
	fsys := fstest.MapFS{}
	for name, data := range files {
		fsys[name] = &fstest.MapFile{Data: data, ModTime: time.Unix(1, 0)}
	}
	return storage.FS(fsys)
}

// open opens the folder t.
func (files tree) open(t testing.TB, options ...reader.OpenOption) *reader.Dataset {
	t.Helper()
	return datasetOf(t, []string{"t"}, append(options, reader.Storage(files.store()))...)
}

func datasetOf(t testing.TB, paths []string, options ...reader.OpenOption) *reader.Dataset {
	t.Helper()
	d, err := reader.OpenDataset(t.Context(), paths, options...)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, d.Close()) })
	return d
}

func parquetOf(columns ...testfile.Column) []byte { return testfile.File{Columns: columns}.Bytes() }

func withIDs(values ...any) []byte { return parquetOf(testfile.Int64("id").With(values...)) }

// typed returns a file with one nullable column x.
func typed(t arrow.DataType, values ...any) []byte {
	s := arrow.NewSchema([]arrow.Field{{Name: "x", Type: t, Nullable: true}}, nil)
	return testfile.FromArrow(testfile.Batch(s, asRows(wideInts(values)...))).Bytes()
}

// wideInts makes each int an int64, as testfile.Batch wants.
func wideInts(values []any) []any {
	return testfile.Series(len(values), func(i int) any {
		switch v := values[i].(type) {
		case int:
			return int64(v)
		case []any:
			return wideInts(v)
		}
		return values[i]
	})
}

func passing(t testing.TB, text string) reader.ScanOption {
	t.Helper()
	e, err := filter.Parse(text)
	require.NoError(t, err)
	return reader.Where(e)
}

func tuple(values ...any) []any { return values }

func typesOf(s *arrow.Schema) string {
	var parts []string
	for _, f := range s.Fields() {
		parts = append(parts, f.Name+" "+f.Type.String())
	}
	return strings.Join(parts, ", ")
}

func TestDatasetFindsFiles(t *testing.T) {
	files := tree{"t/empty": {}}
	for _, name := range strings.Fields("t/b.pq t/a.pq t/d/c.pq t/d/e/f.x t/_SUCCESS t/.a.crc t/_temporary/g.pq t/_k=1/h.pq u/[1].pq u/1.pq") {
		files[name] = withIDs(1)
	}
	for given, want := range map[string]string{
		"t":                  "t/_k=1/h.pq t/a.pq t/b.pq t/d/c.pq t/d/e/f.x",
		"t/*.pq":             "t/a.pq t/b.pq",
		"t/*/*.pq":           "t/_k=1/h.pq t/d/c.pq",
		"**/{a,c,g}.pq":      "t/a.pq t/d/c.pq",
		"t/d*":               "t/d/c.pq t/d/e/f.x",
		"t/_t*/*":            "t/_temporary/g.pq",
		"u/[1].pq":           "u/[1].pq",
		"u/[0-9].pq":         "u/1.pq",
		"t/b.pq t/d/ t/a.pq": "t/b.pq t/d/c.pq t/d/e/f.x t/a.pq",
	} {
		assert.Equal(t, strings.Fields(want), datasetOf(t, strings.Fields(given), reader.Storage(files.store())).Files(), given)
	}
	for _, name := range []string{"v", "t/*.csv", "t/[", "v/*"} {
		_, err := reader.OpenDataset(t.Context(), []string{"t/a.pq", name}, reader.Storage(files.store()))
		assert.ErrorIs(t, err, fs.ErrNotExist)
		assert.ErrorContains(t, err, name)
	}
}

func TestPartitionsBecomeTypedColumns(t *testing.T) {
	files := tree{
		"t/month=01/day=2024-01-31/city=S%C3%A3o%2FP+%/zip=01234/ok=true/at=2024-01-31 10%3A00%3A00.000000000/r=1.5/f": withIDs(1),
		"t/month=12/day=__HIVE_DEFAULT_PARTITION__/city=/zip=99999/ok=false/r=-2/f":                                    withIDs(2),
	}
	want := []any{tuple(1, 1, 19753, "São/P+%", "01234", true, 1706695200_000000, 1.5), tuple(2, 12, nil, "", "99999", false, nil, -2.0)}
	o := scanRows(t, files.open(t)).is(t, want)
	assert.Equal(t, "id int64, month int64, day date32, city utf8, zip utf8, ok bool, at timestamp[us], r float64", typesOf(o.schema))
	o = scanRows(t, files.open(t), reader.StringViews(), reader.Dictionaries("zip")).is(t, want)
	assert.Contains(t, typesOf(o.schema), "city string_view, zip dictionary")
	scanRows(t, files.open(t), reader.Columns("zip", "month")).is(t, []any{tuple("01234", 1), tuple("99999", 12)})
	scanRows(t, files.open(t, reader.NoPartitions())).is(t, asRows(1, 2))
}

func TestPartitionsLieBelowTheBase(t *testing.T) {
	store := reader.Storage(tree{"t/a=1/b=2/f": withIDs(1), "t/a=1/b=3/f": withIDs(2)}.store())
	for given, want := range map[string]string{
		"t": "id a b", "t/a=1": "id b", "t/*/*/f": "id a b", "t/a=1/b=2/f": "id", "t/a=1/b=2/f t/a=1/b=3/f": "id b",
	} {
		o := scanRows(t, datasetOf(t, strings.Fields(given), store))
		assert.Equal(t, want+" ", strings.NewReplacer("int64, ", "", "int64", "").Replace(typesOf(o.schema)), given)
	}
	scanRows(t, datasetOf(t, []string{"t/a=1/b=2/f"}, store, reader.PartitionBase("t"))).is(t, []any{tuple(1, 1, 2)})
}

func TestPartitionsPruneFilesUnopened(t *testing.T) {
	d := tree{"t/y=1/f": withIDs(1, 2), "t/y=2/f": withIDs(3, 4), "t/y=3/f": []byte("not Parquet"), "t/y=__HIVE_DEFAULT_PARTITION__/f": withIDs(5)}.open(t)
	for text, c := range map[string]struct {
		ids    []any
		pruned int
	}{
		"y < 3":                          {tuple(1, 2, 3, 4), 2},
		"NOT y >= 2":                     {tuple(1, 2), 3},
		"y IS NULL OR y = 2 AND id > 3":  {tuple(4, 5), 2},
		"NOT (y IN (1, 3) OR id = 3)":    {tuple(4), 3},
		"y NOT IN (1, NULL)":             {nil, 4},
		"(y = 1 OR id = 3) AND y <> 3":   {tuple(1, 2, 3), 2},
		"NOT (y > 1 AND id > 0) AND y<3": {tuple(1, 2), 2},
	} {
		o := scanRows(t, d, reader.Columns("id"), passing(t, text)).is(t, asRows(c.ids...), text)
		assert.EqualValues(t, c.pruned, o.stats.FilesPruned, text)
	}
	scanRows(t, d, passing(t, "y < 3 OR id = 1")).fails(t, reader.ErrCorrupt, "t/y=3/f")
	assert.ErrorContains(t, scanRows(t, d, passing(t, "y < 3 AND y = TRUE")).err, `"y"`)
	assert.ErrorContains(t, scanRows(t, d, passing(t, "y < 3"), reader.Columns("idd")).err, `did you mean "id"`)
}

func TestAPartitionOfOnlyNullsTakesAnyTest(t *testing.T) {
	d := tree{"t/k=__HIVE_DEFAULT_PARTITION__/n=1/a": withIDs(1), "t/k=__HIVE_DEFAULT_PARTITION__/n=2/b": withIDs(2)}.open(t)
	for text, ids := range map[string][]any{
		"k = 1": nil, "NOT k > 0.5": nil, "k": nil, "k IN (DATE '2024-01-31')": nil, "k LIKE 'a%'": nil, "k < id": nil, "k < n": nil, "n < k": nil,
		"k = 1 OR id = 2": tuple(2), "k < id OR id = 1": tuple(1), "k IS NULL": tuple(1, 2),
	} {
		scanRows(t, d, reader.Columns("id"), passing(t, text)).is(t, asRows(ids...), text)
	}
	scanRows(t, d, passing(t, "k = 1 OR id = 2")).is(t, []any{tuple(2, nil, 2)})
}

func TestStoredPartitionColumnGivesItsType(t *testing.T) {
	d := tree{"t/x=10/f": typed(arrow.BinaryTypes.String, "10"), "t/x=9/f": typed(arrow.BinaryTypes.String, "9")}.open(t)
	scanRows(t, d).is(t, asRows("10", "9"))
	o := scanRows(t, d, passing(t, "x < '2'")).is(t, asRows("10"))
	assert.EqualValues(t, 1, o.stats.FilesPruned)
}

func TestSchemasMergeByName(t *testing.T) {
	a, b := testfile.Int32("a"), testfile.String("b")
	d := tree{
		"t/1": parquetOf(testfile.Int32("id").With(1, 2), testfile.List("l", testfile.Group("e", a)).With(tuple(tuple(7)), tuple()),
			testfile.Group("s", a).Optional().With(tuple(1), nil)),
		"t/2": parquetOf(testfile.Group("s", b, testfile.Int64("a")).With(tuple("x", 3)), testfile.String("new").With("n"),
			testfile.Int64("id").With(3), testfile.List("l", testfile.Group("e", b)).With(tuple(tuple("y")))),
	}.open(t)
	scanRows(t, d).is(t, []any{
		tuple(1, tuple(tuple(7, nil)), tuple(1, nil), nil), tuple(2, tuple(), nil, nil), tuple(3, tuple(tuple(nil, "y")), tuple(3, "x"), "n"),
	})
	scanRows(t, d, reader.Columns("s.b", "l.a")).is(t, []any{
		tuple(tuple(nil), tuple(tuple(7))), tuple(nil, tuple()), tuple(tuple("x"), tuple(tuple(nil))),
	})
	scanRows(t, d, reader.Columns("new")).is(t, asRows(nil, nil, "n"))
	for text, ids := range map[string][]any{
		"new IS NULL": {1, 2}, "NOT new = 'z'": {3}, "s.b IS NULL AND s IS NOT NULL": {1}, "s.a > 0": {1, 3}, "new = 'n' OR id = 1": {1, 3},
	} {
		scanRows(t, d, reader.Columns("id"), passing(t, text)).is(t, asRows(ids...), text)
	}
}

func TestTypesWidenWithoutLoss(t *testing.T) {
	p, b := arrow.PrimitiveTypes, arrow.BinaryTypes
	codes := &arrow.DictionaryType{IndexType: p.Int8, ValueType: b.String}
	for _, c := range []struct {
		a, b   arrow.DataType
		x, y   any
		merged string
		want   []any
	}{
		{p.Int8, p.Int32, -1, 1 << 20, "int32", tuple(-1, 1<<20)},
		{p.Uint32, p.Int8, uint64(math.MaxUint32), -1, "int64", tuple(math.MaxUint32, -1)},
		{p.Uint8, p.Uint64, uint64(255), uint64(1), "uint64", tuple(uint64(255), uint64(1))},
		{p.Uint64, p.Int64, uint64(math.MaxUint64), -1, "decimal(20, 0)", tuple(new(big.Int).SetUint64(math.MaxUint64), big.NewInt(-1))},
		{p.Int32, p.Float32, 1<<24 + 1, float32(0.1), "float64", tuple(float64(1<<24+1), float64(float32(0.1)))},
		{&arrow.Decimal128Type{Precision: 38}, &arrow.Decimal128Type{Precision: 5, Scale: 2}, big.NewInt(-3), big.NewInt(7), "decimal256(40, 2)", tuple(big.NewInt(-300), big.NewInt(7))},
		{arrow.FixedWidthTypes.Timestamp_ms, &arrow.TimestampType{Unit: arrow.Microsecond, TimeZone: "Asia/Tokyo"}, -2, 5, "timestamp[us, tz=UTC]", tuple(-2000, 5)},
		{arrow.FixedWidthTypes.Time32ms, arrow.FixedWidthTypes.Time64us, 2, 5, "time64[us]", tuple(2000, 5)},
		{arrow.Null, b.String, nil, "y", "utf8", tuple(nil, "y")},
		{codes, b.LargeString, "x", "y", "utf8", tuple("x", "y")},
		{b.StringView, b.Binary, "x", "\xff", "binary", tuple("x", "\xff")},
		{arrow.FixedSizeListOf(1, p.Int32), arrow.LargeListOf(p.Int64), tuple(1), tuple(2, 3), "list<", tuple(tuple(1), tuple(2, 3))},
		{arrow.MapOf(p.Int32, p.Int8), arrow.MapOf(p.Int64, p.Int16), tuple(tuple(1, 2)), tuple(tuple(3, nil)), "map<int64, int16", tuple(tuple(tuple(1, 2)), tuple(tuple(3, nil)))},
	} {
		first, second := typed(c.a, c.x, nil), typed(c.b, c.y, nil)
		o := scanRows(t, tree{"t/1": first, "t/2": second}.open(t)).is(t, asRows(c.want[0], nil, c.want[1], nil), c.merged)
		assert.Contains(t, typesOf(o.schema), "x "+c.merged)
		scanRows(t, tree{"t/1": second, "t/2": first}.open(t)).is(t, asRows(c.want[1], nil, c.want[0], nil), c.merged)
	}
	far := tree{"t/1": typed(&arrow.TimestampType{Unit: arrow.Millisecond}, 1<<50), "t/2": typed(&arrow.TimestampType{Unit: arrow.Nanosecond}, 1)}
	scanRows(t, far.open(t)).fails(t, reader.ErrConflict, "t/1", "out of the range")
}

func TestConflictNamesBothFiles(t *testing.T) {
	p := arrow.PrimitiveTypes
	d := tree{"t/1": typed(arrow.Null, nil), "t/2": typed(p.Int64, 1), "t/3": typed(arrow.FixedWidthTypes.Date32, 1), "t/4": withIDs(4)}.open(t)
	scanRows(t, d).fails(t, reader.ErrConflict, `column "x" is int64 in t/2, and date32 in t/3`)
	scanRows(t, d, reader.Columns("id")).is(t, asRows(nil, nil, nil, 4))
	local := &arrow.TimestampType{Unit: arrow.Millisecond}
	for _, other := range [][]byte{typed(arrow.BinaryTypes.String, "a"), typed(arrow.ListOf(p.Int64), tuple(1)), typed(local, 1), typed(p.Int64, 1)} {
		scanRows(t, tree{"t/1": typed(arrow.FixedWidthTypes.Timestamp_ms, 1), "t/2": other}.open(t)).fails(t, reader.ErrConflict, "t/1", "t/2")
	}
}

// The filter sees the dataset's values, so the widened rows in one file are the oracle.
func TestFilterSeesWidenedValues(t *testing.T) {
	p := arrow.PrimitiveTypes
	narrow := []any{float32(0.1), float32(0.5), float32(-0.1), float32(math.Inf(1)), float32(math.MaxFloat32), float32(0), float32(math.NaN()), nil}
	d := tree{"t/1": typed(p.Float32, narrow...), "t/2": typed(p.Float64, 0.1), "t/3": typed(p.Int16, 1, 0, -1)}.open(t)
	var values []any
	for _, r := range scanRows(t, d).rows {
		values = append(values, r.([]any)[0])
	}
	whole := fileOfBytes(t, typed(p.Float64, values...))
	for _, op := range []string{"=", "!=", "<", "<=", ">", ">="} {
		for _, number := range strings.Fields("0.1 -0.1 0.5 0.10000000149011612 1e39 1e999 1e-60 -1e-60 1.00000000000000000001 NaN") {
			where := passing(t, "x "+op+" "+number)
			scanRows(t, d, where).is(t, scanRows(t, whole, where).rows, op+number)
		}
	}
}

func TestGivenSchemaReadsNoFooterEarly(t *testing.T) {
	s := arrow.NewSchema([]arrow.Field{
		{Name: "k", Type: arrow.BinaryTypes.String}, {Name: "id", Type: &arrow.Decimal128Type{Precision: 21, Scale: 1}},
		{Name: "more", Type: arrow.ListOf(arrow.PrimitiveTypes.Int8), Nullable: true},
	}, nil)
	files := tree{"t/k=1/other=2/f": parquetOf(testfile.String("ignored").With("x"), testfile.Int32("id").With(4)), "t/k=2/f": []byte("not Parquet")}
	d := files.open(t, reader.WithSchema(s))
	want := []any{tuple("1", big.NewInt(40), nil)}
	o := scanRows(t, d).fails(t, reader.ErrCorrupt, "t/k=2/f")
	require.NoError(t, testfile.Diff(want, o.rows))
	assert.True(t, s.Equal(o.schema))
	scanRows(t, d, reader.Limit(1)).is(t, want)

	for _, data := range [][]byte{
		parquetOf(testfile.String("id").With("x")), parquetOf(testfile.Int32("id").Optional().With(nil)), parquetOf(testfile.Int32("no").With(1)),
	} {
		scanRows(t, tree{"t/k=1/f": data}.open(t, reader.WithSchema(s))).fails(t, reader.ErrConflict, "t/k=1/f", `"id"`)
	}
}

func TestRandomDatasetsEqualTheirFiles(t *testing.T) {
	for seed := range 40 {
		r := testfile.Seeded(seed)
		s := testfile.RandomSchema(r, 3, seed%2 == 0)
		files, want := tree{}, []any{}
		var names []string
		for i := range 3 {
			fields := slices.Clone(s.Fields())
			r.Shuffle(len(fields), func(a, b int) { fields[a], fields[b] = fields[b], fields[a] })
			if i > 0 {
				fields = fields[:1+r.IntN(len(fields))]
			}
			file := testfile.RandomFile(r, arrow.NewSchema(fields, nil), r.IntN(150))
			files[fmt.Sprint("t/", i)] = file.Bytes()
			for _, f := range fields[:len(fields)*(1-min(i, 1))] {
				names = append(names, f.Name)
			}
			for _, values := range scanBytes(t, file.Bytes()).rows {
				merged := make([]any, len(names))
				for k, f := range fields {
					merged[slices.Index(names, f.Name)] = values.([]any)[k]
				}
				want = append(want, merged)
			}
		}
		d := files.open(t)
		o := scanRows(t, d, reader.BatchRows(r.IntN(40))).is(t, want, seed)
		skip := r.IntN(len(want) + 1)
		take := r.IntN(len(want) - skip + 1)
		for _, d := range []*reader.Dataset{d, files.open(t, reader.WithSchema(o.schema))} {
			scanRows(t, d, reader.StringViews(), reader.Offset(int64(skip)), reader.Limit(int64(take))).is(t, want[skip:skip+take], seed)
		}
	}
}

func TestDatasetAggregatesArraysAndFixedLists(t *testing.T) {
	file := func(key testfile.Node, list ...any) []byte {
		return testfile.File{
			Columns: []testfile.Column{key.With(1, 2), testfile.List("v", testfile.Int32("e")).With(list, list)},
			Layout:  testfile.Layout{Encoding: thriftgen.Encoding_RLE_DICTIONARY},
		}.Bytes()
	}
	d := tree{"t/p=a/1": file(testfile.Int32("k"), 1, 2), "t/p=a/2": file(testfile.Int64("k"), 3, 4), "t/p=b/1": file(testfile.Int64("k"), 5)}.open(t)
	groups, err := d.Aggregate(t.Context(), []string{"p", "k"}, []reader.Aggregate{reader.CountRows()})
	require.NoError(t, err)
	defer groups.Release()
	rows, err := testfile.ReadAll(groups)
	outcome{rows: rows, err: err}.is(t, []any{tuple("a", 1, 2), tuple("a", 2, 2), tuple("b", 1, 1), tuple("b", 2, 1)})

	assert.Equal(t, arrow.LIST, scanRows(t, d, reader.FixedLists()).schema.Field(1).Type.ID())
	assert.Contains(t, typesOf(scanRows(t, d, reader.FixedLists(), passing(t, "p = 'a'")).schema), "fixed_size_list<e: int32>[2]")
	assert.ErrorContains(t, scanRows(t, d, reader.FixedList("v", 2)).err, "t/p=b/1")
	var lengths []int32
	for a, err := range d.Arrays(t.Context(), "v") {
		require.NoError(t, err)
		lengths = append(lengths, a.DataType().(*arrow.FixedSizeListType).Len())
	}
	assert.Equal(t, []int32{2, 2, 1}, lengths)
	n, err := d.NumRows(t.Context())
	require.NoError(t, err)
	assert.EqualValues(t, 6, n)
}
