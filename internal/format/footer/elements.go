package footer

import (
	"strings"

	"github.com/chevron/chevron/internal/base/errs"
	"github.com/chevron/chevron/internal/format/compact"
	"github.com/chevron/chevron/thriftgen"
)

// elementReader reads SchemaElements with few allocations: names share blocks, and elements with
// the same logical type share it.
type elementReader struct {
	cursor  *compact.Cursor
	data    []byte
	names   strings.Builder
	logical map[string]*thriftgen.LogicalType
}

// schema reads the list of SchemaElements, and checks that it is one tree.
func (x *indexer) schema() error {
	f, n := x.file, x.cursor.Structs()
	if n > x.maxElements {
		return errs.Limit("the schema has %d elements, and Limits.SchemaWidth is %d", n, x.maxElements)
	}
	f.Elements, f.leaves = make([]Element, 0, x.room(n, 8)), make([]int32, 0, x.room(n, 8))
	r := elementReader{cursor: &x.cursor, data: f.data}
	r.names.Grow(8 * cap(f.Elements))
	awaited := int64(1)
	for i := range n {
		e, err := r.read()
		switch {
		case err != nil:
			return errs.Corrupt("schema element %d: %w", i, err)
		case awaited == 0:
			return errs.Corrupt("the schema's tree ends after %d of its %d elements", i, n)
		case e.NumChildren < 0:
			return errs.Corrupt("schema element %q has %d children", e.Name, e.NumChildren)
		case i == 0 || e.NumChildren > 0 || e.Type < 0: // some writers give a group a type
			e.Type = -1
		default:
			f.leaves = append(f.leaves, int32(i))
		}
		awaited += int64(e.NumChildren) - 1
		f.Elements = append(f.Elements, e)
	}
	if n > 0 && awaited > 0 {
		return errs.Corrupt("the schema's groups claim %d more children than it has", awaited)
	}
	f.NumLeaves = len(f.leaves)
	return nil
}

func (r *elementReader) read() (Element, error) {
	c, e := r.cursor, Element{Type: -1, Converted: -1}
	for field := c.Next(0); field != 0; field = c.Next(field) {
		switch field {
		case 1<<4 | compact.I32:
			e.Type = thriftgen.Type(c.Int32())
		case 2<<4 | compact.I32:
			e.TypeLength = c.Int32()
		case 3<<4 | compact.I32:
			e.Repetition = thriftgen.FieldRepetitionType(c.Int32())
		case 4<<4 | compact.Binary:
			start := r.names.Len()
			r.names.Write(c.Bytes())
			e.Name = r.names.String()[start:]
		case 5<<4 | compact.I32:
			e.NumChildren = c.Int32()
		case 6<<4 | compact.I32:
			e.Converted = thriftgen.ConvertedType(c.Int32())
		case 7<<4 | compact.I32:
			e.Scale = c.Int32()
		case 8<<4 | compact.I32:
			e.Precision = c.Int32()
		case 9<<4 | compact.I32:
			e.FieldID, e.HasFieldID = c.Int32(), true
		case 10<<4 | compact.Struct:
			e.Logical = r.logicalType()
		default:
			c.Skip(field)
		}
	}
	return e, c.Err()
}

func (r *elementReader) logicalType() *thriftgen.LogicalType {
	start := r.cursor.Pos()
	r.cursor.Skip(compact.Struct)
	stored := r.data[start:r.cursor.Pos()]
	if known := r.logical[string(stored)]; known != nil {
		return known
	}
	logical := new(thriftgen.LogicalType)
	if decode(stored, logical) != nil {
		// The fault stays in its column. An unknown type reads as it is stored, but a decimal of no digits not at all.
		isDecimal := logical.DECIMAL != nil
		logical = new(thriftgen.LogicalType)
		if isDecimal {
			logical.DECIMAL = new(thriftgen.DecimalType)
		}
	}
	if r.logical == nil {
		r.logical = map[string]*thriftgen.LogicalType{}
	}
	r.logical[string(stored)] = logical
	return logical
}
