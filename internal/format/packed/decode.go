package packed

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/chevron/chevron/hybrid"
	"github.com/chevron/chevron/internal/arrays/strarray"
	"github.com/chevron/chevron/internal/base/errs"
	"github.com/chevron/chevron/internal/base/pool"
	engine "github.com/chevron/chevron/internal/column"
	"github.com/chevron/chevron/internal/format/page"
	"github.com/chevron/chevron/internal/format/schema"
)

// Batch decodes the pages of one stored batch, whether from a file or from a response.
type Batch struct {
	Worker *engine.Worker // its room bounds the batch
	Page   func(*schema.Leaf) page.Source
	Rows   int

	source page.Source
}

func (b *Batch) page(leaf *schema.Leaf) *page.Source {
	b.source = b.Page(leaf)
	return &b.source
}

// decode reads the one Parquet row of a stored column.
func (b *Batch) decode(node *schema.Node, mode engine.Mode, mem *pool.Pool) (arrow.ArrayData, error) {
	stored := func(leaf *schema.Leaf) engine.Stored { return engine.Stored{Source: b.Page(leaf), Rows: 1} }
	return b.Worker.DecodeAs(node, mode, mem, stored, engine.AllRows(0, 1))
}

// ReadRows sets Rows from the page of num_rows.
func (b *Batch) ReadRows(mem *pool.Pool) error {
	defer b.Worker.Report()
	node := NumRows()
	d, ok := b.Worker.OneRow(node, b.page(node.Leaf), mem)
	if !ok {
		var err error
		if d, err = b.decode(node, engine.Mode{}, mem); err != nil {
			return err
		}
	}
	defer d.Release()
	if b.Rows = int(pool.As[int32](d.Buffers()[1].Bytes())[0]); b.Rows <= 0 || b.Rows > MaxBatchRows {
		return errs.Corrupt("a batch has 1 to %d rows, not %d", MaxBatchRows, b.Rows)
	}
	return nil
}

// elements returns the elements of a stored list, or nil if it is null.
func (b *Batch) elements(list *schema.Node, mode engine.Mode, mem, direct *pool.Pool) (arrow.ArrayData, error) {
	if element := list.Children[0]; element.Leaf != nil {
		if d, ok := b.Worker.OneRow(element, b.page(element.Leaf), direct); ok {
			return d, nil
		}
	}
	d, err := b.decode(list, mode, mem)
	if err != nil {
		return nil, err
	}
	defer d.Release()
	d.Children()[0].Retain()
	return d.Children()[0], nil
}

// bits returns a stream of bits, or nil if it is null, and the block that the caller releases.
func (b *Batch) bits(node *schema.Node, mem *pool.Pool) ([]byte, *pool.Block, error) {
	if value, block, ok := b.Worker.OneBinary(node.Leaf, b.page(node.Leaf)); ok {
		return value, block, nil
	}
	d, err := b.decode(node, engine.Mode{}, mem)
	if err != nil {
		return nil, nil, err
	}
	defer d.Release()
	if d.NullN() > 0 {
		return nil, nil, nil
	}
	values := strarray.Of(d)
	return append([]byte{}, values.At(0)...), nil, nil
}

// Column returns a logical column. The mode applies to plain columns.
func (b *Batch) Column(c *Column, mode engine.Mode, mem *pool.Pool) (arrow.ArrayData, error) {
	d, err := b.column(c, mode, mem)
	if err != nil || len(c.table.rankings) == 0 {
		return d, err
	}
	d, err = c.table.inOrder(d, c.Logical, mem)
	return d, errs.InColumn(err, c.source.name)
}

func (b *Batch) column(c *Column, mode engine.Mode, mem *pool.Pool) (d arrow.ArrayData, err error) {
	defer b.Worker.Report()
	if c.unfolder != nil {
		d, err = b.unfold(c, mem)
		return d, errs.InColumn(err, c.source.name)
	}
	if d, err = b.elements(c.Stored[0], mode, mem, mem); err != nil || d != nil && d.Len() == b.Rows {
		return d, err
	}
	values := 0
	if d != nil {
		values = d.Len()
		d.Release()
	}
	return nil, errs.InColumn(errs.Corrupt("a batch of %d rows has %d values", b.Rows, values), c.source.name)
}

func (b *Batch) unfold(c *Column, mem *pool.Pool) (_ arrow.ArrayData, err error) {
	scratch, blocks := mem.Recycling(), make([]*pool.Block, len(c.Stored))
	s := hybrid.Streams{Rows: b.Rows, Groups: make([]hybrid.GroupStreams, len(c.Stored)/3)}
	defer Release(blocks)
	defer s.Release()
	if s.RowPresence, blocks[0], err = b.bits(c.Stored[0], scratch); err != nil {
		return nil, err
	}
	if s.RowPresence != nil && !c.Logical.Field.Nullable {
		return nil, errs.Corrupt("a map that cannot be null has row_presence")
	}
	need := 4 * int64(b.Rows)
	for i := range s.Groups {
		group, at := &s.Groups[i], 1+3*i
		if group.KeyPresence, blocks[at], err = b.bits(c.Stored[at], scratch); err != nil {
			return nil, err
		}
		if group.InMap, blocks[at+1], err = b.bits(c.Stored[at+1], scratch); err != nil {
			return nil, err
		}
		if group.Values, err = b.elements(c.Stored[at+2], engine.Mode{Transient: true}, mem, scratch); err != nil {
			return nil, err
		}
		if group.Values != nil {
			need += c.entryBytes[i] * int64(group.Values.Len())
		}
	}
	if need > b.Worker.Room() {
		return nil, errs.Limit("a hybrid batch may need %d more bytes to unfold, and MemoryLimit (--memory-limit) leaves %d", need, b.Worker.Room())
	}
	m, err := c.unfolder.Unfold(s, c.Logical.Field.Type.(*arrow.MapType), mem.Lend())
	if err != nil {
		return nil, err
	}
	defer m.Release()
	m.Data().Retain()
	return m.Data(), nil
}

// Release releases each of some things.
func Release[T interface{ Release() }](all []T) {
	for _, one := range all {
		one.Release()
	}
}
