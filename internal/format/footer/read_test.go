package footer

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"os"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/chevron/chevron/internal/base/errs"
	"github.com/chevron/chevron/internal/base/limits"
	"github.com/chevron/chevron/internal/testing/testenv"
	"github.com/chevron/chevron/internal/testing/testfile"
	"github.com/chevron/chevron/thriftgen"
)

type countingReader struct {
	file         []byte
	reads, bytes int
	failAt       int
}

var errDisk = errors.New("disk on fire")

func (r *countingReader) ReadAt(p []byte, offset int64) (int, error) {
	r.reads++
	r.bytes += len(p)
	if r.reads == r.failAt {
		return 0, errDisk
	}
	return bytes.NewReader(r.file).ReadAt(p, offset)
}

func TestReadsOnceWhereTheTailSuffices(t *testing.T) {
	footer := testfile.Thrift(sample(2, 3))
	file, exact := frame(footer, nil), len(footer)+trailerBytes
	for tail, want := range map[int][2]int{0: {1, len(file)}, exact: {1, exact}, exact - 1: {2, exact}, 1: {2, exact}} {
		r := &countingReader{file: file}
		f, err := Read(r, int64(len(file)), Options{Tail: tail})
		require.NoError(t, err)
		assert.Equal(t, footer, f.data)
		assert.Equal(t, want, [2]int{r.reads, r.bytes}, "tail %d", tail)
		assert.Greater(t, f.MemoryBytes(), int64(len(footer)))
	}
}

func TestLongFooterIsReadWhole(t *testing.T) {
	m := sample(1, 1)
	m.KeyValueMetadata = []*thriftgen.KeyValue{{Key: "long", Value: new(strings.Repeat("abcdefg", longRead/6))}}
	footer := testfile.Thrift(m)
	f, _ := firstChunk(t, frame(footer, nil))
	assert.True(t, bytes.Equal(footer, f.data))
}

func TestFailedReadsKeepTheirCause(t *testing.T) {
	file := frame(testfile.Thrift(sample(1, 1)), nil)
	for n := 1; n <= 2; n++ {
		_, err := Read(&countingReader{file: file, failAt: n}, int64(len(file)), Options{Tail: 8})
		require.ErrorIs(t, err, errDisk)
	}
	_, err := Read(bytes.NewReader(file[:500]), int64(len(file)), Options{})
	require.ErrorIs(t, err, io.ErrUnexpectedEOF)
}

func TestWideFooterIsIndexedByLayout(t *testing.T) {
	footer := testfile.Thrift(sample(3, 400))
	matchGenerated(t, frame(footer, nil), false)

	x := indexer{file: &File{data: footer}, maxElements: 1000}
	require.NoError(t, x.run())
	assert.Less(t, x.shapes.Parsed, 10, "of 1,200 chunks")
}

func TestDamagedFilesAreRefusedByName(t *testing.T) {
	whole := frame(testfile.Thrift(sample(1, 1)), nil)
	with := func(change edit) []byte { return edited(t, change, nil) }
	type M = thriftgen.FileMetaData
	type C = thriftgen.ColumnChunk
	for _, test := range []struct {
		want string
		file []byte
	}{
		{"it is empty", nil},
		{"not a Parquet file", []byte("a")},
		{"not a Parquet file", []byte("id,name\n1,one\n2,two\n")},
		{"cut short", []byte("PAR1")},
		{"cut short", whole[:len(whole)-1]},
		{"cut short or damaged", whole[bodyBytes+1:]},
		{"ends early", frame(nil, nil)},
		{"ends early", frame(testfile.Thrift(sample(1, 1))[:40], nil)},
		{"no schema", frame([]byte{0}, nil)},
		{"malformed", frame([]byte("\xfc"+strings.Repeat("\x1c", 1<<20)), nil)},
		{"2 more children", with(func(m *M, _ *C) { m.Schema[0].NumChildren = new(int32(3)) })},
		{"ends after 1 of its 2", with(func(m *M, _ *C) { m.Schema[0].NumChildren = nil })},
		{"has -1 children", with(func(m *M, _ *C) { m.Schema[1].NumChildren = new(int32(-1)) })},
		{"row group 0", with(func(m *M, _ *C) { m.RowGroups[0].NumRows = -1 })},
		{"row group 1", with(func(m *M, _ *C) {
			m.RowGroups = append(m.RowGroups, &thriftgen.RowGroup{NumRows: math.MaxInt64})
		})},
		{"0 columns, and the schema 1", with(func(m *M, _ *C) { m.RowGroups[0].Columns = nil })},
		{"metadata is missing", with(func(_ *M, c *C) { c.MetaData = nil })},
		{"missing or damaged", with(func(_ *M, c *C) { c.MetaData.NumValues = -1 })},
		{"holds FLOAT", with(func(_ *M, c *C) { c.MetaData.Type = thriftgen.Type_FLOAT })},
		{"at offset -5", with(func(_ *M, c *C) { c.MetaData.DataPageOffset = -5 })},
		{"the chunk claims", with(func(_ *M, c *C) { c.MetaData.TotalCompressedSize = math.MaxInt64 })},
		{"does not say how", with(func(_ *M, c *C) {
			c.CryptoMetadata = &thriftgen.ColumnCryptoMetaData{ENCRYPTION_WITH_FOOTER_KEY: new(thriftgen.EncryptionWithFooterKey)}
		})},
	} {
		f, err := read(test.file, Options{})
		if err == nil {
			_, err = f.Chunk(0, 0)
		}
		require.ErrorIs(t, err, errs.ErrCorrupt, test.want)
		assert.ErrorContains(t, err, test.want)
	}
}

func TestChunkInAnotherFile(t *testing.T) {
	f, err := read(edited(t, func(_ *thriftgen.FileMetaData, c *thriftgen.ColumnChunk) { c.FilePath = new("part-0.parquet") }, nil), Options{})
	require.NoError(t, err)
	_, err = f.Chunk(0, 0)
	require.ErrorIs(t, err, errs.ErrUnsupported)
	assert.ErrorContains(t, err, `another file, "part-0.parquet"`)
}

func TestLimitsAreNamed(t *testing.T) {
	for name, l := range map[string]limits.Limits{"Limits.FooterBytes": {FooterBytes: 50}, "Limits.SchemaWidth": {SchemaWidth: 3}} {
		_, err := read(frame(testfile.Thrift(sample(1, 3)), nil), Options{Limits: l})
		require.ErrorIs(t, err, errs.ErrLimit)
		assert.ErrorContains(t, err, name)
	}
}

func TestClaimedSizesAllocateNothing(t *testing.T) {
	huge := "\xfc" + string(binary.AppendUvarint(nil, math.MaxInt32))
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	for _, start := range []string{"\x29", "\x49", "\x49\x1c\x19", "\x49\x1c\x49", "\x59", "\x79"} {
		_, err := read(frame([]byte(start+huge+"\x00\x00\x00"), nil), Options{})
		require.ErrorIs(t, err, errs.ErrCorrupt)
	}
	require.Error(t, decode([]byte("\x19"+huge), new(thriftgen.ColumnIndex)))
	assert.Nil(t, readLocations([]byte("\x19"+huge)))
	runtime.ReadMemStats(&after)
	assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(1<<20))
}

// visit decodes everything that the footer leads to, and checks what callers rely on.
func visit(t *testing.T, file []byte, o Options) {
	t.Helper()
	f, err := read(file, o)
	if err != nil {
		return
	}
	r := bytes.NewReader(file)
	for g := range min(len(f.RowGroups), 50) {
		for leaf := range f.NumLeaves {
			f.ColumnOrder(leaf)
			c, err := f.Chunk(g, leaf)
			if err != nil {
				continue
			}
			require.True(t, 0 <= c.Start && c.Start <= c.End && c.End <= c.Limit && c.Limit <= f.Size)
			_, _ = c.Details()
			_, _ = c.ReadColumnIndex(r)
			bits, _ := c.ReadBloom(r)
			require.Zero(t, len(bits)%bloomBlockBytes)
			pages, _ := c.ReadOffsetIndex(r)
			for _, p := range pages {
				require.True(t, c.Start <= p.Offset && p.Size > 0 && p.Offset+p.Size <= c.End && p.FirstRow >= 0)
			}
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(frame(testfile.Thrift(sample(2, 2)), nil))
	f.Add(frame(testfile.Thrift(sample(1, manyChunks)), nil))
	f.Add(withOffsetIndex(f, [2]int64{100, 0}, [2]int64{200, 5}))
	f.Add(withColumnIndex(f, testfile.Thrift(twoPageIndex())))
	f.Add(withBloom(f, 64, false))
	f.Add(writeEncrypted(f, encryptionCase{}))
	f.Add(writeEncrypted(f, encryptionCase{plainFooter: true}))
	f.Fuzz(func(t *testing.T, file []byte) {
		visit(t, file, Options{})
		visit(t, file, Options{Keys: keysOf(testKeys)})
	})
}

func BenchmarkRead(b *testing.B) {
	b.Run("small", func(b *testing.B) {
		file := frame(testfile.Thrift(sample(1, 10)), nil)
		benchmarkRead(b, bytes.NewReader(file), int64(len(file)))
	})
	b.Run("file", func(b *testing.B) {
		file, err := os.Open(testenv.Need(b, "CHEVRON_FOOTER_FILE"))
		require.NoError(b, err)
		defer func() { require.NoError(b, file.Close()) }()
		info, err := file.Stat()
		require.NoError(b, err)
		benchmarkRead(b, file, info.Size())
	})
}

// benchmarkRead times the footer and the chunks of three columns.
func benchmarkRead(b *testing.B, r io.ReaderAt, size int64) {
	b.ReportAllocs()
	for b.Loop() {
		f, err := Read(r, size, Options{})
		for i := 0; err == nil && i < 3*len(f.RowGroups); i++ {
			_, err = f.Chunk(i/3, i%3*f.NumLeaves/3)
		}
		if err != nil {
			b.Fatal(err)
		}
	}
}
