package storage_test

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chevron/chevron/internal/io/recheck"
	"github.com/chevron/chevron/internal/testing/testfile"
	"github.com/chevron/chevron/reader"
	"github.com/chevron/chevron/reader/filter"
	"github.com/chevron/chevron/reader/storage"
)

const watchedRows = 40_000

// numbered returns files of one size, whatever the first id.
func numbered(first, rows int) []byte {
	ids := testfile.Int64("id").With(testfile.Series(rows, func(i int) any { return first + i })...)
	return testfile.File{Columns: []testfile.Column{ids}, GroupRows: 1000}.Bytes()
}

var longAgo = time.Unix(1e9, 0)

func writeOld(t *testing.T, name string, data []byte) string {
	t.Helper()
	require.NoError(t, os.Chtimes(write(t, name, data), longAgo, longAgo))
	return name
}

// nextTick waits until a coarse clock, as older kernels stamp files with, has moved.
func nextTick() { time.Sleep(15 * time.Millisecond) }

// scanAround scans the file "b" in some manner, and calls between after the first batch.
func scanAround(t *testing.T, manner string, old []byte, between func(name string)) (rows []any, err error) {
	t.Helper()
	dir := t.TempDir()
	name := writeOld(t, filepath.Join(dir, "b"), old)
	options := []reader.ScanOption{reader.Parallelism(1), reader.BatchRows(500), reader.MemoryLimit(128 << 10)}
	var scan *reader.Scan
	switch manner {
	case "file":
		f, openErr := reader.Open(t.Context(), name)
		require.NoError(t, openErr)
		defer f.Close()
		scan, err = f.Scan(t.Context(), options...)
	case "descriptor":
		file, openErr := os.Open(name)
		require.NoError(t, openErr)
		defer file.Close()
		f, openErr := reader.NewFile(t.Context(), file, int64(len(old)))
		require.NoError(t, openErr)
		scan, err = f.Scan(t.Context(), options...)
	default:
		if manner == "later in a folder" {
			writeOld(t, filepath.Join(dir, "a"), old)
		}
		d, openErr := reader.OpenDataset(t.Context(), []string{dir})
		require.NoError(t, openErr)
		defer d.Close()
		scan, err = d.Scan(t.Context(), options...)
	}
	require.NoError(t, err)
	defer scan.Release()
	for first := true; scan.Next(); first = false {
		rows = append(rows, testfile.Rows(scan.RecordBatch())...)
		if first {
			nextTick()
			between(name)
		}
	}
	return rows, scan.Err()
}

func TestAFileOverwrittenDuringAScanIsAnError(t *testing.T) {
	old, other := numbered(1e6, watchedRows), numbered(2e6, watchedRows)
	require.Len(t, other, len(old))
	for change, overwrite := range map[string]func(name string){
		"shorter":            func(name string) { write(t, name, numbered(2e6, 10)) },
		"same size":          func(name string) { write(t, name, other) },
		"same time":          func(name string) { writeOld(t, name, numbered(2e6, watchedRows+1)) },
		"same size and time": func(name string) { writeOld(t, name, other) },
		"and another mode":   func(name string) { require.NoError(t, os.Chmod(writeOld(t, name, other), 0o400)) },
	} {
		for _, manner := range []string{"file", "descriptor", "folder", "later in a folder"} {
			rows, err := scanAround(t, manner, old, overwrite)
			require.ErrorIs(t, err, storage.ErrChanged, "%s: %s", change, manner)
			require.NoError(t, testfile.Diff(testfile.Series(len(rows), func(i int) any { return []any{1_000_000 + i%watchedRows} }), rows))
		}
	}
}

func TestAFileThatKeepsItsBytesKeepsReading(t *testing.T) {
	old := numbered(0, watchedRows)
	for change, c := range map[string]struct {
		do    func(name string) error
		moves bool // the name no longer leads to the file
	}{
		"chmod":           {do: func(name string) error { return os.Chmod(name, 0o400) }},
		"chmod to itself": {do: func(name string) error { return os.Chmod(name, 0o600) }},
		"link":            {do: func(name string) error { return os.Link(name, name+"2") }},
		"unlink":          {do: os.Remove, moves: true},
		"rename":          {do: func(name string) error { return os.Rename(name, name+"2") }, moves: true},
		"replace":         {do: func(name string) error { return os.Rename(write(t, name+"2", []byte("new")), name) }, moves: true},
	} {
		for manner, files := range map[string]int{"file": 1, "descriptor": 1, "folder": 1, "later in a folder": 2} {
			if c.moves && files > 1 {
				continue
			}
			rows, err := scanAround(t, manner, old, func(name string) { require.NoError(t, c.do(name)) })
			require.NoError(t, err, "%s: %s", change, manner)
			require.Len(t, rows, files*watchedRows)
		}
	}
}

func TestAnOverwriteThatKeepsBothEndsIsNoticed(t *testing.T) {
	data := noise(1 << 20)
	name := writeOld(t, filepath.Join(t.TempDir(), "f"), data)
	o := open(t, storage.Default(), name)
	require.NoError(t, o.ReadAt(t.Context(), make([]byte, 1000), 100_000))
	nextTick()
	other := bytes.Clone(data)
	clear(other[50_000:900_000])
	writeOld(t, name, other)
	require.ErrorIs(t, o.ReadAt(t.Context(), make([]byte, 1000), 200_000), storage.ErrChanged)
}

// The new bytes rule every row out, or are no page at all: neither may pass for the old file's answer.
func TestAnOverwrittenFileIsNotEmptyOrCorrupt(t *testing.T) {
	old := numbered(1e6, watchedRows)
	for _, other := range [][]byte{numbered(2e6, watchedRows), make([]byte, len(old))} {
		name := writeOld(t, filepath.Join(t.TempDir(), "f"), old)
		f, err := reader.Open(t.Context(), name)
		require.NoError(t, err)
		defer f.Close()
		write(t, name, other)
		for _, pruning := range []reader.ScanOption{nil, reader.NoPruning()} {
			scan, err := f.Scan(t.Context(), reader.Where(filter.Equal("id", 1_000_500)), pruning)
			require.NoError(t, err)
			require.False(t, scan.Next())
			require.ErrorIs(t, scan.Err(), storage.ErrChanged)
			scan.Release()
		}
	}
}

func TestAScanMayPutTheCheckOff(t *testing.T) {
	name := writeOld(t, filepath.Join(t.TempDir(), "f"), []byte("old"))
	o := open(t, storage.Default(), name)
	write(t, name, []byte("new"))
	var later recheck.Later
	require.NoError(t, o.ReadAt(recheck.With(t.Context(), &later), make([]byte, 3), 0))
	require.ErrorIs(t, later.Run(), storage.ErrChanged)
}
