package reader_test

import (
	"bytes"
	"encoding/json"
	"io/fs"
	"path/filepath"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/chevron/chevron/internal/testing/testfile"
	"github.com/chevron/chevron/reader"
	"github.com/chevron/chevron/reader/storage"
)

// counting describes a file whose column id counts from 0.
func counting(rows, groupRows int) testfile.File {
	f := oneColumn(testfile.Int64("id").With(testfile.Series(rows, func(i int) any { return i })...), testfile.Layout{PageValues: 1000, PageIndex: true})
	f.GroupRows = groupRows
	return f
}

func TestSplitsCoverEachRowOnce(t *testing.T) {
	file := counting(1000, 100)
	data := file.Bytes()
	f := fileOfBytes(t, data)
	scanAll := func(splits []reader.Split, options ...reader.ScanOption) (o outcome) {
		for _, s := range splits {
			part := scanRows(t, f, append(options, reader.InSplit(s))...)
			require.NoError(t, part.err)
			o.rows = append(o.rows, part.rows...)
		}
		return o
	}
	for target, count := range map[int64]int{0: 10, 2000: 6, 1 << 30: 1} {
		splits, err := f.Splits(t.Context(), target)
		require.NoError(t, err)
		assert.InDelta(t, count, len(splits), float64(count/6))
		scanAll(splits).is(t, file.Rows())
	}
	for _, step := range []int64{97, 823, 5000} {
		var ranges []reader.Split
		for at := int64(0); at < int64(len(data)); at += step {
			ranges = append(ranges, reader.Split{Offset: at, Length: step})
		}
		scanAll(ranges).is(t, file.Rows())
	}
	where := passing(t, "id BETWEEN 250 AND 349")
	splits, err := f.Splits(t.Context(), 0, where)
	require.NoError(t, err)
	assert.Len(t, splits, 2)
	scanAll(splits, where).is(t, file.Rows()[250:350])
}

func TestSplitsAreScannedElsewhere(t *testing.T) {
	files := tree{"t/k=1/f": counting(30, 10).Bytes(), "t/k=2/f": parquetOf(testfile.String("s").With("x")), "t/k=3/f": withIDs(9)}
	d, where := files.open(t), passing(t, "k < 3")
	whole := scanRows(t, d, where)
	splits, err := d.Splits(t.Context(), 0, where)
	require.NoError(t, err)
	require.Len(t, splits, 4)
	wire, err := json.Marshal(splits)
	require.NoError(t, err)
	var received []reader.Split
	require.NoError(t, json.Unmarshal(wire, &received))
	var here, there outcome
	for _, s := range received {
		part := scanRows(t, d, where, reader.InSplit(s))
		assert.True(t, whole.schema.Equal(part.schema))
		here.rows = append(here.rows, part.rows...)
		alone := datasetOf(t, []string{s.Path}, reader.Storage(files.store()), reader.WithSchema(whole.schema), reader.PartitionBase("t"))
		there.rows = append(there.rows, scanRows(t, alone, where, reader.InSplit(s)).rows...)
	}
	here.is(t, whole.rows)
	there.is(t, whole.rows)
	scanRows(t, d, reader.InSplit(reader.Split{Path: "t/k=4/f"})).fails(t, fs.ErrNotExist)
}

func TestSplitAndFooterOfAnotherVersionAreRefused(t *testing.T) {
	f := fileAtPath(t, counting(10, 5).Write(t))
	splits, err := f.Splits(t.Context(), 0)
	require.NoError(t, err)
	other := counting(10, 5).Write(t)
	scanRows(t, fileAtPath(t, other), reader.InSplit(splits[0])).fails(t, storage.ErrChanged)
	_, err = reader.Open(t.Context(), other, reader.WithFooter(f.Footer()))
	assert.ErrorIs(t, err, storage.ErrChanged)
}

func TestSplitMayBePinnedToTheVersionInAListing(t *testing.T) {
	file := counting(10, 5)
	path := file.Write(t)
	var split reader.Split
	for entry, err := range storage.Default().List(t.Context(), filepath.Dir(path), false) {
		require.NoError(t, err)
		split = reader.Split{Path: path, Version: entry.Version, Length: entry.Size}
	}
	require.NotEmpty(t, split.Version)
	d, err := reader.OpenDataset(t.Context(), []string{path})
	require.NoError(t, err)
	defer d.Close()
	scanRows(t, d, reader.InSplit(split)).is(t, file.Rows())
	scanRows(t, fileAtPath(t, path), reader.InSplit(split)).is(t, file.Rows())
	scanRows(t, fileAtPath(t, file.Write(t)), reader.InSplit(split)).fails(t, storage.ErrChanged)
}

func TestFooterIsReused(t *testing.T) {
	file := counting(10, 5)
	data := file.Bytes()
	known := fileOfBytes(t, data).Footer()
	clear(data[len(data)-20:])
	scanSource(t, bytes.NewReader(data), len(data), []reader.OpenOption{reader.WithFooter(known)}).is(t, file.Rows())
}

func TestRowsAreKeptDroppedAndNumbered(t *testing.T) {
	const rows = 40_000
	d := tree{"t/1": counting(rows, 15_000).Bytes(), "t/2": withIDs(0, 1, 2)}.open(t)
	at := func(positions ...int64) func(string) ([]int64, error) {
		return func(file string) ([]int64, error) { return map[string][]int64{"t/1": positions, "t/2": {1}}[file], nil }
	}
	o := scanRows(t, d, reader.KeepRows(at(39_999, 63, 64, 15_000, 63)), reader.RowNumbers("n"), reader.FileNames("f")).is(t, []any{
		tuple(63, 63, "t/1"), tuple(64, 64, "t/1"), tuple(15_000, 15_000, "t/1"), tuple(39_999, 39_999, "t/1"), tuple(1, 1, "t/2"),
	})
	assert.EqualValues(t, 4, o.stats.Pages)
	scanRows(t, d, reader.KeepRows(at(5, 6, 7)), reader.DropRows(at(6)), reader.Offset(1)).is(t, asRows(7))
	scanRows(t, d, reader.KeepRows(at()), reader.Columns([]string{}...), reader.RowNumbers("n")).is(t, asRows(1))

	r := testfile.Seeded(1)
	dropped, want := []int64{}, []any{}
	for i := range rows {
		if testfile.OneIn(r, 3) {
			dropped = append(dropped, int64(i))
		} else if i > 100 && i != 20_000 {
			want = append(want, tuple(i, i))
		}
	}
	slices.Reverse(dropped)
	scanRows(t, d, reader.DropRows(at(dropped...)), passing(t, "id > 100 AND id != 20000"), reader.RowNumbers("n"), reader.BatchRows(777)).is(t, want)

	assert.ErrorContains(t, scanRows(t, d, reader.DropRows(at(rows))).err, "t/1: there is no row 40000")
	assert.ErrorContains(t, scanRows(t, d, reader.RowNumbers("id")).err, `"id"`)
}

func TestFieldIDsFollowRenames(t *testing.T) {
	old := parquetOf(testfile.Int32("a").ID(1).With(1, 2), testfile.String("b").ID(2).With("x", "y"),
		testfile.Group("s", testfile.Int32("p").ID(4), testfile.Int32("q").ID(5)).ID(3).With(tuple(10, 11), tuple(20, 21)))
	renamed := parquetOf(testfile.Group("t", testfile.Int32("p").ID(5)).ID(3).With(tuple(31)), testfile.Int64("b").ID(1).With(3))

	f := fileOfBytes(t, old)
	scanRows(t, f, reader.FieldIDs(5, 1)).is(t, []any{tuple(tuple(11), 1), tuple(tuple(21), 2)})
	assert.ErrorContains(t, scanRows(t, f, reader.FieldIDs(9)).err, "id 9")

	files := tree{"t/b=7/1": old, "t/b=8/2": renamed}
	want := []any{tuple(tuple(21), 2, "y"), tuple(tuple(31), 3, nil)}
	scanRows(t, files.open(t), reader.FieldIDs(5, 1, 2), passing(t, "s.q > 11")).is(t, want)

	field := func(name, id string, t arrow.DataType) arrow.Field {
		return arrow.Field{Name: name, Type: t, Nullable: true, Metadata: arrow.MetadataFrom(map[string]string{"PARQUET:field_id": id})}
	}
	table := arrow.NewSchema([]arrow.Field{
		field("now", "3", arrow.StructOf(field("z", "5", arrow.PrimitiveTypes.Int64))),
		field("b", "1", arrow.PrimitiveTypes.Int64), field("a", "2", arrow.BinaryTypes.String),
	}, nil)
	scanRows(t, files.open(t, reader.WithSchema(table)), reader.FieldIDs(), passing(t, "now.z > 11 AND b > 0")).is(t, want)
}
