package page

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/chevron/chevron/internal/base/errs"
	"github.com/chevron/chevron/internal/format/compact"
	"github.com/chevron/chevron/internal/testing/testfile"
	"github.com/chevron/chevron/thriftgen"
)

func randomHeader(r *rand.Rand) *thriftgen.PageHeader {
	number := func() int32 { return r.Int32() >> r.IntN(32) }
	encoding := func() thriftgen.Encoding { return thriftgen.Encoding(r.IntN(12)) }
	statistics := testfile.Pick(r, nil, &thriftgen.Statistics{MinValue: make([]byte, r.IntN(300)), IsMinValueExact: new(true)})
	return &thriftgen.PageHeader{
		Type: thriftgen.PageType(r.IntN(5)), UncompressedPageSize: number(), CompressedPageSize: number(),
		Crc: testfile.Pick(r, nil, new(int32(r.Uint32()))),
		DataPageHeader: &thriftgen.DataPageHeader{
			NumValues: number(), Encoding: encoding(), Statistics: statistics,
			DefinitionLevelEncoding: encoding(), RepetitionLevelEncoding: encoding(),
		},
		DictionaryPageHeader: &thriftgen.DictionaryPageHeader{NumValues: number(), Encoding: encoding(), IsSorted: new(false)},
		DataPageHeaderV2: &thriftgen.DataPageHeaderV2{
			NumValues: number(), NumNulls: number(), NumRows: number(), Encoding: encoding(), Statistics: statistics,
			DefinitionLevelsByteLength: number(), RepetitionLevelsByteLength: number(), IsCompressed: testfile.OneIn(r, 2),
		},
	}
}

func fromGenerated(g *thriftgen.PageHeader) Header {
	h := Header{
		Type: g.Type, UncompressedSize: int(g.UncompressedPageSize), CompressedSize: int(g.CompressedPageSize),
		NumRows: -1, NumNulls: -1, hasChecksum: g.Crc != nil, checksum: uint32(g.GetCrc()),
	}
	switch g.Type {
	case thriftgen.PageType_DICTIONARY_PAGE:
		h.NumValues, h.Encoding = int(g.DictionaryPageHeader.NumValues), g.DictionaryPageHeader.Encoding
	case thriftgen.PageType_DATA_PAGE:
		v1 := g.DataPageHeader
		h.NumValues, h.Encoding = int(v1.NumValues), v1.Encoding
		h.repEncoding, h.defEncoding = v1.RepetitionLevelEncoding, v1.DefinitionLevelEncoding
	case thriftgen.PageType_DATA_PAGE_V2:
		v2 := g.DataPageHeaderV2
		h.NumValues, h.Encoding, h.uncompressed = int(v2.NumValues), v2.Encoding, !v2.IsCompressed
		h.NumRows, h.NumNulls = max(int(v2.NumRows), -1), max(int(v2.NumNulls), -1)
		h.repBytes, h.defBytes = int(v2.RepetitionLevelsByteLength), int(v2.DefinitionLevelsByteLength)
	default:
	}
	return h
}

func TestHeadersEqualTheGeneratedCode(t *testing.T) {
	for seed := range 500 {
		want := randomHeader(testfile.Seeded(seed))
		data := testfile.Thrift(want)
		var h Header
		size, err := h.parse(append(data, "the body"...))
		require.NoError(t, err)
		require.Len(t, data, size)
		require.Equal(t, fromGenerated(want), h)
		for cut := range data {
			if _, err = h.parse(data[:cut]); err != errShort { //nolint:errorlint // it must not be wrapped
				t.Fatalf("seed %d, cut at %d: %v", seed, cut, err)
			}
		}
	}
}

func TestParsingAHeaderAllocatesNothing(t *testing.T) {
	data := testfile.Thrift(randomHeader(testfile.Seeded(1)))
	var h Header
	assert.Zero(t, testing.AllocsPerRun(10, func() { _, _ = h.parse(data) }))
}

func TestOddHeaders(t *testing.T) {
	const sizes, dictionary = "\x15\x08\x15\x08", "\x4c\x15\x02\x15\x00\x00"
	for name, data := range map[string]string{
		"an unknown field":        "\x15\x04" + sizes + dictionary + "\xf8\x02ab\x00",
		"a checksum of type list": "\x15\x04" + sizes + "\x19\x15\x02\x3c\x15\x02\x15\x00\x00\x00",
		"the type last":           "\x25\x08\x15\x08" + dictionary + "\x05\x02\x04\x00",
	} {
		var h Header
		_, err := h.parse([]byte(data))
		require.NoError(t, err, name)
		assert.Equal(t, Header{
			Type: thriftgen.PageType_DICTIONARY_PAGE, UncompressedSize: 4, CompressedSize: 4, NumValues: 1, NumRows: -1, NumNulls: -1,
		}, h, name)
	}
	for name, data := range map[string]string{
		"no fields":           "\x00",
		"a negative size":     "\x15\x04\x15\x08\x15\x07" + dictionary + "\x00",
		"a negative count":    "\x15\x04" + sizes + "\x4c\x15\x01\x15\x00\x00\x00",
		"another type's part": "\x15\x00" + sizes + dictionary + "\x00",
		"an unknown type":     "\x1f\x00",
	} {
		_, err := new(Header).parse([]byte(data))
		require.ErrorIs(t, err, errs.ErrCorrupt, name)
	}
}

func FuzzHeader(f *testing.F) {
	for seed := range 6 {
		f.Add(testfile.Thrift(randomHeader(testfile.Seeded(seed))))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var h Header
		size, err := h.parse(data)
		if err != nil {
			return
		}
		require.GreaterOrEqual(t, min(h.NumValues, h.CompressedSize, h.UncompressedSize, h.repBytes, h.defBytes), 0)
		cursor, generated := compact.New(data), thriftgen.NewPageHeader()
		if cursor.Decode(generated) == nil {
			require.Equal(t, cursor.Pos(), size)
			require.Equal(t, fromGenerated(generated), h)
		}
	})
}
