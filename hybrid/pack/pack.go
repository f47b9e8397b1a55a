// Package pack writes hybrid files: valid Parquet in which wide maps are stored by groups of keys.
package pack

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/chevron/chevron/hybrid"
	"github.com/chevron/chevron/internal/arrays/take"
	"github.com/chevron/chevron/internal/base/errs"
	"github.com/chevron/chevron/internal/base/pool"
	"github.com/chevron/chevron/internal/format/packed"
	"github.com/chevron/chevron/internal/write"
	"github.com/chevron/chevron/thriftgen"
)

const defaultRowGroupBytes = 64 << 20

// Options say how to pack. A zero field means its default.
type Options struct {
	// Maps names the top-level map columns to fold, each with its groups. Keys outside the groups
	// go to Default, so nil groups are allowed.
	Maps map[string][][]hybrid.Key
	// BatchRows is the number of rows in each stored batch but the last. The default is 1,024.
	BatchRows int
	// RowGroupBytes ends a row group, which the Writer holds in memory. The default is 64 MiB.
	RowGroupBytes int64
	// MaxKeys bounds the distinct keys of each map. The default, 1,048,576, is also the reader's.
	MaxKeys int
}

// Writer streams record batches into a hybrid file. After an error, every call returns that error.
type Writer struct {
	schema     *arrow.Schema
	categories categories
	file       *write.File
	mem        *pool.Pool
	err        error

	maps    []packed.Map
	folders []*hybrid.Folder // for each column; nil for a plain one
	ids     *packed.LayoutIDs
	runs    []packed.Run

	batchRows, heldRows int
	held                [][]arrow.ArrayData // for each column, the pieces of the open batch
}

// NewWriter starts a hybrid file on out, for batches of the given schema.
func NewWriter(out io.Writer, s *arrow.Schema, o Options) (*Writer, error) {
	if o.BatchRows < 0 || o.BatchRows > packed.MaxBatchRows {
		return nil, fmt.Errorf("a batch has 1 to %d rows, not %d", packed.MaxBatchRows, o.BatchRows)
	}
	if len(o.Maps) == 0 {
		return nil, errors.New("no map column is named for packing")
	}
	w := &Writer{
		schema: s, categories: newCategories(), mem: pool.New(nil, true), batchRows: cmp.Or(o.BatchRows, packed.DefaultBatchRows),
		folders: make([]*hybrid.Folder, s.NumFields()), held: make([][]arrow.ArrayData, s.NumFields()),
	}
	for _, name := range slices.Sorted(maps.Keys(o.Maps)) {
		column, t, err := packed.FindMap(s, name)
		if err != nil {
			return nil, err
		}
		if w.folders[column], err = hybrid.NewFolder(t.KeyType(), o.Maps[name], o.MaxKeys); err != nil {
			return nil, errs.InColumn(err, name)
		}
	}
	for column, folder := range w.folders {
		if folder != nil {
			w.maps = append(w.maps, packed.Map{Column: column, Layout: folder.Layout()})
		}
	}
	w.ids = packed.NewLayoutIDs(w.maps)

	var err error
	stored := write.Options{Batched: true, GroupBytes: cmp.Or(o.RowGroupBytes, defaultRowGroupBytes), NoDictionaries: true}
	stored.IsStream = func(field int) bool { return field < ownFields || w.folders[field-ownFields] != nil }
	if w.file, err = write.NewFile(out, storedFields(s, w.folders), stored); err != nil {
		return nil, err
	}
	return w, nil
}

// Write adds rows. Batches may have any size: the Writer cuts and joins them. A row with a repeated
// key, or one that takes a map past MaxKeys, is an error from this call or a later one.
func (w *Writer) Write(batch arrow.RecordBatch) error {
	if w.err == nil {
		w.err = w.write(batch)
	}
	return w.err
}

func (w *Writer) write(batch arrow.RecordBatch) error {
	sameType := func(a, b arrow.Field) bool { return a.Name == b.Name && arrow.TypeEqual(a.Type, b.Type) }
	if !slices.EqualFunc(batch.Schema().Fields(), w.schema.Fields(), sameType) {
		return fmt.Errorf("the batch's schema differs from the file's: %s", batch.Schema())
	}
	leaf := 0
	for _, column := range batch.Columns() {
		leaf = w.categories.learn(column.Data(), leaf)
	}
	for from, rows := 0, int(batch.NumRows()); from < rows; {
		to := min(rows, from+w.batchRows-w.heldRows)
		for i, column := range batch.Columns() {
			w.held[i] = append(w.held[i], take.Range(column.Data(), from, to, w.mem))
		}
		if w.heldRows, from = w.heldRows+to-from, to; w.heldRows == w.batchRows {
			if err := w.flush(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *Writer) dropHeld() {
	for i := range w.held {
		packed.Release(w.held[i])
		w.held[i] = nil
	}
	w.heldRows = 0
}

// flush stores the open batch as one Parquet row.
func (w *Writer) flush() error {
	defer w.dropHeld()
	var row []arrow.Array
	defer func() { packed.Release(row) }()
	for i, pieces := range w.held {
		column, err := w.storedColumn(pieces, w.folders[i])
		if err != nil {
			return errs.InColumn(err, w.schema.Field(i).Name)
		}
		row = append(row, column)
	}
	run := packed.Run{Batches: 1, Rows: w.heldRows}
	for i := range w.maps {
		m := &w.maps[i]
		m.Layout = w.folders[m.Column].Layout()
		run.DefaultKeys = append(run.DefaultKeys, len(m.Default))
	}
	if last := len(w.runs) - 1; last >= 0 && w.runs[last].Rows == run.Rows && slices.Equal(w.runs[last].DefaultKeys, run.DefaultKeys) {
		w.runs[last].Batches++
	} else {
		w.runs = append(w.runs, run)
	}
	row = slices.Insert(row, 0, number(int32(run.Rows)), number(w.ids.Next(w.maps, run.DefaultKeys)))
	columns := make([]arrow.ArrayData, len(row))
	for i, column := range row {
		columns[i] = column.Data()
	}
	return w.file.Append(columns, 1)
}

var errClosed = errors.New("the hybrid writer is closed")

// Close writes the last batch and the footer, and lets go of the caller's arrays. It does not close
// the underlying writer. Unless it returns nil, what was written is not a file.
func (w *Writer) Close() error {
	defer w.dropHeld()
	err := w.err
	if err == nil && w.heldRows > 0 {
		err = w.flush()
	}
	if err == nil {
		err = w.writeFooter()
	}
	w.err = cmp.Or(err, errClosed)
	return err
}

func (w *Writer) writeFooter() error {
	var logical bytes.Buffer
	empty, err := write.NewFile(&logical, w.schema.Fields(), write.Options{})
	if err != nil {
		return err
	}
	metadata, err := write.Metadata(w.schema)
	if err != nil {
		return err
	}
	if err := empty.Close(append(metadata, w.categories.Entries()...)); err != nil {
		return err
	}
	return w.file.Close([]*thriftgen.KeyValue{{Key: packed.FooterKey, Value: new(packed.FooterValue(logical.Bytes(), w.maps, w.runs))}})
}

// Pack writes all of rows as a hybrid file.
func Pack(out io.Writer, rows array.RecordReader, o Options) error {
	w, err := NewWriter(out, rows.Schema(), o)
	if err != nil {
		return err
	}
	for w.err == nil && rows.Next() {
		w.err = w.write(rows.RecordBatch())
	}
	w.err = cmp.Or(w.err, rows.Err())
	return w.Close()
}

// Unpack writes rows as an ordinary Parquet file. Given a scan of a hybrid file, it undoes Pack.
func Unpack(out io.Writer, rows array.RecordReader) error {
	return write.Records(out, rows, write.Options{Codec: thriftgen.CompressionCodec_ZSTD})
}
