package reader_test

import (
	"database/sql"
	"fmt"
	"math"
	"math/big"
	"net/netip"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	tf "github.com/chevron/chevron/internal/testing/testfile"
	"github.com/chevron/chevron/reader"
	"github.com/chevron/chevron/thriftgen"
)

// typedRows keeps every row up to the error, and checks that the scan's memory has come back.
func typedRows[T any](t *testing.T, table reader.Source, options ...reader.ScanOption) (rows []T, err error) {
	t.Helper()
	mem := &meteredAllocator{}
	for row, failure := range reader.Rows[T](t.Context(), table, append(options, reader.Allocator(mem))...) {
		require.NoError(t, err, "an error must be the last step")
		if err = failure; err == nil {
			rows = append(rows, row)
		}
	}
	require.Zero(t, mem.taken)
	return rows, err
}

func rowsAre[T any](t *testing.T, table reader.Source, want []T, options ...reader.ScanOption) {
	t.Helper()
	got, err := typedRows[T](t, table, options...)
	require.NoError(t, err)
	assert.Equal(t, want, got)
}

// rowsFail requires an error after so many rows.
func rowsFail[T any](t *testing.T, table reader.Source, after int, parts ...string) {
	t.Helper()
	got, err := typedRows[T](t, table)
	assert.Len(t, got, after)
	for _, part := range parts {
		require.ErrorContains(t, err, part)
	}
}

func fileOfColumns(t *testing.T, columns ...tf.Column) *reader.File {
	t.Helper()
	return fileOfBytes(t, tf.File{Columns: columns}.Bytes())
}

func columnOf(t *testing.T, dt arrow.DataType, values ...any) *reader.File {
	t.Helper()
	field := arrow.Field{Name: "v", Type: dt, Nullable: true}
	f := oneColumn(tf.NodeOf(field).With(values...), tf.Layout{})
	f.ArrowSchema = arrow.NewSchema([]arrow.Field{field}, nil)
	return fileOfBytes(t, f.Bytes())
}

func TestRowsFillNestedStructs(t *testing.T) {
	type (
		stamped struct{ At time.Time }
		item    struct {
			SKU int `parquet:"sku,delta"`
			Tag *string
		}
		order struct {
			stamped
			ID       uint16
			Note     sql.NullString `parquet:"a.b"`
			Items    []item
			Buyer    *struct{ Name string }
			Point    [2]float64
			Prices   map[string]sql.Null[float32]
			Skipped  chan int `parquet:"-"`
			internal bool
		}
	)
	unreadable := tf.Int32("bad").Decimal(0, 9)
	f := fileOfColumns(t,
		tf.Int64("id").With(1, 2), unreadable.With(0, 0), tf.String("a.b").Optional().With(nil, ""),
		tf.Int64("at").Converted(thriftgen.ConvertedType_TIMESTAMP_MILLIS).With(-1, 1500),
		tf.List("items", tf.Group("e", tf.Int32("sku"), unreadable, tf.String("tag").Optional())).Optional().With(of{of{7, 0, "x"}, of{8, 0, nil}}, nil),
		tf.Group("buyer", tf.String("name").Optional(), unreadable).Optional().With(nil, of{"Ama", 0}),
		tf.List("point", tf.Int32("e")).With(of{1, 2}, of{3, 4}),
		tf.Map("prices", tf.String("key"), tf.Int32("value").Optional()).With(of{of{"a", 1}, of{"b", nil}, of{"a", 2}}, of{}),
	)
	want := []order{
		{stamped: stamped{time.UnixMilli(-1).UTC()}, ID: 1, Items: []item{{7, new("x")}, {8, nil}}, Point: [2]float64{1, 2},
			Prices: map[string]sql.Null[float32]{"a": {V: 2, Valid: true}, "b": {}}},
		{stamped: stamped{time.UnixMilli(1500).UTC()}, ID: 2, Note: sql.NullString{Valid: true}, Buyer: &struct{ Name string }{"Ama"},
			Point: [2]float64{3, 4}, Prices: map[string]sql.Null[float32]{}, internal: false},
	}
	rowsAre(t, f, want)
	rowsAre(t, f, []*order{&want[1]}, whereText(t, "id > 1"), reader.StringViews())
	rowsAre(t, f, []int{2}, reader.Columns("id"), reader.Offset(1))
	rowsAre(t, f, []struct{ Prices map[string]*int }{{map[string]*int{"b": nil}}}, reader.Columns("prices['b']"), reader.Limit(1))
	rowsAre(t, f, []struct{ ID, N int }{{1, 0}, {2, 1}}, reader.RowNumbers("n"))
	rowsAre(t, f, []struct{ N int }{{0}, {1}}, reader.RowNumbers("n"))
	rowsAre(t, f, []map[string]any{
		{"id": int64(1), "buyer": nil, "point": of{int32(1), int32(2)}},
		{"id": int64(2), "buyer": map[string]any{"name": "Ama"}, "point": of{int32(3), int32(4)}},
	}, reader.Columns("id", "buyer.name", "point"))
}

// scanned records what Scan is given.
type scanned struct{ text string }

func (s *scanned) Scan(value any) error {
	s.text = fmt.Sprintf("%T %v", value, value)
	return nil
}

func TestRowsConvertValues(t *testing.T) {
	money := columnOf(t, &arrow.Decimal128Type{Precision: 30, Scale: 2}, big.NewInt(-5), new(big.Int).Lsh(big.NewInt(100), 64))
	rowsAre(t, money, []string{"-0.05", "18446744073709551616.00"})
	rowsAre(t, money, []float64{-0.05, 1 << 64})
	rowsAre(t, money, []decimal128.Num{decimal128.FromI64(-5), decimal128.New(100, 0)})
	rowsAre(t, money, []*big.Rat{big.NewRat(-1, 20)}, reader.Limit(1))
	rowsAre(t, money, []scanned{{"string -0.05"}}, reader.Limit(1))
	rowsFail[int64](t, money, 0, "decimal(30, 2)")
	rowsFail[struct {
		Cents int64 `parquet:"v,decimal(2:30)"`
	}](t, money, 1, "row 1", "18446744073709551616.00")

	whole := columnOf(t, &arrow.Decimal128Type{Precision: 20}, big.NewInt(7), new(big.Int).SetUint64(math.MaxUint64), big.NewInt(-1))
	rowsAre(t, whole, []uint64{7, math.MaxUint64}, reader.Limit(2))
	rowsAre(t, whole, []int8{-1}, reader.Offset(2))
	rowsFail[uint64](t, whole, 2, "cannot hold -1")
	rowsFail[int64](t, whole, 1, "cannot hold 18446744073709551615")

	type day time.Time
	rowsAre(t, columnOf(t, arrow.FixedWidthTypes.Date32, 1), []day{day(time.Date(1970, 1, 2, 0, 0, 0, 0, time.UTC))})

	id := uuid.MustParse("6ba7b810-9dad-11d1-80b4-00c04fd430c8")
	ids := fileOfColumns(t, tf.Fixed("v", 16).Logical(thriftgen.LogicalType{UUID: &thriftgen.UUIDType{}}).Optional().With(id[:], nil))
	rowsAre(t, ids, []*uuid.UUID{&id, nil})
	rowsAre(t, ids, []*string{new(id.String()), nil})
	rowsAre(t, ids, [][]byte{id[:], nil})
	rowsAre(t, ids, []struct{ V uuid.NullUUID }{{uuid.NullUUID{UUID: id, Valid: true}}, {}})
	rowsAre(t, ids, []map[string]any{{"v": id}, {"v": nil}})
	rowsAre(t, columnOf(t, arrow.BinaryTypes.String, id.String()), []uuid.UUID{id})
	rowsAre(t, columnOf(t, arrow.BinaryTypes.String, "10.0.0.1"), []netip.Addr{netip.AddrFrom4([4]byte{10, 0, 0, 1})})
	rowsAre(t, columnOf(t, arrow.BinaryTypes.Binary, "", nil, "ab"), [][]byte{{}, nil, []byte("ab")})

	rowsAre(t, columnOf(t, arrow.FixedWidthTypes.Date32, -1), []time.Time{time.Date(1969, 12, 31, 0, 0, 0, 0, time.UTC)})
	rowsAre(t, columnOf(t, arrow.FixedWidthTypes.Date32, -1), []arrow.Date32{-1})
	rowsAre(t, columnOf(t, arrow.FixedWidthTypes.Time32ms, 1500), []time.Duration{1500 * time.Millisecond})
	rowsAre(t, columnOf(t, arrow.PrimitiveTypes.Int8, 3, nil), []scanned{{"int64 3"}, {"<nil> <nil>"}})
	rowsAre(t, columnOf(t, arrow.Null, nil), []*time.Time{nil})
}

func TestRowsRefuseMismatchesFirst(t *testing.T) {
	f := fileOfColumns(t, tf.String("city").With(), tf.Int32("ab").With(), tf.Int32("AB").With(),
		tf.List("stops", tf.Group("e", tf.Leaf("lat", thriftgen.Type_DOUBLE))).With(),
		tf.Int64("at").Converted(thriftgen.ConvertedType_TIMESTAMP_MICROS).With())
	type trip struct{ City int }
	rowsFail[trip](t, f, 0, `field trip.City (int), column "city"`, "utf8")
	rowsFail[struct{ Citty string }](t, f, 0, "field Citty", `parquet:"city"`)
	rowsFail[struct{ Ab int }](t, f, 0, `both "ab" and "AB"`)
	rowsFail[struct{ Stops []struct{ Lat int } }](t, f, 0, "field Stops.Lat", `column "stops.lat"`)
	rowsFail[struct{ Stops []struct{ Lon float64 } }](t, f, 0, "field Stops.Lon")
	rowsFail[struct{ City time.Time }](t, f, 0, "time.Time")
	rowsFail[struct {
		At int64 `parquet:"at,timestamp(millisecond)"`
	}](t, f, 0, "timestamp[us")
	rowsFail[int](t, f, 0, "5 columns")
	rowsAre[struct{ AB int }](t, f, nil)
}

func TestRowsNameTheRowThatDoesNotFit(t *testing.T) {
	const bad = 2500
	f := fileOfBytes(t, tf.File{GroupRows: 1000, Columns: []tf.Column{
		tf.Int64("late").With(tf.Series(3000, func(i int) any { return 1000 * (i / (bad + 1)) })...),
		tf.List("v", tf.Int32("e").Optional()).With(tf.Series(3000, func(i int) any { return map[bool]of{true: {1, nil}, false: {1, 2}}[i == bad] })...),
	}}.Bytes())
	rowsFail[struct {
		Late int8
		V    []int
	}](t, f, bad, "row 2500", "field V", "null")
	rowsFail[struct{ V [2]int }](t, f, bad, "row 2500", "null")
	rowsFail[struct{ V [3]int }](t, f, 0, "row 0", "a list of 2")
	rowsFail[struct{ Late int8 }](t, f, bad+1, "row 2501", "1000")

	p := arrow.PrimitiveTypes
	rowsFail[uint64](t, columnOf(t, p.Int64, 0, -1), 1, "-1")
	rowsFail[int64](t, columnOf(t, p.Uint64, uint64(1), uint64(1<<63)), 1, "9223372036854775808")
	rowsFail[float64](t, columnOf(t, p.Int64, math.MinInt64, 1<<53, 1<<53+1), 2, "9007199254740993")
	rowsFail[float64](t, columnOf(t, p.Int64, math.MaxInt64), 0, "row 0")
	rowsFail[float32](t, columnOf(t, p.Float64, 0.1, math.Inf(1), 1e300), 2, "1e+300")
	rowsFail[time.Duration](t, columnOf(t, arrow.FixedWidthTypes.Duration_s, 1, 1<<40), 1, "row 1")
	rowsFail[netip.Addr](t, columnOf(t, arrow.BinaryTypes.String, "::1", "nowhere"), 1, "row 1", "nowhere")
}

// The scan's buffers are reused, and poisoned, long before the last row.
func TestRowsThatAreKeptStayValid(t *testing.T) {
	type row struct {
		Text  string
		Bytes []byte `parquet:"text"`
		List  []int32
	}
	const n = 5000
	text := func(i int) string { return strings.Repeat(fmt.Sprint(i), i%40) }
	f := fileOfBytes(t, tf.File{GroupRows: 700, Columns: []tf.Column{
		tf.String("text").With(tf.Series(n, func(i int) any { return text(i) })...),
		tf.List("list", tf.Int32("e")).With(tf.Series(n, func(i int) any { return tf.Series(i%30, func(int) any { return i }) })...),
	}}.Bytes())
	for _, layout := range []reader.ScanOption{reader.ReuseBuffers(), reader.StringViews(), reader.Dictionaries("text")} {
		rows, err := typedRows[row](t, f, layout)
		require.NoError(t, err)
		require.Len(t, rows, n)
		runtime.GC()
		for i, r := range rows {
			_, _ = append(r.List, -1), append(r.Bytes, '!')
			require.Equal(t, [2]string{text(i), text(i)}, [2]string{r.Text, string(r.Bytes)})
			require.Len(t, r.List, i%30)
			for _, v := range r.List {
				require.Equal(t, int32(i), v)
			}
		}
	}
	for range reader.Rows[row](t.Context(), f) {
		break // which must leave no goroutine
	}
}

func TestRowsOfADataset(t *testing.T) {
	dir := t.TempDir()
	for name, columns := range map[string][]tf.Column{
		"year=1/a.parquet": {tf.Int32("id").With(1), tf.String("conflicting").With("a")},
		"year=2/a.parquet": {tf.Int64("id").With(2), tf.Int32("conflicting").With(0), tf.Group("extra", tf.String("note")).With(of{"new"})},
		"year=3/a.parquet": {tf.Int64("id").With(3)},
	} {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o777))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), tf.File{Columns: columns}.Bytes(), 0o666))
	}
	d, err := reader.OpenDataset(t.Context(), []string{dir})
	require.NoError(t, err)
	defer d.Close()
	type extra struct{ Note string }
	type row struct {
		ID, Year int
		Extra    *extra
	}
	rowsAre(t, d, []row{{1, 1, nil}, {2, 2, &extra{"new"}}, {3, 3, nil}})
	rowsAre(t, d, []row{{1, 1, nil}}, whereText(t, "year = 1"))
	rowsAre(t, d, []struct{ ID int }{{3}, {2}}, reader.OrderBy("year DESC"), reader.Limit(2))
	rowsAre[row](t, d, nil, whereText(t, "year = 9"))
	rowsAre(t, d, []struct{ File string }{{d.Files()[2]}}, reader.FileNames("file"), reader.Offset(2))
	rowsFail[struct{ Yeer int }](t, d, 0, "field Yeer", `"year"`)
}

// sameShape compares a value of Rows with the array that it came from.
func sameShape(t *testing.T, got any, a arrow.Array, i int) {
	t.Helper()
	if a.IsNull(i) || a.DataType().ID() == arrow.NULL {
		require.Nil(t, got)
		return
	}
	switch a := a.(type) {
	case *array.Struct:
		for k, field := range a.DataType().(*arrow.StructType).Fields() {
			sameShape(t, got.(map[string]any)[field.Name], a.Field(k), i)
		}
	case *array.Map:
		require.NotNil(t, got)
	case array.ListLike:
		from, to := a.ValueOffsets(i)
		require.Len(t, got, int(to-from))
		for k, element := range got.(of) {
			sameShape(t, element, a.ListValues(), int(from)+k)
		}
	case *array.Dictionary:
		sameShape(t, got, a.Dictionary(), a.GetValueIndex(i))
	default:
		switch got.(type) {
		case time.Time, time.Duration, float32, float64:
		case string, []byte:
			if !arrow.IsDecimal(a.DataType().ID()) {
				require.Equal(t, tf.Values(a)[i], fmt.Sprintf("%s", got))
			}
		default:
			require.Equal(t, a.ValueStr(i), fmt.Sprint(got))
		}
	}
}

func TestRowsOfRandomFiles(t *testing.T) {
	for seed := range 150 {
		r := tf.Seeded(seed)
		f := fileOfBytes(t, tf.RandomFile(r, tf.RandomSchema(r, 3, true), 30).Bytes())
		rows, err := typedRows[map[string]any](t, f)
		if err != nil {
			require.ErrorContains(t, err, "(time.Duration)", "only a duration may be too long for Go")
			continue
		}
		require.NoError(t, withScan(t, f, nil, func(scan *reader.Scan) error {
			for scan.Next() {
				batch := array.RecordToStructArray(scan.RecordBatch())
				for i := range batch.Len() {
					sameShape(t, rows[i], batch, i)
				}
				rows = rows[batch.Len():]
				batch.Release()
			}
			return scan.Err()
		}).err, seed)
		require.Empty(t, rows, seed)
	}
}

func TestAnErrorOfRowsGivesItsColumn(t *testing.T) {
	_, err := typedRows[int8](t, columnOf(t, arrow.PrimitiveTypes.Int32, 1, 300))
	var placed *reader.Error
	require.ErrorAs(t, err, &placed)
	assert.Equal(t, "v", placed.Column)
}
