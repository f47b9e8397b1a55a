package arrowbridge_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/chevron/chevron/arrowbridge"
	"github.com/chevron/chevron/internal/testing/testenv"
)

type writeFunc func(io.Writer, array.RecordReader, ...arrowbridge.Option) error

var (
	formats = map[string]writeFunc{"arrow": arrowbridge.WriteFile, "arrows": arrowbridge.WriteStream}
	text    = arrow.BinaryTypes.String
	views   = arrow.BinaryTypes.StringView
)

// fixture makes arrays, and checks at the end of the test that all their memory came back.
type fixture struct {
	*testing.T
	mem *memory.CheckedAllocator
}

func newFixture(t *testing.T) fixture {
	t.Helper()
	f := fixture{t, memory.NewCheckedAllocator(memory.DefaultAllocator)}
	t.Cleanup(func() { f.mem.AssertSize(t, 0) })
	return f
}

func (f fixture) keep(a arrow.Array) arrow.Array {
	f.Cleanup(a.Release)
	return a
}

func (f fixture) parse(of arrow.DataType, values string) arrow.Array {
	a, _, err := array.FromJSON(f.mem, of, strings.NewReader(values))
	require.NoError(f, err)
	return f.keep(a)
}

func (f fixture) coded(entries arrow.Array, codes string) arrow.Array {
	return f.keep(array.NewDictionaryArray(dictionaryOf(entries.DataType()), f.parse(arrow.PrimitiveTypes.Int32, codes), entries))
}

func dictionaryOf(values arrow.DataType) arrow.DataType {
	return &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int32, ValueType: values}
}

// rows returns a reader of one column, with a batch for each array.
func (f fixture) rows(columns ...arrow.Array) array.RecordReader {
	schema := arrow.NewSchema([]arrow.Field{{Name: "v", Type: columns[0].DataType(), Nullable: true}}, nil)
	var batches []arrow.RecordBatch
	for _, column := range columns {
		batches = append(batches, array.NewRecordBatch(schema, []arrow.Array{column}, int64(column.Len())))
		f.Cleanup(batches[len(batches)-1].Release)
	}
	rows, err := array.NewRecordReader(schema, batches)
	require.NoError(f, err)
	f.Cleanup(rows.Release)
	return rows
}

func (f fixture) write(write writeFunc, rows array.RecordReader, opts ...arrowbridge.Option) []byte {
	var out bytes.Buffer
	require.NoError(f, write(&out, rows, opts...))
	return out.Bytes()
}

// read returns the valid batches of a file or a stream.
func (f fixture) read(data []byte) (batches []arrow.RecordBatch) {
	var next func() (arrow.RecordBatch, error)
	if bytes.HasPrefix(data, ipc.Magic) {
		r, err := ipc.NewFileReader(bytes.NewReader(data))
		require.NoError(f, err)
		next = r.Read
	} else {
		r, err := ipc.NewReader(bytes.NewReader(data))
		require.NoError(f, err)
		next = r.Read
	}
	for batch, err := next(); err != io.EOF; batch, err = next() { //nolint:errorlint // the end is never wrapped
		require.NoError(f, err)
		require.NoError(f, array.ValidateRecordFull(batch))
		batch.Retain()
		batches = append(batches, batch)
	}
	return batches
}

func (f fixture) lines(rows array.RecordReader) string {
	var out strings.Builder
	for rows.Next() {
		require.NoError(f, array.RecordToJSON(rows.RecordBatch(), &out))
	}
	require.NoError(f, rows.Err())
	return out.String()
}

// assertRoundTrip checks the values in each format and codec, in whole batches and cut to single rows.
func (f fixture) assertRoundTrip(columns ...arrow.Array) {
	want := f.lines(f.rows(columns...))
	for name, write := range formats {
		for _, option := range []arrowbridge.Option{
			arrowbridge.BatchBytes(1), arrowbridge.Compress(arrowbridge.Uncompressed),
			arrowbridge.Compress(arrowbridge.LZ4), arrowbridge.Compress(arrowbridge.Zstd),
		} {
			batches := f.read(f.write(write, f.rows(columns...), option))
			got, err := array.NewRecordReader(batches[0].Schema(), batches)
			require.NoError(f, err)
			assert.Equal(f, want, f.lines(got), name)
		}
	}
}

func TestSlicesOfEveryShapeRoundTrip(t *testing.T) {
	const long = `"too long to lie inside a view"`
	for _, leaf := range []arrow.DataType{text, views, dictionaryOf(text)} {
		member := []arrow.Field{{Name: "s", Type: leaf, Nullable: true}}
		lists := `[["x"], ["a", null], null, [], [` + long + `], ["z"]]`
		for _, c := range []struct {
			of     arrow.DataType
			values string
		}{
			{leaf, `["x", "a", null, ` + long + `, "z"]`},
			{arrow.ListOf(leaf), lists},
			{arrow.LargeListOf(leaf), lists},
			{arrow.ListViewOf(leaf), lists},
			{arrow.LargeListViewOf(leaf), lists},
			{arrow.FixedSizeListOf(1, leaf), `[["x"], ["a"], null, [` + long + `], ["z"]]`},
			{arrow.ListOf(arrow.StructOf(member...)), `[[{"s": "x"}], [null, {"s": ` + long + `}], null, [{"s": null}], []]`},
			{arrow.MapOf(text, leaf), `[[{"key": "x", "value": "y"}], null, [{"key": "k", "value": ` + long + `}], []]`},
			{arrow.DenseUnionOf(member, []int8{0}), `[[0, "x"], [0, "a"], [0, ` + long + `], [0, "z"]]`},
		} {
			t.Run(c.of.String(), func(t *testing.T) {
				f := newFixture(t)
				a := f.parse(c.of, c.values)
				f.assertRoundTrip(a, f.keep(array.NewSlice(a, 1, int64(a.Len()-1))), f.keep(array.NewSlice(a, 2, 2)))
			})
		}
	}
}

func TestDictionariesThatAreAlmostEqual(t *testing.T) {
	for _, c := range []struct {
		of            arrow.DataType
		first, second string
	}{
		{arrow.PrimitiveTypes.Float64, `[1.0]`, `[1.000001]`},
		{arrow.PrimitiveTypes.Float32, `["0"]`, `["-0"]`},
		{text, `["a"]`, `["a\u0000"]`},
		{views, `["too long to lie inside a view"]`, `["too long to lie inside a view\u0000"]`},
		{arrow.ListOf(arrow.PrimitiveTypes.Float64), `[[1.0]]`, `[[1.000001]]`},
	} {
		t.Run(c.of.String(), func(t *testing.T) {
			f := newFixture(t)
			first, second := f.coded(f.parse(c.of, c.first), `[0, null]`), f.coded(f.parse(c.of, c.second), `[0]`)
			f.assertRoundTrip(first, second, second, first)
		})
	}
}

func TestSlicedDictionary(t *testing.T) {
	f := newFixture(t)
	f.assertRoundTrip(f.coded(f.keep(array.NewSlice(f.parse(text, `["x", "a", null, "b"]`), 1, 4)), `[2, null, 1, 0]`))
}

func TestEqualDictionaryIsSentOnce(t *testing.T) {
	f := newFixture(t)
	data := f.write(arrowbridge.WriteStream, f.rows(f.coded(f.parse(text, `["entry"]`), `[0]`), f.coded(f.parse(text, `["entry"]`), `[0]`)))
	assert.Equal(t, 1, bytes.Count(data, []byte("entry")))
	assert.Equal(t, arrow.DICTIONARY, f.read(data)[1].Column(0).DataType().ID())
}

// randomStrings returns a JSON array of n strings that do not compress well, the first tenth of them long.
func randomStrings(t *testing.T, n int) string {
	t.Helper()
	random, values := rand.NewChaCha8([32]byte{}), make([][]byte, n)
	for i := range values {
		if values[i] = make([]byte, 15); i < n/10 {
			values[i] = make([]byte, 600)
		}
		_, _ = random.Read(values[i])
	}
	data, err := json.Marshal(values)
	require.NoError(t, err)
	return string(data)
}

func TestViewsCarryOnlyTheirOwnBytes(t *testing.T) {
	f := newFixture(t)
	row := f.keep(array.NewSlice(f.parse(views, randomStrings(t, 10_000)), 5000, 5001))
	assert.Less(t, len(f.write(arrowbridge.WriteStream, f.rows(row))), 1000)
}

func TestMessagesStayWithinBatchBytes(t *testing.T) {
	const bound = 20_000
	f := newFixture(t)
	values := randomStrings(t, 3000)
	for _, a := range []arrow.Array{
		f.parse(text, values), f.parse(views, values), f.parse(arrow.BinaryTypes.LargeBinary, values), f.parse(dictionaryOf(text), values),
		f.parse(arrow.ListOf(arrow.PrimitiveTypes.Int64), "["+strings.Repeat("[1, null, 3],", 5000)+"[]]"),
	} {
		data := f.write(arrowbridge.WriteFile, f.rows(a), arrowbridge.BatchBytes(bound))
		messages, n := ipc.NewMessageReader(bytes.NewReader(data[8:])), 0
		for m, err := messages.Message(); err == nil; m, err = messages.Message() {
			assert.LessOrEqual(t, m.BodyLen(), int64(bound), a.DataType())
			n++
		}
		assert.Greater(t, n, len(data)/bound, a.DataType())
		assert.Less(t, n, 4*len(data)/bound, a.DataType())
	}
}

// failing gives its reader's batches, and then an error.
type failing struct{ array.RecordReader }

func (failing) Err() error { return assert.AnError }

func TestFailedOutputDoesNotPassForWhole(t *testing.T) {
	f := newFixture(t)
	a := f.coded(f.parse(text, `["a"]`), `[0]`)
	var file, stream bytes.Buffer
	require.ErrorIs(t, arrowbridge.WriteFile(&file, failing{f.rows(a)}), assert.AnError)
	_, err := ipc.NewFileReader(bytes.NewReader(file.Bytes()))
	require.Error(t, err)

	require.ErrorIs(t, arrowbridge.WriteStream(&stream, failing{f.rows(a)}), assert.AnError)
	r, err := ipc.NewReader(&stream)
	require.NoError(t, err)
	assert.True(t, r.Next())
	assert.False(t, r.Next())
	require.Error(t, r.Err())
}

func TestWriteErrorsSurface(t *testing.T) {
	f := newFixture(t)
	r, w := io.Pipe()
	require.NoError(t, r.Close())
	for _, write := range formats {
		require.ErrorIs(t, write(w, f.rows(f.parse(dictionaryOf(text), `["a"]`))), io.ErrClosedPipe)
		require.ErrorContains(t, write(w, f.rows(f.parse(text, `[]`)), arrowbridge.Compress("gzip")), `"gzip"`)
	}
}

func TestPythonReadersAgree(t *testing.T) {
	python, dir, f := testenv.Python(t), t.TempDir(), newFixture(t)
	const long = "too long to lie inside a view"
	first, second := f.parse(views, `["`+long+`", null]`), f.parse(views, `["`+long+`\u0000", null]`)
	for kind, batches := range map[string][]arrow.Array{
		"views":      {first, second},
		"dictionary": {f.coded(f.parse(text, `["`+long+`"]`), `[0, null]`), f.coded(f.parse(text, `["`+long+`\u0000"]`), `[0, null]`)},
	} {
		for extension, write := range formats {
			for _, codec := range []arrowbridge.Compression{arrowbridge.Uncompressed, arrowbridge.LZ4, arrowbridge.Zstd} {
				name := filepath.Join(dir, fmt.Sprintf("%s-%s.%s", kind, codec, extension))
				require.NoError(t, os.WriteFile(name, f.write(write, f.rows(batches...), arrowbridge.Compress(codec)), 0o600))
			}
		}
	}
	out, err := exec.CommandContext(t.Context(), python, "testdata/read_ipc.py", dir).CombinedOutput()
	require.NoError(t, err, string(out))
	assert.Equal(t, strings.Repeat(`["`+long+`", null, "`+long+`\u0000", null]`+"\n", 12*3), string(out))
}
