package page

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/chevron/chevron/internal/testing/testfile"
	"github.com/chevron/chevron/thriftgen"
)

// pagesThatStartRows returns what the walker says of each page that write gives, and the truth.
func pagesThatStartRows(t *testing.T, l testfile.Layout) (said, truth []bool) {
	chunk, _ := write(500, l)
	pages, err := walk(sourceOf(chunk, l.Codec))
	require.NoError(t, err)
	entries := 0
	for _, p := range pages {
		said, truth = append(said, p.StartsRow), append(truth, entries%3 == 0 && p.NumValues > 0)
		entries += p.NumValues
	}
	return said, truth
}

func TestTheFirstBytesShowWhetherAPageStartsARow(t *testing.T) {
	for name, l := range map[string]testfile.Layout{
		"uncompressed": {},
		"Snappy":       {Codec: snappy},
		"V2":           {Codec: thriftgen.CompressionCodec_ZSTD, V2: true},
	} {
		l.PageValues, l.SpanRows = 100, true
		said, truth := pagesThatStartRows(t, l)
		assert.Equal(t, truth, said, name)
		assert.Subset(t, said, []bool{true, false}, name)

		l.Checksums = true
		said, _ = pagesThatStartRows(t, l)
		assert.NotContains(t, said, true, name)
	}
}

func TestNoPageIsWronglySaidToStartARow(t *testing.T) {
	for seed := range 200 {
		l := testfile.RandomLayout(testfile.Seeded(seed), thriftgen.Type_INT64)
		l.PageIndex, l.Bloom, l.PageValues, l.SpanRows, l.Encoding = false, false, 50, true, thriftgen.Encoding_PLAIN
		said, truth := pagesThatStartRows(t, l)
		for i := range said {
			require.True(t, truth[i] || !said[i], "seed %d, page %d", seed, i)
		}
	}
}

func TestAnEmptyRunDoesNotGiveTheFirstLevel(t *testing.T) {
	h := Header{Type: thriftgen.PageType_DATA_PAGE_V2, repBytes: 4}
	s := sourceOf(nil, snappy)
	assert.True(t, s.startsRow(&h, []byte{1 << 1, 0, 1 << 1, 1}))
	assert.False(t, s.startsRow(&h, []byte{0, 0, 1 << 1, 1}))
	assert.False(t, s.startsRow(&h, []byte{1 << 1}))
}
