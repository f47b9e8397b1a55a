package write

import (
	"io"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// newScratch returns a file that writes nothing, and whose pages decode alone.
func newScratch(fields []arrow.Field) (*File, error) {
	return NewFile(io.Discard, fields, Options{Batched: true, GroupRows: math.MaxInt64, GroupBytes: math.MaxInt64, IsStream: func(int) bool { return true }})
}

// Pages cuts a column into batches of the given sizes, and returns for each a page of every leaf. The
// pages are in zstd, and need no dictionary.
func Pages(field arrow.Field, d arrow.ArrayData, sizes []int) ([][][]byte, error) {
	f, err := newScratch([]arrow.Field{field})
	if err != nil {
		return nil, err
	}
	batches, from := make([][][]byte, len(sizes)), 0
	for i, rows := range sizes {
		slice := array.NewSliceData(d, int64(from), int64(from+rows))
		err := f.Append([]arrow.ArrayData{slice}, rows)
		slice.Release()
		if err != nil {
			return nil, err
		}
		for _, l := range f.leaves {
			p := l.chunk.pages[i]
			if p.err != nil {
				return nil, p.err
			}
			batches[i] = append(batches[i], p.stored)
		}
		from += rows
	}
	return batches, nil
}

// Scale weighs rows by the bytes that their values take in the PLAIN encoding.
type Scale struct{ file *File }

// NewScale returns a Scale for batches of the given fields.
func NewScale(fields []arrow.Field) (Scale, error) {
	f, err := newScratch(fields)
	return Scale{f}, err
}

// Take returns how many of some rows to take, and their weight: all, or else at least half as many as
// weigh at most limit, or one.
func (s Scale) Take(columns []arrow.ArrayData, from, rows int, limit int64) (int, int64) {
	for _, l := range s.file.leaves {
		l.bind(columns[l.column])
		defer l.unbind()
	}
	rows = s.file.rowsWithin(from, rows, limit)
	return rows, s.file.weigh(from, from+rows)
}
