package hybrid_test

import (
	"bytes"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/chevron/chevron/hybrid"
	"github.com/chevron/chevron/hybrid/pack"
	"github.com/chevron/chevron/hybrid/project"
	"github.com/chevron/chevron/internal/base/pool"
	"github.com/chevron/chevron/internal/testing/testfile"
	"github.com/chevron/chevron/reader"
	"github.com/chevron/chevron/reader/filter"
)

// These tests cover the folder as a whole: they pack, and then read through package reader and
// through both stages of package project.

func TestMain(m *testing.M) {
	pool.Poison.Store(true)
	goleak.VerifyTestMain(m)
}

var (
	int32s = arrow.PrimitiveTypes.Int32
	int64s = arrow.PrimitiveTypes.Int64
	texts  = arrow.BinaryTypes.String
)

// entries returns a map value from keys and values in turn.
func entries(pairs ...any) []any {
	all := []any{}
	for pair := range slices.Chunk(pairs, 2) {
		all = append(all, pair)
	}
	return all
}

// column returns rows of one column.
func column(values ...any) []any {
	return testfile.Series(len(values), func(i int) any { return []any{values[i]} })
}

func keys(numbers ...int64) (keys []hybrid.Key) {
	for _, n := range numbers {
		keys = append(keys, hybrid.IntKey(n))
	}
	return keys
}

func grouped(name string, groups ...[]hybrid.Key) pack.Options {
	return pack.Options{Maps: map[string][][]hybrid.Key{name: groups}}
}

func schemaOf(fields ...arrow.Field) *arrow.Schema { return arrow.NewSchema(fields, nil) }

func mapField(name string, key, value arrow.DataType) arrow.Field {
	return arrow.Field{Name: name, Type: arrow.MapOf(key, value), Nullable: true}
}

var (
	exampleSchema = schemaOf(arrow.Field{Name: "id", Type: int64s}, mapField("m", int32s, int64s))
	exampleRows   = []any{
		[]any{0, entries(1, 10, 2, 20, 3, 30, 99, 990)},
		[]any{1, entries(2, 21, 99, 991, 100, 1001)},
		[]any{2, entries(1, 12, 3, 32, 100, 1002)},
		[]any{3, nil},
	}
	exampleGroups = grouped("m", keys(1, 2), keys(3, 4))
)

func tryPack(s *arrow.Schema, rows []any, o pack.Options) ([]byte, error) {
	source, _ := array.NewRecordReader(s, []arrow.RecordBatch{testfile.Batch(s, rows)})
	var file bytes.Buffer
	err := pack.Pack(&file, source, o)
	return file.Bytes(), err
}

func packed(t testing.TB, s *arrow.Schema, rows []any, o pack.Options) []byte {
	t.Helper()
	file, err := tryPack(s, rows, o)
	require.NoError(t, err)
	return file
}

func open(t testing.TB, file []byte) *reader.File {
	t.Helper()
	f, err := reader.NewFile(t.Context(), bytes.NewReader(file), int64(len(file)))
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, f.Close()) })
	return f
}

// tryScan validates each batch, and checks that the scan gives all of its memory back.
func tryScan(t testing.TB, file []byte, options ...reader.ScanOption) ([]any, reader.Stats, error) {
	t.Helper()
	f, err := reader.NewFile(t.Context(), bytes.NewReader(file), int64(len(file)))
	if err != nil {
		return nil, reader.Stats{}, err
	}
	defer f.Close()
	mem := memory.NewCheckedAllocator(memory.DefaultAllocator)
	defer mem.AssertSize(t, 0)
	scan, err := f.Scan(t.Context(), append(options, reader.Allocator(mem))...)
	if err != nil {
		return nil, reader.Stats{}, err
	}
	defer scan.Release()
	rows, err := testfile.ReadAll(scan)
	return rows, scan.Stats(), err
}

func scanned(t testing.TB, file []byte, options ...reader.ScanOption) []any {
	t.Helper()
	rows, _, err := tryScan(t, file, options...)
	require.NoError(t, err)
	return rows
}

func where(t testing.TB, text string) reader.ScanOption {
	t.Helper()
	e, err := filter.Parse(text)
	require.NoError(t, err)
	return reader.Where(e)
}

// response is what a server sends.
type response struct {
	layout   []byte
	messages [][]byte
}

func serve(t testing.TB, file []byte, selectors ...string) (r response) {
	t.Helper()
	source, err := project.Open(bytes.NewReader(file), int64(len(file)))
	require.NoError(t, err)
	p, err := source.Project(selectors...)
	require.NoError(t, err)
	r.layout = p.Layout()
	for batch, err := range p.Batches(t.Context(), 0, math.MaxInt64) {
		require.NoError(t, err)
		r.messages = append(r.messages, slices.Concat(batch.Pages...))
	}
	return r
}

func (r response) tryDecode(t testing.TB, o project.DecoderOptions) (rows []any, err error) {
	t.Helper()
	mem := memory.NewCheckedAllocator(memory.DefaultAllocator)
	defer mem.AssertSize(t, 0)
	o.Allocator = mem
	decoder, err := project.NewDecoder(r.layout, o)
	if err != nil {
		return nil, err
	}
	for _, message := range r.messages {
		batch, err := decoder.Decode(message)
		if err != nil {
			return nil, err
		}
		require.NoError(t, testfile.Validate(batch))
		rows = append(rows, testfile.Rows(batch)...)
		batch.Release()
	}
	return rows, nil
}

func (r response) decode(t testing.TB, selectors ...string) []any {
	t.Helper()
	rows, err := r.tryDecode(t, project.DecoderOptions{Columns: selectors})
	require.NoError(t, err)
	return rows
}

func same(t testing.TB, want, got []any, context ...any) {
	t.Helper()
	require.NoError(t, testfile.Diff(append([]any{}, want...), append([]any{}, got...)), context...)
}

// bothWays checks a selection through a scan and through a response.
func bothWays(t testing.TB, file []byte, want []any, selectors ...string) {
	t.Helper()
	same(t, want, scanned(t, file, reader.Columns(selectors...)), "scan of %.200s", strings.Join(selectors, ","))
	same(t, want, serve(t, file, selectors...).decode(t, selectors...), "response to %.200s", strings.Join(selectors, ","))
}
