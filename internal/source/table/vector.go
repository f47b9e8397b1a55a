package table

import (
	"bytes"
	"context"
	"encoding/binary"
	"hash/crc32"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/chevron/chevron/internal/base/errs"
	"github.com/chevron/chevron/internal/base/names"
	"github.com/chevron/chevron/reader/storage"
)

// Vector is a deletion vector: a Roaring bitmap of the positions of deleted rows. Delta and Iceberg store
// it alike:
//
//	size (4 bytes, big-endian) | magic (4) | buckets (8) | for each: high 32 bits (4), bitmap | CRC-32 (4, big-endian)
//
// The size and the checksum cover what lies between them, which is all that an inline vector has.
type Vector struct {
	Inline []byte `json:"inline,omitempty"`
	Path   string `json:"path,omitempty"`
	Offset int64  `json:"offset,omitempty"`
	Size   int64  `json:"size,omitempty"`
	Rows   int64  `json:"rows"` // that it deletes
}

const (
	portableMagic = 1681511377
	// nativeMagic starts Delta's older form: a 4-byte count, and each bitmap behind its size.
	nativeMagic = 1681511376
)

func (v *Vector) load(ctx context.Context, store storage.Store) (bitmap *roaring.Bitmap, err error) {
	data := v.Inline
	if v.Path != "" {
		defer func() { err = errs.InFile(err, names.Redact(v.Path)) }()
		if data, err = v.fetch(ctx, store); err != nil {
			return nil, err
		}
	}
	if bitmap, err = parseVector(data); err != nil {
		return nil, err
	}
	if rows := int64(bitmap.GetCardinality()); rows != v.Rows {
		return nil, errs.Corrupt("the deletion vector has %d rows, and the table says %d", rows, v.Rows)
	}
	return bitmap, nil
}

func (v *Vector) fetch(ctx context.Context, store storage.Store) ([]byte, error) {
	object, err := store.Open(ctx, storage.Entry{Name: v.Path})
	if err != nil {
		return nil, err
	}
	defer object.Close()
	if v.Offset < 0 || v.Size < 0 || v.Size > maxMetadata || v.Offset > object.Size()-v.Size-8 {
		return nil, errs.Corrupt("a deletion vector of %d bytes at %d lies outside the file's %d", v.Size, v.Offset, object.Size())
	}
	framed := make([]byte, v.Size+8)
	if err := object.ReadAt(ctx, framed, v.Offset); err != nil {
		return nil, err
	}
	data := framed[4:][:v.Size]
	if size := int64(binary.BigEndian.Uint32(framed)); size != v.Size {
		return nil, errs.Corrupt("the deletion vector at %d has %d bytes, and the table says %d", v.Offset, size, v.Size)
	}
	if crc32.ChecksumIEEE(data) != binary.BigEndian.Uint32(framed[4+v.Size:]) {
		return nil, errs.Corrupt("the deletion vector at %d fails its checksum", v.Offset)
	}
	return data, nil
}

// parseVector reads the first bucket, which covers the 2^32 rows that a file with deletes may have.
func parseVector(data []byte) (*roaring.Bitmap, error) {
	le, be := binary.LittleEndian, binary.BigEndian
	var buckets uint64
	var rest []byte
	switch {
	case len(data) >= 12 && le.Uint32(data) == portableMagic:
		buckets, rest = le.Uint64(data[4:]), data[12:]
		if len(rest) >= 4 && le.Uint32(rest) != 0 {
			return nil, errTooManyRows
		}
	case len(data) >= 8 && le.Uint32(data) == nativeMagic:
		buckets, rest = uint64(le.Uint32(data[4:])), data[8:]
	case len(data) >= 8 && be.Uint32(data) == nativeMagic:
		buckets, rest = uint64(be.Uint32(data[4:])), data[8:]
	default:
		return nil, errs.Corrupt("the deletion vector does not start with a known magic number")
	}
	bitmap := roaring.New()
	switch {
	case buckets == 0:
		return bitmap, nil
	case buckets > 1:
		return nil, errTooManyRows
	}
	if _, err := bitmap.ReadFrom(bytes.NewReader(rest[min(4, len(rest)):])); err != nil {
		return nil, errs.Corrupt("the deletion vector: %w", err)
	}
	return bitmap, nil
}

var errTooManyRows = errs.Limit("rows are deleted beyond the first 2^32 of a file")
