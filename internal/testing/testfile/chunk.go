package testfile

import (
	"hash/crc32"
	"math/bits"
	"math/rand/v2"
	"slices"

	"github.com/chevron/chevron/thriftgen"
)

// Layout says how a column's chunks are written. The zero value gives one uncompressed PLAIN V1
// page, and true statistics for the chunk.
type Layout struct {
	Codec           thriftgen.CompressionCodec
	Encoding        thriftgen.Encoding
	DictionaryPages int // with a dictionary: fall back to PLAIN after this many data pages; 0 for never
	CodeBits        int // the least bit width of dictionary codes
	V2              bool
	PageValues      int  // a page ends with the row in which it reaches this many levels; 0 for one page
	SpanRows        bool // a page ends at exactly PageValues, even inside a row
	Checksums       bool
	NoStatistics    bool
	PageStatistics  bool // in each page header
	PageIndex       bool // a column index and an offset index
	Bloom           bool

	// Random varies all that the format leaves open: page sizes up to PageValues, the split into
	// runs, the shape of delta blocks, padding bits, and which V2 pages are compressed.
	Random *rand.Rand

	BitPackedLevels bool // V1 levels are BIT_PACKED
	UnpaddedRuns    bool // the last packed run stops at its last value
	WideDeltas      bool // INT32 deltas are taken in 64 bits
	CarryPrefixes   bool // a DELTA_BYTE_ARRAY page starts from the last value of the page before
	RawV2           bool // V2 pages have is_compressed false
	EmptyPages      bool // a page of no values precedes each data page

	Compress  func(data []byte) []byte // replaces the codec's compressor
	EditPage  func(p *Page)            // before compression
	EditIndex func(group int, columns *thriftgen.ColumnIndex, offsets *thriftgen.OffsetIndex)
}

// Page is a page about to be written. The writer fills in each size in the header that is still 0.
type Page struct {
	Ordinal          int // -1 for the dictionary page
	Header           *thriftgen.PageHeader
	Rep, Def, Values []byte // in a V1 page, levels come with their length prefix
}

// chunk writes one column chunk.
type chunk struct {
	Layout
	*leaf
	out      []byte // the file so far
	meta     thriftgen.ColumnMetaData
	columns  thriftgen.ColumnIndex
	offsets  thriftgen.OffsetIndex
	noBounds bool // a page has values but no bounds, which a column index cannot say
	rows     int64
	codes    map[string]uint64
	previous []byte
}

func (c *chunk) write() {
	start := int64(len(c.out))
	c.meta = thriftgen.ColumnMetaData{Type: *c.Type, PathInSchema: c.path, Codec: c.Codec, NumValues: int64(len(c.entries))}
	pages, encoding := c.cutPages(), c.Encoding
	coded := len(pages)
	if encoding == thriftgen.Encoding_RLE_DICTIONARY || encoding == thriftgen.Encoding_PLAIN_DICTIONARY {
		if c.DictionaryPages > 0 {
			coded = min(coded, c.DictionaryPages)
		}
		c.meta.DictionaryPageOffset = &start
		c.writeDictionary(valuesOf(slices.Concat(pages[:coded]...)))
	}
	c.meta.DataPageOffset = int64(len(c.out))
	for i, entries := range pages {
		if i == coded {
			encoding = thriftgen.Encoding_PLAIN
		}
		if c.EmptyPages {
			c.writeData(encoding, nil)
		}
		c.writeData(encoding, entries)
	}
	c.meta.TotalCompressedSize = int64(len(c.out)) - start
	if !c.NoStatistics {
		c.meta.Statistics = c.statistics(c.entries)
	}
}

func (c *chunk) cutPages() [][]entry {
	var pages [][]entry
	for rest := c.entries; len(rest) > 0; {
		n := len(rest)
		if c.PageValues > 0 && c.Random != nil {
			n = min(n, 1+c.Random.IntN(c.PageValues))
		} else if c.PageValues > 0 {
			n = min(n, c.PageValues)
		}
		for !c.SpanRows && n < len(rest) && rest[n].rep > 0 {
			n++
		}
		pages, rest = append(pages, rest[:n]), rest[n:]
	}
	return pages
}

func (c *chunk) writeDictionary(values [][]byte) {
	c.codes = map[string]uint64{}
	var distinct [][]byte
	for _, v := range values {
		if _, known := c.codes[string(v)]; !known {
			c.codes[string(v)], distinct = uint64(len(distinct)), append(distinct, v)
		}
	}
	encoding := thriftgen.Encoding_PLAIN
	if c.Encoding == thriftgen.Encoding_PLAIN_DICTIONARY {
		encoding = c.Encoding
	}
	c.writePage(encoding, &Page{Ordinal: -1, Values: c.plain(distinct), Header: &thriftgen.PageHeader{
		Type:                 thriftgen.PageType_DICTIONARY_PAGE,
		DictionaryPageHeader: &thriftgen.DictionaryPageHeader{NumValues: int32(len(distinct)), Encoding: encoding},
	}})
}

func (c *chunk) levels(levels []uint64, most int) ([]byte, thriftgen.Encoding) {
	width := bits.Len(uint(most))
	switch {
	case c.BitPackedLevels && !c.V2:
		return packFromHighBit(levels, width), thriftgen.Encoding_BIT_PACKED
	case most == 0:
		return nil, thriftgen.Encoding_RLE
	case c.V2:
		return c.runs(levels, width), thriftgen.Encoding_RLE
	}
	return withLength(c.runs(levels, width)), thriftgen.Encoding_RLE
}

func (c *chunk) writeData(encoding thriftgen.Encoding, entries []entry) {
	values, statistics := valuesOf(entries), c.statistics(entries)
	var rows int32
	rep, repEncoding := c.levels(each(entries, func(e entry) uint64 {
		if e.rep == 0 {
			rows++
		}
		return uint64(e.rep)
	}), c.maxRep)
	def, defEncoding := c.levels(each(entries, func(e entry) uint64 { return uint64(e.def) }), c.maxDef)
	var inHeader *thriftgen.Statistics
	if c.PageStatistics {
		inHeader = statistics
	}
	h := &thriftgen.PageHeader{Type: thriftgen.PageType_DATA_PAGE, DataPageHeader: &thriftgen.DataPageHeader{
		NumValues: int32(len(entries)), Encoding: encoding, Statistics: inHeader,
		RepetitionLevelEncoding: repEncoding, DefinitionLevelEncoding: defEncoding,
	}}
	if c.V2 {
		h = &thriftgen.PageHeader{Type: thriftgen.PageType_DATA_PAGE_V2, DataPageHeaderV2: &thriftgen.DataPageHeaderV2{
			NumValues: int32(len(entries)), NumNulls: int32(*statistics.NullCount), NumRows: rows,
			Encoding: encoding, Statistics: inHeader, IsCompressed: !c.RawV2 && noise(c.Random)%4 != 1,
		}}
	}
	start := len(c.out)
	c.writePage(encoding, &Page{len(c.offsets.PageLocations), h, rep, def, c.encode(encoding, values)})

	c.offsets.PageLocations = append(c.offsets.PageLocations, &thriftgen.PageLocation{
		Offset: int64(start), CompressedPageSize: int32(len(c.out) - start), FirstRowIndex: c.rows,
	})
	c.rows += int64(rows)
	c.noBounds = c.noBounds || len(values) > 0 && statistics.MinValue == nil
	c.columns.NullPages = append(c.columns.NullPages, len(values) == 0)
	c.columns.NullCounts = append(c.columns.NullCounts, *statistics.NullCount)
	c.columns.MinValues = append(c.columns.MinValues, statistics.MinValue)
	c.columns.MaxValues = append(c.columns.MaxValues, statistics.MaxValue)
}

func (c *chunk) compress(data []byte) []byte {
	if c.Compress != nil {
		return c.Compress(data)
	}
	return Compress(c.Codec, data)
}

func setSize(field *int32, size int) {
	if *field == 0 {
		*field = int32(size)
	}
}

func (c *chunk) writePage(encoding thriftgen.Encoding, p *Page) {
	if c.EditPage != nil {
		c.EditPage(p)
	}
	h, body := p.Header, slices.Concat(p.Rep, p.Def, p.Values)
	size := len(body)
	if v2 := h.DataPageHeaderV2; v2 == nil {
		body = c.compress(body)
	} else {
		setSize(&v2.RepetitionLevelsByteLength, len(p.Rep))
		setSize(&v2.DefinitionLevelsByteLength, len(p.Def))
		if v2.IsCompressed {
			body = slices.Concat(p.Rep, p.Def, c.compress(p.Values))
		}
	}
	setSize(&h.UncompressedPageSize, size)
	setSize(&h.CompressedPageSize, len(body))
	if c.Checksums && h.Crc == nil {
		h.Crc = new(int32(crc32.ChecksumIEEE(body)))
	}
	header := Thrift(h)
	c.out = append(append(c.out, header...), body...)
	c.meta.TotalUncompressedSize += int64(len(header) + size)
	c.count(h.Type, encoding)
}

func (c *chunk) count(kind thriftgen.PageType, encoding thriftgen.Encoding) {
	if !slices.Contains(c.meta.Encodings, encoding) {
		c.meta.Encodings = append(c.meta.Encodings, encoding)
	}
	for _, s := range c.meta.EncodingStats {
		if s.PageType == kind && s.Encoding == encoding {
			s.Count++
			return
		}
	}
	c.meta.EncodingStats = append(c.meta.EncodingStats, &thriftgen.PageEncodingStats{PageType: kind, Encoding: encoding, Count: 1})
}
