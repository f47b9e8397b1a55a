package page

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/chevron/chevron/internal/base/errs"
	"github.com/chevron/chevron/internal/base/pool"
	"github.com/chevron/chevron/internal/format/compact"
	"github.com/chevron/chevron/internal/testing/testfile"
	"github.com/chevron/chevron/kernels"
	"github.com/chevron/chevron/thriftgen"
)

const snappy = thriftgen.CompressionCodec_SNAPPY

type parts struct{ rep, def, values string }

type countedReader struct {
	io.ReaderAt
	reads, bytes int
}

func (c *countedReader) ReadAt(p []byte, off int64) (int, error) {
	c.reads, c.bytes = c.reads+1, c.bytes+len(p)
	return c.ReaderAt.ReadAt(p, off)
}

func sourceOf(chunk []byte, c thriftgen.CompressionCodec) *Source {
	return &Source{R: bytes.NewReader(chunk), End: int64(len(chunk)), Codec: c, MaxRep: 1, MaxDef: 2}
}

// write returns a chunk of rows lists of two incompressible numbers, and what each page holds.
func write(rows int, l testfile.Layout) (chunk []byte, want []parts) {
	edit, r := l.EditPage, testfile.Seeded(rows)
	l.EditPage = func(p *testfile.Page) {
		prefix := 0
		if p.Header.Type == thriftgen.PageType_DATA_PAGE && !l.BitPackedLevels {
			prefix = 4
		}
		want = append(want, parts{string(p.Rep[prefix:]), string(p.Def[prefix:]), string(p.Values)})
		if edit != nil {
			edit(p)
		}
	}
	values := testfile.Series(rows, func(int) any { return []any{r.Uint64(), nil, r.Uint64()} })
	column := testfile.List("v", testfile.Int64("element").Optional()).With(values...)
	body, _ := testfile.CutFooter(testfile.File{Columns: []testfile.Column{column}, Layout: l}.Bytes())
	return body[4:], want
}

func walk(s *Source) (pages []*Stored, err error) {
	for w := s.Walk(); ; {
		p, err := w.Next()
		if errors.Is(err, io.EOF) {
			return pages, nil
		} else if err != nil {
			return pages, err
		}
		pages = append(pages, p)
	}
}

// load checks what Data promises, and that no memory stays taken.
func load(t *testing.T, s *Source, p *Stored) (parts, error) {
	t.Helper()
	checked := memory.NewCheckedAllocator(memory.NewGoAllocator())
	defer checked.AssertSize(t, 0)
	mem := pool.New(checked, false)
	defer mem.Close()
	d, err := s.Load(p, mem)
	if err != nil {
		return parts{}, err
	}
	defer d.Block.Release()
	require.GreaterOrEqual(t, cap(d.Values), len(d.Values)+pool.Slack)
	end := unsafe.Pointer(&d.Values[:len(d.Values)+1][len(d.Values)])
	require.Zero(t, uintptr(end)%64)
	require.Same(t, &d.Block.Bytes[:len(d.Block.Bytes)+1][len(d.Block.Bytes)], (*byte)(end))
	return parts{string(d.Rep), string(d.Def), string(d.Values)}, nil
}

func loadAll(t *testing.T, s *Source) (got []parts, err error) {
	t.Helper()
	pages, err := walk(s)
	for _, p := range pages {
		loaded, err := load(t, s, p)
		if err != nil {
			return got, err
		}
		got = append(got, loaded)
	}
	return got, err
}

func TestPagesLoadAsWritten(t *testing.T) {
	for seed := range 150 {
		r := testfile.Seeded(seed)
		l := testfile.RandomLayout(r, thriftgen.Type_INT64)
		l.BitPackedLevels, l.PageIndex, l.Bloom, l.PageValues = false, false, false, testfile.Pick(r, 0, 100, 1500)
		chunk, want := write(1+r.IntN(1500), l)
		s := sourceOf(chunk, l.Codec)
		got, err := loadAll(t, s)
		require.NoError(t, err, "seed %d", seed)
		require.True(t, slices.Equal(want, got), "seed %d", seed)

		pages, _ := walk(s)
		i := r.IntN(len(pages))
		p, err := s.At(pages[i].Offset, pages[i].Size, pages[i].Ordinal)
		require.NoError(t, err)
		placed, err := load(t, s, p)
		require.NoError(t, err)
		require.Equal(t, want[i], placed, "seed %d", seed)
	}
}

func TestReadsAreFewAndSmall(t *testing.T) {
	measure := func(pageValues int) (pages []*Stored, walking, loading countedReader) {
		chunk, _ := write(20_000, testfile.Layout{PageValues: pageValues})
		s := sourceOf(chunk, 0)
		walking.ReaderAt, loading.ReaderAt = s.R, s.R
		s.R = &walking
		pages, err := walk(s)
		require.NoError(t, err)
		s.R = &loading
		for _, p := range pages {
			_, err = load(t, s, p)
			require.NoError(t, err)
		}
		return pages, walking, loading
	}
	pages, walking, loading := measure(6000)
	assert.Equal(t, []int{10, 10, 10}, []int{len(pages), walking.reads, loading.reads})
	assert.Less(t, walking.bytes, 2000)

	pages, walking, loading = measure(30)
	assert.Len(t, pages, 2000)
	assert.Less(t, walking.reads+loading.reads, 20)
}

// blocksTaken counts the allocations of a pool that starts empty.
type blocksTaken struct {
	memory.GoAllocator
	n int
}

func (b *blocksTaken) Allocate(size int) []byte {
	b.n++
	return b.GoAllocator.Allocate(size)
}

func TestPagesThatNeedNoCodecAreNotCopied(t *testing.T) {
	oneLiteral := func(data []byte) []byte {
		block := append(binary.AppendUvarint(nil, uint64(len(data))), 63<<2)
		return append(binary.LittleEndian.AppendUint32(block, uint32(len(data)-1)), data...)
	}
	for _, c := range []struct {
		layout testfile.Layout
		blocks int
	}{
		{testfile.Layout{}, 1},
		{testfile.Layout{Codec: snappy, V2: true, RawV2: true}, 1},
		{testfile.Layout{Codec: snappy, Compress: oneLiteral}, 1},
		{testfile.Layout{Codec: snappy, Compress: oneLiteral, V2: true}, 1},
		{testfile.Layout{Codec: snappy}, 2},
	} {
		chunk, want := write(2000, c.layout)
		s, taken := sourceOf(chunk, c.layout.Codec), &blocksTaken{}
		pages, _ := walk(s)
		d, err := s.Load(pages[0], pool.New(taken, false))
		require.NoError(t, err)
		assert.Equal(t, c.blocks, taken.n, "%+v", c.layout)
		assert.Equal(t, want[0], parts{string(d.Rep), string(d.Def), string(d.Values)})
	}
}

func FuzzOneLiteral(f *testing.F) {
	f.Add([]byte("\x03\x08abc"), uint8(3))
	f.Add([]byte("\x03\xf0\x02abc"), uint8(3))
	f.Add([]byte("\x03\x00a\x04bc"), uint8(3))
	f.Fuzz(func(t *testing.T, block []byte, size uint8) {
		if want := make([]byte, size); isOneLiteral(block, len(want)) {
			require.True(t, kernels.Snappy(want, block))
			require.Equal(t, want, block[len(block)-len(want):])
		}
	})
}

func TestBitPackedLevelsBecomeRuns(t *testing.T) {
	// The specification's example: 0 to 7 at width 3, in each of the two orders.
	assert.Equal(t, []byte{3, 0b10001000, 0b11000110, 0b11111010}, repack([]byte{0b00000101, 0b00111001, 0b01110111}, 8, 3))

	chunk, _ := write(5, testfile.Layout{BitPackedLevels: true})
	got, err := loadAll(t, sourceOf(chunk, 0))
	require.NoError(t, err)
	levels := make([]byte, 15+64)
	_, ok := kernels.RunsToBytes(levels, 15, []byte(got[0].def), 2)
	require.True(t, ok)
	assert.Equal(t, bytes.Repeat([]byte{2, 1, 2}, 5), levels[:15])
}

func TestLayoutsThatWritersProduce(t *testing.T) {
	for name, l := range map[string]testfile.Layout{
		"a header of a megabyte": {PageValues: 100, EditPage: func(p *testfile.Page) {
			p.Header.DataPageHeader.Statistics = &thriftgen.Statistics{MaxValue: make([]byte, 1<<20)}
		}},
		"a wrong size on an uncompressed page": {EditPage: func(p *testfile.Page) { p.Header.UncompressedPageSize = 1 << 30 }},
		"is_compressed false on a compressed page": {Codec: snappy, V2: true, EditPage: func(p *testfile.Page) {
			p.Header.UncompressedPageSize = int32(len(p.Rep) + len(p.Def) + len(p.Values))
			p.Header.DataPageHeaderV2.IsCompressed, p.Values = false, testfile.Compress(snappy, p.Values)
		}},
	} {
		chunk, want := write(100, l)
		got, err := loadAll(t, sourceOf(chunk, l.Codec))
		require.NoError(t, err, name)
		assert.Equal(t, want, got, name)
	}
}

func TestWhereAWalkEnds(t *testing.T) {
	chunk, want := write(100, testfile.Layout{PageValues: 30})
	index := append(testfile.Thrift(&thriftgen.PageHeader{Type: thriftgen.PageType_INDEX_PAGE, CompressedPageSize: 2}), 1, 2)

	s := sourceOf(slices.Concat(index, chunk, []byte("trailing bytes")), 0)
	s.NumValues = 300
	got, err := loadAll(t, s)
	require.NoError(t, err)
	assert.Equal(t, want, got)

	s = sourceOf(chunk, 0)
	s.End -= 15
	_, err = loadAll(t, s)
	require.ErrorContains(t, err, "page 9: corrupt")
	s.Limit = s.End + 15
	got, err = loadAll(t, s)
	require.NoError(t, err)
	assert.Equal(t, want, got)
}

func TestBadPages(t *testing.T) {
	for message, c := range map[string]struct {
		kind   error
		v2     bool
		source func(*Source)
		page   func(*testfile.Page)
	}{
		"checksum":               {kind: errs.ErrCorrupt, page: func(p *testfile.Page) { p.Header.Crc = new(int32(-5)) }},
		"cannot expand":          {kind: errs.ErrCorrupt, page: func(p *testfile.Page) { p.Header.UncompressedPageSize = 1 << 30 }},
		"does not expand":        {kind: errs.ErrCorrupt, page: func(p *testfile.Page) { p.Header.UncompressedPageSize = 99 }},
		"left in its column":     {kind: errs.ErrCorrupt, page: func(p *testfile.Page) { p.Header.CompressedPageSize = 1 << 30 }},
		"repetition levels take": {kind: errs.ErrCorrupt, page: func(p *testfile.Page) { p.Rep[3] = 0xff }},
		"the levels take": {kind: errs.ErrCorrupt, v2: true, page: func(p *testfile.Page) {
			p.Header.DataPageHeaderV2.DefinitionLevelsByteLength = 1 << 30
		}},
		"definition levels in encoding 0": {kind: errs.ErrUnsupported, page: func(p *testfile.Page) {
			p.Header.DataPageHeader.DefinitionLevelEncoding = thriftgen.Encoding_PLAIN
		}},
		"LZO":               {kind: errs.ErrUnsupported, source: func(s *Source) { s.Codec = thriftgen.CompressionCodec_LZO }},
		"Limits.PageBytes":  {kind: errs.ErrLimit, source: func(s *Source) { s.MaxPageBytes = 1000 }},
		"Limits.PageValues": {kind: errs.ErrLimit, source: func(s *Source) { s.MaxPageValues = 299 }},
		"gave 0":            {kind: io.ErrUnexpectedEOF, source: func(s *Source) { s.R = strings.NewReader("") }},
	} {
		chunk, _ := write(100, testfile.Layout{Codec: snappy, V2: c.v2, EditPage: c.page})
		s := sourceOf(chunk, snappy)
		if c.source != nil {
			c.source(s)
		}
		_, err := loadAll(t, s)
		require.ErrorIs(t, err, c.kind, message)
		assert.Regexp(t, "^page 0: .*"+message, err)
	}
}

func TestAtChecksTheOffsetIndex(t *testing.T) {
	chunk, _ := write(100, testfile.Layout{PageValues: 30, Encoding: thriftgen.Encoding_RLE_DICTIONARY})
	s := sourceOf(chunk, 0)
	pages, _ := walk(s)
	dictionary, data := pages[0], pages[1]
	for _, bad := range []Stored{
		{Offset: -1, Size: 10}, {Offset: data.Offset, Size: s.End}, {Offset: data.Offset, Size: data.Size - 1},
		{Offset: dictionary.Offset, Size: dictionary.Size}, {Offset: data.Offset, Size: data.Size, Ordinal: -1},
	} {
		_, err := s.At(bad.Offset, bad.Size, bad.Ordinal)
		require.ErrorIs(t, err, errs.ErrCorrupt, "%+v", bad)
	}
}

// toyCipher has GCM's framing, and depends on the ordinal as GCM's authenticated data does.
type toyCipher struct{}

func (toyCipher) HasDictionary() bool { return true }

func (c toyCipher) PageHeader(module []byte, ordinal int) ([]byte, error) {
	return c.Page(module, ordinal)
}

func (toyCipher) Page(module []byte, ordinal int) ([]byte, error) {
	text := module[16 : len(module)-16]
	for i := range text {
		text[i] ^= byte(ordinal + 2)
	}
	return text, nil
}

func (c toyCipher) seal(text []byte, ordinal int) []byte {
	module := slices.Concat(make([]byte, 16), text, make([]byte, 16))
	binary.LittleEndian.PutUint32(module, uint32(len(module)-4))
	_, _ = c.Page(module, ordinal)
	return module
}

func TestEncryptedPages(t *testing.T) {
	for _, l := range []testfile.Layout{{}, {PageValues: 30}, {V2: true, Codec: snappy}, {V2: true, Codec: snappy, RawV2: true}} {
		l.Encoding = thriftgen.Encoding_RLE_DICTIONARY
		chunk, want := write(1000, l)
		pages, _ := walk(sourceOf(chunk, l.Codec))
		var sealed []byte
		for _, p := range pages {
			cursor, header := compact.New(chunk[p.Offset:]), thriftgen.NewPageHeader()
			require.NoError(t, cursor.Decode(header))
			body := toyCipher{}.seal(chunk[p.Offset:][cursor.Pos():p.Size], p.Ordinal)
			header.CompressedPageSize = int32(len(body))
			sealed = slices.Concat(sealed, toyCipher{}.seal(testfile.Thrift(header), p.Ordinal), body)
		}
		s := sourceOf(sealed, l.Codec)
		s.Cipher = toyCipher{}
		pages, err := walk(s)
		require.NoError(t, err)
		require.Len(t, pages, len(want))
		for i := range 2 * len(pages) { // twice, since decryption works in place
			got, err := load(t, s, pages[i/2])
			require.NoError(t, err)
			require.Equal(t, want[i/2], got)
		}
	}
}

func FuzzChunk(f *testing.F) {
	for i, c := range testfile.Codecs {
		chunk, _ := write(6, testfile.Layout{Codec: c, V2: i%2 == 1, BitPackedLevels: i == 0, PageValues: 9})
		f.Add(chunk, byte(c))
	}
	f.Fuzz(func(t *testing.T, chunk []byte, c byte) {
		s := sourceOf(chunk, thriftgen.CompressionCodec(c%8))
		s.MaxPageBytes = 1 << 20
		if _, err := loadAll(t, s); err != nil {
			require.True(t, errors.Is(err, errs.ErrCorrupt) || errors.Is(err, errs.ErrLimit) || errors.Is(err, errs.ErrUnsupported), err)
		}
	})
}
