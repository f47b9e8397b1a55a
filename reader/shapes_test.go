package reader_test

import (
	"bytes"
	"fmt"
	"io"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	tf "github.com/chevron/chevron/internal/testing/testfile"
	"github.com/chevron/chevron/reader"
	"github.com/chevron/chevron/thriftgen"
)

// watchedReader calls a function before each read.
type watchedReader struct {
	io.ReaderAt
	before func(size int)
}

func (r watchedReader) ReadAt(p []byte, offset int64) (int, error) {
	r.before(len(p))
	return r.ReaderAt.ReadAt(p, offset)
}

func TestSparseResultsDoNotKeepTheirPages(t *testing.T) {
	const groups, rows = 64, 128
	value := strings.Repeat("v", 1024)
	for encoding, node := range map[thriftgen.Encoding]tf.Node{
		thriftgen.Encoding_PLAIN: tf.Fixed("v", len(value)), thriftgen.Encoding_DELTA_LENGTH_BYTE_ARRAY: tf.String("v"),
	} {
		layout := func(path string, _ thriftgen.Type) tf.Layout {
			return tf.Layout{Encoding: map[string]thriftgen.Encoding{"v": encoding}[path], NoStatistics: true}
		}
		data := tf.File{GroupRows: rows, LayoutOf: layout, Columns: []tf.Column{
			tf.Int32("k").With(tf.Series(groups*rows, func(i int) any { return i % rows })...),
			node.With(tf.Series(groups*rows, func(int) any { return value })...),
		}}.Bytes()
		o := scanBytes(t, data, whereText(t, "k = 5"), reader.Parallelism(1))
		require.NoError(t, o.err)
		assert.Len(t, o.rows, groups)
		assert.Less(t, o.peak, len(data)/4, encoding)
	}
}

func TestViewsOfManyColumnsMakeUsefulBatches(t *testing.T) {
	const rows = 400
	written := tf.File{Layout: tf.Layout{PageValues: rows}}
	values := tf.Series(rows, func(i int) any { return fmt.Sprintf("value number %08d", i) })
	for i := range 300 {
		written.Columns = append(written.Columns, tf.String(fmt.Sprint("c", i)).With(values...))
	}
	batches := 0
	options := []reader.ScanOption{reader.StringViews(), reader.BatchBytes(1 << 20)}
	o := withScan(t, fileOfBytes(t, written.Bytes()), options, func(scan *reader.Scan) error {
		for scan.Next() {
			batches++
		}
		return scan.Err()
	})
	require.NoError(t, o.err)
	assert.Less(t, batches, 20)
}

func TestPagesThatDoNotFitTogetherAreNotReadForEachBatch(t *testing.T) {
	const rows = 20_000
	written := tf.File{Layout: tf.Layout{PageValues: rows}}
	for _, name := range []string{"a", "b", "c"} {
		written.Columns = append(written.Columns, tf.Int64(name).With(tf.Series(rows, func(i int) any { return i })...))
	}
	data, want := written.Bytes(), written.Rows()
	for where, want := range map[string][]any{"a >= 0": want, "a != 1": append(want[:1:1], want[2:]...)} {
		var read atomic.Int64
		r := watchedReader{bytes.NewReader(data), func(size int) { read.Add(int64(size)) }}
		scanSource(t, r, len(data), nil, whereText(t, where), reader.MemoryLimit(512<<10), reader.BatchRows(50), reader.Parallelism(1)).is(t, want)
		assert.Less(t, int(read.Load()), 25*len(data), where)
	}
}

func TestSkippedPagesAreNotRemembered(t *testing.T) {
	const rows = 50_000
	data := oneColumn(tf.Int64("v").With(tf.Series(rows, func(i int) any { return i })...), tf.Layout{PageValues: 1, NoStatistics: true}).Bytes()
	var first, most int64
	r := watchedReader{bytes.NewReader(data), func(size int) {
		if size < 32<<10 {
			return
		}
		var m runtime.MemStats
		runtime.GC()
		if runtime.ReadMemStats(&m); first == 0 {
			first = int64(m.HeapAlloc)
		}
		most = max(most, int64(m.HeapAlloc)-first)
	}}
	scanSource(t, r, len(data), nil, reader.Offset(rows-1), reader.NoPruning()).is(t, asRows(int64(rows-1)))
	assert.NotZero(t, first)
	assert.Less(t, most, int64(4<<20))
}

func TestABatchOfNullsHasTheChunksCategories(t *testing.T) {
	data := oneColumn(tf.String("c").Optional().With(nil, nil, "low", "high"), tf.Layout{Encoding: withDictionary}).Bytes()
	o := withScan(t, fileOfBytes(t, data), []reader.ScanOption{reader.Dictionaries("c"), reader.BatchRows(2)}, func(scan *reader.Scan) error {
		for scan.Next() {
			assert.Equal(t, `["low" "high"]`, scan.RecordBatch().Column(0).(*array.Dictionary).Dictionary().String())
		}
		return scan.Err()
	})
	require.NoError(t, o.err)
	assert.EqualValues(t, 4, o.stats.RowsReturned)
}
