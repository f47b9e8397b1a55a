package reader_test

import (
	"bytes"
	"context"
	"flag"
	"io"
	"sync"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/chevron/chevron/internal/base/pool"
	"github.com/chevron/chevron/internal/testing/testfile"
	"github.com/chevron/chevron/reader"
)

// TestMain poisons all pooled memory, unless benchmarks run, and fails if a goroutine is left.
func TestMain(m *testing.M) {
	flag.Parse()
	pool.Poison.Store(flag.Lookup("test.bench").Value.String() == "")
	goleak.VerifyTestMain(m, goleak.IgnoreAnyFunction("os/signal.NotifyContext.func1")) // the fuzzer's
}

// meteredAllocator knows how much is taken, and the most that ever was.
type meteredAllocator struct {
	memory.GoAllocator
	mu                 sync.Mutex
	taken, peak, total int
}

func (m *meteredAllocator) add(size int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.taken += size
	m.peak, m.total = max(m.peak, m.taken), m.total+max(size, 0)
}

func (m *meteredAllocator) Allocate(size int) []byte {
	m.add(size)
	return m.GoAllocator.Allocate(size)
}

func (m *meteredAllocator) Reallocate(size int, b []byte) []byte {
	m.add(size - len(b))
	return m.GoAllocator.Reallocate(size, b)
}

func (m *meteredAllocator) Free(b []byte) { m.add(-len(b)) }

// outcome is all that a scan gave.
type outcome struct {
	schema *arrow.Schema
	rows   []any // up to the error, if there is one
	stats  reader.Stats
	err    error

	peak, total int // bytes taken from the allocator: at one time, and in all
}

// scannable is a file or a dataset.
type scannable interface {
	Scan(context.Context, ...reader.ScanOption) (*reader.Scan, error)
}

// withScan gives use a scan, and then checks that all its memory has come back.
func withScan(t testing.TB, f scannable, options []reader.ScanOption, use func(*reader.Scan) error) (o outcome) {
	t.Helper()
	mem := &meteredAllocator{}
	scan, err := f.Scan(t.Context(), append([]reader.ScanOption{reader.Allocator(mem)}, options...)...)
	if o.err = err; err == nil {
		o.schema, o.err = scan.Schema(), use(scan)
		o.stats = scan.Stats()
		scan.Release()
	}
	require.Zero(t, mem.taken, "bytes leaked by a scan that ended with: %v", o.err)
	o.peak, o.total = mem.peak, mem.total
	return o
}

// scanRows reads to the end, and validates every batch.
func scanRows(t testing.TB, f scannable, options ...reader.ScanOption) outcome {
	t.Helper()
	var rows []any
	o := withScan(t, f, options, func(scan *reader.Scan) (err error) {
		rows, err = testfile.ReadAll(scan)
		return err
	})
	o.rows = rows
	return o
}

// scanBytes is scanRows on a file in memory.
func scanBytes(t testing.TB, data []byte, options ...reader.ScanOption) outcome {
	t.Helper()
	return scanSource(t, bytes.NewReader(data), len(data), nil, options...)
}

func scanSource(t testing.TB, r io.ReaderAt, size int, opening []reader.OpenOption, options ...reader.ScanOption) outcome {
	t.Helper()
	f, err := reader.NewFile(t.Context(), r, int64(size), opening...)
	if err != nil {
		return outcome{err: err}
	}
	defer func() { require.NoError(t, f.Close()) }()
	return scanRows(t, f, options...)
}

func fileOfBytes(t testing.TB, data []byte) *reader.File {
	t.Helper()
	f, err := reader.NewFile(t.Context(), bytes.NewReader(data), int64(len(data)))
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, f.Close()) })
	return f
}

func fileAtPath(t testing.TB, path string) *reader.File {
	t.Helper()
	f, err := reader.Open(t.Context(), path)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, f.Close()) })
	return f
}

// is requires that the scan succeeded with these rows.
func (o outcome) is(t testing.TB, want []any, context ...any) outcome {
	t.Helper()
	require.NoError(t, o.err, context...)
	require.NoError(t, testfile.Diff(want, o.rows), context...)
	return o
}

// fails requires an error of a kind, whose text has each of the parts.
func (o outcome) fails(t testing.TB, kind error, parts ...string) outcome {
	t.Helper()
	require.ErrorIs(t, o.err, kind)
	for _, part := range parts {
		require.ErrorContains(t, o.err, part)
	}
	return o
}

// oneColumn describes a file of one column.
func oneColumn(c testfile.Column, l testfile.Layout) testfile.File {
	return testfile.File{Columns: []testfile.Column{c}, Layout: l}
}

// asRows turns one column's values into rows.
func asRows(values ...any) []any {
	return testfile.Series(len(values), func(i int) any { return []any{values[i]} })
}

// rowsAreFirstOf requires that the rows before an error were right.
func (o outcome) rowsAreFirstOf(t testing.TB, want []any, context ...any) {
	t.Helper()
	require.NoError(t, testfile.Diff(want[:min(len(o.rows), len(want))], o.rows), context...)
}
