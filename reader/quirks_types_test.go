package reader_test

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"math/big"
	"slices"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	tf "github.com/chevron/chevron/internal/testing/testfile"
	"github.com/chevron/chevron/reader"
	"github.com/chevron/chevron/reader/filter"
	"github.com/chevron/chevron/thriftgen"
)

func wheref(t *testing.T, format string, args ...any) reader.ScanOption {
	t.Helper()
	return whereText(t, fmt.Sprintf(format, args...))
}

func withKeyValues(pairs ...string) func(*thriftgen.FileMetaData) {
	return func(m *thriftgen.FileMetaData) {
		for pair := range slices.Chunk(pairs, 2) {
			m.KeyValueMetadata = append(m.KeyValueMetadata, &thriftgen.KeyValue{Key: "org.apache.spark." + pair[0], Value: &pair[1]})
		}
	}
}

// leastOf returns the least value of a column.
func leastOf(t *testing.T, f *reader.File, column string) (any, error) {
	t.Helper()
	groups, err := f.Aggregate(t.Context(), nil, []reader.Aggregate{reader.Min(column)})
	if err != nil {
		return nil, err
	}
	defer groups.Release()
	rows, err := tf.ReadAll(groups)
	require.NoError(t, err)
	return rows[0].(of)[0], nil
}

func TestLegacyCalendarAsSparkWritesIt(t *testing.T) {
	for name, perUnit := range map[string]int64{"int96": 1, "micros": 1, "millis": 1000} {
		f := fileAtPath(t, "testdata/types/spark_legacy_"+name+".parquet")
		o := scanRows(t, f, reader.Columns("t", "list", "t_micros", "d", "d_days", "local", "text"))
		require.NoError(t, o.err)
		require.Len(t, o.rows, 8)
		for _, row := range o.rows {
			v := row.(of)
			micros, text := v[2].(int64), v[6].(string)
			if name == "millis" && text == "1582-10-15 00:00:00" {
				continue // Spark rebased it in GMT, where it is a day that the legacy calendar lacks, and so stored the next
			}
			wall, err := time.Parse(time.DateTime, text)
			require.NoError(t, err)
			assert.Equal(t, of{micros / perUnit, of{micros / perUnit}, micros, v[4], v[4], wall.UnixMicro(), text}, v, name)
			scanRows(t, f, reader.Columns("text"), reader.Where(filter.Equal("t", time.UnixMicro(micros)))).is(t, asRows(text), name)
			scanRows(t, f, reader.Columns("text"), wheref(t, "d = '%s'", text[:10])).is(t, asRows(text), name)
		}
		assert.ElementsMatch(t, []string{"org.apache.spark.version", "org.apache.spark.sql.parquet.row.metadata"}, o.schema.Metadata().Keys(),
			"a copy of the rows must not be rebased again")
	}
}

func TestWhichFilesAreInTheLegacyCalendar(t *testing.T) {
	const stored, rebased, dayMicros = -719164, -719162, 86_400_000_000 // 0001-01-01
	int96 := binary.LittleEndian.AppendUint32(make([]byte, 8), 2440588+stored)
	for _, c := range []struct {
		writer      string
		pairs       []string
		date, int96 int
	}{
		{"", []string{"version", "2.4.8"}, rebased, rebased},
		{"", []string{"version", "3.0.3"}, stored, rebased},
		{"", []string{"version", "3.1.0"}, stored, stored},
		{"", []string{"version", "10.0.0"}, stored, stored},
		{"", []string{"version", "3.5.1", "legacyDateTime", ""}, rebased, stored},
		{"", []string{"version", "3.5.1", "legacyINT96", ""}, stored, rebased},
		{"parquet-mr version 1.8.3", []string{"sql.parquet.row.metadata", "{}"}, rebased, rebased},
		{"parquet-cpp-arrow version 25.0.0", []string{"sql.parquet.row.metadata", "{}"}, stored, stored},
		{"parquet-mr version 1.8.3", nil, stored, stored},
	} {
		f := tf.File{CreatedBy: c.writer, EditFooter: withKeyValues(c.pairs...), Columns: []tf.Column{
			tf.Int32("d").Converted(thriftgen.ConvertedType_DATE).With(stored),
			tf.Int64("t").Converted(thriftgen.ConvertedType_TIMESTAMP_MICROS).With(stored * dayMicros),
			tf.Leaf("i", thriftgen.Type_INT96).With(int96),
		}}
		o := scanBytes(t, f.Bytes(), reader.Int96Unit(arrow.Microsecond)).is(t, of{of{c.date, c.date * dayMicros, c.int96 * dayMicros}}, c)
		if version, ok := o.schema.Metadata().GetValue("org.apache.spark.version"); ok {
			assert.NotContains(t, []string{"2.4.8", "3.0.3"}, version)
		}
	}
}

// The Julian 1000-02-29 and the day after both become 1000-03-01, which puts their hours out of order.
func TestFiltersOnTheLegacyCalendar(t *testing.T) {
	const leapDay, hourMillis, rows = -354221, 3_600_000, 40
	day := func(i int) int { return leapDay - 2 + i/4 + i/20*370_000 }
	columns := []tf.Column{
		tf.Int32("d").Converted(thriftgen.ConvertedType_DATE).With(tf.Series(rows, func(i int) any { return day(i) })...),
		tf.Int64("t").Converted(thriftgen.ConvertedType_TIMESTAMP_MILLIS).With(tf.Series(rows, func(i int) any { return (24*day(i) + i%4*6) * hourMillis })...),
	}
	for _, encoding := range []thriftgen.Encoding{thriftgen.Encoding_PLAIN, thriftgen.Encoding_RLE_DICTIONARY, thriftgen.Encoding_DELTA_BINARY_PACKED} {
		f := fileOfBytes(t, tf.File{
			Columns: columns, GroupRows: 5, EditFooter: withKeyValues("version", "2.4.8"),
			Layout: tf.Layout{Encoding: encoding, PageValues: 3, PageIndex: true, Bloom: true},
		}.Bytes())
		all := scanRows(t, f).rows
		require.Equal(t, all[8].(of)[0], all[12].(of)[0])
		for column, name := range []string{"d", "t"} {
			for _, row := range all {
				value := row.(of)[column].(int64)
				literal := time.UnixMilli(value * []int64{24 * hourMillis, 1}[column]).UTC().Format(time.DateTime)
				for op, passes := range map[string]func(int64) bool{
					"=": func(v int64) bool { return v == value }, "<=": func(v int64) bool { return v <= value }, ">": func(v int64) bool { return v > value },
				} {
					want := slices.DeleteFunc(slices.Clone(all), func(row any) bool { return !passes(row.(of)[column].(int64)) })
					scanRows(t, f, wheref(t, "%s %s '%s'", name, op, literal)).is(t, want, name, op, literal)
				}
			}
			least, err := leastOf(t, f, name)
			require.NoError(t, err)
			assert.Equal(t, all[0].(of)[column], least)
			sorted := slices.SortedStableFunc(slices.Values(all), func(a, b any) int { return cmp.Compare(a.(of)[column].(int64), b.(of)[column].(int64)) })
			scanRows(t, f, reader.OrderBy(name), reader.Limit(11)).is(t, sorted[:11], name)
			assert.GreaterOrEqual(t, scanRows(t, f, wheref(t, "%s > '2030-01-01'", name)).stats.ByStatistics.RowGroups, int64(4))
		}
	}
}

// littleEndian96 returns seconds as a 12-byte count of a unit.
func littleEndian96(seconds int64, unit arrow.TimeUnit) string {
	count := new(big.Int).Mul(big.NewInt(seconds), big.NewInt(1e9/int64(unit.Multiplier())))
	stored := count.Mod(count, new(big.Int).Lsh(big.NewInt(1), 96)).FillBytes(make([]byte, 12))
	slices.Reverse(stored)
	return string(stored)
}

// timestamps96 describes a file of ascending timestamps.
func timestamps96(unit arrow.TimeUnit, seconds ...int64) tf.File {
	values := tf.Series(len(seconds), func(i int) any { return littleEndian96(seconds[i], unit) })
	node := tf.Fixed("v", 12).Logical(thriftgen.LogicalType{TIMESTAMP: &thriftgen.TimestampType{IsAdjustedToUTC: true, Unit: tf.Unit(unit)}})
	f := oneColumn(node.With(values...), tf.Layout{Bloom: true})
	f.EditFooter = func(m *thriftgen.FileMetaData) {
		m.RowGroups[0].Columns[0].MetaData.Statistics = &thriftgen.Statistics{MinValue: []byte(values[0].(string)), MaxValue: []byte(values[len(values)-1].(string))}
	}
	return f
}

func TestTimestampsOfTwelveBytes(t *testing.T) {
	const year1, year9999 int64 = -62135596800, 253402300799
	micros := fileOfBytes(t, timestamps96(arrow.Microsecond, year1, -1, 256, year9999).Bytes())
	o := scanRows(t, micros).is(t, asRows(year1*1e6, -1_000_000, 256_000_000, year9999*1e6))
	assert.Equal(t, "timestamp[us, tz=UTC]", o.schema.Field(0).Type.String())
	scanRows(t, micros, wheref(t, "v = '1969-12-31 23:59:59'")).is(t, asRows(-1_000_000))
	scanRows(t, micros, wheref(t, "v < '1970-01-01'")).is(t, asRows(year1*1e6, -1_000_000))
	assert.EqualValues(t, 1, scanRows(t, micros, wheref(t, "v = '2000-01-01'")).stats.ByBloom.RowGroups)

	near := fileOfBytes(t, timestamps96(arrow.Nanosecond, -1, 1).Bytes())
	scanRows(t, near).is(t, asRows(-1_000_000_000, 1_000_000_000))
	assert.EqualValues(t, 1, scanRows(t, near, wheref(t, "v > '2000-01-01'")).stats.ByStatistics.RowGroups)

	wide := timestamps96(arrow.Nanosecond, year1, 1, year9999)
	far := fileOfBytes(t, wide.Bytes())
	scanRows(t, far).is(t, wide.Rows())
	scanRows(t, far, wheref(t, "v = X'%x'", littleEndian96(1, arrow.Nanosecond))).is(t, wide.Rows()[1:2])
	for _, condition := range []string{"v > '2000-01-01'", "v = '1970-01-01 00:00:01'", "v < X'00'"} {
		require.ErrorContains(t, scanRows(t, far, wheref(t, "%s", condition)).err, "int96-unit")
	}
	_, err := leastOf(t, far, "v")
	require.ErrorContains(t, err, "int96-unit")
	scanRows(t, far, reader.Int96Unit(arrow.Second), wheref(t, "v IN ('0001-01-01', '9999-12-31 23:59:59')")).is(t, asRows(year1, year9999))

	wide.Layout.NoStatistics, wide.EditFooter = true, nil
	scanBytes(t, wide.Bytes()).fails(t, reader.ErrUnsupported, "int96-unit")
}

func TestBytesOfAnotherOrderAreNotOrdered(t *testing.T) {
	for _, node := range []tf.Node{tf.Fixed("v", 12).Converted(thriftgen.ConvertedType_INTERVAL), tf.Binary("v").Converted(99)} {
		f := fileOfBytes(t, oneColumn(tf.Group("s", node.Optional()).With(of{"twelve bytes"}, of{nil}), tf.Layout{}).Bytes())
		require.ErrorContains(t, scanRows(t, f, wheref(t, "s.v BETWEEN X'00' AND X'ff'")).err, "equality")
		scanRows(t, f, wheref(t, "s.v != X'00'")).is(t, asRows(of{"twelve bytes"}))
		scanRows(t, f, wheref(t, "s.v IS NULL")).is(t, asRows(of{nil}))
		require.ErrorContains(t, scanRows(t, f, reader.OrderBy("s.v")).err, "stand for")
		_, err := leastOf(t, f, "s.v")
		require.ErrorContains(t, err, "its bytes stand for")
	}
}

func TestPolarsIntegersOf128Bits(t *testing.T) {
	f := fileAtPath(t, "testdata/types/polars_int128.parquet")
	for _, c := range []struct{ column, shape, where, want, least string }{
		{"a", "decimal256(39, 0)", "a > 1", "[[255] [256] [170141183460469231731687303715884105727]]", "-170141183460469231731687303715884105728"},
		{"s", "decimal(38, 0)", "s BETWEEN -5 AND 3", "[[-5] [3] [1] [0]]", "-10000000000000000000000000000000000000"},
		{"u", "decimal256(39, 0)", "u > 255", "[[256] [170141183460469231731687303715884105728] [340282366920938463463374607431768211455]]", "0"},
		{"su", "decimal(38, 0)", "su IN (256, 7)", "[[256] [7]]", "0"},
		{"l", "large_list[decimal256(39, 0)?]", "a = 0", "[[[1 -256]]]", ""},
	} {
		o := scanRows(t, f, reader.Columns(c.column), wheref(t, "%s", c.where))
		require.NoError(t, o.err)
		assert.Equal(t, c.shape, shapeOf(o.schema.Field(0).Type))
		assert.Equal(t, c.want, fmt.Sprint(o.rows))
		if c.least != "" {
			least, err := leastOf(t, f, c.column)
			require.NoError(t, err)
			assert.Equal(t, c.least, fmt.Sprint(least))
		}
	}
}

func TestDecimalsWithMoreDigitsThanDeclared(t *testing.T) {
	values := of{big.NewInt(5), big.NewInt(-1234567)}
	runSchemaCases(t, map[string]schemaCase{
		"INT32":            {column: tf.Int32("v").Decimal(5, 2).With(values...), shape: "decimal(10, 2)"},
		"INT64":            {column: tf.Int64("v").Decimal(5, 2).With(values...), shape: "decimal(19, 2)"},
		"3 bytes":          {column: tf.Fixed("v", 3).Decimal(5, 2).With(values...), shape: "decimal(7, 2)"},
		"any length":       {column: tf.Binary("v").Decimal(5, 2).With(values...), shape: "decimal(38, 2)"},
		"in a list":        {column: tf.List("v", tf.Int32("e").Decimal(5, 2)).With(values), shape: "[decimal(10, 2)]"},
		"hinted as narrow": {column: tf.Int32("v").Decimal(5, 2).With(values...), hint: &arrow.Decimal32Type{Precision: 5, Scale: 2}, shape: "decimal(10, 2)"},
		"past 128 bits":    {column: tf.Binary("v").Decimal(38, 0).With(new(big.Int).Lsh(big.NewInt(1), 200)), shape: "decimal256(76, 0)"},
	})
	f := tf.File{Columns: []tf.Column{tf.Fixed("v", 4).Decimal(5, 2).With(values...)}, GroupRows: 1, Layout: tf.Layout{Bloom: true}}
	scanBytes(t, f.Bytes(), wheref(t, "v = -12345.67")).is(t, asRows(values[1]))
	f.Layout.NoStatistics = true
	scanBytes(t, f.Bytes()).fails(t, reader.ErrCorrupt, "more digits")
}

func TestOldNullType(t *testing.T) {
	runSchemaCases(t, map[string]schemaCase{"INT32": {column: tf.Int32("v").Converted(24).Optional().With(nil, nil), shape: "null"}})
}

func TestSparkVariantsWithoutAnnotation(t *testing.T) {
	f := fileAtPath(t, "testdata/types/spark_variant.parquet")
	o := scanRows(t, f, reader.Unshred(), reader.Columns("v", "plain", "s", "l", "m"))
	require.NoError(t, o.err)
	const whole = "{metadata binary, value binary}"
	assert.Equal(t, "{v "+whole+"?, plain {value binary, metadata binary}, s {n int32, v "+whole+"?}, l ["+whole+"?], m map[utf8]"+whole+"?}",
		shapeOf(arrow.StructOf(o.schema.Fields()...)))

	shredded := scanRows(t, fileAtPath(t, "testdata/types/spark_shredded.parquet"), reader.Unshred(), reader.Columns("v"))
	require.NoError(t, shredded.err)
	assert.Equal(t, whole, shapeOf(shredded.schema.Field(0).Type))
	assert.Equal(t, o.rows[2].(of)[:1], shredded.rows[2])
}

func TestTimesLieWithinADay(t *testing.T) {
	node := tf.Int32("v").Converted(thriftgen.ConvertedType_TIME_MILLIS)
	ends := fileOfBytes(t, oneColumn(node.With(0, 86_400_000), tf.Layout{}).Bytes())
	require.NoError(t, withScan(t, ends, nil, func(scan *reader.Scan) error {
		require.True(t, scan.Next())
		assert.Equal(t, of{int64(0), int64(86_400_000)}, tf.Values(scan.RecordBatch().Column(0)))
		return nil
	}).err)
	for _, outside := range []int{-1, 86_400_001} {
		scanBytes(t, oneColumn(node.With(outside), tf.Layout{}).Bytes()).fails(t, reader.ErrCorrupt, "outside the day")
	}
}

func TestLevelsThatContradictEachOther(t *testing.T) {
	// Both become one row, in which a null list goes on, or a list goes on with a null list.
	for _, values := range []of{{nil, of{1}}, {of{1}, nil}} {
		f := oneColumn(tf.List("v", tf.Int32("e")).Optional().With(values...), tf.Layout{EditPage: func(p *tf.Page) {
			runs := tf.Runs([]uint64{0, 1}, 1, nil)
			p.Rep = append(binary.LittleEndian.AppendUint32(nil, uint32(len(runs))), runs...)
		}})
		f.EditFooter = func(m *thriftgen.FileMetaData) { m.NumRows, m.RowGroups[0].NumRows = 1, 1 }
		scanBytes(t, f.Bytes()).fails(t, reader.ErrCorrupt, "levels")
	}
}

func TestADamagedAnnotationStaysInItsColumn(t *testing.T) {
	// The decimal's precision, field 2 after a scale of 11, becomes a field that nobody knows.
	data := tf.File{Columns: []tf.Column{
		tf.Int32("id").With(1), tf.Int64("v").Logical(thriftgen.LogicalType{DECIMAL: &thriftgen.DecimalType{Scale: 11, Precision: 17}}).With(5),
	}}.Bytes()
	data = bytes.Replace(data, []byte{0x15, 22, 0x15, 34}, []byte{0x15, 22, 0x75, 34}, 1)
	scanBytes(t, data, reader.Columns("id")).is(t, asRows(1))
	scanBytes(t, data).fails(t, reader.ErrCorrupt, `"v"`, "decimal")
	described, err := fileOfBytes(t, data).Schema()
	require.NoError(t, err)
	assert.Equal(t, "{id int32, v null?}", shapeOf(arrow.StructOf(described.Fields()...)))
	assert.Contains(t, described.Field(1).Metadata.ToMap()["chevron:unreadable"], "decimal")
}
