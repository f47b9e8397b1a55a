package reader_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	tf "github.com/chevron/chevron/internal/testing/testfile"
	"github.com/chevron/chevron/reader"
	"github.com/chevron/chevron/reader/filter"
	"github.com/chevron/chevron/thriftgen"
)

func TestEachStatedLimitIsNamedAndAdjustable(t *testing.T) {
	written := oneColumn(tf.Group("s", tf.Int32("id"), tf.List("v", tf.Int64("e"))).With(of{1, slices.Repeat(of{7}, 100)}), tf.Layout{})
	data := written.Bytes()
	_, footer := tf.CutFooter(data)
	where, err := filter.Parse("s.id IN (1, 2, 3)")
	require.NoError(t, err)
	for name, c := range map[string]struct{ low, enough reader.Limits }{
		"FooterBytes": {reader.Limits{FooterBytes: int64(len(footer) - 1)}, reader.Limits{FooterBytes: int64(len(footer))}},
		"SchemaDepth": {reader.Limits{SchemaDepth: 2}, reader.Limits{SchemaDepth: 4}},
		"SchemaWidth": {reader.Limits{SchemaWidth: 5}, reader.Limits{SchemaWidth: 6}},
		"PageBytes":   {reader.Limits{PageBytes: 800}, reader.Limits{PageBytes: 900}},
		"PageValues":  {reader.Limits{PageValues: 99}, reader.Limits{PageValues: 100}},
		"RowValues":   {reader.Limits{RowValues: 99}, reader.Limits{RowValues: 100}},
		"FilterTerms": {reader.Limits{FilterTerms: 2}, reader.Limits{FilterTerms: 4}},
	} {
		scan := func(l reader.Limits) outcome {
			return scanSource(t, bytes.NewReader(data), len(data), []reader.OpenOption{reader.WithLimits(l)}, reader.Where(where))
		}
		scan(c.low).fails(t, reader.ErrLimit, "Limits."+name)
		scan(c.enough).is(t, written.Rows(), name)
	}
}

func TestTheLimitOnHybridKeys(t *testing.T) {
	data := smallHybridFile(t, 0)
	scan := func(keys int) outcome {
		return scanSource(t, bytes.NewReader(data), len(data), []reader.OpenOption{reader.WithLimits(reader.Limits{HybridKeys: keys})})
	}
	scan(5).fails(t, reader.ErrLimit, "Limits.HybridKeys")
	require.NoError(t, scan(6).err)
}

func TestTheDefaultDepthIsDeepButNotEndless(t *testing.T) {
	nest := func(depth int) tf.File {
		node, value := tf.Int32("v").Optional(), any(1)
		for range depth {
			node, value = tf.List("v", node).Optional(), of{value, nil}
		}
		return oneColumn(node.With(value, nil), tf.Layout{})
	}
	scanBytes(t, nest(99).Bytes()).is(t, nest(99).Rows())
	scanBytes(t, nest(2000).Bytes()).fails(t, reader.ErrLimit, "Limits.SchemaDepth")
}

const smallLimit = 2 << 20

// underLimit scans with a small MemoryLimit, and requires that memory stays near it.
func underLimit(t *testing.T, data []byte, options ...reader.ScanOption) (o outcome, rows int64) {
	t.Helper()
	f := fileOfBytes(t, data)
	before := heapAllocated()
	o = withScan(t, f, append(options, reader.MemoryLimit(smallLimit), reader.ReuseBuffers(), reader.Parallelism(4)), func(scan *reader.Scan) error {
		for scan.Next() {
			rows += scan.RecordBatch().NumRows()
		}
		return scan.Err()
	})
	assert.LessOrEqual(t, o.peak, 2*smallLimit)
	if o.err != nil { // a sum bounds the peak, and is small enough only for a scan that stops at once
		const brotliWindow = 16 << 20
		assert.Less(t, int(heapAllocated()-before)-o.total, brotliWindow+4*smallLimit, "bytes from the heap, beside the allocator")
	}
	assert.False(t, isOurFault(o.err), o.err)
	return o, rows
}

func TestDecompressionBombs(t *testing.T) {
	zeros := make([]byte, 16*smallLimit)
	for _, codec := range tf.Codecs[1:] {
		t.Run(codec.String(), func(t *testing.T) {
			bomb := tf.Compress(codec, zeros)
			declaring := func(size int) []byte {
				return oneColumn(tf.Int64("v").With(0), tf.Layout{
					Codec: codec, Compress: func([]byte) []byte { return bomb },
					EditPage: func(p *tf.Page) { p.Header.UncompressedPageSize = int32(size) },
				}).Bytes()
			}
			o, _ := underLimit(t, declaring(len(zeros)))
			o.fails(t, reader.ErrLimit, "MemoryLimit")
			o, _ = underLimit(t, declaring(8))
			o.fails(t, reader.ErrCorrupt, "declared 8")
		})
	}
}

func runOf(count int, value byte) []byte {
	return append(binary.AppendUvarint(nil, uint64(count)<<1), value)
}

// claiming rewrites each one-value page of a column to claim n entries, in rows rows a page.
func claiming(column tf.Column, encoding thriftgen.Encoding, n, rows int, edit func(p *tf.Page)) []byte {
	f := oneColumn(column, tf.Layout{V2: true, PageValues: 1, Encoding: encoding, NoStatistics: true, EditPage: func(p *tf.Page) {
		if h := p.Header.DataPageHeaderV2; h != nil {
			h.NumValues, h.NumRows = int32(n), int32(rows)
			edit(p)
		}
	}})
	f.EditFooter = func(m *thriftgen.FileMetaData) {
		m.NumRows = int64(rows * len(column.Values))
		m.RowGroups[0].NumRows, m.RowGroups[0].Columns[0].MetaData.NumValues = m.NumRows, int64(n*len(column.Values))
	}
	return f.Bytes()
}

func TestATinyFileThatClaimsBillionsOfNulls(t *testing.T) {
	nulls := func(pages, n int) []byte {
		return claiming(tf.Int64("v").Optional().With(make(of, pages)...), 0, n, n, func(p *tf.Page) { p.Def = runOf(n, 0) })
	}
	t.Run("in pages that fit", func(t *testing.T) {
		data := nulls(400, 8_000_000)
		require.Less(t, len(data), 16<<10)
		o, rows := underLimit(t, data, reader.Offset(3_199_000_000))
		require.NoError(t, o.err)
		assert.EqualValues(t, 1_000_000, rows)
	})
	t.Run("in pages that do not", func(t *testing.T) {
		o, _ := underLimit(t, nulls(5, 1<<30), reader.Limit(1_000_000))
		o.fails(t, reader.ErrLimit, "MemoryLimit")
		o, _ = underLimit(t, nulls(5, 1<<31-1))
		o.fails(t, reader.ErrLimit, "Limits.PageValues")
	})
}

func TestOneRowThatExpandsPastTheMemoryLimit(t *testing.T) {
	oneRow := func(element tf.Node, value any, n int) []byte {
		return claiming(tf.List("v", element.Optional()).With(of{value}), withDictionary, n, 1, func(p *tf.Page) {
			p.Rep, p.Def, p.Values = append(runOf(1, 0), runOf(n-1, 1)...), runOf(n, 2), append([]byte{1}, runOf(n, 0)...)
			if value == nil {
				p.Def = runOf(n, 1)
			}
		})
	}
	long := strings.Repeat("a", 1<<16)
	hugeNull := oneColumn(tf.List("v", tf.Int64("e")).Optional().With(nil), tf.Layout{})
	hugeNull.ArrowSchema = arrow.NewSchema([]arrow.Field{{Name: "v", Type: arrow.FixedSizeListOf(1<<27, arrow.PrimitiveTypes.Int64)}}, nil)
	for name, data := range map[string][]byte{
		"nulls":                  oneRow(tf.Int64("e"), nil, 4_000_000),
		"numbers":                oneRow(tf.Int64("e"), 1, 200_000_000),
		"one long string":        oneRow(tf.String("e"), long, 10_000),
		"a wide null":            oneColumn(tf.Fixed("v", 1<<30).Optional().With(nil), tf.Layout{}).Bytes(),
		"a null of many slots":   hugeNull.Bytes(),
		"prefixes that lengthen": oneColumn(tf.List("v", tf.String("e")).With(tf.Series(600, func(i int) any { return long[:len(long)-600+i] })), tf.Layout{Encoding: withPrefixes}).Bytes(),
	} {
		t.Run(name, func(t *testing.T) {
			o, _ := underLimit(t, data)
			o.fails(t, reader.ErrLimit, "MemoryLimit")
		})
	}
}

// An aggregate reads codes, which are narrow whatever the values are.
func TestAWideNullIsRefusedAsAKey(t *testing.T) {
	f := fileOfBytes(t, oneColumn(tf.Fixed("v", 1<<30).Optional().With(nil), tf.Layout{}).Bytes())
	groups, err := f.Aggregate(t.Context(), []string{"v"}, []reader.Aggregate{reader.CountRows()}, reader.MemoryLimit(smallLimit))
	require.NoError(t, err)
	defer groups.Release()
	before := heapAllocated()
	require.ErrorIs(t, validateAll(groups), reader.ErrLimit)
	assert.Less(t, heapAllocated()-before, uint64(smallLimit))
}

// A decimal's Arrow value is small however long the stored one claims to be.
func TestAFalseLengthOfValuesAllocatesNothing(t *testing.T) {
	for _, encoding := range tf.Encodings(thriftgen.Type_FIXED_LEN_BYTE_ARRAY) {
		for _, length := range []int32{smallLimit / 2, 1<<31 - 1} {
			f := oneColumn(tf.Fixed("v", 4).Decimal(9, 0).With(slices.Repeat(of{1}, 100)...), tf.Layout{Encoding: encoding})
			f.EditFooter = func(m *thriftgen.FileMetaData) { m.Schema[1].TypeLength = &length }
			o, _ := underLimit(t, f.Bytes())
			require.Error(t, o.err)
			assert.Less(t, o.peak, 64<<10)
		}
	}
}

// staysUnderLimit reads a file to its end in each layout, and through a filter.
func staysUnderLimit(t *testing.T, f tf.File) {
	t.Helper()
	rows := len(f.Columns[0].Values)
	f.Columns = append(f.Columns, tf.Int32("third").With(tf.Series(rows, func(i int) any { return i % 3 })...))
	f.LayoutOf = func(path string, _ thriftgen.Type) tf.Layout {
		if path == "third" {
			return tf.Layout{}
		}
		return f.Layout
	}
	data, first := f.Bytes(), f.Columns[0]
	ways := map[string][]reader.ScanOption{"plain": nil, "filtered": {reader.Where(filter.Equal("third", 0))}}
	if first.Element.GetType() == thriftgen.Type_BYTE_ARRAY {
		var names []string
		for _, c := range f.Columns[:len(f.Columns)-1] {
			names = append(names, c.Element.Name)
		}
		ways["views"], ways["dictionaries"] = []reader.ScanOption{reader.StringViews()}, []reader.ScanOption{reader.Dictionaries(names...)}
	}
	for way, options := range ways {
		if testing.Short() && way != "plain" {
			continue
		}
		t.Run(way, func(t *testing.T) {
			o, got := underLimit(t, data, options...)
			require.NoError(t, o.err)
			if way == "filtered" {
				assert.EqualValues(t, (rows+2)/3, got)
			} else {
				assert.EqualValues(t, rows, got)
			}
		})
	}
}

func TestRowsThatExpandAreSpreadOverBatches(t *testing.T) {
	long := strings.Repeat("a", smallLimit/256)
	repeated := func(node tf.Node, value any, encoding thriftgen.Encoding) tf.File {
		return oneColumn(node.With(slices.Repeat(of{value}, 1000)...), tf.Layout{Encoding: encoding, NoStatistics: true})
	}
	for name, f := range map[string]tf.File{
		"strings from a dictionary": repeated(tf.String("v"), long, withDictionary),
		"strings from prefixes":     repeated(tf.String("v"), long, withPrefixes),
		"wide values by dictionary": repeated(tf.Fixed("v", len(long)), long, withDictionary),
		"wide values from prefixes": repeated(tf.Fixed("v", len(long)), long, withPrefixes),
		"wide nulls":                repeated(tf.Fixed("v", len(long)).Optional(), nil, 0),
	} {
		t.Run(name, func(t *testing.T) { staysUnderLimit(t, f) })
	}
}

func TestPagesThatFitOnlyOneAtATime(t *testing.T) {
	sized := func(rows, size int) of {
		return tf.Series(rows, func(i int) any { return fmt.Sprintf("%08d", i) + strings.Repeat("a", size-8) })
	}
	const large, small = smallLimit * 3 / 4, smallLimit / 8
	const listPage = smallLimit * 9 / 16 // a page's last list ends only in the next page, so two are held
	wide := func(node func(name string) tf.Node, l tf.Layout) (f tf.File) {
		for i := range 30 {
			f.Columns = append(f.Columns, node(fmt.Sprint(i)).With(sized(12, small/12)...))
		}
		f.Layout = l
		return f
	}
	understated := oneColumn(tf.Binary("v").With(sized(100, small/4)...), tf.Layout{PageValues: 1})
	understated.EditFooter = func(m *thriftgen.FileMetaData) { m.RowGroups[0].Columns[0].MetaData.TotalUncompressedSize = 1 }
	groups := oneColumn(tf.Binary("v").With(sized(5*6, large/6)...), tf.Layout{Encoding: withDictionary})
	groups.GroupRows = 6
	for name, f := range map[string]tf.File{
		"many columns of strings":      wide(tf.Binary, tf.Layout{}),
		"many columns of dictionaries": wide(tf.Binary, tf.Layout{Encoding: withDictionary}),
		"many columns of fixed width":  wide(func(name string) tf.Node { return tf.Fixed(name, small/12) }, tf.Layout{}),
		"a chunk larger than it says":  understated,
		"large pages":                  oneColumn(tf.Binary("v").With(sized(5*6, large/6)...), tf.Layout{PageValues: 6}),
		"large indexed pages":          oneColumn(tf.Binary("v").With(sized(5*6, large/6)...), tf.Layout{PageValues: 6, PageIndex: true}),
		"large pages of lists":         oneColumn(tf.List("v", tf.Binary("e")).With(asRows(sized(5*6, listPage/6)...)...), tf.Layout{PageValues: 6}),
		"large dictionaries":           groups,
	} {
		f.Layout.Codec, f.Layout.NoStatistics = thriftgen.CompressionCodec_ZSTD, true
		t.Run(name, func(t *testing.T) { staysUnderLimit(t, f) })
	}
}
