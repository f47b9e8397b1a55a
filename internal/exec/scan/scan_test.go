package scan_test

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/chevron/chevron/internal/base/budget"
	"github.com/chevron/chevron/internal/base/limits"
	"github.com/chevron/chevron/internal/base/pool"
	"github.com/chevron/chevron/internal/base/rowset"
	"github.com/chevron/chevron/internal/column"
	"github.com/chevron/chevron/internal/exec/plan"
	"github.com/chevron/chevron/internal/exec/scan"
	"github.com/chevron/chevron/internal/format/footer"
	"github.com/chevron/chevron/internal/format/schema"
	tf "github.com/chevron/chevron/internal/testing/testfile"
	"github.com/chevron/chevron/reader/storage"
	"github.com/chevron/chevron/thriftgen"
)

func TestMain(m *testing.M) {
	pool.Poison.Store(true)
	goleak.VerifyTestMain(m)
}

var workerCounts = []int{1, 2, 7, 64}

// sample is a file, and the rows that it holds.
type sample struct {
	data []byte
	rows []any
}

// staggered has columns whose pages end at different rows, in encodings that can only be read from the start.
var staggered = sync.OnceValue(func() sample {
	const rows = 6000
	text := func(i int) any { return fmt.Sprint(strings.Repeat("x", i%90), i) }
	f := tf.File{
		GroupRows: rows / 2,
		Columns: []tf.Column{
			tf.Int64("deltas").With(tf.Series(rows, func(i int) any { return i * i })...),
			tf.String("plain").With(tf.Series(rows, text)...),
			tf.String("other").With(tf.Series(rows, text)...),
			tf.String("prefixes").With(tf.Series(rows, text)...),
			tf.String("coded").With(tf.Series(rows, func(i int) any { return text(i * 7 % 40) })...),
			tf.List("list", tf.Int32("e").Optional()).With(tf.Series(rows, func(i int) any { return []any{i, nil, -i}[:i%4] })...),
		},
		LayoutOf: func(path string, _ thriftgen.Type) tf.Layout {
			l := map[string]tf.Layout{
				"deltas":      {Encoding: thriftgen.Encoding_DELTA_BINARY_PACKED},
				"plain":       {PageValues: 410},
				"other":       {PageValues: 777},
				"prefixes":    {Encoding: thriftgen.Encoding_DELTA_BYTE_ARRAY, PageValues: 330},
				"coded":       {Encoding: thriftgen.Encoding_RLE_DICTIONARY, PageValues: 1700},
				"list.list.e": {PageValues: 900},
			}[path]
			l.Codec = thriftgen.CompressionCodec_SNAPPY
			return l
		},
	}
	return sample{f.Bytes(), f.Rows()}
})

// slabs has some columns of one page each, of about so many bytes, in each of four row groups.
func slabs(columns, pageBytes int) sample {
	const groupRows = 40
	f := tf.File{GroupRows: groupRows, Layout: tf.Layout{Codec: thriftgen.CompressionCodec_SNAPPY, NoStatistics: true}}
	for c := range columns {
		f.Columns = append(f.Columns, tf.String(fmt.Sprint("c", c)).With(tf.Series(4*groupRows, func(i int) any {
			return fmt.Sprint(strings.Repeat("x", pageBytes/groupRows), i, c)
		})...))
	}
	return sample{f.Bytes(), f.Rows()}
}

func (s sample) plan(t *testing.T) *plan.File {
	f, err := footer.Read(bytes.NewReader(s.data), int64(len(s.data)), footer.Options{})
	require.NoError(t, err)
	tree, err := schema.New(f, limits.Limits{})
	require.NoError(t, err)
	columns, err := tree.Select(nil, schema.Options{})
	require.NoError(t, err)
	return &plan.File{Footer: f, Object: storage.FromBytes(s.data), Columns: columns, Rows: rowset.Range(0, f.NumRows)}
}

// meter knows the most that was taken from it at one time.
type meter struct {
	memory.GoAllocator
	mu          sync.Mutex
	taken, peak int64
}

func (m *meter) add(size int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.taken += int64(size)
	m.peak = max(m.peak, m.taken)
}

func (m *meter) Allocate(size int) []byte {
	m.add(size)
	return m.GoAllocator.Allocate(size)
}

func (m *meter) Free(b []byte) { m.add(-len(b)) }

// start starts a scan. When the test ends, all of its memory must have come back.
func start(t *testing.T, files scan.Files, limit int64, config scan.Config) (*scan.Scan, *meter) {
	return startWith(t, limit, config, func(config scan.Config) *scan.Scan { return scan.Start(t.Context(), files, config) })
}

func startWith(t *testing.T, limit int64, config scan.Config, start func(scan.Config) *scan.Scan) (*scan.Scan, *meter) {
	mem := &meter{}
	config.Env = &column.Env{Mem: pool.New(mem, true), Limits: limits.Limits{}.OrDefault(), MemoryLimit: limit}
	config.Processors = cmp.Or(config.Processors, config.Workers) // as on a machine that has a core for each
	config.BatchBytes = cmp.Or(config.BatchBytes, 32<<20)
	s := start(config)
	t.Cleanup(func() {
		s.Close()
		s.Env.Mem.Close()
		assert.Zero(t, mem.taken)
	})
	return s, mem
}

func rowsOf(b plan.Batch) []any {
	columns := make([][]any, len(b.Columns))
	for i, data := range b.Columns {
		a := array.MakeFromData(data)
		columns[i] = tf.Values(a)
		a.Release()
	}
	return tf.Series(b.Len, func(row int) any { return tf.Series(len(columns), func(i int) any { return columns[i][row] }) })
}

func readAll(s *scan.Scan) (rows []any, err error) {
	for {
		b, ok, err := s.Next()
		if !ok {
			return rows, err
		}
		rows = append(rows, rowsOf(b)...)
		b.Release()
	}
}

func gives(t *testing.T, s *scan.Scan, want []any) {
	t.Helper()
	rows, err := readAll(s)
	assert.NoError(t, err)
	assert.NoError(t, tf.Diff(want, rows))
}

func TestTasksThatDropRowsEndWithPages(t *testing.T) {
	const rows, pageRows = 8000, 150
	written := tf.File{
		Layout:  tf.Layout{PageValues: pageRows},
		Columns: []tf.Column{tf.String("text").With(tf.Series(rows, func(i int) any { return fmt.Sprintf("%1000d", i) })...)},
	}
	file := sample{written.Bytes(), written.Rows()}
	f := file.plan(t)
	f.Rows = rowset.OfMask(slices.Repeat([]uint64{^uint64(0)}, rows/64), rows)
	f.Finish = func(b plan.Batch, _ *pool.Pool, emit func(plan.Batch) error) error {
		assert.Zero(t, b.Rows.First%pageRows)
		return emit(b)
	}
	s, _ := start(t, scan.One(f), 1<<30, scan.Config{Workers: 7})
	gives(t, s, file.rows)
	assert.Greater(t, s.Env.Stats.Tasks.Load(), int64(2))
}

func TestNoPageIsLoadedOrWalkedTwice(t *testing.T) {
	for _, workers := range workerCounts {
		for _, batchRows := range []int{0, 50} {
			t.Run(fmt.Sprint(workers, " workers, batches of ", batchRows), func(t *testing.T) {
				s, _ := start(t, scan.One(staggered().plan(t)), 1<<20, scan.Config{Workers: workers, BatchRows: batchRows})
				gives(t, s, staggered().rows)
				assert.Greater(t, s.Env.Stats.Tasks.Load(), int64(12))
				assert.Zero(t, s.Env.Stats.PagesReloaded.Load())
				assert.Zero(t, s.Env.Stats.ValuesPassed.Load())
			})
		}
	}
}

// A task that keeps no row reads no page, and must still let later ones find their places.
func TestPlacesPassThroughTasksThatReadNothing(t *testing.T) {
	kept := func(row int64) bool { return row%1500 < 3 || row/700 == 5 }
	var want []any
	mask := make([]uint64, len(staggered().rows)/64+1)
	for i, row := range staggered().rows {
		if kept(int64(i)) {
			want = append(want, row)
			mask[i/64] |= 1 << (i % 64)
		}
	}
	var passed int64
	for _, workers := range workerCounts {
		f := staggered().plan(t)
		f.Rows = rowset.OfMask(mask, f.Footer.NumRows)
		s, _ := start(t, scan.One(f), 1<<20, scan.Config{Workers: workers})
		gives(t, s, want)
		passed = cmp.Or(passed, s.Env.Stats.ValuesPassed.Load())
		assert.Equal(t, passed, s.Env.Stats.ValuesPassed.Load(), "with %d workers", workers)
	}
}

func TestMemoryStaysWithinTheLimit(t *testing.T) {
	const limit = 1 << 20
	for name, c := range map[string]struct {
		sample
		reloads bool
	}{
		"small pages":                    {staggered(), false},
		"many columns":                   {slabs(100, 2000), false},
		"pages that only just fit":       {slabs(4, limit/8), false},
		"lists beside those":             {listsOfOnePage(limit/24, 6, limit/9), false},
		"pages that do not fit together": {slabs(6, limit/5), true},
	} {
		for _, workers := range []int{1, 64} {
			t.Run(fmt.Sprint(name, workers), func(t *testing.T) {
				s, mem := start(t, scan.One(c.plan(t)), limit, scan.Config{Workers: workers})
				gives(t, s, c.rows)
				assert.LessOrEqual(t, mem.peak, int64(limit))
				assert.Equal(t, c.reloads, s.Env.Stats.PagesReloaded.Load() > 0)
			})
		}
	}
}

func TestRowsThatExpandAskForMoreMemory(t *testing.T) {
	long := strings.Repeat("x", 4000)
	f := tf.File{GroupRows: 100, Layout: tf.Layout{Encoding: thriftgen.Encoding_RLE_DICTIONARY, NoStatistics: true}}
	f.Columns = []tf.Column{tf.String("s").With(tf.Series(3000, func(i int) any { return fmt.Sprint(long, i%2) })...)}
	const limit = 4 << 20
	s, mem := start(t, scan.One(sample{data: f.Bytes()}.plan(t)), limit, scan.Config{Workers: 64})
	gives(t, s, f.Rows())
	assert.LessOrEqual(t, mem.peak, int64(limit))
	assert.Zero(t, s.Env.Stats.PagesReloaded.Load())
}

func TestASinkIsNeverCalledTwiceAtOnceForOneWorker(t *testing.T) {
	for _, workers := range workerCounts {
		counts, busy := make([]int, workers), make([]atomic.Bool, workers)
		s, _ := start(t, scan.One(staggered().plan(t)), 2<<20, scan.Config{Workers: workers, Sink: func(worker int, b plan.Batch) error {
			assert.False(t, busy[worker].Swap(true))
			counts[worker] += len(rowsOf(b))
			busy[worker].Store(false)
			return nil
		}})
		gives(t, s, nil)
		total := 0
		for _, n := range counts {
			total += n
		}
		assert.Len(t, staggered().rows, total)
	}
}

func TestWorkersBeyondTheProcessorsStartWhenTasksStall(t *testing.T) {
	const workers = 4
	var arrived atomic.Int32
	full := make(chan struct{})
	s, _ := start(t, scan.One(slabs(1, 1000).plan(t)), 1<<30, scan.Config{Workers: workers, Processors: 1, Sink: func(int, plan.Batch) error {
		if arrived.Add(1) == workers {
			close(full)
		}
		<-full
		return nil
	}})
	gives(t, s, nil)
}

// Scans that are read in turn, a batch of each, all end, though the budget has no room for them. Those that find
// it over its hard limit keep no pages between their batches.
func TestScansInLockstepKeepNoPagesOverTheHardLimit(t *testing.T) {
	const limit, scans = 1 << 20, 3
	for _, takenByOthers := range []int64{0, 64 << 20} {
		file, shared := slabs(4, limit/10), budget.New(limit)
		shared.Reserve().Add(takenByOthers)
		running, rows := make([]*scan.Scan, scans), make([][]any, scans)
		for i := range running {
			running[i], _ = start(t, scan.One(file.plan(t)), limit, scan.Config{Workers: 8, Budget: shared})
		}
		for ended := 0; ended < scans; {
			ended = 0
			for i, s := range running {
				b, ok, err := s.Next()
				require.NoError(t, err)
				if !ok {
					ended++
				}
				rows[i] = append(rows[i], rowsOf(b)...)
				b.Release()
			}
		}
		for i, s := range running {
			assert.NoError(t, tf.Diff(file.rows, rows[i]))
			assert.Equal(t, takenByOthers > 0, s.Env.Stats.PagesReloaded.Load() > 0)
		}
	}
}

func TestAScanMayBeClosedAtAnyPoint(t *testing.T) {
	shared := budget.New(64 << 20)
	for batches := range 16 {
		var open atomic.Int32
		t.Run(fmt.Sprint(batches), func(t *testing.T) {
			planned := []*plan.File{staggered().plan(t), staggered().plan(t)}
			files := func(context.Context) iter.Seq2[*plan.File, error] {
				return func(yield func(*plan.File, error) bool) {
					for _, f := range planned {
						open.Add(1)
						f.Done = func() { open.Add(-1) }
						if !yield(f, nil) {
							return
						}
					}
				}
			}
			s, _ := start(t, files, 2<<20, scan.Config{Workers: workerCounts[batches%len(workerCounts)], Budget: shared})
			for range batches {
				b, ok, err := s.Next()
				require.True(t, ok, err)
				b.Release()
			}
		})
		assert.Zero(t, open.Load())
		assert.Zero(t, shared.Used())
	}
}

func TestAnErrorComesAfterTheRowsBeforeIt(t *testing.T) {
	damaged := sample{data: bytes.Clone(staggered().data)}
	chunk, err := damaged.plan(t).Footer.Chunk(1, 1)
	require.NoError(t, err)
	clear(damaged.data[(chunk.Start+chunk.End)/2 : chunk.End])
	for _, workers := range workerCounts {
		s, _ := start(t, scan.One(damaged.plan(t)), 2<<20, scan.Config{Workers: workers})
		rows, err := readAll(s)
		require.ErrorContains(t, err, `row group 1: column "plain"`)
		require.Greater(t, len(rows), 3500)
		require.NoError(t, tf.Diff(staggered().rows[:len(rows)], rows))
	}
}

func TestADictionaryGoesWithItsLastTask(t *testing.T) {
	const columns, rows, entryBytes = 20, 400, 1000
	f := tf.File{Layout: tf.Layout{Encoding: thriftgen.Encoding_RLE_DICTIONARY, NoStatistics: true}}
	for c := range columns {
		f.Columns = append(f.Columns, tf.String(fmt.Sprint("c", c)).With(tf.Series(rows, func(i int) any {
			return fmt.Sprint(strings.Repeat("x", entryBytes), i)
		})...))
	}
	file := sample{f.Bytes(), f.Rows()}
	last := file.plan(t)
	last.Rows = rowset.Range(rows-1, rows)
	s, mem := start(t, scan.One(last), 1<<30, scan.Config{Workers: 1})
	gives(t, s, file.rows[rows-1:])
	assert.Less(t, mem.peak, int64(columns*rows*entryBytes/4))
}

func TestAWideTableHasLongBatches(t *testing.T) {
	const columns, rows = 130, 17_000
	f := tf.File{Layout: tf.Layout{NoStatistics: true}}
	nulls := make([]any, rows)
	for c := range columns {
		f.Columns = append(f.Columns, tf.Int64(fmt.Sprint("c", c)).Optional().With(nulls...))
	}
	s, _ := start(t, scan.One(sample{data: f.Bytes()}.plan(t)), 1<<30, scan.Config{Workers: 1})
	b, _, err := s.Next()
	require.NoError(t, err)
	defer b.Release()
	assert.Greater(t, b.Len, 8000)
}

func TestATaskOfShortBatchesHasFewArrays(t *testing.T) {
	const columns, rows = 100, 2000
	f := tf.File{Layout: tf.Layout{NoStatistics: true}}
	for c := range columns {
		f.Columns = append(f.Columns, tf.Int32(fmt.Sprint("c", c)).With(tf.Series(rows, func(i int) any { return i + c })...))
	}
	file := sample{f.Bytes(), f.Rows()}
	s, _ := start(t, scan.One(file.plan(t)), 1<<30, scan.Config{Workers: 2, BatchRows: 1})
	gives(t, s, file.rows)
	assert.Less(t, columns*rows/s.Env.Stats.Tasks.Load(), int64(30_000))
}
