// Package write is a small Parquet writer whose caller decides where pages end, as hybrid files need.
//
// Each batch becomes exactly one page in each leaf, in the encoding that costs a reader least. Pages have
// checksums and an offset index, and never use a dictionary, so each decodes alone.
package write

import (
	"bufio"
	"bytes"
	"context"
	"encoding/base64"
	"encoding/binary"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/thrift/lib/go/thrift"

	tg "github.com/chevron/chevron/thriftgen"
)

const magic = "PAR1"

// File writes one Parquet file. It holds the open row group in memory. After an error it is of no
// further use.
type File struct {
	out        *bufio.Writer
	offset     int64
	groupLimit int64
	meta       tg.FileMetaData
	columns    []*node
	leaves     []*leaf

	groupRows, groupBytes int64

	compressor *compressor
	thrift     *thrift.TSerializer
}

// NewFile starts a file whose row groups end once they hold groupBytes. The top-level fields for
// which bounded reports true get statistics.
func NewFile(w io.Writer, fields []arrow.Field, groupBytes int64, bounded func(field int) bool) (*File, error) {
	root := &tg.SchemaElement{Name: "schema"}
	f := start(w, 64<<10)
	f.groupLimit, f.meta.Schema = groupBytes, []*tg.SchemaElement{root}
	var err error
	if f.columns, err = f.addFields(root, place{}, fields...); err != nil {
		return nil, err
	}
	for i, column := range f.columns {
		column.setBounded(bounded(i))
	}
	f.compressor, err = newCompressor()
	return f, err
}

func start(w io.Writer, bufferBytes int) *File {
	f := &File{out: bufio.NewWriterSize(w, bufferBytes), thrift: thrift.NewTSerializer()}
	f.thrift.Protocol = thrift.NewTCompactProtocolConf(f.thrift.Transport, nil)
	f.meta = tg.FileMetaData{Version: 2, CreatedBy: new("chevron version 1.0.0")}
	f.put([]byte(magic))
	return f
}

func (n *node) setBounded(bounded bool) {
	if n.leaf != nil {
		n.leaf.bounded = bounded
	}
	for _, child := range n.children {
		child.setBounded(bounded)
	}
}

// Append adds a batch of at least one row, whose columns have the types of the fields.
func (f *File) Append(columns []arrow.Array) error {
	rows := columns[0].Len()
	for i, column := range columns {
		slots := make([]slot, rows)
		for row := range slots {
			slots[row].at = int32(row)
		}
		if err := f.shred(f.columns[i], column, slots); err != nil {
			return err
		}
	}
	if f.groupRows += int64(rows); f.groupBytes >= f.groupLimit {
		return f.endGroup()
	}
	return nil
}

// put leaves errors to the next Flush, which reports the first.
func (f *File) put(b []byte) {
	_, _ = f.out.Write(b)
	f.offset += int64(len(b))
}

func (f *File) marshal(s thrift.TStruct) ([]byte, error) {
	return f.thrift.Write(context.Background(), s)
}

// endGroup writes the open row group's chunks, and then their offset indexes.
func (f *File) endGroup() error {
	if f.groupRows == 0 {
		return nil
	}
	group := &tg.RowGroup{NumRows: f.groupRows, FileOffset: new(f.offset), TotalCompressedSize: new(f.groupBytes)}
	for _, l := range f.leaves {
		meta := &tg.ColumnMetaData{
			Type: l.element.GetType(), Encodings: append(l.used, tg.Encoding_RLE), PathInSchema: l.path,
			Codec: tg.CompressionCodec_ZSTD, NumValues: l.numValues, DataPageOffset: f.offset,
			TotalUncompressedSize: l.uncompressed, TotalCompressedSize: l.size,
		}
		if l.bounded {
			meta.Statistics = &tg.Statistics{NullCount: new(l.numNulls)}
			l.bounds.store(l, meta.Statistics)
		}
		for i, page := range l.pages {
			l.locations[i].Offset += meta.DataPageOffset
			f.put(page)
		}
		group.Columns = append(group.Columns, &tg.ColumnChunk{MetaData: meta})
		group.TotalByteSize += l.uncompressed
	}
	for i, l := range f.leaves {
		index, err := f.marshal(&tg.OffsetIndex{PageLocations: l.locations})
		if err != nil {
			return err
		}
		group.Columns[i].OffsetIndexOffset, group.Columns[i].OffsetIndexLength = new(f.offset), new(int32(len(index)))
		f.put(index)
		l.chunk = chunk{}
	}
	f.meta.RowGroups = append(f.meta.RowGroups, group)
	f.meta.NumRows += f.groupRows
	f.groupRows, f.groupBytes = 0, 0
	return f.out.Flush()
}

// Close writes the last row group and the footer. It does not close the underlying writer.
func (f *File) Close(metadata []*tg.KeyValue) error {
	if err := f.endGroup(); err != nil {
		return err
	}
	f.meta.KeyValueMetadata = metadata
	if f.meta.NumRows > 0 {
		f.meta.ColumnOrders = slices.Repeat([]*tg.ColumnOrder{{TYPE_ORDER: &tg.TypeDefinedOrder{}}}, len(f.leaves))
	}
	footer, err := f.marshal(&f.meta)
	if err != nil {
		return err
	}
	f.put(append(binary.LittleEndian.AppendUint32(footer, uint32(len(footer))), magic...))
	return f.out.Flush()
}

// Metadata returns the footer entries that give back an Arrow schema: its own, and ARROW:schema.
func Metadata(schema *arrow.Schema) ([]*tg.KeyValue, error) {
	var pairs []*tg.KeyValue
	for i, key := range schema.Metadata().Keys() {
		if key != "ARROW:schema" {
			pairs = append(pairs, &tg.KeyValue{Key: key, Value: &schema.Metadata().Values()[i]})
		}
	}
	var stream bytes.Buffer
	if err := ipc.NewWriter(&stream, ipc.WithSchema(schema)).Close(); err != nil {
		return nil, err
	}
	const endOfStream = 8
	message := stream.Bytes()[:stream.Len()-endOfStream]
	return append(pairs, &tg.KeyValue{Key: "ARROW:schema", Value: new(base64.StdEncoding.EncodeToString(message))}), nil
}
