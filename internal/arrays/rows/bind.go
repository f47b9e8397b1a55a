package rows

import (
	"cmp"
	"fmt"
	"reflect"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/chevron/chevron/internal/base/errs"
	"github.com/chevron/chevron/internal/format/schema"
)

// pair is a Go type and the Arrow field that is to fill it.
type pair struct {
	goType reflect.Type
	field  arrow.Field
	tag    string // the options of its struct tag

	goPath, column string // for messages
}

// child returns the pair of a struct's field.
func (p pair) child(t reflect.Type, name string, field arrow.Field) pair {
	join := func(outer, inner string) string { return strings.Trim(outer+"."+inner, ".") }
	return pair{goType: t, field: field, goPath: join(p.goPath, name), column: join(p.column, field.Name)}
}

// with returns the pair of something that has no name of its own, such as a list's element.
func (p pair) with(t reflect.Type, field arrow.Field) pair {
	p.goType, p.field = t, field
	return p
}

// as returns the same field with another Go type.
func (p pair) as(t reflect.Type) pair { return p.with(t, p.field) }

// arrowType is the type of the values, even if they come as a dictionary.
func (p pair) arrowType() arrow.DataType {
	if d, ok := p.field.Type.(*arrow.DictionaryType); ok {
		return d.ValueType
	}
	return p.field.Type
}

func (p pair) errorf(format string, args ...any) error {
	return fmt.Errorf("field %s (%s), %w", cmp.Or(p.goPath, "value"), p.goType, errs.InColumn(fmt.Errorf(format, args...), p.column))
}

func (p pair) faultf(index int, format string, args ...any) *fault {
	return &fault{index, p.errorf(format, args...)}
}

func (p pair) mismatch() error { return p.errorf("it cannot hold values of %s", p.arrowType()) }

// bind returns a binder that takes nulls too, if only to refuse them.
func (p pair) bind() (binder, error) {
	t := p.goType
	switch {
	case t.Kind() == reflect.Pointer:
		return p.pointers()
	case isSQLNull(t):
		return p.sqlNulls()
	case p.scans():
		return p.scanners()
	}
	values, err := p.bindValues()
	if err != nil {
		return nil, err
	}
	if kind := t.Kind(); kind == reflect.Slice || kind == reflect.Map || kind == reflect.Interface {
		return skipNulls(values), nil
	}
	return p.refuseNulls(values), nil
}

// bindValues returns a binder for stretches without a null.
func (p pair) bindValues() (binder, error) {
	t, from := p.goType, p.arrowType()
	_, isList := from.(arrow.ListLikeType)
	switch {
	case from.ID() == arrow.NULL:
		return func(arrow.ArrayData) filler { return nil }, nil // it has no such stretch
	case isAny(t):
		return p.anys()
	case from.ID() == arrow.STRUCT && hasFields(t):
		return p.structs()
	case from.ID() == arrow.STRUCT && t.Kind() == reflect.Map && t.Key().Kind() == reflect.String:
		return p.structsAsMaps()
	case from.ID() == arrow.MAP && t.Kind() == reflect.Map:
		return p.maps()
	case isList && t.Kind() == reflect.Slice:
		return p.slices()
	case isList && t.Kind() == reflect.Array:
		return p.arrays()
	}
	if b := p.leaves(); b != nil {
		return b, nil
	}
	return nil, p.mismatch()
}

// leaves returns nil if the types do not go together.
func (p pair) leaves() binder {
	from := p.arrowType()
	decimal, isDecimal := from.(arrow.DecimalType)
	switch {
	case p.goType == timeType, p.goType.ConvertibleTo(timeType) && !isBytes(from): // a type of its own may parse text
		return p.times()
	case p.goType == durationType && !arrow.IsInteger(from.ID()):
		return p.durations()
	case isDecimal:
		return p.decimals(decimal)
	case isBytes(from):
		return p.bytes()
	case from.ID() == arrow.BOOL && p.goType.Kind() == reflect.Bool:
		return booleans
	}
	return p.numbers()
}

func isAny(t reflect.Type) bool { return t.Kind() == reflect.Interface && t.NumMethod() == 0 }

// isSQLNull reports whether t is sql.Null[T], sql.NullString or one of their kin.
func isSQLNull(t reflect.Type) bool {
	return t.PkgPath() == "database/sql" && t.Kind() == reflect.Struct && t.NumField() == 2 && t.Field(1).Name == "Valid"
}

func isUUID(f arrow.Field) bool {
	return schema.ExtensionName(f) == "arrow.uuid" && arrow.TypeEqual(f.Type, &arrow.FixedSizeBinaryType{ByteWidth: 16})
}

// option returns what a struct tag has between the brackets of name(…).
func (p pair) option(name string) (string, bool) {
	_, rest, ok := strings.Cut(","+p.tag, ","+name+"(")
	inside, _, _ := strings.Cut(rest, ")")
	return inside, ok
}
