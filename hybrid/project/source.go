// Package project is two-stage projection of hybrid files, with no network in it.
//
// On the server, a Projection picks the groups that hold the requested keys, and hands out their
// stored pages as they are. On the client, a Decoder turns those pages into maps of the exact keys.
// A response is the projected layout, once, and then a message for each batch.
package project

import (
	"errors"
	"io"
	"sync/atomic"

	"github.com/chevron/chevron/internal/base/errs"
	"github.com/chevron/chevron/internal/base/limits"
	"github.com/chevron/chevron/internal/base/pool"
	"github.com/chevron/chevron/internal/column"
	"github.com/chevron/chevron/internal/format/footer"
	"github.com/chevron/chevron/internal/format/packed"
	"github.com/chevron/chevron/internal/format/page"
	"github.com/chevron/chevron/internal/format/schema"
)

// ErrNotHybrid says that a file is ordinary Parquet.
var ErrNotHybrid = errors.New("not a hybrid file")

// Source is an open hybrid file. It is safe for concurrent use.
type Source struct {
	r       io.ReaderAt
	file    *packed.File
	checked []atomic.Bool // for each row group: its batches match the footer
}

// Open reads the footer of a hybrid file. r must stay readable while the Source is in use.
func Open(r io.ReaderAt, size int64) (*Source, error) {
	stored, err := footer.Read(r, size, footer.Options{})
	if err != nil {
		return nil, err
	}
	file, err := packed.Open(stored, limits.Limits{})
	if err != nil {
		return nil, err
	}
	if file == nil {
		return nil, ErrNotHybrid
	}
	return &Source{r: r, file: file, checked: make([]atomic.Bool, len(stored.RowGroups))}, nil
}

// OpenBytes opens a hybrid file that lies in memory, or is mapped there. Responses are slices of data.
func OpenBytes(data []byte) (*Source, error) {
	return Open(&page.Memory{Bytes: data}, int64(len(data)))
}

// NumRows returns the number of logical rows.
func (s *Source) NumRows() int64 { return s.file.NumRows }

// check compares a row group's num_rows and layout_id with the footer, since a client cannot.
func (s *Source) check(group int) error {
	if s.checked[group].Load() {
		return nil
	}
	placed := &s.file.Stored.RowGroups[group]
	w := newWorker(pool.New(nil, true), limits.Limits{}, 0)
	var values [2][]byte
	for i, node := range []*schema.Node{packed.NumRows(), packed.LayoutID()} {
		chunk, err := s.file.Stored.Chunk(group, node.Leaf.Index)
		if err != nil {
			return errs.InColumn(err, node.Leaf.Path)
		}
		source := page.Source{R: s.r, Start: chunk.Start, End: chunk.End, Limit: chunk.Limit, Codec: chunk.Codec, Cipher: chunk.Cipher}
		stored := func(*schema.Leaf) column.Stored { return column.Stored{Source: source, Rows: placed.NumRows} }
		d, err := w.Decode(node, stored, column.AllRows(0, int(placed.NumRows)))
		if err != nil {
			return err
		}
		defer d.Release()
		values[i] = d.Buffers()[1].Bytes()
	}
	for i := range placed.NumRows {
		if err := s.file.CheckBatch(placed.FirstRow+i, pool.As[int32](values[0])[i], pool.As[int64](values[1])[i]); err != nil {
			return err
		}
	}
	s.checked[group].Store(true)
	return nil
}
