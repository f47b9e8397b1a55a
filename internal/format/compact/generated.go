package compact

import (
	"context"
	"encoding/binary"
	"fmt"
	"math"

	"github.com/apache/thrift/lib/go/thrift"
)

// Decode reads a generated struct, whose binaries become part of the cursor's data. It returns
// what Err then returns, which may wrap ErrMalformed.
//
// Generated code allocates a list by its claimed size and recurses into unknown fields. Here it
// reads through the cursor, which bounds both.
func (c *Cursor) Decode(into thrift.TStruct) error {
	p := protocol{cursor: *c}
	p.outer = p.stack[:0]
	p.transport.cursor = &p.cursor
	p.TProtocol = thrift.NewTCompactProtocolConf(&p.transport, nil)
	err := into.Read(context.Background(), &p)
	*c = p.cursor
	if err != nil {
		c.fail(fmt.Errorf("%w: %w", ErrMalformed, err))
	}
	return c.err
}

// transport feeds the one read that is left to Thrift's own protocol, that of an i8.
type transport struct {
	thrift.TMemoryBuffer
	cursor *Cursor
}

func (t *transport) ReadByte() (byte, error) { return t.cursor.Byte(), t.cursor.err }

// protocol is the part of thrift.TProtocol that thriftgen's Read methods call.
type protocol struct {
	thrift.TProtocol
	transport transport
	cursor    Cursor
	field     Field   // the current field, or 0 before the first
	outer     []Field // the current field of each enclosing struct
	stack     [8]Field
}

var thriftTypes = [16]thrift.TType{
	0: thrift.STOP, True: thrift.BOOL, False: thrift.BOOL, Byte: thrift.BYTE, I16: thrift.I16,
	I32: thrift.I32, I64: thrift.I64, Double: thrift.DOUBLE, Binary: thrift.STRING, List: thrift.LIST,
	Set: thrift.SET, Map: thrift.MAP, Struct: thrift.STRUCT, UUID: thrift.UUID, 14: thrift.VOID, 15: thrift.VOID,
}

func (p *protocol) ReadStructBegin(context.Context) (string, error) {
	p.outer, p.field = append(p.outer, p.field), 0
	return "", nil
}

func (p *protocol) ReadStructEnd(context.Context) error {
	last := len(p.outer) - 1
	p.outer, p.field = p.outer[:last], p.outer[last]
	return nil
}

func (p *protocol) ReadFieldBegin(context.Context) (string, thrift.TType, int16, error) {
	p.field = p.cursor.Next(p.field)
	return "", thriftTypes[p.field.Type()], int16(p.field >> 4), p.cursor.err
}

func (p *protocol) ReadFieldEnd(context.Context) error { return nil }

func (p *protocol) ReadListBegin(context.Context) (thrift.TType, int, error) {
	element, size := p.cursor.List()
	return thriftTypes[element], size, p.cursor.err
}

func (p *protocol) ReadListEnd(context.Context) error { return nil }

func (p *protocol) ReadBool(context.Context) (bool, error) {
	if p.field.Type() == List {
		return Field(p.cursor.Byte()) == True, p.cursor.err
	}
	return p.field.Type() == True, nil
}

func (p *protocol) ReadI16(context.Context) (int16, error) {
	return int16(p.cursor.Int()), p.cursor.err
}

func (p *protocol) ReadI32(context.Context) (int32, error) { return p.cursor.Int32(), p.cursor.err }

func (p *protocol) ReadI64(context.Context) (int64, error) { return p.cursor.Int(), p.cursor.err }

func (p *protocol) ReadDouble(context.Context) (float64, error) {
	var bits [8]byte
	copy(bits[:], p.cursor.take(8))
	return math.Float64frombits(binary.LittleEndian.Uint64(bits[:])), p.cursor.err
}

func (p *protocol) ReadString(context.Context) (string, error) {
	return string(p.cursor.Bytes()), p.cursor.err
}

func (p *protocol) ReadBinary(context.Context) ([]byte, error) { return p.cursor.Bytes(), p.cursor.err }

func (p *protocol) Skip(context.Context, thrift.TType) error {
	p.cursor.Skip(p.field)
	return p.cursor.err
}
