package reader_test

import (
	"encoding/binary"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/chevron/chevron/internal/testing/testfile"
	"github.com/chevron/chevron/reader"
	"github.com/chevron/chevron/reader/storage"
	"github.com/chevron/chevron/thriftgen"
)

func TestWideIntegersMergeWithFloats(t *testing.T) {
	p := arrow.PrimitiveTypes
	d := tree{"t/1": typed(p.Int64, 1, nil, math.MinInt64, 1<<62), "t/2": typed(p.Float64, 0.5), "t/3": typed(p.Uint64, uint64(1<<63))}.open(t)
	scanRows(t, d).is(t, asRows(1.0, nil, float64(math.MinInt64), float64(1<<62), 0.5, float64(1<<63)))
	scanRows(t, d, passing(t, "x = 4611686018427387905")).is(t, asRows(float64(1<<62)))
	for _, inexact := range [][]byte{typed(p.Int64, -1<<53-1), typed(p.Int64, math.MaxInt64), typed(p.Uint64, uint64(math.MaxUint64))} {
		scanRows(t, tree{"t/1": typed(p.Float32, float32(1)), "t/2": inexact}.open(t)).fails(t, reader.ErrConflict, "t/2", `"x"`, "no exact value")
	}
}

func TestInt96TakesTheZoneOfOtherFiles(t *testing.T) {
	const epoch, micros = 2440588, 86_400_000_000
	int96 := func(day int) testfile.Column {
		stored := binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint64(nil, 5000), uint32(epoch+day))
		return testfile.Leaf("x", thriftgen.Type_INT96).With(string(stored))
	}
	spark := noting("org.apache.spark.version", "3.5.0", int96(200_000))
	for want, other := range map[string]arrow.DataType{"x timestamp[us, tz=UTC]": arrow.FixedWidthTypes.Timestamp_ms, "x timestamp[us]": &arrow.TimestampType{Unit: arrow.Millisecond}} {
		for _, files := range []tree{{"t/1": spark, "t/2": typed(other, 7)}, {"t/1": typed(other, 7), "t/2": spark}} {
			o := scanRows(t, files.open(t), passing(t, "x > '2000-01-01'")).is(t, asRows(200_000*micros+5))
			assert.Equal(t, want, typesOf(o.schema))
			assert.Zero(t, o.schema.Field(0).Metadata.Len())
		}
	}
	given := arrow.NewSchema([]arrow.Field{{Name: "x", Type: arrow.FixedWidthTypes.Timestamp_us}}, nil)
	scanRows(t, tree{"t/1": parquetOf(int96(200_000))}.open(t, reader.WithSchema(given)), passing(t, "x > '2000-01-01'")).is(t, asRows(200_000*micros+5))

	d := tree{"t/1": parquetOf(int96(1)), "t/2": spark}.open(t)
	scanRows(t, d).fails(t, reader.ErrUnsupported, "t/2", "Int96Unit") // the finer unit does not reach that far
	scanRows(t, d, reader.Int96Unit(arrow.Microsecond)).is(t, asRows(micros+5, 200_000*micros+5))
}

// annotated returns a file whose column x has metadata, given as keys and values in turn.
func annotated(t arrow.DataType, value any, pairs ...string) []byte {
	metadata := map[string]string{}
	for i := 0; i < len(pairs); i += 2 {
		metadata[pairs[i]] = pairs[i+1]
	}
	s := arrow.NewSchema([]arrow.Field{{Name: "x", Type: t, Nullable: true, Metadata: arrow.MetadataFrom(metadata)}}, nil)
	return testfile.FromArrow(testfile.Batch(s, asRows(value))).Bytes()
}

func TestFieldMetadataStaysOnlyWhereItIsTrueOfAllFiles(t *testing.T) {
	const enum = "_PL_ENUM_VALUES2"
	codes := &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Uint8, ValueType: arrow.BinaryTypes.String, Ordered: true}
	merged := func(a, b []byte) arrow.Field {
		return scanRows(t, tree{"t/1": a, "t/2": b}.open(t)).is(t, asRows("lo", "hi")).schema.Field(0)
	}
	first := annotated(codes, "lo", enum, "2;lo2;hi", "unit", "m", "source", "a")
	grown := merged(first, annotated(codes, "hi", enum, "2;lo3;mid2;hi", "unit", "km", "source", "a"))
	assert.Equal(t, map[string]string{enum: "2;lo3;mid2;hi", "source": "a"}, grown.Metadata.ToMap())
	assert.False(t, grown.Type.(*arrow.DictionaryType).Ordered, "joining the dictionaries would put hi before mid")
	wider := &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Uint16, ValueType: arrow.BinaryTypes.String, Ordered: true}
	assert.Equal(t, wider.String(), merged(first, annotated(wider, "hi", enum, "2;lo2;hi3;top")).Type.String())
	for _, other := range [][]byte{annotated(codes, "hi", enum, "2;hi2;lo"), annotated(codes, "hi")} {
		plain := merged(first, other)
		assert.Empty(t, plain.Metadata.ToMap())
		assert.False(t, plain.Type.(*arrow.DictionaryType).Ordered)
	}
	given := reader.WithSchema(scanBytes(t, first).schema)
	scanRows(t, tree{"t/1": annotated(codes, "mid", enum, "3;mid")}.open(t, given)).fails(t, reader.ErrConflict, "other categories")
}

func TestValuesThatMeanDifferentThingsConflict(t *testing.T) {
	period := func(parameters string) []byte {
		return annotated(arrow.PrimitiveTypes.Int64, int64(19723), "ARROW:extension:name", "pandas.period", "ARROW:extension:metadata", parameters)
	}
	months := period(`{"freq": "M"}`)
	o := scanRows(t, tree{"t/1": months, "t/2": period(`{"freq":"M"}`)}.open(t)).is(t, asRows(19723, 19723))
	assert.Contains(t, o.schema.Field(0).Metadata.Values(), "pandas.period")
	scanRows(t, tree{"t/1": months, "t/2": period(`{"freq": "D"}`)}.open(t)).fails(t, reader.ErrConflict, "t/1", "t/2", `"M"`, `"D"`)
	scanRows(t, tree{"t/1": months, "t/2": typed(arrow.PrimitiveTypes.Int64, 1)}.open(t)).fails(t, reader.ErrConflict, "plain int64")
	scanRows(t, tree{"t/1": period(`{"freq": "D"}`)}.open(t, reader.WithSchema(o.schema))).fails(t, reader.ErrConflict, "different things")
}

func TestDescriptionsOfColumnsAreMerged(t *testing.T) {
	merge := func(key, a, b string) outcome {
		column := testfile.Binary("g").With("")
		return scanRows(t, tree{"t/1": noting(key, a, column), "t/2": noting(key, b, column)}.open(t))
	}
	valueOf := func(o outcome, key string) string { return o.is(t, asRows("", "")).schema.Metadata().ToMap()[key] }
	pandas := func(dtype, rows string) string {
		return `{"index_columns": [{"kind": "range", "stop": ` + rows + `}], "columns": [{"field_name": "a", "numpy_type": "bool"}, {"field_name": "b", "numpy_type": "` + dtype + `"}]}`
	}
	assert.JSONEq(t, `{"index_columns": [], "columns": [{"field_name": "a", "numpy_type": "bool"}, {"field_name": "b", "numpy_type": "object", "pandas_type": "object", "metadata": null}]}`,
		valueOf(merge("pandas", pandas("Int64", "1"), pandas("float64", "2")), "pandas"))
	geo := func(members string) string { return `{"columns": {"g": {"encoding": "WKB", ` + members + `}}}` }
	assert.JSONEq(t, geo(`"geometry_types": []`),
		valueOf(merge("geo", geo(`"bbox": [0, 0, 1, 1], "geometry_types": ["Point"]`), geo(`"bbox": [2, 2, 3, 3], "geometry_types": ["Polygon"]`)), "geo"))
	merge("geo", geo(`"bbox": []`), geo(`"crs": {"id": {"authority": "EPSG", "code": 3857}}`)).fails(t, reader.ErrConflict, "coordinate systems")
	assert.Empty(t, valueOf(merge("huggingface", `{"names": ["cat"]}`, `{"names": ["dog"]}`), "huggingface"))
	assert.Equal(t, "a", valueOf(merge("origin", "a", "b"), "origin"))
}

func TestNumRowsAndSchemaAgreeWithScans(t *testing.T) {
	for _, names := range []string{"t", "t/1 t/2", "t/2"} {
		t.Chdir(tree{"t/1": withIDs(1), "t/2": withIDs(2)}.onDisk(t))
		d := datasetOf(t, strings.Fields(names))
		require.NoError(t, scanRows(t, d).err)
		require.NoError(t, os.WriteFile(filepath.Join("t", "2"), typed(arrow.BinaryTypes.String, "a", "b"), 0o600))
		scanRows(t, d).fails(t, storage.ErrChanged)
		_, err := d.NumRows(t.Context())
		assert.ErrorIs(t, err, storage.ErrChanged, names)
		_, err = d.Schema(t.Context())
		assert.ErrorIs(t, err, storage.ErrChanged, names)
	}
}

func TestListContainsSeesWidenedElements(t *testing.T) {
	p := arrow.PrimitiveTypes
	d := tree{"t/1": typed(arrow.ListOf(p.Float32), tuple(float32(0.1)), tuple(float32(0.5))), "t/2": typed(arrow.ListOf(p.Float64), tuple(0.1))}.open(t)
	scanRows(t, d, passing(t, "list_contains(x, 0.1)")).is(t, []any{tuple(tuple(0.1))})
	scanRows(t, d, passing(t, "list_contains(x, 0.5)")).is(t, []any{tuple(tuple(0.5))})
}

func TestTheTypeOfAColumnWithNoValueGivesWay(t *testing.T) {
	float := arrow.PrimitiveTypes.Float64
	text, missing := typed(arrow.BinaryTypes.String, "a"), typed(float, nil, nil)
	noRows := typed(arrow.ListOf(arrow.PrimitiveTypes.Int64))
	d := tree{"t/k=1/f": missing, "t/k=2/f": noRows, "t/k=3/f": text, "t/k=4/f": missing}.open(t)
	x := reader.Columns("x")
	assert.Equal(t, "x utf8", typesOf(scanRows(t, d, x).is(t, asRows(nil, nil, "a", nil, nil)).schema))
	scanRows(t, d, x, passing(t, "x LIKE 'a%'")).is(t, asRows("a"))
	scanRows(t, d, x, passing(t, "x IS NULL AND k > 2")).is(t, asRows(nil, nil))
	scanRows(t, d, x, reader.OrderBy("x"), reader.Limit(2)).is(t, asRows("a", nil))

	for _, files := range []tree{{"t/k=1/f": missing, "t/k=2/f": text}, {"t/k=0/f": text, "t/k=1/f": missing}} {
		scanRows(t, files.open(t), x, passing(t, "k = 1 AND (x = 'a' OR x IS NULL)")).is(t, asRows(nil, nil))
	}
	some := typed(float, nil, 1.5)
	scanRows(t, tree{"t/1": missing, "t/2": some, "t/3": text}.open(t)).fails(t, reader.ErrConflict, "t/3")
}

func TestCategoriesThatDifferHaveNoOrder(t *testing.T) {
	codes := &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int8, ValueType: arrow.BinaryTypes.String, Ordered: true}
	for _, nested := range []bool{false, true} {
		file := func(categories string) []byte {
			var values []any
			for _, category := range strings.Fields(categories) {
				values = append(values, category)
			}
			typ, rows := arrow.DataType(codes), asRows(values...)
			if nested {
				typ, rows = arrow.StructOf(arrow.Field{Name: "l", Type: arrow.ListOf(codes)}), asRows(tuple(tuple(values...)))
			}
			f := testfile.FromArrow(testfile.Batch(arrow.NewSchema([]arrow.Field{{Name: "x", Type: typ}}, nil), rows))
			if categories != "plain" {
				f.Layout.Encoding = thriftgen.Encoding_RLE_DICTIONARY
			}
			return f.Bytes()
		}
		for middle, ordered := range map[string]bool{"lo hi": true, "lo": true, "lo hi top": true, "": true, "hi lo": false, "lo mid": false, "lo mid hi": false, "plain": false} {
			o := scanRows(t, tree{"t/1": file("lo hi"), "t/2": file(middle), "t/3": file("lo hi")}.open(t))
			require.NoError(t, o.err)
			assert.Equal(t, ordered, strings.Contains(typesOf(o.schema), "ordered=true"), middle)
		}
	}
}

func TestSortedRowsLoseTheirRangeOfLabels(t *testing.T) {
	f := fileOfBytes(t, noting("pandas", `{"index_columns": [{"kind": "range", "start": 100, "stop": 102, "step": 1}]}`, testfile.Int64("id").With(2, 1)))
	sorted := scanRows(t, f, reader.OrderBy("id")).is(t, asRows(1, 2)).schema.Metadata()
	assert.JSONEq(t, `{"index_columns": []}`, sorted.ToMap()["pandas"])
}

func TestPandasFilesThatDifferInRowsAloneShareOneMerge(t *testing.T) {
	frame := func(rows, dtype string) []byte {
		noted := `{"index_columns": [{"kind": "range", "stop": ` + rows + `}], "columns": [{"field_name": "id", "numpy_type": "` + dtype + `"}]}`
		return noting("pandas", noted, testfile.Int64("id").With(1))
	}
	pandasOf := func(files tree) string { return scanRows(t, files.open(t)).schema.Metadata().ToMap()["pandas"] }
	files := tree{"t/1": frame("1", "int64"), "t/2": frame("1", "int64"), "t/3": frame("20", "int64"), "t/4": frame("300", "int64")}
	assert.JSONEq(t, `{"index_columns": [], "columns": [{"field_name": "id", "numpy_type": "int64"}]}`, pandasOf(files))
	files["t/5"] = frame("300", "float64")
	assert.Contains(t, pandasOf(files), `"numpy_type":"object"`)
}

func TestPandasIsToldWhatIsTrueOfAllFiles(t *testing.T) {
	merged := func(a, b string) string {
		id := testfile.Int64("id").With(1)
		return scanRows(t, tree{"t/1": noting("pandas", a, id), "t/2": noting("pandas", b, id)}.open(t)).schema.Metadata().ToMap()["pandas"]
	}
	dtype := func(pandas, numpy string) string {
		return `{"index_columns": [], "columns": [{"field_name": "id", "pandas_type": "` + pandas + `", "numpy_type": "` + numpy + `", "metadata": null}]}`
	}
	for _, c := range [][3]string{
		{dtype("int64", "Int64"), dtype("empty", "object"), dtype("int64", "Int64")},
		{dtype("int8", "Int8"), dtype("int64", "int64"), dtype("int64", "Int64")},
		{dtype("int8", "Int8"), dtype("uint8", "UInt8"), dtype("object", "object")},
	} {
		assert.JSONEq(t, c[2], merged(c[0], c[1]))
		assert.JSONEq(t, c[2], merged(c[1], c[0]))
	}
	ranged := `{"index_columns": [{"kind": "range", "start": 10, "stop": 11, "step": 1}], "columns": []}`
	assert.JSONEq(t, `{"index_columns": [], "columns": []}`, merged(ranged, ranged))
}
