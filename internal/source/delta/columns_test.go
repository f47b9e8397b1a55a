package delta_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	tt "github.com/chevron/chevron/internal/testing/tabletest"
	"github.com/chevron/chevron/internal/testing/testfile"
	"github.com/chevron/chevron/reader"
	"github.com/chevron/chevron/thriftgen"
)

// column returns a file with the column v, from JSON.
func column(t *testing.T, typ arrow.DataType, values string) testfile.File {
	a, _, err := array.FromJSON(memory.DefaultAllocator, typ, strings.NewReader(values))
	require.NoError(t, err)
	schema := arrow.NewSchema([]arrow.Field{{Name: "v", Type: typ, Nullable: true}}, nil)
	file := testfile.FromArrow(array.NewRecordBatch(schema, []arrow.Array{a}, int64(a.Len())))
	file.ArrowSchema = nil
	return file
}

func TestColumnMapping(t *testing.T) {
	mapped := func(name string, typ any, id int, physical string) object {
		return tt.Field(name, typ, object{"delta.columnMapping.id": id, "delta.columnMapping.physicalName": physical})
	}
	// The file's names and its ids disagree, and the table's names are each other's physical ones.
	file := testfile.File{Columns: []testfile.Column{
		testfile.Int64("a").ID(2).With(int64(10)), testfile.Int64("b").ID(1).With(int64(20)),
		testfile.Group("s", testfile.Int64("x").ID(5), testfile.Int64("y").ID(4)).ID(3).With([]any{int64(30), int64(40)}),
		testfile.Int64("again").ID(6).With(int64(50)),
	}}
	schema := tt.Struct(mapped("b", "long", 1, "a"), mapped("a", "long", 2, "b"),
		mapped("point", tt.Struct(mapped("y", "long", 4, "x")), 3, "s"), mapped("again", "long", 7, "col-7"))
	for mode, want := range map[string][2]string{"name": {"[[10 20 [30] <nil>]]", "b = 10 AND point.y = 30"}, "id": {"[[20 10 [40] <nil>]]", "b = 20 AND point.y = 40"}} {
		d := tt.NewDelta(t, t.TempDir())
		d.Commit(tt.Protocol("columnMapping"), tt.Metadata(schema, nil, "delta.columnMapping.mode="+mode), d.Add("f.parquet", file))
		table := tt.Open(t, d.Root)
		assert.Equal(t, want[0], tt.Text(t, table), mode)
		assert.Equal(t, want[0], tt.Text(t, table, tt.Where(t, want[1]+" AND again IS NULL")), mode)
		assert.Equal(t, want[0], fmt.Sprint(tt.BySplits(t, table)), mode)
	}
}

func TestPartitionValues(t *testing.T) {
	for _, c := range [][4]string{
		{"string", "007", "007", "p = '007'"}, {"byte", "-3", "-3", "p < 0"}, {"boolean", "true", "true", "p"},
		{"float", "0.1", "0.1", "p = 0.1"}, {"double", "-Infinity", "-Inf", "p < 0"}, {"decimal(5,2)", "1.5E+1", "1500", "p = 15"},
		{"date", "1970-01-03", "2", "p = '1970-01-03'"}, {"binary", "\u0001a", "\x01a", "p IS NOT NULL"},
		{"binary", `\u0061\u00FF`, "a\xff", "p = X'61ff'"},
		{"timestamp", "1970-01-01T01:00:00.000002+01:00", "2", "p > '1970-01-01'"}, {"timestamp_ntz", "1970-01-01 00:00:01", "1000000", "p > '1970-01-01'"},
	} {
		d := tt.NewDelta(t, t.TempDir())
		stale := testfile.File{Columns: []testfile.Column{testfile.Int64("id").With(int64(1)), testfile.Int64("p").With(int64(9))}}
		d.Commit(tt.Protocol(), tt.Metadata(tt.Struct(tt.Field("p", c[0]), tt.Field("id", "long")), []string{"p"}),
			d.Add("p=wrong/a.parquet", stale, object{"partitionValues": object{"p": c[1]}}),
			d.Add("q.parquet", ids(2), object{"partitionValues": object{"p": ""}}), d.Add("r.parquet", ids(3), object{"partitionValues": object{"p": nil}}))
		table := tt.Open(t, d.Root)
		assert.Equal(t, "[["+c[2]+" 1] [<nil> 2] [<nil> 3]]", tt.Text(t, table), c[0])
		rows, stats, err := tt.Scan(t, table, tt.Where(t, c[3]), reader.Columns("id"))
		require.NoError(t, err)
		assert.Equal(t, "[[1]] 2", fmt.Sprint(rows, stats.FilesPruned), c[0])
		assert.Equal(t, "[[2]]", tt.Text(t, table, tt.Where(t, "p IS NULL AND id = 2 OR id = 7"), reader.Columns("id")), c[0])
	}
}

func TestNarrowerFiles(t *testing.T) {
	micros := &arrow.TimestampType{Unit: arrow.Microsecond}
	for _, c := range []struct {
		stored               arrow.DataType
		values, typ          string
		all, where, filtered string
	}{
		{arrow.PrimitiveTypes.Int8, "[1, -2]", "long", "[[1] [-2]]", "v < 1000000", "[[1] [-2]]"},
		{arrow.PrimitiveTypes.Int32, "[1, 2]", "double", "[[1] [2]]", "v > 1.5", "[[2]]"},
		{arrow.PrimitiveTypes.Int32, "[1, null]", "short", "[[1] [<nil>]]", "v = 1", "[[1]]"},
		{arrow.PrimitiveTypes.Int64, "[-1, 2]", "integer", "[[-1] [2]]", "v < 0", "[[-1]]"},
		{arrow.PrimitiveTypes.Uint32, "[1, 2147483647]", "integer", "[[1] [2147483647]]", "v > 1", "[[2147483647]]"},
		{arrow.PrimitiveTypes.Uint64, "[1, null]", "long", "[[1] [<nil>]]", "v > -1", "[[1]]"},
		{&arrow.FixedSizeBinaryType{ByteWidth: 2}, `["YWI=", null, "Y2Q="]`, "binary", "[[ab] [<nil>] [cd]]", "v > 'b' OR V = 'abc'", "[[cd]]"},
		{arrow.PrimitiveTypes.Float64, "[0.1, 0.10000000001, 2]", "float", "[[0.1] [0.1] [2]]", "v = 0.1", "[[0.1] [0.1]]"},
		{&arrow.Decimal128Type{Precision: 20, Scale: 1}, `["1.5"]`, "decimal(3,1)", "[[15]]", "v = 1.5", "[[15]]"},
		{arrow.PrimitiveTypes.Int64, "[1, 2]", "decimal(22,1)", "[[10] [20]]", "v >= 1.1", "[[20]]"},
		{&arrow.Decimal128Type{Precision: 4, Scale: 1}, `["1.5"]`, "decimal(9,3)", "[[1500]]", "v = 1.5", "[[1500]]"},
		{arrow.FixedWidthTypes.Date32, "[1, 2, null]", "timestamp_ntz", "[[86400000000] [172800000000] [<nil>]]", "v > '1970-01-02 12:00:00'", "[[172800000000]]"},
		{micros, "[1, 2]", "timestamp", "[[1] [2]]", "v = '1970-01-01 01:00:00.000002+01:00'", "[[2]]"},
		{&arrow.TimestampType{Unit: arrow.Nanosecond, TimeZone: "UTC"}, "[1999, -1]", "timestamp", "[[1] [-1]]", "v = '1970-01-01 00:00:00.000001'", "[[1]]"},
	} {
		d := tt.NewDelta(t, t.TempDir())
		d.Commit(tt.Protocol("typeWidening"), tt.Metadata(tt.Struct(tt.Field("V", c.typ)), nil), d.Add("f.parquet", column(t, c.stored, c.values)))
		table := tt.Open(t, d.Root)
		assert.Equal(t, c.all, tt.Text(t, table), "%s as %s", c.stored, c.typ)
		assert.Equal(t, c.filtered, tt.Text(t, table, tt.Where(t, "V"+c.where[1:])), "%s as %s", c.stored, c.typ)
	}
	for typ, file := range map[string]testfile.File{
		"byte": column(t, arrow.PrimitiveTypes.Int32, "[300]"), "integer": column(t, arrow.PrimitiveTypes.Uint32, "[2147483648]"),
		"long": column(t, arrow.PrimitiveTypes.Uint64, `["9223372036854775808"]`),
	} {
		d := tt.NewDelta(t, t.TempDir())
		d.Commit(tt.Protocol(), tt.Metadata(tt.Struct(tt.Field("v", typ)), nil), d.Add("f.parquet", file))
		assert.ErrorIs(t, tt.Error(t, d.Root), reader.ErrConflict)
	}
}

func TestVariants(t *testing.T) {
	const noKeys, seven = "\x01\x00\x00", "\x14\x07\x00\x00\x00"
	whole := testfile.Group("v", testfile.Binary("value"), testfile.Binary("metadata")).Optional().With([]any{seven, noKeys})
	shredded := testfile.Group("v", testfile.Binary("metadata"), testfile.Binary("value").Optional(), testfile.Int32("typed_value").Optional()).Optional()
	d := tt.NewDelta(t, t.TempDir())
	file := func(c testfile.Column) testfile.File { return testfile.File{Columns: []testfile.Column{c}} }
	d.Commit(tt.Protocol("variantType", "variantShredding"), tt.Metadata(tt.Struct(tt.Field("v", "variant")), nil), d.Add("a.parquet", file(whole)),
		d.Add("b.parquet", file(shredded.Logical(thriftgen.LogicalType{VARIANT: &thriftgen.VariantType{}}).With([]any{noKeys, nil, int64(7)}))),
		d.Add("c.parquet", file(shredded.With([]any{noKeys, nil, int64(7)}))))
	table := tt.Open(t, d.Root)
	rows, _, err := tt.Scan(t, table)
	require.NoError(t, err)
	one := []any{[]any{noKeys, seven}}
	assert.Equal(t, []any{one, one, one}, rows)
	rows, _, err = tt.Scan(t, table, reader.Columns("v.value"), tt.Where(t, "v.value IS NOT NULL"))
	require.NoError(t, err)
	one = []any{[]any{seven}}
	assert.Equal(t, []any{one, one, one}, rows)
}

// Each file has one row, which its statistics describe as some writer does.
func TestLooseStatistics(t *testing.T) {
	prefix := strings.Repeat("p", 32)
	utc := &arrow.TimestampType{Unit: arrow.Microsecond, TimeZone: "UTC"}
	wasFloat := object{"delta.typeChanges": []any{object{"fromType": "float", "toType": "double"}}}
	nan := testfile.File{Columns: []testfile.Column{testfile.Leaf("v", thriftgen.Type_DOUBLE).With(math.NaN())}}
	for _, c := range []struct {
		field              object
		file               testfile.File
		low, high          any
		matching, excluded string
	}{
		{tt.Field("v", "string"), column(t, arrow.BinaryTypes.String, `["`+prefix+`z"]`), prefix, prefix, "v = '" + prefix + "z'", "v = 'q'"},
		{tt.Field("v", "string"), column(t, arrow.BinaryTypes.String, `["`+prefix+`😀"]`), prefix, prefix + "\uFFFD", "v = '" + prefix + "😀'", "v < 'p'"},
		{tt.Field("v", "timestamp"), column(t, utc, "[1999]"), "1970-01-01T00:00:00.001Z", "1970-01-01T01:00:00.001+01:00",
			"v = '1970-01-01 00:00:00.001999'", "v >= '1970-01-01 00:00:00.002'"},
		{tt.Field("v", "decimal(30,0)"), column(t, &arrow.Decimal128Type{Precision: 30}, `["100000000000000000000001"]`), 1e23, 1e23,
			"v = 100000000000000000000001", "v < 99000000000000000000000"},
		{tt.Field("v", "double", wasFloat), column(t, arrow.PrimitiveTypes.Float32, "[3.4]"), 3.4, 3.4, "v > 3.4", "v > 3.5"},
		{tt.Field("v", "double"), nan, 1, 1, "v != 1", "v > 1"},
		{tt.Field("v", "long"), column(t, arrow.PrimitiveTypes.Int64, "[9007199254740993]"), 9007199254740993, 9007199254740993,
			"v = 9007199254740993", "v = 9007199254740992 OR v IS NULL"},
	} {
		d := tt.NewDelta(t, t.TempDir())
		stats := object{"numRecords": 1, "minValues": object{"v": c.low}, "maxValues": object{"v": c.high}, "nullCount": object{"v": 0}}
		d.Commit(tt.Protocol(), tt.Metadata(tt.Struct(c.field), nil), d.Add("f.parquet", c.file, object{"stats": string(tt.JSON(stats))}))
		table := tt.Open(t, d.Root)
		rows, _, err := tt.Scan(t, table, tt.Where(t, c.matching))
		require.NoError(t, err)
		assert.Len(t, rows, 1, c.matching)
		_, counters, err := tt.Scan(t, table, tt.Where(t, c.excluded))
		require.NoError(t, err)
		assert.EqualValues(t, 1, counters.FilesPruned, c.excluded)
	}
}

func TestDecimalStatisticsThatStopAtTheLimitsOfInt64(t *testing.T) {
	for value, recorded := range map[string]int64{"100000000000000000000001": math.MaxInt64, "-100000000000000000000001": math.MinInt64} {
		d := tt.NewDelta(t, t.TempDir())
		stats := object{"numRecords": 1, "minValues": object{"v": recorded}, "maxValues": object{"v": recorded}}
		file := column(t, &arrow.Decimal128Type{Precision: 30}, `["`+value+`"]`)
		d.Commit(tt.Protocol(), tt.Metadata(tt.Struct(tt.Field("v", "decimal(30,0)")), nil), d.Add("f.parquet", file, object{"stats": string(tt.JSON(stats))}))
		assert.Equal(t, "[["+value+"]]", tt.Text(t, tt.Open(t, d.Root), tt.Where(t, "v = "+value)))
	}
}
