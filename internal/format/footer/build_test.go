package footer

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chevron/chevron/internal/testing/testfile"
	"github.com/chevron/chevron/thriftgen"
)

// bodyBytes is the size of a made-up file before its footer.
const bodyBytes = 1000

// sample describes a file of INT32 columns, with 10 rows in each row group. Every chunk is bytes 100 to 300.
func sample(groups, columns int) *thriftgen.FileMetaData {
	m := &thriftgen.FileMetaData{
		Version: 2, NumRows: int64(10 * groups), CreatedBy: new("sample version 1.0.0"),
		Schema: []*thriftgen.SchemaElement{{Name: "root", NumChildren: new(int32(columns))}},
	}
	for i := range columns {
		m.Schema = append(m.Schema, &thriftgen.SchemaElement{Name: fmt.Sprint("c", i), Type: new(thriftgen.Type_INT32)})
	}
	for g := range groups {
		group := &thriftgen.RowGroup{NumRows: 10}
		for i, e := range m.Schema[1:] {
			bound := binary.LittleEndian.AppendUint32(nil, uint32(g*i))
			group.Columns = append(group.Columns, &thriftgen.ColumnChunk{MetaData: &thriftgen.ColumnMetaData{
				Type: thriftgen.Type_INT32, Encodings: []thriftgen.Encoding{thriftgen.Encoding_PLAIN},
				PathInSchema: []string{e.Name}, NumValues: 10, DataPageOffset: 100, TotalCompressedSize: 200,
				TotalUncompressedSize: int64(200 + i), Statistics: &thriftgen.Statistics{MinValue: bound, MaxValue: bound},
			}})
		}
		m.RowGroups = append(m.RowGroups, group)
	}
	return m
}

// frame makes a file of a footer. extra lies at offset 500.
func frame(footer, extra []byte) []byte {
	body := make([]byte, bodyBytes)
	copy(body, plainMagic)
	copy(body[500:], extra)
	return testfile.AppendFooter(body, footer)
}

func read(file []byte, o Options) (*File, error) {
	return Read(bytes.NewReader(file), int64(len(file)), o)
}

// edit is a change to a file of one chunk.
type edit func(m *thriftgen.FileMetaData, c *thriftgen.ColumnChunk)

func edited(t testing.TB, change edit, extra []byte) []byte {
	t.Helper()
	m := sample(1, 1)
	change(m, m.RowGroups[0].Columns[0])
	return frame(testfile.Thrift(m), extra)
}

func firstChunk(t testing.TB, file []byte) (*File, *Chunk) {
	t.Helper()
	f, err := read(file, Options{})
	require.NoError(t, err)
	chunk, err := f.Chunk(0, 0)
	require.NoError(t, err)
	return f, chunk
}

// patched replaces bytes, which must occur once, in the footer of a file of one chunk.
func patched(t testing.TB, old, replacement string) []byte {
	t.Helper()
	footer := testfile.Thrift(sample(1, 1))
	require.Equal(t, 1, bytes.Count(footer, []byte(old)), "%x", footer)
	return frame(bytes.Replace(footer, []byte(old), []byte(replacement), 1), nil)
}
