package hybrid_test

import (
	"bytes"
	"encoding/base64"
	"math"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/chevron/chevron/hybrid"
	"github.com/chevron/chevron/hybrid/project"
	"github.com/chevron/chevron/internal/exec/scan"
	"github.com/chevron/chevron/internal/format/compact"
	"github.com/chevron/chevron/internal/testing/testfile"
	"github.com/chevron/chevron/reader"
	"github.com/chevron/chevron/thriftgen"
)

// withLayout returns a file with its chevron.hybrid entry replaced, and the entry that it had.
func withLayout(t testing.TB, file, layout []byte) (changed, old []byte) {
	body, footer := testfile.CutFooter(file)
	var meta thriftgen.FileMetaData
	require.NoError(t, new(compact.New(footer)).Decode(&meta))
	old, err := base64.StdEncoding.DecodeString(*meta.KeyValueMetadata[0].Value)
	require.NoError(t, err)
	meta.KeyValueMetadata[0].Value = new(base64.StdEncoding.EncodeToString(layout))
	return testfile.AppendFooter(slices.Clone(body), testfile.Thrift(&meta)), old
}

func TestAFooterFromAnotherFileIsCaught(t *testing.T) {
	file := packed(t, exampleSchema, exampleRows, exampleGroups)
	layoutOf := func(rows []any, groups ...[]hybrid.Key) []byte {
		o := grouped("m", groups...)
		o.BatchRows = 4
		_, layout := withLayout(t, packed(t, exampleSchema, rows, o), nil)
		return layout
	}
	own := layoutOf(exampleRows, keys(1, 2), keys(3, 4))
	for message, layout := range map[string][]byte{
		"as its layout_id shows":                            layoutOf(exampleRows, keys(3, 4), keys(1, 2)),
		"batch 0 has 4 rows and the footer gives it 3":      layoutOf(exampleRows[:3], keys(1, 2), keys(3, 4)),
		"the layout describes 2 batches and the file has 1": layoutOf(slices.Repeat(exampleRows, 2), keys(1, 2), keys(3, 4)),
		"the stored schema is not the one":                  layoutOf(exampleRows, keys(1, 2)),
		"version 2 of the hybrid format":                    append([]byte{2}, own[1:]...),
		"1 bytes too many":                                  append(slices.Clone(own), 0),
	} {
		changed, _ := withLayout(t, file, layout)
		_, _, err := tryScan(t, changed)
		assert.ErrorContains(t, err, message)

		source, err := project.OpenBytes(changed)
		if err == nil {
			p, _ := source.Project("m[1]")
			for _, err = range p.Batches(t.Context(), 0, math.MaxInt64) {
				require.Error(t, err)
			}
		}
		assert.ErrorContains(t, err, message)
	}
}

func TestStreamsThatDisagree(t *testing.T) {
	u, err := hybrid.NewUnfolder(hybrid.Layout{Groups: [][]hybrid.Key{keys(1, 2)}}, nil)
	require.NoError(t, err)
	values := testfile.Batch(schemaOf(arrow.Field{Type: int64s}), column(1, 2)).Column(0).Data()
	unfold := func(rowPresence, keyPresence, inMap []byte) (*array.Map, error) {
		groups := []hybrid.GroupStreams{{KeyPresence: keyPresence, InMap: inMap, Values: values}}
		return u.Unfold(hybrid.Streams{Rows: 3, RowPresence: rowPresence, Groups: groups}, arrow.MapOf(int32s, int64s), nil)
	}
	m, err := unfold([]byte{0b101}, []byte{0b11}, []byte{0b1001})
	require.NoError(t, err)
	same(t, []any{entries(1, 1), nil, entries(2, 2)}, testfile.Values(m))
	for message, s := range map[string][3][]byte{
		"row_presence has 1 bytes": {{0b1101}, {0b11}, {0b1001}},
		"row_presence has 0 bytes": {{}, {0b11}, {0b1001}},
		"key_presence has 1 bytes": {{0b101}, {0b101}, {0b1001}},
		"key_presence has 0 bytes": {{0b101}, nil, nil},
		"in_map has 2 bytes":       {{0b101}, {0b11}, {0b1001, 0}},
		"gives to no row":          {{0b101}, {0b11}, {0b0011}},
		"in_map has 3 set bits":    {{0b101}, {0b11}, {0b1011}},
	} {
		_, err := unfold(s[0], s[1], s[2])
		assert.ErrorIs(t, err, reader.ErrCorrupt)
		assert.ErrorContains(t, err, message)
	}
	_, err = hybrid.NewUnfolder(hybrid.Layout{Groups: [][]hybrid.Key{keys(1, 2)}, Default: keys(2)}, nil)
	assert.ErrorContains(t, err, "key 2 twice")
}

func TestLimits(t *testing.T) {
	file := wide(t, 100)
	_, err := reader.NewFile(t.Context(), bytes.NewReader(file), int64(len(file)), reader.WithLimits(reader.Limits{HybridKeys: 39}))
	assert.ErrorContains(t, err, "Limits.HybridKeys")
	_, _, err = tryScan(t, file, reader.MemoryLimit(50_000))
	assert.ErrorIs(t, err, reader.ErrLimit)
	r := serve(t, file)
	for _, o := range []project.DecoderOptions{{Limits: reader.Limits{HybridKeys: 39}}, {MemoryLimit: 50_000}, {MemoryLimit: 5000}} {
		_, err = r.tryDecode(t, o)
		assert.ErrorIs(t, err, reader.ErrLimit)
	}
}

// withoutChecksums lets a change to a message reach the decoders.
func withoutChecksums(t testing.TB, message []byte) (bare []byte) {
	for len(message) > 0 {
		var header thriftgen.PageHeader
		c := compact.New(message)
		require.NoError(t, c.Decode(&header))
		header.Crc, message = nil, message[c.Pos():]
		bare = append(append(bare, testfile.Thrift(&header)...), message[:header.CompressedPageSize]...)
		message = message[header.CompressedPageSize:]
	}
	return bare
}

// A damaged response is an error or valid arrays, and leaks nothing.
func TestEveryChangedByteOfAResponse(t *testing.T) {
	r := serve(t, fixture(t, "nested.parquet"))
	r.messages = [][]byte{withoutChecksums(t, r.messages[0])}
	for _, part := range [][]byte{r.layout, r.messages[0]} {
		for i := 0; i < len(part); i += map[bool]int{true: 7, false: 1}[testing.Short()] {
			part[i] ^= 1 << (i % 8)
			_, _ = r.tryDecode(t, project.DecoderOptions{MemoryLimit: 1 << 20})
			part[i] ^= 1 << (i % 8)
		}
	}
	for _, message := range [][]byte{nil, r.messages[0][:len(r.messages[0])-1], append(slices.Clone(r.messages[0]), 0)} {
		_, err := response{r.layout, [][]byte{message}}.tryDecode(t, project.DecoderOptions{})
		assert.ErrorIs(t, err, reader.ErrCorrupt)
	}
}

func FuzzResponse(f *testing.F) {
	for _, name := range []string{"example.parquet", "nested.parquet"} {
		r := serve(f, fixture(f, name))
		f.Add(r.layout, withoutChecksums(f, r.messages[0]))
	}
	f.Fuzz(func(t *testing.T, layout, message []byte) {
		_, _ = response{layout, [][]byte{message}}.tryDecode(t, project.DecoderOptions{MemoryLimit: 1 << 20, StringViews: len(message)%2 == 0})
	})
}

func FuzzFileLayout(f *testing.F) {
	file := fixture(f, "nested.parquet")
	_, layout := withLayout(f, file, nil)
	f.Add(layout)
	f.Fuzz(func(t *testing.T, layout []byte) {
		changed, _ := withLayout(t, file, layout)
		_, _, err := tryScan(t, changed, reader.MemoryLimit(1<<20))
		require.NotErrorIs(t, err, scan.ErrPanic)
	})
}
