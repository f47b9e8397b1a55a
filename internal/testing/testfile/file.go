package testfile

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/thrift/lib/go/thrift"

	"github.com/chevron/chevron/thriftgen"
)

const magic = "PAR1"

// File describes a Parquet file.
type File struct {
	Columns     []Column // of one length
	GroupRows   int      // rows in each row group; 0 for one group
	CreatedBy   string   // "" for our own name, whose indexes the reader believes
	ArrowSchema *arrow.Schema

	Layout Layout
	// LayoutOf, if set, replaces Layout. It is called for each chunk, with the leaf's dotted path.
	LayoutOf func(path string, physical thriftgen.Type) Layout
	// EditFooter comes last. Use it to choose statistics, offsets and key-value metadata.
	EditFooter func(m *thriftgen.FileMetaData)
}

// Bytes writes the file to memory.
func (f File) Bytes() []byte {
	root := Group("schema", each(f.Columns, func(c Column) Node { return c.Node })...)
	root.Element.RepetitionType = nil
	m := &thriftgen.FileMetaData{
		Version: 2, Schema: root.flatten(), CreatedBy: new(cmp.Or(f.CreatedBy, "chevron version 1.0.0 (testfile)")),
	}
	for _, e := range m.Schema {
		if e.Type != nil {
			m.ColumnOrders = append(m.ColumnOrders, &thriftgen.ColumnOrder{TYPE_ORDER: &thriftgen.TypeDefinedOrder{}})
		}
	}
	if f.ArrowSchema != nil {
		m.KeyValueMetadata = []*thriftgen.KeyValue{{Key: "ARROW:schema", Value: new(encodeSchema(f.ArrowSchema))}}
	}
	out, rows := []byte(magic), 0
	if len(f.Columns) > 0 {
		rows = len(f.Columns[0].Values)
	}
	size := cmp.Or(f.GroupRows, rows)
	for from := 0; from < rows; from += size {
		out = f.writeGroup(out, m, from, min(from+size, rows))
	}
	if f.EditFooter != nil {
		f.EditFooter(m)
	}
	return AppendFooter(out, Thrift(m))
}

// Write writes the file to the test's temporary folder, and returns its path.
func (f File) Write(t testing.TB) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "test.parquet")
	if err := os.WriteFile(path, f.Bytes(), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func (f File) writeGroup(out []byte, m *thriftgen.FileMetaData, from, to int) []byte {
	group := &thriftgen.RowGroup{NumRows: int64(to - from)}
	var chunks []*chunk
	for _, column := range f.Columns {
		s := newShredder(column.Node, nil, 0, 0)
		for _, value := range column.Values[from:to] {
			s.add(value, 0, 0)
		}
		for _, l := range s.leaves {
			c := &chunk{Layout: f.Layout, leaf: l, out: out}
			if f.LayoutOf != nil {
				c.Layout = f.LayoutOf(strings.Join(l.path, "."), *l.Type)
			}
			c.write()
			out, chunks = c.out, append(chunks, c)
			group.TotalByteSize += c.meta.TotalUncompressedSize
		}
	}
	add := func(data []byte) (offset *int64, length *int32) {
		out = append(out, data...)
		return new(int64(len(out) - len(data))), new(int32(len(data)))
	}
	for _, c := range chunks {
		column := &thriftgen.ColumnChunk{MetaData: &c.meta}
		if c.Bloom && *c.Type != thriftgen.Type_BOOLEAN {
			c.meta.BloomFilterOffset, c.meta.BloomFilterLength = add(bloomFilter(valuesOf(c.entries)))
		}
		if c.EditIndex != nil {
			c.EditIndex(len(m.RowGroups), &c.columns, &c.offsets)
		}
		if c.PageIndex {
			column.OffsetIndexOffset, column.OffsetIndexLength = add(Thrift(&c.offsets))
		}
		if c.PageIndex && !c.noBounds {
			column.ColumnIndexOffset, column.ColumnIndexLength = add(Thrift(&c.columns))
		}
		group.Columns = append(group.Columns, column)
	}
	m.RowGroups, m.NumRows = append(m.RowGroups, group), int64(to)
	return out
}

func encodeSchema(s *arrow.Schema) string {
	var stream bytes.Buffer
	must(0, ipc.NewWriter(&stream, ipc.WithSchema(s)).Close())
	const endOfStream = 8
	return base64.StdEncoding.EncodeToString(stream.Bytes()[:stream.Len()-endOfStream])
}

// Thrift encodes a struct in the compact protocol.
func Thrift(s thrift.TStruct) []byte {
	buffer := thrift.NewTMemoryBuffer()
	must(0, s.Write(context.Background(), thrift.NewTCompactProtocolConf(buffer, nil)))
	return buffer.Bytes()
}

// AppendFooter ends a file with an encoded footer.
func AppendFooter(body, footer []byte) []byte {
	return append(le.AppendUint32(append(body, footer...), uint32(len(footer))), magic...)
}

// CutFooter is the inverse of AppendFooter.
func CutFooter(file []byte) (body, footer []byte) {
	end := len(file) - 8
	start := end - int(le.Uint32(file[end:]))
	return file[:start:start], file[start:end:end]
}
