package write

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"math"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/chevron/chevron/internal/base/errs"
	tg "github.com/chevron/chevron/thriftgen"
)

// leaf is a leaf column and its chunk in the open row group.
type leaf struct {
	place
	element *tg.SchemaElement
	bounded bool // whether its chunks get statistics
	chunk
}

type chunk struct {
	pages               [][]byte
	locations           []*tg.PageLocation // offsets count from the chunk's start
	size, uncompressed  int64
	numValues, numNulls int64
	used                []tg.Encoding
	bounds              bounds
}

// addPage stores the slots that have reached a leaf as one page.
func (f *File) addPage(l *leaf, a arrow.Array, slots []slot) error {
	reps, defs, at := make([]byte, len(slots)), make([]byte, len(slots)), make([]int32, 0, len(slots))
	for i, s := range slots {
		reps[i], defs[i] = s.rep, s.def
		if s.at >= 0 {
			at = append(at, s.at)
		}
	}
	plain, err := l.plain(a, at)
	if err == nil && len(plain)+2*len(slots) > math.MaxInt32/2 {
		err = errs.Limit("a batch puts more than 1 GiB in one page; use smaller batches")
	}
	if err != nil {
		return errs.InColumn(err, strings.Join(l.path, "."))
	}
	if l.bounded {
		l.bounds.add(l, plain)
	}

	var best draft
	rep, def := appendLevels(nil, reps, l.rep), appendLevels(nil, defs, l.def)
	for _, values := range l.encodings(plain, len(at)) {
		// A version 2 page can leave values that do not shrink as they are, but never compresses its
		// levels. Those of lists inside lists are too large for that.
		newDraft := f.pageV2
		if l.rep > 1 {
			newDraft = f.pageV1
		}
		d, err := newDraft(rep, def, values)
		if err != nil {
			return err
		}
		if best.header == nil || d.cost < best.cost {
			best = d
		}
	}
	if v1 := best.header.DataPageHeader; v1 != nil {
		v1.NumValues = int32(len(slots))
	} else {
		v2 := best.header.DataPageHeaderV2
		v2.NumValues, v2.NumNulls, v2.NumRows = int32(len(slots)), int32(len(slots)-len(at)), int32(bytes.Count(reps, []byte{0}))
	}
	l.numValues += int64(len(slots))
	l.numNulls += int64(len(slots) - len(at))
	return f.keep(l, best)
}

// draft is a page whose header lacks its counts and its checksum.
type draft struct {
	header   *tg.PageHeader
	body     []byte
	encoding tg.Encoding
	cost     float64
}

func (f *File) pageV1(rep, def []byte, values encoded) (draft, error) {
	prefixed := func(levels []byte) []byte {
		return append(binary.LittleEndian.AppendUint32(nil, uint32(len(levels))), levels...)
	}
	parts := append([][]byte{slices.Concat(prefixed(rep), prefixed(def))}, values.parts...)
	body, err := f.compressor.compress(parts)
	v1 := &tg.DataPageHeader{Encoding: values.encoding, DefinitionLevelEncoding: tg.Encoding_RLE, RepetitionLevelEncoding: tg.Encoding_RLE}
	header := &tg.PageHeader{Type: tg.PageType_DATA_PAGE, UncompressedPageSize: int32(sizeOf(parts)), DataPageHeader: v1}
	return draft{header, body.bytes, values.encoding, body.cost}, err
}

func (f *File) pageV2(rep, def []byte, values encoded) (draft, error) {
	stored, err := f.compressor.compress(values.parts)
	size := sizeOf(values.parts)
	v2 := &tg.DataPageHeaderV2{
		Encoding: values.encoding, RepetitionLevelsByteLength: int32(len(rep)), DefinitionLevelsByteLength: int32(len(def)),
		IsCompressed: stored.cost < float64(size),
	}
	if !v2.IsCompressed {
		stored = frame{slices.Concat(values.parts...), float64(size)}
	}
	header := &tg.PageHeader{Type: tg.PageType_DATA_PAGE_V2, UncompressedPageSize: int32(len(rep) + len(def) + size), DataPageHeaderV2: v2}
	return draft{header, slices.Concat(rep, def, stored.bytes), values.encoding, stored.cost}, err
}

// keep adds a page to its chunk.
func (f *File) keep(l *leaf, d draft) error {
	d.header.CompressedPageSize, d.header.Crc = int32(len(d.body)), new(int32(crc32.ChecksumIEEE(d.body)))
	header, err := f.marshal(d.header)
	page := slices.Concat(header, d.body)
	l.pages = append(l.pages, page)
	l.locations = append(l.locations, &tg.PageLocation{Offset: l.size, CompressedPageSize: int32(len(page)), FirstRowIndex: f.groupRows})
	l.size += int64(len(page))
	l.uncompressed += int64(len(header)) + int64(d.header.UncompressedPageSize)
	if !slices.Contains(l.used, d.encoding) {
		l.used = append(l.used, d.encoding)
	}
	f.groupBytes += int64(len(page))
	return err
}
