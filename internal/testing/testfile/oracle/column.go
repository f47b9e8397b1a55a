// Package oracle makes random filters and aggregations, and works out their results row by row.
// It is plain and slow, and shares no code with the reader. Rows have the form of testfile.Rows.
package oracle

import (
	"cmp"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/float16"

	"github.com/chevron/chevron/internal/testing/testfile"
)

// column is a top-level column, a struct's field or a map's entry.
type column struct {
	name  string
	typ   arrow.DataType
	value func(row any) any
}

func (c column) flat() bool {
	_, nested := c.typ.(arrow.NestedType)
	return !nested
}

// sample returns one of the column's values, or nil if it finds none.
func (c column) sample(r *rand.Rand, rows []any) any {
	for range min(len(rows), 20) {
		if value := c.value(testfile.Pick(r, rows...)); value != nil {
			return value
		}
	}
	return nil
}

func (c column) inner(name string, typ arrow.DataType, step func(members []any) any) column {
	if dictionary, ok := typ.(*arrow.DictionaryType); ok {
		typ = dictionary.ValueType
	}
	return column{strings.TrimPrefix(c.name+name, "."), typ, func(row any) any {
		if members, ok := c.value(row).([]any); ok {
			return step(members)
		}
		return nil
	}}
}

func randomColumn(r *rand.Rand, schema *arrow.Schema, rows []any) column {
	c := column{typ: arrow.StructOf(schema.Fields()...), value: func(row any) any { return row }}
	for c.name == "" || !testfile.OneIn(r, 8) {
		switch t := c.typ.(type) {
		case *arrow.StructType:
			i := r.IntN(t.NumFields())
			c = c.inner("."+t.Field(i).Name, t.Field(i).Type, func(fields []any) any { return fields[i] })
		case *arrow.MapType:
			entries, _ := c.sample(r, rows).([]any)
			if len(entries) == 0 {
				return c
			}
			key := testfile.Pick(r, entries...).([]any)[0]
			name := fmt.Sprint(key)
			if text, ok := key.(string); ok {
				name = quote(text)
			}
			c = c.inner("["+name+"]", t.ItemType(), func(entries []any) (value any) {
				for _, entry := range entries {
					if entry.([]any)[0] == key {
						value = entry.([]any)[1]
					}
				}
				return value
			})
		default:
			return c
		}
	}
	return c
}

func quote(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

// plain turns a value into a string, a float64 or a *big.Rat.
func plain(value any) any {
	switch v := value.(type) {
	case bool:
		return big.NewRat(map[bool]int64{true: 1}[v], 1)
	case int64:
		return new(big.Rat).SetInt64(v)
	case uint64:
		return new(big.Rat).SetUint64(v)
	case *big.Int:
		return new(big.Rat).SetInt(v)
	case float32:
		return float64(v)
	case float16.Num:
		exponent, fraction := int(v.Uint16()>>10&31), float64(v.Uint16()&1023)
		magnitude := math.Ldexp(1024+fraction, exponent-25)
		switch exponent {
		case 0:
			magnitude = math.Ldexp(fraction, -24)
		case 31:
			magnitude = map[bool]float64{true: math.Inf(1), false: math.NaN()}[fraction == 0]
		}
		return math.Copysign(magnitude, -float64(v.Uint16()>>15)+0.5)
	}
	return value
}

func isNaN(value any) bool {
	switch value.(type) {
	case float16.Num, float32, float64:
		return math.IsNaN(plain(value).(float64))
	}
	return false
}

// compare orders two values that are neither null nor NaN.
func compare(a, b any) int {
	switch a := plain(a).(type) {
	case string:
		return cmp.Compare(a, b.(string))
	case float64:
		return cmp.Compare(a, plain(b).(float64))
	default:
		return a.(*big.Rat).Cmp(plain(b).(*big.Rat))
	}
}

// unit returns the value of 1 in a column of integers or decimals.
func unit(t arrow.DataType) *big.Rat {
	scale := int32(0)
	if decimal, ok := t.(arrow.DecimalType); ok {
		scale = decimal.GetScale()
	}
	one, _ := new(big.Rat).SetString(fmt.Sprint("1e-", scale))
	return one
}
