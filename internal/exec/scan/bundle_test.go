package scan_test

import (
	"bytes"
	"errors"
	"io"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/chevron/chevron/internal/exec/scan"
	"github.com/chevron/chevron/reader/storage"
)

var errBadSector = errors.New("bad sector")

// disk counts its reads, and fails those that take in one byte.
type disk struct {
	io.ReaderAt
	bad   int64
	reads atomic.Int64
}

func (d *disk) ReadAt(p []byte, off int64) (int, error) {
	d.reads.Add(1)
	if off <= d.bad && d.bad < off+int64(len(p)) {
		return 0, errBadSector
	}
	return d.ReaderAt.ReadAt(p, off)
}

func TestARowGroupOfSmallChunksTakesOneRead(t *testing.T) {
	const columns, groups = 30, 4
	file := slabs(columns, 1<<10)
	scanOf := func(d *disk, limit int64) *scan.Scan {
		f := file.plan(t)
		d.ReaderAt = bytes.NewReader(file.data)
		f.Object = storage.FromReaderAt(d, int64(len(file.data)))
		s, _ := start(t, scan.One(f), limit, scan.Config{Workers: 2})
		return s
	}
	roomy, tight := &disk{bad: -1}, &disk{bad: -1}
	gives(t, scanOf(roomy, 1<<30), file.rows)
	assert.EqualValues(t, groups, roomy.reads.Load())
	gives(t, scanOf(tight, 300<<10), file.rows)
	assert.EqualValues(t, groups*columns, tight.reads.Load())

	chunk, err := file.plan(t).Footer.Chunk(1, 7)
	require.NoError(t, err)
	rows, err := readAll(scanOf(&disk{bad: chunk.Start}, 1<<30))
	require.ErrorIs(t, err, errBadSector)
	assert.ErrorContains(t, err, "c7")
	assert.Len(t, rows, len(file.rows)/groups)
}
