package write

import (
	"encoding/json"
	"slices"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/chevron/chevron/internal/base/errs"
	tg "github.com/chevron/chevron/thriftgen"
)

const maxLevel = 250 // a level is a byte

// node is an Arrow field's place in the Parquet schema.
type node struct {
	nullable bool
	rep      byte    // a list or map: the repetition level of its second and later elements
	children []*node // a list has its element, and a map the struct of its key and value
	leaf     *leaf
}

// place is the path and the levels of a group.
type place struct {
	path     []string
	def, rep int
}

// addElement appends an element to the schema, and returns the place inside it.
func (f *File) addElement(at place, name string, repetition tg.FieldRepetitionType) (*tg.SchemaElement, place) {
	e := &tg.SchemaElement{Name: name, RepetitionType: &repetition}
	f.meta.Schema = append(f.meta.Schema, e)
	at.path = append(slices.Clip(at.path), name)
	if repetition != tg.FieldRepetitionType_REQUIRED {
		at.def++
	}
	if repetition == tg.FieldRepetitionType_REPEATED {
		at.rep++
	}
	return e, at
}

// addField appends a field and all that is under it. Lists and maps take the standard three levels.
func (f *File) addField(at place, field arrow.Field) (*node, error) {
	if at.def >= maxLevel {
		return nil, errs.Limit("types nest more than %d deep", maxLevel)
	}
	t, extension := storageOf(field)
	n := &node{nullable: field.Nullable || t.ID() == arrow.NULL}
	repetition := tg.FieldRepetitionType_REQUIRED
	if n.nullable {
		repetition = tg.FieldRepetitionType_OPTIONAL
	}
	e, at := f.addElement(at, field.Name, repetition)
	if text, ok := field.Metadata.GetValue("PARQUET:field_id"); ok {
		if id, err := strconv.ParseInt(text, 10, 32); err == nil && id >= 0 {
			e.FieldID = new(int32(id))
		}
	}

	var err error
	switch t := t.(type) {
	case *arrow.StructType:
		if extension.name == "arrow.parquet.variant" {
			e.LogicalType = &tg.LogicalType{VARIANT: &tg.VariantType{}}
		}
		n.children, err = f.addFields(e, at, t.Fields()...)
	case *arrow.MapType:
		annotate(e, tg.ConvertedType_MAP, tg.LogicalType{MAP: &tg.MapType{}})
		e.NumChildren = new(int32(1))
		e, at = f.addElement(at, "key_value", tg.FieldRepetitionType_REPEATED)
		entries := &node{}
		entries.children, err = f.addFields(e, at, renamed(t.KeyField(), "key"), renamed(t.ItemField(), "value"))
		n.rep, n.children = byte(at.rep), []*node{entries}
	case arrow.ListLikeType:
		annotate(e, tg.ConvertedType_LIST, tg.LogicalType{LIST: &tg.ListType{}})
		e.NumChildren = new(int32(1))
		e, at = f.addElement(at, "list", tg.FieldRepetitionType_REPEATED)
		n.rep = byte(at.rep)
		n.children, err = f.addFields(e, at, renamed(t.ElemField(), "element"))
	default:
		n.leaf = &leaf{place: at, element: e}
		f.leaves = append(f.leaves, n.leaf)
		err = describe(e, t)
		extension.describe(e)
	}
	return n, err
}

func (f *File) addFields(parent *tg.SchemaElement, at place, fields ...arrow.Field) (nodes []*node, err error) {
	if len(fields) == 0 {
		return nil, errs.Unsupported("Parquet cannot hold a struct without fields")
	}
	parent.NumChildren = new(int32(len(fields)))
	nodes = make([]*node, len(fields))
	for i, field := range fields {
		if nodes[i], err = f.addField(at, field); err != nil {
			if at.path == nil {
				err = errs.InColumn(err, field.Name)
			}
			return nil, err
		}
	}
	return nodes, nil
}

func renamed(field arrow.Field, name string) arrow.Field {
	field.Name = name
	return field
}

// extension is a field's extension type, whether registered or only named in its metadata.
type extension struct{ name, metadata string }

// storageOf looks through extension types and dictionaries.
func storageOf(field arrow.Field) (t arrow.DataType, x extension) {
	t = field.Type
	x.name, _ = field.Metadata.GetValue("ARROW:extension:name")
	x.metadata, _ = field.Metadata.GetValue("ARROW:extension:metadata")
	if registered, ok := t.(arrow.ExtensionType); ok {
		t, x = registered.StorageType(), extension{registered.ExtensionName(), registered.Serialize()}
	}
	if dictionary, ok := t.(*arrow.DictionaryType); ok && !arrow.IsNested(dictionary.ValueType.ID()) {
		t = dictionary.ValueType
	}
	return t, x
}

// describe annotates a leaf whose extension type Parquet knows.
func (x extension) describe(e *tg.SchemaElement) {
	switch {
	case x.name == "arrow.uuid" && e.GetTypeLength() == 16:
		e.LogicalType = &tg.LogicalType{UUID: &tg.UUIDType{}}
	case e.GetType() != tg.Type_BYTE_ARRAY:
	case x.name == "arrow.json":
		annotate(e, tg.ConvertedType_JSON, tg.LogicalType{JSON: &tg.JsonType{}})
	case x.name == "geoarrow.wkb":
		// Only the default reference system has a spelling that both formats share.
		var geo struct{ CRS, Edges string }
		if json.Unmarshal([]byte(x.metadata), &geo) != nil || geo.CRS != "OGC:CRS84" {
			return
		}
		switch geo.Edges {
		case "", "planar":
			e.LogicalType = &tg.LogicalType{GEOMETRY: &tg.GeometryType{}}
		case "spherical":
			e.LogicalType = &tg.LogicalType{GEOGRAPHY: &tg.GeographyType{}}
		}
	}
}

func annotate(e *tg.SchemaElement, converted tg.ConvertedType, logical tg.LogicalType) {
	e.ConvertedType, e.LogicalType = &converted, &logical
}

// describe sets a leaf's physical type and annotations.
func describe(e *tg.SchemaElement, t arrow.DataType) error {
	physical := tg.Type_INT32
	if fixed, ok := t.(arrow.FixedWidthDataType); ok && fixed.BitWidth() == 64 {
		physical = tg.Type_INT64
	}
	switch t := t.(type) {
	case *arrow.NullType:
		e.LogicalType = &tg.LogicalType{UNKNOWN: &tg.NullType{}}
	case *arrow.BooleanType:
		physical = tg.Type_BOOLEAN
	case *arrow.Int32Type, *arrow.Int64Type, *arrow.DurationType:
	case *arrow.Int8Type, *arrow.Int16Type, *arrow.Uint8Type, *arrow.Uint16Type, *arrow.Uint32Type, *arrow.Uint64Type:
		integer := &tg.IntType{BitWidth: int8(t.(arrow.FixedWidthDataType).BitWidth()), IsSigned: arrow.IsSignedInteger(t.ID())}
		annotate(e, integerNames[t.ID()], tg.LogicalType{INTEGER: integer})
	case *arrow.Float16Type:
		physical, e.TypeLength = tg.Type_FIXED_LEN_BYTE_ARRAY, new(int32(2))
		e.LogicalType = &tg.LogicalType{FLOAT16: &tg.Float16Type{}}
	case *arrow.Float32Type:
		physical = tg.Type_FLOAT
	case *arrow.Float64Type:
		physical = tg.Type_DOUBLE
	case *arrow.Date32Type, *arrow.Date64Type:
		physical = tg.Type_INT32
		annotate(e, tg.ConvertedType_DATE, tg.LogicalType{DATE: &tg.DateType{}})
	case *arrow.Time32Type:
		e.LogicalType = &tg.LogicalType{TIME: &tg.TimeType{Unit: unitOf(t.Unit)}}
	case *arrow.Time64Type:
		e.LogicalType = &tg.LogicalType{TIME: &tg.TimeType{Unit: unitOf(t.Unit)}}
	case *arrow.TimestampType:
		e.LogicalType = &tg.LogicalType{TIMESTAMP: &tg.TimestampType{IsAdjustedToUTC: t.TimeZone != "", Unit: unitOf(t.Unit)}}
	case arrow.DecimalType:
		if t.GetScale() < 0 || t.GetScale() > t.GetPrecision() {
			return errs.Unsupported("Parquet cannot hold the scale of %s", t)
		}
		e.Precision, e.Scale = new(t.GetPrecision()), new(t.GetScale())
		annotate(e, tg.ConvertedType_DECIMAL, tg.LogicalType{DECIMAL: &tg.DecimalType{Precision: *e.Precision, Scale: *e.Scale}})
		switch {
		case *e.Precision <= 9:
			physical = tg.Type_INT32
		case *e.Precision <= 18:
			physical = tg.Type_INT64
		case *e.Precision <= 38:
			physical, e.TypeLength = tg.Type_FIXED_LEN_BYTE_ARRAY, new(int32(16))
		default:
			physical, e.TypeLength = tg.Type_FIXED_LEN_BYTE_ARRAY, new(int32(32))
		}
	case *arrow.FixedSizeBinaryType:
		physical, e.TypeLength = tg.Type_FIXED_LEN_BYTE_ARRAY, new(int32(t.ByteWidth))
	case arrow.BinaryDataType:
		physical = tg.Type_BYTE_ARRAY
		if t.IsUtf8() {
			annotate(e, tg.ConvertedType_UTF8, tg.LogicalType{STRING: &tg.StringType{}})
		}
	default:
		return errs.Unsupported("Parquet cannot hold the type %s", t)
	}
	e.Type = &physical
	return nil
}

var integerNames = map[arrow.Type]tg.ConvertedType{
	arrow.INT8: tg.ConvertedType_INT_8, arrow.INT16: tg.ConvertedType_INT_16,
	arrow.UINT8: tg.ConvertedType_UINT_8, arrow.UINT16: tg.ConvertedType_UINT_16,
	arrow.UINT32: tg.ConvertedType_UINT_32, arrow.UINT64: tg.ConvertedType_UINT_64,
}

// unitOf stores seconds as milliseconds, since Parquet has no coarser unit.
func unitOf(unit arrow.TimeUnit) *tg.TimeUnit {
	switch unit {
	case arrow.Nanosecond:
		return &tg.TimeUnit{NANOS: &tg.NanoSeconds{}}
	case arrow.Microsecond:
		return &tg.TimeUnit{MICROS: &tg.MicroSeconds{}}
	default:
		return &tg.TimeUnit{MILLIS: &tg.MilliSeconds{}}
	}
}
