package unify

import (
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
)

// Some keys of a file's metadata describe its columns, and the tools that know them convert values by
// them. A dataset's metadata is its first file's, but such a key stays only as far as it is true of all.

type object = map[string]any

// describing has a way to merge each such key into its first operand, or nil for one that must agree.
var describing = map[string]func(merged, other object, columns []arrow.Field) error{
	"pandas": mergePandas,
	"geo":    mergeGeo,

	"org.apache.spark.sql.parquet.row.metadata": nil,
	"parquet.avro.schema":                       nil,
	"iceberg.schema":                            nil,
	"huggingface":                               nil,
	"r":                                         nil,
}

// mergeDescriptions returns the metadata of some files and one more, which has these columns.
func mergeDescriptions(merged, other arrow.Metadata, columns []arrow.Field) (arrow.Metadata, error) {
	for _, key := range merged.Keys() {
		own, _ := merged.GetValue(key)
		theirs, present := other.GetValue(key)
		merge, describes := describing[key]
		if !describes || own == theirs {
			continue
		}
		a, b := parseObject(own), parseObject(theirs)
		if merge == nil || !present || a == nil || b == nil {
			merged = keep(merged, func(k, _ string) bool { return k != key })
			continue
		}
		if err := merge(a, b, columns); err != nil {
			return merged, err
		}
		text, _ := json.Marshal(a) // it was parsed from JSON
		merged = with(merged, key, string(text))
	}
	return merged, nil
}

func parseObject(text string) (parsed object) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	if decoder.Decode(&parsed) != nil {
		return nil
	}
	return parsed
}

// mergePandas has pandas take a column by its Arrow type where the files had different dtypes. It keeps the
// columns of an index that no file contradicts, and no range, which counted one file's rows.
func mergePandas(merged, other object, _ []arrow.Field) error {
	index := storedIndex(merged)
	if theirs := storedIndex(other); len(theirs) > 0 && !reflect.DeepEqual(index, theirs) {
		index = []any{}
	}
	merged["index_columns"] = index

	columns, _ := merged["columns"].([]any)
	byName := map[string]object{}
	for _, entry := range columns {
		if column, ok := entry.(object); ok {
			byName[fmt.Sprint(column["field_name"])] = column
		}
	}
	others, _ := other["columns"].([]any)
	for _, entry := range others {
		theirs, _ := entry.(object)
		own := byName[fmt.Sprint(theirs["field_name"])]
		switch {
		case own == nil:
			columns = append(columns, entry)
		case !reflect.DeepEqual(own, theirs):
			mergeDtypes(own, theirs)
		}
	}
	merged["columns"] = columns
	return nil
}

var integerDtype = regexp.MustCompile(`^(?:(int|uint)|(Int|UInt))(8|16|32|64)$`)

// mergeDtypes keeps integers nullable if one file's are, since pandas would otherwise round them to floats
// around a null. A column of None alone has no say.
func mergeDtypes(own, theirs object) {
	a, b := integerDtype.FindStringSubmatch(fmt.Sprint(own["numpy_type"])), integerDtype.FindStringSubmatch(fmt.Sprint(theirs["numpy_type"]))
	switch kind := fmt.Sprint(own["pandas_type"]); {
	case theirs["pandas_type"] == "empty":
	case kind == "empty":
		own["pandas_type"], own["numpy_type"], own["metadata"] = theirs["pandas_type"], theirs["numpy_type"], theirs["metadata"]
	case a != nil && b != nil && a[2]+b[2] != "" && strings.EqualFold(a[1]+a[2], b[1]+b[2]):
		x, _ := strconv.Atoi(a[3]) // it matched the pattern
		y, _ := strconv.Atoi(b[3])
		dtype := cmp.Or(a[2], b[2]) + strconv.Itoa(max(x, y))
		own["pandas_type"], own["numpy_type"] = strings.ToLower(dtype), dtype
	case kind == theirs["pandas_type"] && (kind == "bool" || strings.Contains(kind, "int") || strings.HasPrefix(kind, "float")): // one Arrow type
	default:
		own["pandas_type"], own["numpy_type"], own["metadata"] = "object", "object", nil
	}
}

// pandasShape returns what pandas noted, less the end of its range of rows, which merging drops.
func pandasShape(m arrow.Metadata) string {
	text, _ := m.GetValue("pandas")
	before, after, _ := strings.Cut(text, `"stop": `)
	return before + strings.TrimLeft(after, "0123456789")
}

// WithoutRowLabels drops the range by which pandas labels rows in their stored order, for rows in another
// or from several files.
func WithoutRowLabels(m arrow.Metadata) arrow.Metadata {
	text, _ := m.GetValue("pandas")
	if !strings.Contains(text, `"range"`) {
		return m
	}
	pandas := parseObject(text)
	if pandas == nil {
		return m
	}
	pandas["index_columns"] = storedIndex(pandas)
	changed, _ := json.Marshal(pandas) // it was parsed from JSON
	return with(m, "pandas", string(changed))
}

// storedIndex returns the levels of a pandas index that are columns, and not a range.
func storedIndex(pandas object) []any {
	index, _ := pandas["index_columns"].([]any)
	return slices.DeleteFunc(append([]any{}, index...), func(level any) bool { _, isRange := level.(object); return isRange })
}

// mergeGeo drops what GeoParquet says of one file's extent, and fails if coordinates mean different things.
func mergeGeo(merged, other object, columns []arrow.Field) error {
	own, _ := merged["columns"].(object)
	others, _ := other["columns"].(object)
	for name, entry := range own {
		a, _ := entry.(object)
		b, _ := others[name].(object)
		if a == nil || b == nil {
			continue
		}
		read := slices.ContainsFunc(columns, func(f arrow.Field) bool { return f.Name == name })
		if read && (crsOf(a) != crsOf(b) || !reflect.DeepEqual(a["encoding"], b["encoding"]) || (a["edges"] == "spherical") != (b["edges"] == "spherical")) {
			return fmt.Errorf("the geometries of column %q have different coordinate systems, edges or encodings", name)
		}
		for _, key := range []string{"bbox", "orientation", "covering"} {
			if !reflect.DeepEqual(a[key], b[key]) {
				delete(a, key)
			}
		}
		if !reflect.DeepEqual(a["geometry_types"], b["geometry_types"]) {
			a["geometry_types"] = []any{} // any
		}
	}
	return nil
}

// crsOf identifies a geometry column's coordinate system: by its authority's code if it has one, since
// versions of PROJ spell one definition differently. GeoParquet always puts longitude first.
func crsOf(column object) string {
	const lonLat = "OGC:CRS84"
	crs, stated := column["crs"]
	definition, _ := crs.(object)
	id, identified := definition["id"].(object)
	code := fmt.Sprint(id["authority"], ":", id["code"])
	switch {
	case !stated || code == "EPSG:4326":
		return lonLat
	case identified:
		return code
	}
	return fmt.Sprint(crs)
}
