package table

import (
	"context"
	"math"
	"strings"
	"sync"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/chevron/chevron/internal/base/errs"
	"github.com/chevron/chevron/internal/base/names"
)

// Deletes are what takes rows out of one file.
type Deletes struct {
	Vector *Vector `json:"vector,omitempty"`

	// Name is the file's name in its position delete files: those that are for it alone, and those that
	// it shares with others.
	Name   string          `json:"name,omitempty"`
	Own    []*PositionFile `json:"own,omitempty"`
	Shared []*PositionFile `json:"shared,omitempty"`

	// Sequence orders the file among its equality deletes, of which only later ones apply.
	Sequence   int64       `json:"sequence,omitempty"`
	Equalities []*Equality `json:"equalities,omitempty"`
}

// PositionFile is a Parquet file of the names of data files and the positions of their deleted rows.
type PositionFile struct {
	Path string `json:"path"`
	Size int64  `json:"size"`

	byFile kept[map[string]*roaring.Bitmap]
}

// kept is something that is loaded for the first caller, while others wait, and then stays. A failure does
// not stay, since it may be that one caller's cancellation. The lock is held during the load, which takes no
// other lock of this package.
type kept[T any] struct {
	mutex  sync.Mutex
	loaded bool
	value  T
}

func (k *kept[T]) get(load func() (T, error)) (_ T, err error) {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	if !k.loaded {
		k.value, err = load()
		k.loaded = err == nil
	}
	return k.value, err
}

var positionSchema = Schema{Match: ByName, Fields: []Field{
	{Name: "file_path", Type: "string", Required: true},
	{Name: "pos", Type: "long", Required: true},
}}

func (p *PositionFile) load(ctx context.Context, r Reader) (map[string]*roaring.Bitmap, error) {
	byFile := map[string]*roaring.Bitmap{}
	for batch, err := range r.Rows(ctx, File{Path: p.Path, Size: p.Size, Rows: UnknownRows}, positionSchema) {
		if err != nil {
			return nil, err
		}
		files := batch.Column(0).(*array.String)
		var bitmap *roaring.Bitmap
		for i, position := range batch.Column(1).(*array.Int64).Int64Values() {
			if name := files.Value(i); i == 0 || name != files.Value(i-1) {
				if bitmap = byFile[name]; bitmap == nil {
					bitmap = roaring.New()
					byFile[strings.Clone(name)] = bitmap
				}
			}
			if position < 0 || position > math.MaxUint32 {
				return nil, errs.InFile(errs.Corrupt("it deletes row %d", position), names.Redact(p.Path))
			}
			bitmap.Add(uint32(position))
		}
	}
	return byFile, nil
}

// Dropped is a set of a file's rows, a bit for each. It may end before the file does.
type Dropped []uint64

// Add adds a row.
func (d *Dropped) Add(row int64) {
	if missing := int(row/64) + 1 - len(*d); missing > 0 {
		*d = append(*d, make([]uint64, missing)...)
	}
	(*d)[row/64] |= 1 << (row % 64)
}

func (d Dropped) word(at int64) uint64 {
	if at < int64(len(d)) {
		return d[at]
	}
	return 0
}

// Mask clears the bits of the dropped rows among the n from first.
func (d Dropped) Mask(keep []uint64, first int64, n int) {
	at, shift := first/64, first%64
	for w := range int64(n+63) / 64 {
		keep[w] &^= d.word(at+w)>>shift | d.word(at+w+1)<<(64-shift)
	}
}

func (d *Dropped) addAll(bitmap *roaring.Bitmap, rows int64) error {
	var positions [512]uint32
	for all := bitmap.ManyIterator(); ; {
		n := all.NextMany(positions[:])
		if n == 0 {
			return nil
		}
		for _, row := range positions[:n] {
			if int64(row) >= rows {
				return errs.Corrupt("the table deletes row %d, and the file has %d", row, rows)
			}
			d.Add(int64(row))
		}
	}
}

// ByPosition returns the rows that the vector and the position files delete from a file of so many rows.
func (d *Deletes) ByPosition(ctx context.Context, r Reader, rows int64) (dropped Dropped, err error) {
	if d.Vector != nil {
		bitmap, err := d.Vector.load(ctx, r.Store)
		if err == nil {
			err = dropped.addAll(bitmap, rows)
		}
		if err != nil {
			return nil, err
		}
	}
	for i, p := range append(d.Own[:len(d.Own):len(d.Own)], d.Shared...) {
		var byFile map[string]*roaring.Bitmap
		if i < len(d.Own) {
			byFile, err = p.load(ctx, r)
		} else {
			byFile, err = p.byFile.get(func() (map[string]*roaring.Bitmap, error) { return p.load(ctx, r) })
		}
		if bitmap := byFile[d.Name]; bitmap != nil {
			err = dropped.addAll(bitmap, rows)
		}
		if err != nil {
			return nil, err
		}
	}
	return dropped, nil
}

// Count returns the file's rows less the deleted ones, if the table's metadata tells.
func (f *File) Count() (int64, bool) {
	switch d := f.Deletes; {
	case f.Rows == UnknownRows:
		return 0, false
	case d == nil:
		return f.Rows, true
	case d.Vector != nil && len(d.Own)+len(d.Shared)+len(d.Equalities) == 0:
		return f.Rows - d.Vector.Rows, d.Vector.Rows <= f.Rows
	}
	return 0, false
}
