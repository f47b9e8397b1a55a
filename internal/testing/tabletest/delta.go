package tabletest

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/stretchr/testify/require"

	"github.com/chevron/chevron/internal/testing/testfile"
)

// Object is a JSON object.
type Object = map[string]any

// Folder is a table's folder.
type Folder struct {
	T    testing.TB
	Root string
}

// Put writes a file, by its path from the root, and returns its size.
func (f Folder) Put(path string, data []byte) int {
	name := filepath.Join(f.Root, path)
	require.NoError(f.T, os.MkdirAll(filepath.Dir(name), 0o777))
	require.NoError(f.T, os.WriteFile(name, data, 0o666))
	return len(data)
}

// Remove removes a file.
func (f Folder) Remove(path string) { require.NoError(f.T, os.Remove(filepath.Join(f.Root, path))) }

// Delta writes a Delta table action by action, with the features that deltalake does not write.
type Delta struct {
	Folder
	next int
}

// NewDelta returns an empty table in a folder.
func NewDelta(t testing.TB, root string) *Delta { return &Delta{Folder: Folder{t, root}} }

// JSON returns values as lines of JSON.
func JSON(values ...any) []byte {
	var lines []byte
	for _, value := range values {
		line, err := json.Marshal(value)
		if err != nil {
			panic(err)
		}
		lines = append(append(lines, line...), '\n')
	}
	return lines
}

var jsonValue = regexp.MustCompile(`:(\[[^][]*\]|\{[^{}]*\}|\\?"[^"\\]*\\?"|[\w.-]+)`)

// Misvalued returns copies of some JSON, in each of which one value is null or of another kind.
func Misvalued(text []byte) (copies [][]byte) {
	for from := 0; ; {
		at := jsonValue.FindIndex(text[from:])
		if at == nil {
			return copies
		}
		for _, other := range []string{":null", ":-1", ":[null]", ":{}"} {
			copies = append(copies, slices.Concat(text[:from+at[0]], []byte(other), text[from+at[1]:]))
		}
		from += at[0] + 1
	}
}

// LogFile returns the path of a file of the log, such as version 3's "json".
func LogFile(version int, suffix string) string {
	return fmt.Sprintf("_delta_log/%020d.%s", version, suffix)
}

// Commit writes the next version.
func (d *Delta) Commit(actions ...any) {
	d.Put(LogFile(d.next, "json"), JSON(actions...))
	d.next++
}

// Protocol returns a protocol action.
func Protocol(features ...string) Object {
	return Object{"protocol": Object{"minReaderVersion": 3, "minWriterVersion": 7, "readerFeatures": features}}
}

// Field returns a nullable field of a schema.
func Field(name string, typ any, metadata ...Object) Object {
	merged := Object{}
	for _, more := range metadata {
		maps.Copy(merged, more)
	}
	return Object{"name": name, "type": typ, "nullable": true, "metadata": merged}
}

// Struct returns a struct type.
func Struct(fields ...Object) Object { return Object{"type": "struct", "fields": fields} }

// Metadata returns a metaData action. Its settings are "key=value".
func Metadata(schema Object, partitions []string, settings ...string) Object {
	configuration := Object{}
	for _, setting := range settings {
		key, value, _ := strings.Cut(setting, "=")
		configuration[key] = value
	}
	return Object{"metaData": Object{
		"format": Object{"provider": "parquet"}, "schemaString": string(JSON(schema)), "partitionColumns": partitions, "configuration": configuration,
	}}
}

// Add writes a data file, and returns the action that adds it, with more fields if they are given.
func (d *Delta) Add(path string, file testfile.File, more ...Object) Object {
	add := Object{"path": path, "size": d.Put(path, file.Bytes()), "modificationTime": d.next}
	for _, fields := range more {
		maps.Copy(add, fields)
	}
	return Object{"add": add}
}

// Bitmap returns a deletion vector, without its size and its checksum.
func Bitmap(rows ...uint64) []byte {
	data, err := roaring64.BitmapOf(rows...).ToBytes()
	if err != nil {
		panic(err)
	}
	return append(binary.LittleEndian.AppendUint32(nil, 1681511377), data...)
}

// Framed returns a deletion vector as a file holds it.
func Framed(bitmap []byte) []byte {
	framed := append(binary.BigEndian.AppendUint32(nil, uint32(len(bitmap))), bitmap...)
	return binary.BigEndian.AppendUint32(framed, crc32.ChecksumIEEE(bitmap))
}

// Vector writes a deletion vector's file, and returns the field that gives it to a file action.
func (d *Delta) Vector(path string, rows ...uint64) Object {
	bitmap := Bitmap(rows...)
	d.Put(path, append([]byte{1}, Framed(bitmap)...))
	return Object{"deletionVector": Object{"storageType": "p", "pathOrInlineDv": path, "offset": 1, "sizeInBytes": len(bitmap), "cardinality": len(rows)}}
}

// Orders writes a table whose raw files give other rows than it does, in every way that they can. Its columns
// are id and region. Version 0 has the ids 0 to 5 in the north and 6 to 9 in the south, and version 1 deletes
// the ids 1 and 4.
func Orders(t testing.TB, root string) *Delta {
	d := NewDelta(t, root)
	mapped := func(id int) Object {
		return Object{"delta.columnMapping.id": id, "delta.columnMapping.physicalName": fmt.Sprint("col-", id)}
	}
	file := func(from, n int) (testfile.File, Object) {
		ids := testfile.Series(n, func(i int) any { return int64(from + i) })
		stats := fmt.Sprintf(`{"numRecords": %d, "minValues": {"col-1": %d}, "maxValues": {"col-1": %d}, "nullCount": {"col-1": 0}}`, n, from, from+n-1)
		return testfile.File{Columns: []testfile.Column{testfile.Int64("col-1").With(ids...)}, GroupRows: 3}, Object{"stats": stats}
	}
	in := func(region string) Object { return Object{"partitionValues": Object{"col-2": region}} }
	north, northStats := file(0, 6)
	south, southStats := file(6, 4)
	d.Commit(Protocol("columnMapping", "deletionVectors"),
		Metadata(Struct(Field("id", "long", mapped(1)), Field("region", "string", mapped(2))), []string{"region"}, "delta.columnMapping.mode=name"),
		d.Add("aa/north.parquet", north, northStats, in("north")), d.Add("bb/south.parquet", south, southStats, in("south")))
	again := d.Add("aa/north.parquet", north, northStats, in("north"), d.Vector("vector.bin", 1, 4), Object{"modificationTime": 0})
	d.Commit(again, Object{"remove": Object{"path": "aa/north.parquet"}})
	return d
}
