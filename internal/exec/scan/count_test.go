package scan_test

import (
	"bytes"
	"context"
	"fmt"
	"iter"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/chevron/chevron/internal/exec/plan"
	"github.com/chevron/chevron/internal/exec/scan"
	tf "github.com/chevron/chevron/internal/testing/testfile"
	"github.com/chevron/chevron/reader/storage"
	"github.com/chevron/chevron/thriftgen"
)

// listsOfOnePage has a page of lists in each of four row groups, and then some columns of text with a page each.
func listsOfOnePage(listBytes, textColumns, textBytes int) sample {
	const groupRows = 40
	text := func(bytes, i int) string { return fmt.Sprint(strings.Repeat("x", bytes/groupRows), i) }
	f := tf.File{GroupRows: groupRows, Layout: tf.Layout{Codec: thriftgen.CompressionCodec_SNAPPY, NoStatistics: true}}
	f.Columns = []tf.Column{tf.List("list", tf.String("e")).With(tf.Series(4*groupRows, func(i int) any { return []any{text(listBytes, i), "y"} })...)}
	for c := range textColumns {
		f.Columns = append(f.Columns, tf.String(fmt.Sprint("c", c)).With(tf.Series(4*groupRows, func(i int) any { return text(textBytes, i) })...))
	}
	return sample{f.Bytes(), f.Rows()}
}

type readerFunc func(p []byte, off int64) (int, error)

func (f readerFunc) ReadAt(p []byte, off int64) (int, error) { return f(p, off) }

// The first page cannot be read until one of a later row group has been.
func TestAWorkerCountsALaterPageWhileAnotherCountsTheFirst(t *testing.T) {
	const pageBytes, headerBytes = 2 << 20, 32 << 10
	file := listsOfOnePage(pageBytes, 0, 0)
	f := file.plan(t)
	first, err := f.Footer.Chunk(0, 0)
	require.NoError(t, err)
	planned, laterRead := make(chan struct{}), make(chan struct{})
	noteLaterRead := sync.OnceFunc(func() { close(laterRead) })
	f.Object = storage.FromReaderAt(readerFunc(func(p []byte, off int64) (int, error) {
		<-planned
		switch {
		case len(p) <= headerBytes:
		case off >= first.End:
			noteLaterRead()
		default:
			select {
			case <-laterRead:
			case <-time.After(time.Minute):
				t.Error("the second worker only waited")
			}
		}
		return bytes.NewReader(file.data).ReadAt(p, off)
	}), int64(len(file.data)))
	files := func(context.Context) iter.Seq2[*plan.File, error] {
		return func(yield func(*plan.File, error) bool) {
			defer close(planned)
			yield(f, nil)
		}
	}
	s, _ := start(t, files, 1<<30, scan.Config{Workers: 2})
	gives(t, s, file.rows)
	assert.Zero(t, s.Env.Stats.PagesReloaded.Load())
	select {
	case <-laterRead:
	default:
		t.Error("no read was taken for a page")
	}
}

// The second page cannot be read, so the first page's rows come only if its last is known to end there.
func TestAPageIsDecodedBeforeTheNextIsLoaded(t *testing.T) {
	const pageRows, headerBytes = 100, 32 << 10
	written := tf.File{
		Layout: tf.Layout{PageValues: 2 * pageRows, NoStatistics: true},
		Columns: []tf.Column{tf.List("list", tf.String("e")).With(tf.Series(3*pageRows, func(i int) any {
			return []any{fmt.Sprintf("%50000d", i), "y"}
		})...)},
	}
	file := sample{written.Bytes(), written.Rows()}
	f := file.plan(t)
	f.Object = storage.FromReaderAt(readerFunc(func(p []byte, off int64) (int, error) {
		if len(p) > headerBytes && off > int64(len(file.data)/4) {
			return 0, assert.AnError
		}
		return bytes.NewReader(file.data).ReadAt(p, off)
	}), int64(len(file.data)))
	s, _ := start(t, scan.One(f), 1<<30, scan.Config{Workers: 1})
	rows, err := readAll(s)
	assert.ErrorIs(t, err, assert.AnError)
	assert.NoError(t, tf.Diff(file.rows[:pageRows], rows))
}
