package reader_test

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/big"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/float16"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	tf "github.com/chevron/chevron/internal/testing/testfile"
	"github.com/chevron/chevron/reader"
	"github.com/chevron/chevron/thriftgen"
)

// shapeOf writes a type briefly, with "?" after what is nullable.
func shapeOf(dt arrow.DataType) string {
	field := func(f arrow.Field) string {
		if f.Nullable {
			return shapeOf(f.Type) + "?"
		}
		return shapeOf(f.Type)
	}
	switch t := dt.(type) {
	case *arrow.StructType:
		var fields []string
		for _, f := range t.Fields() {
			fields = append(fields, f.Name+" "+field(f))
		}
		return "{" + strings.Join(fields, ", ") + "}"
	case *arrow.MapType:
		return "map[" + field(t.KeyField()) + "]" + field(t.ItemField())
	case *arrow.FixedSizeListType:
		return fmt.Sprintf("[%d %s]", t.Len(), field(t.ElemField()))
	case *arrow.ListType:
		return "[" + field(t.ElemField()) + "]"
	case arrow.ListLikeType:
		return t.Name() + "[" + field(t.ElemField()) + "]"
	}
	return dt.String()
}

type of = []any

// schemaCase is a column, and what it reads as.
type schemaCase struct {
	column tf.Column
	shape  string
	want   of             // nil for the column's own values
	hint   arrow.DataType // in ARROW:schema
	writer string
}

func runSchemaCases(t *testing.T, cases map[string]schemaCase) {
	t.Helper()
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			f := oneColumn(c.column, tf.Layout{PageValues: 2})
			f.CreatedBy = c.writer
			if c.hint != nil {
				f.ArrowSchema = arrow.NewSchema([]arrow.Field{{Name: c.column.Element.Name, Type: c.hint, Nullable: true}}, nil)
			}
			if c.want == nil {
				c.want = c.column.Values
			}
			o := scanBytes(t, f.Bytes()).is(t, asRows(c.want...))
			assert.Equal(t, c.shape, shapeOf(o.schema.Field(0).Type))
		})
	}
}

func TestEveryShapeOfList(t *testing.T) {
	x, y := tf.Int32("x"), tf.String("y").Optional()
	runSchemaCases(t, map[string]schemaCase{
		"the child is a primitive": {column: tf.ListOf("v", x).Optional().With(of{1, 2}, nil, of{}), shape: "[int32]"},
		"the child has several fields": {
			column: tf.ListOf("v", tf.Group("list", x, y)).With(of{of{1, "a"}, of{2, nil}}, of{}), shape: "[{x int32, y utf8?}]",
		},
		"the child's field is repeated": {
			column: tf.ListOf("v", tf.Group("list", x.Repeated())).With(of{of{of{1, 2}}, of{of{}}}, of{}), shape: "[{x [int32]}]",
		},
		"the child is a list":      {column: tf.ListOf("v", tf.ListOf("array", x)).With(of{of{1, 2}, of{}}, of{}), shape: "[[int32]]"},
		"the child is named array": {column: tf.ListOf("v", tf.Group("array", y)).With(of{of{"a"}, of{nil}}), shape: "[{y utf8?}]"},
		"an array of DuckDB 1.1":   {column: tf.ListOf("v", tf.Wrapper("array", y)).With(of{"a", nil}), writer: "DuckDB version v1.1.3", shape: "[utf8?]"},
		"the child is a tuple":     {column: tf.ListOf("v", tf.Group("v_tuple", y)).With(of{of{"a"}, of{nil}}), shape: "[{y utf8?}]"},
		"another list's tuple":     {column: tf.ListOf("v", tf.Wrapper("w_tuple", y)).With(of{"a", nil}), shape: "[utf8?]"},
		"three levels, any names":  {column: tf.ListOf("v", tf.Wrapper("bag", x)).Optional().With(of{1}, nil), shape: "[int32]"},
		"a bare repeated leaf":     {column: x.Repeated().With(of{1, 2}, of{}, of{3}), shape: "[int32]"},
		"a bare repeated group": {
			column: tf.Group("v", tf.Group("g", x.Repeated(), y).Repeated()).Optional().With(of{of{of{of{1}, "a"}}}, nil, of{of{}}),
			shape:  "{g [{x [int32], y utf8?}]}",
		},
	})
}

func TestEveryShapeOfMap(t *testing.T) {
	key, value := tf.String("key"), tf.Int32("value").Optional()
	rows := of{of{of{"a", 1}, of{"a", nil}}, nil, of{}}
	withEntries := func(outer thriftgen.ConvertedType, entries tf.Node) tf.Column {
		return tf.Wrapper("m", entries.Repeated()).Converted(outer).Optional().With(rows...)
	}
	const keyValue, shape = thriftgen.ConvertedType_MAP_KEY_VALUE, "map[utf8]int32?"
	runSchemaCases(t, map[string]schemaCase{
		"other names":           {column: tf.Map("m", tf.String("value"), tf.Int32("key").Optional()).Optional().With(rows...), shape: shape},
		"MAP_KEY_VALUE outside": {column: withEntries(keyValue, tf.Group("map", key, value)), shape: shape},
		"MAP_KEY_VALUE inside":  {column: withEntries(thriftgen.ConvertedType_MAP, tf.Group("map", key, value).Converted(keyValue)), shape: shape},
		"optional keys":         {column: tf.Map("m", key.Optional(), value).Optional().With(rows...), shape: shape},
		"no value field":        {column: tf.Map("m", key).With(of{of{"a"}, of{"b"}}, of{}), shape: "[utf8]", want: of{of{"a", "b"}, of{}}},
		"keys that are structs": {column: tf.Map("m", tf.Group("key", value), value).With(of{of{of{nil}, 1}}), shape: "map[{value int32?}]int32?"},
	})
	for _, column := range []tf.Column{
		tf.Map("m", key.Optional(), value).With(of{of{nil, 1}}),
		tf.Map("m", tf.Int32("key").Logical(thriftgen.LogicalType{UNKNOWN: &thriftgen.NullType{}}), value).With(of{of{0, 1}}),
	} {
		scanBytes(t, oneColumn(column, tf.Layout{}).Bytes()).fails(t, reader.ErrUnsupported, "null key")
	}
}

func TestConvertedTypesAlone(t *testing.T) {
	cases := map[string]schemaCase{}
	for _, c := range []struct {
		node      tf.Node
		converted thriftgen.ConvertedType
		shape     string
		value     any
	}{
		{tf.Binary("v"), thriftgen.ConvertedType_UTF8, "utf8", "é"},
		{tf.Binary("v"), thriftgen.ConvertedType_JSON, "utf8", "{}"},
		{tf.Binary("v"), thriftgen.ConvertedType_ENUM, "binary", "RED"},
		{tf.Binary("v"), thriftgen.ConvertedType_BSON, "binary", "\xff"},
		{tf.Fixed("v", 12), thriftgen.ConvertedType_INTERVAL, "fixed_size_binary[12]", "\x01\x00\x00\x00\x02\x00\x00\x00\xff\xff\xff\xff"},
		{tf.Int32("v"), thriftgen.ConvertedType_DATE, "date32", -1},
		{tf.Int32("v"), thriftgen.ConvertedType_TIME_MILLIS, "time32[ms]", 5},
		{tf.Int64("v"), thriftgen.ConvertedType_TIME_MICROS, "time64[us]", 5},
		{tf.Int64("v"), thriftgen.ConvertedType_TIMESTAMP_MILLIS, "timestamp[ms, tz=UTC]", -5},
		{tf.Int64("v"), thriftgen.ConvertedType_TIMESTAMP_MICROS, "timestamp[us, tz=UTC]", -5},
		{tf.Int32("v"), thriftgen.ConvertedType_INT_8, "int8", -128},
		{tf.Int32("v"), thriftgen.ConvertedType_INT_16, "int16", -32768},
		{tf.Int32("v"), thriftgen.ConvertedType_INT_32, "int32", math.MinInt32},
		{tf.Int64("v"), thriftgen.ConvertedType_INT_64, "int64", math.MinInt64},
		{tf.Int32("v"), thriftgen.ConvertedType_UINT_8, "uint8", uint64(255)},
		{tf.Int32("v"), thriftgen.ConvertedType_UINT_16, "uint16", uint64(65535)},
		{tf.Int32("v"), thriftgen.ConvertedType_UINT_32, "uint32", uint64(math.MaxUint32)},
		{tf.Int64("v"), thriftgen.ConvertedType_UINT_64, "uint64", uint64(math.MaxUint64)},
	} {
		cases[c.converted.String()] = schemaCase{column: c.node.Converted(c.converted).Optional().With(nil, c.value), shape: c.shape}
	}
	runSchemaCases(t, cases)
}

func TestLogicalTypes(t *testing.T) {
	type logical = thriftgen.LogicalType
	local := logical{TIMESTAMP: &thriftgen.TimestampType{Unit: tf.Unit(arrow.Microsecond)}}
	null, pair := logical{UNKNOWN: &thriftgen.NullType{}}, tf.Group("v", tf.Binary("metadata"), tf.Binary("value"))
	runSchemaCases(t, map[string]schemaCase{
		"wins over the converted type": {
			column: tf.Int64("v").Converted(thriftgen.ConvertedType_TIMESTAMP_MICROS).Logical(local).With(1), shape: "timestamp[us]",
		},
		"FLOAT16":           {column: tf.Fixed("v", 2).Logical(logical{FLOAT16: &thriftgen.Float16Type{}}).With(float16.New(-1.5), float16.NaN()), shape: "float16"},
		"UUID":              {column: tf.Fixed("v", 16).Logical(logical{UUID: &thriftgen.UUIDType{}}).With("0123456789abcdef"), shape: "fixed_size_binary[16]"},
		"VARIANT":           {column: pair.Logical(logical{VARIANT: &thriftgen.VariantType{}}).With(of{"\x01\x00\x00", "\x00"}), shape: "{metadata binary, value binary}"},
		"FILE":              {column: tf.Group("v", tf.String("path").Optional()).Logical(logical{FILE: &thriftgen.FileType{}}).With(of{"a"}), shape: "{path utf8?}"},
		"GEOMETRY":          {column: tf.Binary("v").Logical(logical{GEOMETRY: &thriftgen.GeometryType{}}).With("\x01\xff"), shape: "binary"},
		"GEOGRAPHY":         {column: tf.Binary("v").Logical(logical{GEOGRAPHY: &thriftgen.GeographyType{}}).With("\x01\xff"), shape: "binary"},
		"UNKNOWN on bytes":  {column: tf.Binary("v").Logical(null).Optional().With(nil, nil, nil), shape: "null"},
		"UNKNOWN in a list": {column: tf.List("v", tf.Int64("e").Logical(null).Optional()).With(of{nil, nil}, of{}), shape: "[null?]"},
		"on the wrong type": {column: tf.Binary("v").Logical(local).With("\xff"), shape: "binary"},
	})
}

func TestDecimalsOnEveryPhysicalType(t *testing.T) {
	values := of{big.NewInt(-129), big.NewInt(0), big.NewInt(128), big.NewInt(-1), big.NewInt(99999)}
	noScale := tf.Int32("v").Decimal(5, 0)
	noScale.Element.Scale = nil
	huge := new(big.Int).Lsh(big.NewInt(-1), 200)
	runSchemaCases(t, map[string]schemaCase{
		"INT32":           {column: tf.Int32("v").Decimal(5, 2).With(values...), shape: "decimal(5, 2)"},
		"INT64":           {column: tf.Int64("v").Decimal(5, 2).With(values...), shape: "decimal(5, 2)"},
		"3 bytes":         {column: tf.Fixed("v", 3).Decimal(5, 2).With(values...), shape: "decimal(5, 2)"},
		"20 bytes":        {column: tf.Fixed("v", 20).Decimal(5, 2).With(values...), shape: "decimal(5, 2)"},
		"any length":      {column: tf.Binary("v").Decimal(5, 2).With(values...), shape: "decimal(5, 2)"},
		"no scale":        {column: noScale.With(values...), shape: "decimal(5, 0)"},
		"above 38 digits": {column: tf.Binary("v").Decimal(70, 2).With(huge, big.NewInt(-1)), shape: "decimal256(70, 2)"},
	})
	for _, node := range []tf.Node{tf.Binary("v"), tf.Fixed("v", 30)} {
		scanBytes(t, oneColumn(node.Decimal(38, 0).With(huge), tf.Layout{NoStatistics: true}).Bytes()).fails(t, reader.ErrCorrupt, `"v"`)
	}
}

func TestFastparquetStoresTimedeltasAsTimes(t *testing.T) {
	const writer = "fastparquet-python version 2025.12.0 (build 0)"
	times := tf.Int64("v").Converted(thriftgen.ConvertedType_TIME_MICROS)
	runSchemaCases(t, map[string]schemaCase{
		"below zero and past a day": {column: times.With(-1, 3*86_400_000_000), writer: writer, shape: "duration[us]"},
		"another writer's":          {column: times.With(1), shape: "time64[us]"},
	})
}

func TestArrowSchemaIsAHint(t *testing.T) {
	stamps := func(unit arrow.TimeUnit) tf.Column {
		return tf.NodeOf(arrow.Field{Name: "v", Type: &arrow.TimestampType{Unit: unit, TimeZone: "UTC"}}).With(3000)
	}
	text, int32s := tf.String("v").Optional().With("a", nil, "a long string, not inline", "a"), arrow.PrimitiveTypes.Int32
	lists := tf.List("v", tf.Int32("e").Optional()).Optional().With(of{1, nil}, nil, of{3, 4})
	runSchemaCases(t, map[string]schemaCase{
		"a time zone":   {column: stamps(arrow.Millisecond), hint: &arrow.TimestampType{Unit: arrow.Millisecond, TimeZone: "Asia/Tokyo"}, shape: "timestamp[ms, tz=Asia/Tokyo]"},
		"a duration":    {column: tf.Int64("v").With(7), hint: arrow.FixedWidthTypes.Duration_s, shape: "duration[s]"},
		"bare seconds":  {column: tf.Int64("v").With(7), hint: arrow.FixedWidthTypes.Timestamp_s, shape: "timestamp[s, tz=UTC]"},
		"a bare time":   {column: tf.Int32("v").With(7), hint: arrow.FixedWidthTypes.Time32s, shape: "time32[s]"},
		"a bare date64": {column: tf.Int64("v").With(86_400_000), hint: arrow.FixedWidthTypes.Date64, shape: "date64"},
		"large":         {column: text, hint: arrow.BinaryTypes.LargeString, shape: "large_utf8"},
		"views":         {column: text, hint: arrow.BinaryTypes.StringView, shape: "string_view"},
		"a dictionary": {
			column: text, hint: &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int8, ValueType: arrow.BinaryTypes.String},
			shape: "dictionary<values=utf8, indices=int8, ordered=false>",
		},
		"a large list":                 {column: lists, hint: arrow.LargeListOf(int32s), shape: "large_list[int32?]"},
		"a list view":                  {column: lists, hint: arrow.ListViewOf(int32s), shape: "list_view[int32?]"},
		"a large list view":            {column: lists, hint: arrow.LargeListViewOf(int32s), shape: "large_list_view[int32?]"},
		"a fixed list with a null row": {column: lists, hint: arrow.FixedSizeListOf(2, int32s), shape: "[2 int32?]"},
		"a type that does not fit":     {column: text, hint: arrow.ListOf(int32s), shape: "utf8"},
		"seconds stored as ms":         {column: stamps(arrow.Millisecond), hint: arrow.FixedWidthTypes.Timestamp_s, shape: "timestamp[ms, tz=UTC]"},
		"ns stored as us":              {column: stamps(arrow.Microsecond), hint: arrow.FixedWidthTypes.Timestamp_ns, shape: "timestamp[us, tz=UTC]"},
		"date64 stored as days":        {column: tf.Int32("v").Converted(thriftgen.ConvertedType_DATE).With(3), hint: arrow.FixedWidthTypes.Date64, shape: "date32"},
	})
	garbled := oneColumn(text, tf.Layout{})
	garbled.EditFooter = func(m *thriftgen.FileMetaData) {
		m.KeyValueMetadata = []*thriftgen.KeyValue{{Key: "ARROW:schema", Value: new("/////xAAAAA=")}}
	}
	scanBytes(t, garbled.Bytes()).is(t, garbled.Rows())
}

func TestInt96NeverWraps(t *testing.T) {
	const unixDay, dayMicros = 2440588, 86_400_000_000
	stamp := func(day, nanoseconds int) []byte {
		return binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint64(nil, uint64(nanoseconds)), uint32(unixDay+day))
	}
	column := tf.Leaf("v", thriftgen.Type_INT96)
	near := oneColumn(column.With(stamp(0, 1), stamp(-1, 0)), tf.Layout{})
	scanBytes(t, near.Bytes()).is(t, asRows(1, -dayMicros*1000))

	far := oneColumn(column.With(stamp(200_000, 5000)), tf.Layout{Encoding: thriftgen.Encoding_PLAIN_DICTIONARY}).Bytes()
	require.ErrorContains(t, scanBytes(t, far).err, "int96-unit")
	scanBytes(t, far, reader.Int96Unit(arrow.Microsecond)).is(t, asRows(200_000*dayMicros+5))
}

func TestFieldIDsBecomeMetadata(t *testing.T) {
	column := tf.Group("s", tf.List("v", tf.Int32("e").ID(3)).ID(2), tf.Int32("none")).ID(0).With(of{of{1}, 2})
	top := scanBytes(t, oneColumn(column, tf.Layout{}).Bytes()).is(t, asRows(column.Values...)).schema.Field(0)
	fields := top.Type.(*arrow.StructType).Fields()
	var ids []string
	for _, f := range []arrow.Field{top, fields[0], fields[0].Type.(*arrow.ListType).ElemField(), fields[1]} {
		id, _ := f.Metadata.GetValue("PARQUET:field_id")
		ids = append(ids, id)
	}
	assert.Equal(t, []string{"0", "2", "3", ""}, ids)
}

func TestInvalidTextNamesTheWayToReadIt(t *testing.T) {
	// In the second, the bytes are valid end to end but not one string at a time.
	for _, values := range []of{{"ok", "\xff"}, {"\xc3", "\xa9"}, {strings.Repeat("a", 200) + "\xc3", strings.Repeat("a", 0xa9)}} {
		for _, encoding := range tf.Encodings(thriftgen.Type_BYTE_ARRAY) {
			f := oneColumn(tf.String("v").With(values...), tf.Layout{Encoding: encoding})
			scanBytes(t, f.Bytes()).fails(t, reader.ErrCorrupt, "UTF-8", "StringsAsBinary")
			scanBytes(t, f.Bytes(), reader.StringViews()).fails(t, reader.ErrCorrupt, "UTF-8")
			scanBytes(t, f.Bytes(), reader.StringsAsBinary()).is(t, f.Rows())
		}
	}
}
