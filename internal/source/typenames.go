package source

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
)

var timeUnits = map[string]arrow.TimeUnit{"s": arrow.Second, "ms": arrow.Millisecond, "us": arrow.Microsecond, "ns": arrow.Nanosecond}

var namedTypes = map[string]arrow.DataType{
	"string": arrow.BinaryTypes.String, "utf8": arrow.BinaryTypes.String, "binary": arrow.BinaryTypes.Binary,
	"bool": arrow.FixedWidthTypes.Boolean, "boolean": arrow.FixedWidthTypes.Boolean,
	"int8": arrow.PrimitiveTypes.Int8, "int16": arrow.PrimitiveTypes.Int16, "int32": arrow.PrimitiveTypes.Int32, "int64": arrow.PrimitiveTypes.Int64,
	"uint8": arrow.PrimitiveTypes.Uint8, "uint16": arrow.PrimitiveTypes.Uint16, "uint32": arrow.PrimitiveTypes.Uint32, "uint64": arrow.PrimitiveTypes.Uint64,
	"float32": arrow.PrimitiveTypes.Float32, "float64": arrow.PrimitiveTypes.Float64, "double": arrow.PrimitiveTypes.Float64,
	"date": arrow.FixedWidthTypes.Date32, "date32": arrow.FixedWidthTypes.Date32, "date32[day]": arrow.FixedWidthTypes.Date32,
	"timestamp": &arrow.TimestampType{Unit: arrow.Microsecond},
}

var (
	decimalName   = regexp.MustCompile(`^(?i)decimal(?:128)?\((\d{1,2}), *(\d{1,2})\)$`)
	timestampName = regexp.MustCompile(`^(?i:timestamp)\[(s|ms|us|ns)(?:, *tz=([^\]]+))?\]$`)
)

func decimalType(precision, scale int32) arrow.DataType {
	if precision < 1 || precision > 38 || scale < 0 || scale > precision {
		return nil
	}
	return &arrow.Decimal128Type{Precision: precision, Scale: scale}
}

// ParseType reads the name of a type that a partition may have, as Arrow prints it.
func ParseType(name string) (arrow.DataType, error) {
	name = strings.TrimSpace(name)
	t := namedTypes[strings.ToLower(name)]
	if m := decimalName.FindStringSubmatch(name); m != nil {
		precision, _ := strconv.Atoi(m[1]) // two digits
		scale, _ := strconv.Atoi(m[2])
		t = decimalType(int32(precision), int32(scale))
	} else if m := timestampName.FindStringSubmatch(name); m != nil {
		t = &arrow.TimestampType{Unit: timeUnits[m[1]], TimeZone: m[2]}
	}
	if t == nil {
		return nil, fmt.Errorf("%q is not a type such as string, int64, float64, bool, date32, timestamp[us, tz=UTC] or decimal(9, 2)", name)
	}
	return t, nil
}
