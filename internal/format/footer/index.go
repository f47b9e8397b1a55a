package footer

import (
	"math"

	"github.com/chevron/chevron/internal/base/errs"
	"github.com/chevron/chevron/internal/format/compact"
	"github.com/chevron/chevron/thriftgen"
)

// manyChunks is the width of a row group from which matching layouts repays learning them.
const manyChunks = 32

// indexer makes the one pass over a FileMetaData. Field ids are those of thriftgen/parquet.thrift.
// The cursor bounds a list's size by the bytes left; room tightens that where members are large.
type indexer struct {
	file        *File
	maxElements int
	cursor      compact.Cursor
	shapes      *compact.Shapes
	algorithm   *thriftgen.EncryptionAlgorithm
	signingKey  []byte
}

func (x *indexer) run() error {
	f, c := x.file, &x.cursor
	*c = compact.New(f.data)
	var err error
	for field := c.Next(0); field != 0 && err == nil; field = c.Next(field) {
		switch field {
		case 1<<4 | compact.I32:
			f.Version = c.Int32()
		case 2<<4 | compact.List:
			err = x.schema()
		case 4<<4 | compact.List:
			err = x.rowGroups()
		case 5<<4 | compact.List:
			f.pairs = readPairs(c)
		case 6<<4 | compact.Binary:
			f.CreatedBy = string(c.Bytes())
		case 7<<4 | compact.List:
			f.orders = readOrders(c)
		case 8<<4 | compact.Struct:
			x.algorithm = new(thriftgen.EncryptionAlgorithm)
			err = c.Decode(x.algorithm)
		case 9<<4 | compact.Binary:
			x.signingKey = c.Bytes()
		default:
			c.Skip(field)
		}
	}
	switch {
	case c.Err() != nil:
		return errs.Corrupt("footer: %w", c.Err())
	case err != nil:
		return err
	case len(f.Elements) == 0:
		return errs.Corrupt("the footer has no schema")
	case f.RowGroups == nil:
		return errs.Corrupt("the footer has no list of row groups")
	}
	f.Writer = ParseWriter(f.CreatedBy)
	return nil
}

// room is the capacity for a list that claims n members, each of which takes some least bytes.
func (x *indexer) room(n, least int) int { return min(n, (len(x.file.data)-x.cursor.Pos())/least) }

func (x *indexer) rowGroups() error {
	f, n := x.file, x.cursor.Structs()
	f.RowGroups, f.NumRows = make([]RowGroup, 0, x.room(n, 32)), 0
	start := x.cursor.Pos()
	for i := range n {
		g := RowGroup{FirstRow: f.NumRows, NumRows: -1, ordinal: i}
		x.rowGroup(&g)
		if g.NumRows < 0 || g.NumRows > math.MaxInt64-f.NumRows || g.chunks == nil {
			return errs.InGroup(errs.Corrupt("the footer gives it no columns, or no valid number of rows"), i)
		}
		f.RowGroups = append(f.RowGroups, g)
		f.NumRows += g.NumRows
	}
	f.groupBytes = f.data[start:max(start, x.cursor.Pos())]
	return nil
}

func (x *indexer) rowGroup(g *RowGroup) {
	c := &x.cursor
	for field := c.Next(0); field != 0; field = c.Next(field) {
		switch field {
		case 1<<4 | compact.List:
			g.chunks = x.chunks()
		case 2<<4 | compact.I64:
			g.UncompressedSize = c.Int()
		case 3<<4 | compact.I64:
			g.NumRows = c.Int()
		case 4<<4 | compact.List:
			for n := c.Structs(); n > 0 && c.Err() == nil; n-- {
				g.Sorting = append(g.Sorting, readSorting(c))
			}
		case 6<<4 | compact.I64:
			g.CompressedSize = c.Int()
		case 7<<4 | compact.I16:
			g.ordinal = int(c.Int32())
		default:
			c.Skip(field)
		}
	}
}

// chunks steps over a list of ColumnChunks, and returns where each starts.
func (x *indexer) chunks() []uint32 {
	c := &x.cursor
	starts := make([]uint32, c.Structs())
	if len(starts) >= manyChunks {
		if x.shapes == nil {
			x.shapes = new(compact.Shapes)
		}
		x.shapes.Index(c, starts)
		return starts
	}
	for i := range starts {
		starts[i] = uint32(c.Pos())
		c.Skip(compact.Struct)
	}
	return starts
}

func readSorting(c *compact.Cursor) *thriftgen.SortingColumn {
	var s thriftgen.SortingColumn
	_ = c.Decode(&s) // the cursor keeps the error
	return &s
}

func readPairs(c *compact.Cursor) (pairs []pair) {
	for n := c.Structs(); n > 0 && c.Err() == nil; n-- {
		var key, value []byte
		for field := c.Next(0); field != 0; field = c.Next(field) {
			switch field {
			case 1<<4 | compact.Binary:
				key = c.Bytes()
			case 2<<4 | compact.Binary:
				value = c.Bytes()
			default:
				c.Skip(field)
			}
		}
		if key != nil {
			pairs = append(pairs, pair{string(key), value})
		}
	}
	return pairs
}

func readOrders(c *compact.Cursor) []Order {
	orders := make([]Order, c.Structs())
	for i := range orders {
		orders[i] = OrderUnknown
		for field := c.Next(0); field != 0; field = c.Next(field) {
			switch field {
			case 1<<4 | compact.Struct:
				orders[i] = OrderType
			case 2<<4 | compact.Struct:
				orders[i] = OrderIEEE754
			case 3<<4 | compact.Struct:
				orders[i] = OrderInt96
			}
			c.Skip(field)
		}
	}
	return orders
}
