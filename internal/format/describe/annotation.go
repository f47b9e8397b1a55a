// Package describe spells parts of a file's metadata for people.
package describe

import (
	"fmt"
	"strconv"

	"github.com/chevron/chevron/internal/format/footer"
	"github.com/chevron/chevron/thriftgen"
)

// Enum returns the format's name for a value, or its number if it has none.
func Enum[E interface {
	~int64
	fmt.Stringer
}](value E) string {
	if name := value.String(); name != "<UNSET>" {
		return name
	}
	return strconv.FormatInt(int64(value), 10)
}

// Physical spells how a leaf is stored. It is empty for a group.
func Physical(e *footer.Element) string {
	switch {
	case e.Type < 0:
		return ""
	case e.Type == thriftgen.Type_FIXED_LEN_BYTE_ARRAY:
		return fmt.Sprintf("%v(%d)", e.Type, e.TypeLength)
	}
	return Enum(e.Type)
}

// Annotation spells an element's logical type, or else its converted type. It is empty for neither.
func Annotation(e *footer.Element) string {
	switch {
	case e.Logical != nil:
		return logical(e.Logical)
	case e.Converted == thriftgen.ConvertedType_DECIMAL:
		return logical(&thriftgen.LogicalType{DECIMAL: &thriftgen.DecimalType{Precision: e.Precision, Scale: e.Scale}})
	case e.Converted >= 0:
		return Enum(e.Converted)
	}
	return ""
}

const (
	unrecognised = "unrecognised"
	defaultCRS   = "OGC:CRS84"
)

func logical(l *thriftgen.LogicalType) string {
	switch {
	case l.DECIMAL != nil:
		return fmt.Sprintf("DECIMAL(%d, %d)", l.DECIMAL.Precision, l.DECIMAL.Scale)
	case l.TIME != nil:
		return clock("TIME", l.TIME.Unit, l.TIME.IsAdjustedToUTC)
	case l.TIMESTAMP != nil:
		return clock("TIMESTAMP", l.TIMESTAMP.Unit, l.TIMESTAMP.IsAdjustedToUTC)
	case l.INTEGER != nil && l.INTEGER.IsSigned:
		return fmt.Sprintf("INT(%d, signed)", l.INTEGER.BitWidth)
	case l.INTEGER != nil:
		return fmt.Sprintf("INT(%d, unsigned)", l.INTEGER.BitWidth)
	case l.GEOMETRY != nil:
		return fmt.Sprintf("GEOMETRY(%s)", crs(l.GEOMETRY.Crs))
	case l.GEOGRAPHY != nil:
		return fmt.Sprintf("GEOGRAPHY(%s, %s)", crs(l.GEOGRAPHY.Crs), Enum(l.GEOGRAPHY.GetAlgorithm()))
	}
	return firstSet([]member{
		{"STRING", l.STRING != nil}, {"MAP", l.MAP != nil}, {"LIST", l.LIST != nil}, {"ENUM", l.ENUM != nil},
		{"DATE", l.DATE != nil}, {"UNKNOWN", l.UNKNOWN != nil}, {"JSON", l.JSON != nil}, {"BSON", l.BSON != nil},
		{"UUID", l.UUID != nil}, {"FLOAT16", l.FLOAT16 != nil}, {"VARIANT", l.VARIANT != nil}, {"FILE", l.FILE != nil},
	})
}

func clock(kind string, u *thriftgen.TimeUnit, utc bool) string {
	unit := firstSet([]member{{"MILLIS", u.MILLIS != nil}, {"MICROS", u.MICROS != nil}, {"NANOS", u.NANOS != nil}})
	if utc {
		return fmt.Sprintf("%s(%s, UTC)", kind, unit)
	}
	return fmt.Sprintf("%s(%s, local)", kind, unit)
}

func crs(stored *string) string {
	if stored == nil {
		return defaultCRS
	}
	return *stored
}

// member is one alternative of a Thrift union.
type member struct {
	name string
	set  bool
}

func firstSet(members []member) string {
	for _, m := range members {
		if m.set {
			return m.name
		}
	}
	return unrecognised
}
