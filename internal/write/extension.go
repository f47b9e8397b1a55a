package write

import (
	"encoding/json"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	tg "github.com/chevron/chevron/thriftgen"
)

// extension is a field's extension type, whether registered or only named in its metadata.
type extension struct{ name, metadata string }

// storageOf looks through extension types, and through a dictionary, which it returns too.
func storageOf(field arrow.Field) (t arrow.DataType, coded *arrow.DictionaryType, x extension) {
	x.name, _ = field.Metadata.GetValue("ARROW:extension:name")
	x.metadata, _ = field.Metadata.GetValue("ARROW:extension:metadata")
	storage := func(t arrow.DataType) arrow.DataType {
		if registered, ok := t.(arrow.ExtensionType); ok {
			x = extension{registered.ExtensionName(), registered.Serialize()}
		}
		return layoutOf(t)
	}
	t = storage(field.Type)
	if dictionary, ok := t.(*arrow.DictionaryType); ok && !arrow.IsNested(layoutOf(dictionary.ValueType).ID()) {
		t, coded = storage(dictionary.ValueType), dictionary
	}
	return t, coded, x
}

// describe annotates a leaf whose extension type Parquet knows.
func (x extension) describe(e *tg.SchemaElement) {
	switch {
	case x.name == "arrow.uuid" && e.GetTypeLength() == 16 && e.LogicalType == nil:
		e.LogicalType = &tg.LogicalType{UUID: &tg.UUIDType{}}
	case e.GetType() != tg.Type_BYTE_ARRAY:
	case x.name == "arrow.json":
		annotate(e, tg.ConvertedType_JSON, tg.LogicalType{JSON: &tg.JsonType{}})
	case x.name == "geoarrow.wkb" && e.LogicalType == nil:
		e.LogicalType = geometryOf(x.metadata)
	}
}

// geometryOf puts GeoArrow's parameters in Parquet's terms. It returns nil if they name no reference
// system, since Parquet would take that for longitude and latitude.
func geometryOf(parameters string) *tg.LogicalType {
	var geo struct {
		CRS   json.RawMessage `json:"crs"`
		Type  string          `json:"crs_type"`
		Edges string          `json:"edges"`
	}
	if json.Unmarshal([]byte(parameters), &geo) != nil {
		return nil
	}
	crs := new(string)
	if json.Unmarshal(geo.CRS, crs) != nil {
		*crs = string(geo.CRS) // PROJJSON
	}
	switch {
	case *crs == "":
		return nil
	case *crs == "OGC:CRS84":
		crs = nil
	case geo.Type == "srid":
		*crs = "srid:" + *crs
	}
	if geo.Edges == "" || geo.Edges == "planar" {
		return &tg.LogicalType{GEOMETRY: &tg.GeometryType{Crs: crs}}
	}
	algorithm, err := tg.EdgeInterpolationAlgorithmFromString(strings.ToUpper(geo.Edges))
	if err != nil {
		return nil
	}
	return &tg.LogicalType{GEOGRAPHY: &tg.GeographyType{Crs: crs, Algorithm: &algorithm}}
}
