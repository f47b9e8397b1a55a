// Package variant rebuilds whole variant values from shredded ones, on Arrow arrays.
//
// A shredded variant is a tree of groups with two fields. typed_value holds what fits its type,
// which is a primitive, a list of such groups, or a struct of them; value holds all else, encoded.
// The encoding is little-endian:
//
//	metadata: header, count, count+1 offsets, the names
//	value:    a byte of header<<2 | basic type, then
//	  primitive, short string: the payload
//	  object: count, a name's id for each field in name order, count+1 offsets, the values
//	  array:  count, count+1 offsets, the values
package variant

import (
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/chevron/chevron/internal/arrays/take"
	"github.com/chevron/chevron/internal/base/errs"
	"github.com/chevron/chevron/internal/base/pool"
	"github.com/chevron/chevron/internal/format/schema"
)

// wholeType is the storage of a variant that is not shredded.
var wholeType = arrow.StructOf(
	arrow.Field{Name: "metadata", Type: arrow.BinaryTypes.Binary},
	arrow.Field{Name: "value", Type: arrow.BinaryTypes.Binary},
)

// Plan unshreds the variants in one column, at any depth. It is safe for concurrent use.
// A nil Plan changes nothing.
type Plan struct {
	children []*Plan // on the way to a variant

	// At a variant:
	path     string
	metadata int // the position of that field
	shape    *shape
	names    map[string]int // a number for each name of a shredded field
}

// NewPlan returns nil for a column that holds no variant.
func NewPlan(n *schema.Node) (*Plan, error) { return newPlan(n, n.Field.Name) }

func newPlan(n *schema.Node, path string) (*Plan, error) {
	if n.Kind == schema.KindStruct && schema.ExtensionName(n.Field) == schema.VariantExtension {
		p := &Plan{path: path, metadata: position(n, "metadata"), names: map[string]int{}}
		if p.metadata < 0 || !holdsBytes(n.Children[p.metadata]) {
			return nil, errs.InColumn(errs.Corrupt("a variant has no binary metadata field"), path)
		}
		var err error
		if p.shape, err = p.newShape(n); err != nil {
			return nil, errs.InColumn(err, path)
		}
		return p, nil
	}
	var p *Plan
	for i, child := range n.Children {
		inner, err := newPlan(child, path+"."+child.Field.Name)
		if err != nil {
			return nil, err
		}
		if inner != nil {
			if p == nil {
				p = &Plan{children: make([]*Plan, len(n.Children))}
			}
			p.children[i] = inner
		}
	}
	return p, nil
}

// Type returns the type that Apply gives to arrays of the column's type t.
func (p *Plan) Type(t arrow.DataType) arrow.DataType {
	if p == nil {
		return t
	}
	if p.shape != nil {
		return wholeType
	}
	fields := slices.Clone(t.(arrow.NestedType).Fields())
	for i, child := range p.children {
		fields[i].Type = child.Type(fields[i].Type)
	}
	return schema.WithFields(t, fields)
}

// Apply returns a new array with whole variants. d has offset 0 at every level, and stays the caller's.
func (p *Plan) Apply(d arrow.ArrayData, mem *pool.Pool) (arrow.ArrayData, error) {
	return p.apply(d, always, mem)
}

func always(int) bool { return true }
func never(int) bool  { return false }

// present tells which values of d are not null.
func present(d arrow.ArrayData) func(int) bool {
	if d.DataType().ID() == arrow.NULL {
		return never
	}
	if d.NullN() == 0 || d.Buffers()[0] == nil {
		return always
	}
	valid := d.Buffers()[0].Bytes()
	return func(i int) bool { return bitutil.BitIsSet(valid, i) }
}

// apply takes which of d's slots are reachable. Those under a null parent hold filler.
func (p *Plan) apply(d arrow.ArrayData, reachable func(int) bool, mem *pool.Pool) (arrow.ArrayData, error) {
	if p == nil {
		d.Retain()
		return d, nil
	}
	valid := present(d)
	live := func(i int) bool { return reachable(i) && valid(i) }
	if p.shape != nil {
		whole, err := p.rebuild(d, live, mem)
		return whole, errs.InColumn(err, p.path)
	}
	below := always
	switch t := d.DataType().(type) {
	case *arrow.StructType:
		below = live
	case *arrow.FixedSizeListType:
		below = func(i int) bool { return live(i / int(t.Len())) }
	}
	children := make([]arrow.ArrayData, len(p.children))
	for i, child := range p.children {
		var err error
		if children[i], err = child.apply(d.Children()[i], below, mem); err != nil {
			return nil, err
		}
		defer children[i].Release()
	}
	return array.NewData(p.Type(d.DataType()), d.Len(), slices.Clone(d.Buffers()), children, d.NullN(), 0), nil
}

// emptyMetadata and a variant null fill the slots that hold no variant.
var emptyMetadata = []byte{1, 0, 0}

func (p *Plan) rebuild(d arrow.ArrayData, live func(int) bool, mem *pool.Pool) (arrow.ArrayData, error) {
	stored := d.Children()[p.metadata]
	hasMetadata, metadataAt := present(stored), take.ValueBytes(stored)
	w := &writer{plan: p, ids: make([]int, len(p.names))}
	defer w.release()
	write := w.bind(p.shape, d)
	metadata, values := newColumn(d.Len(), mem), newColumn(d.Len(), mem)
	defer metadata.release()
	defer values.release()
	for i := range d.Len() {
		names, written := emptyMetadata, false
		w.out = w.out[:0]
		if live(i) {
			if !hasMetadata(i) {
				return nil, errs.Corrupt("a variant's metadata is null")
			}
			names = metadataAt(i)
			err := w.setMetadata(names)
			if err == nil {
				written, err = write(i)
			}
			if err != nil {
				return nil, err
			}
		}
		if !written {
			w.out = append(w.out, typeNull)
		}
		if !metadata.add(names) || !values.add(w.out) {
			return nil, errs.Limit("a batch of whole variants is larger than 2 GiB; lower BatchRows")
		}
	}
	children := []arrow.ArrayData{metadata.finish(), values.finish()}
	defer children[0].Release()
	defer children[1].Release()
	return array.NewData(wholeType, d.Len(), []*memory.Buffer{d.Buffers()[0]}, children, d.NullN(), 0), nil
}

// column builds a binary array without nulls.
type column struct {
	mem           *pool.Pool
	offsets, data *pool.Block
	n             int
}

func newColumn(rows int, mem *pool.Pool) *column {
	c := &column{mem: mem, offsets: mem.Zeroed(4 * (rows + 1)), data: mem.Get(16 * rows)}
	c.data.Bytes = c.data.Bytes[:0]
	return c
}

// add reports whether the offsets can reach the value.
func (c *column) add(value []byte) bool {
	size := len(c.data.Bytes) + len(value)
	if size > math.MaxInt32 {
		return false
	}
	if size > cap(c.data.Bytes)-pool.Slack {
		grown := c.mem.Get(min(2*size, math.MaxInt32))
		grown.Bytes = append(grown.Bytes[:0], c.data.Bytes...)
		c.data.Release()
		c.data = grown
	}
	c.data.Bytes = append(c.data.Bytes, value...)
	c.n++
	pool.As[int32](c.offsets.Bytes)[c.n] = int32(size)
	return true
}

func (c *column) finish() arrow.ArrayData {
	offsets, data := c.mem.Share(c.offsets, c.offsets.Bytes), c.mem.Share(c.data, c.data.Bytes)
	defer offsets.Release()
	defer data.Release()
	return array.NewData(arrow.BinaryTypes.Binary, c.n, []*memory.Buffer{nil, offsets, data}, nil, 0, 0)
}

func (c *column) release() {
	c.offsets.Release()
	c.data.Release()
}
