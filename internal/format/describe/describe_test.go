package describe

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/chevron/chevron/internal/format/footer"
	"github.com/chevron/chevron/internal/format/schema"
	gen "github.com/chevron/chevron/thriftgen"
)

func TestTypesAndBounds(t *testing.T) {
	type L = gen.LogicalType
	const fixed, none = gen.Type_FIXED_LEN_BYTE_ARRAY, gen.ConvertedType(-1)
	micros := &gen.TimeUnit{MICROS: new(gen.MicroSeconds)}
	for _, test := range []struct {
		physical           gen.Type
		converted          gen.ConvertedType
		logical            *L
		stored, kind, text string
	}{
		{gen.Type_BOOLEAN, none, nil, "\x01", "BOOLEAN ", "true"},
		{gen.Type_INT32, none, nil, "\xff\xff\xff\xff", "INT32 ", "-1"},
		{gen.Type_INT32, none, nil, "\xff", "INT32 ", "0xff"},
		{gen.Type_INT32, gen.ConvertedType_UINT_32, nil, "\xff\xff\xff\xff", "INT32 UINT_32", "4294967295"},
		{gen.Type_INT32, none, &L{INTEGER: &gen.IntType{BitWidth: 8, IsSigned: true}}, "\xfe\xff\xff\xff", "INT32 INT(8, signed)", "-2"},
		{gen.Type_INT32, none, &L{INTEGER: &gen.IntType{BitWidth: 8}}, "\x00\x01\x00\x00", "INT32 INT(8, unsigned)", "0x00010000"},
		{gen.Type_INT32, none, &L{DATE: new(gen.DateType)}, "\x01\x00\x00\x00", "INT32 DATE", "1970-01-02"},
		{gen.Type_INT32, none, &L{}, "\x01\x00\x00\x00", "INT32 unrecognised", "1"},
		{gen.Type_INT32, gen.ConvertedType_DECIMAL, nil, "\x96\x00\x00\x00", "INT32 DECIMAL(4, 2)", "1.50"},
		{gen.Type_BYTE_ARRAY, gen.ConvertedType_DECIMAL, nil, "\xff", "BYTE_ARRAY DECIMAL(4, 2)", "-0.01"},
		{gen.Type_FLOAT, none, nil, "\x00\x00\xc0\x3f", "FLOAT ", "1.5"},
		{gen.Type_INT64, none, &L{TIME: &gen.TimeType{Unit: micros}}, "\x01\x00\x00\x00\x00\x00\x00\x00", "INT64 TIME(MICROS, local)", "00:00:00.000001"},
		{gen.Type_INT64, none, &L{TIMESTAMP: &gen.TimestampType{Unit: micros, IsAdjustedToUTC: true}}, "\x01\x00\x00\x00\x00\x00\x00\x00", "INT64 TIMESTAMP(MICROS, UTC)", "1970-01-01T00:00:00.000001Z"},
		{gen.Type_INT96, none, nil, "\x00\x00\x00\x00\x00\x00\x00\x00\x8c\x3d\x25\x00", "INT96 ", "1970-01-01T00:00:00"},
		{gen.Type_BYTE_ARRAY, none, &L{STRING: new(gen.StringType)}, "é", "BYTE_ARRAY STRING", "é"},
		{gen.Type_BYTE_ARRAY, gen.ConvertedType_UTF8, nil, "\xc3", "BYTE_ARRAY UTF8", "0xc3"},
		{gen.Type_BYTE_ARRAY, none, &L{GEOGRAPHY: new(gen.GeographyType)}, "a", "BYTE_ARRAY GEOGRAPHY(OGC:CRS84, SPHERICAL)", "0x61"},
		{fixed, none, &L{UUID: new(gen.UUIDType)}, "0123456789abcdef", "FIXED_LEN_BYTE_ARRAY(16) UUID", "30313233-3435-3637-3839-616263646566"},
		{fixed, none, &L{FLOAT16: new(gen.Float16Type)}, "\x00\x3e", "FIXED_LEN_BYTE_ARRAY(2) FLOAT16", "1.5"},
		{42, 43, nil, "a", "42 43", "0x61"},
	} {
		e := &footer.Element{Type: test.physical, TypeLength: int32(len(test.stored)), Converted: test.converted, Logical: test.logical, Precision: 4, Scale: 2}
		assert.Equal(t, test.kind, Physical(e)+" "+Annotation(e))
		assert.Equal(t, test.text, Bound(&schema.Leaf{Physical: e.Type, Length: len(test.stored), Element: e}, []byte(test.stored)), test.kind)
	}
}
