package reader_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	tf "github.com/chevron/chevron/internal/testing/testfile"
	"github.com/chevron/chevron/reader"
	"github.com/chevron/chevron/thriftgen"
)

const (
	knownWriter   = "parquet-cpp-arrow version 25.0.0"
	unknownWriter = "another version 1.0.0"
)

// idsAndLists has two more values than rows, so that a count of either is plausible.
func idsAndLists(l tf.Layout, writer string) tf.File {
	l.PageValues = 10
	return tf.File{CreatedBy: writer, Layout: l, Columns: []tf.Column{
		tf.Int32("id").With(tf.Series(60, func(i int) any { return i })...),
		tf.List("v", tf.Int64("e")).With(tf.Series(60, func(i int) any {
			if i == 2 {
				return of{1, 2, 3}
			}
			return of{10 * i}
		})...),
	}}
}

func findsEachRow(t *testing.T, written tf.File) {
	t.Helper()
	f, want := fileOfBytes(t, written.Bytes()), written.Rows()
	for i := range want {
		scanRows(t, f, whereText(t, fmt.Sprint("id = ", i))).is(t, want[i:i+1], "id %d", i)
		scanRows(t, f, reader.Offset(int64(i)), reader.Limit(1)).is(t, want[i:i+1], "offset %d", i)
	}
}

func TestFalseRowCountsAreNotSkippedBy(t *testing.T) {
	moved := func(by ...int64) tf.Layout {
		return tf.Layout{PageIndex: true, EditIndex: func(_ int, _ *thriftgen.ColumnIndex, o *thriftgen.OffsetIndex) {
			for i, rows := range by {
				o.PageLocations[i].FirstRowIndex += rows
			}
		}}
	}
	headersCountValues := tf.Layout{V2: true, EditPage: func(p *tf.Page) {
		p.Header.DataPageHeaderV2.NumRows = p.Header.DataPageHeaderV2.NumValues
	}}
	for _, writer := range []string{knownWriter, unknownWriter} {
		t.Run("V2 headers count values, "+writer, func(t *testing.T) { findsEachRow(t, idsAndLists(headersCountValues, writer)) })
		t.Run("the index counts values, "+writer, func(t *testing.T) {
			f := idsAndLists(tf.Layout{PageIndex: true, EditIndex: func(_ int, _ *thriftgen.ColumnIndex, o *thriftgen.OffsetIndex) {
				for i, at := range o.PageLocations {
					at.FirstRowIndex = int64(12 * i)
				}
			}}, writer)
			f.Layout.PageValues = 12
			f.Columns[0].Values, f.Columns[1].Values = f.Columns[0].Values[:55], f.Columns[1].Values[:55]
			findsEachRow(t, f)
		})
	}
	t.Run("errors that cancel out", func(t *testing.T) { findsEachRow(t, idsAndLists(moved(0, 1, 1, 1), unknownWriter)) })
	t.Run("an error that adds up", func(t *testing.T) {
		f := idsAndLists(moved(0, 1, 1, 1, 1, 1), knownWriter)
		f.Columns = f.Columns[:1]
		findsEachRow(t, f)
	})
}

func TestListPagesAreSkippedWithoutBeingLoaded(t *testing.T) {
	for _, f := range []tf.File{idsAndLists(tf.Layout{PageIndex: true}, knownWriter), idsAndLists(tf.Layout{V2: true}, unknownWriter)} {
		o := scanBytes(t, f.Bytes(), reader.Offset(35), reader.Limit(1)).is(t, f.Rows()[35:36])
		assert.EqualValues(t, 2, o.stats.Pages)
	}
}

func TestPagesArePrunedByTheirHeaders(t *testing.T) {
	for _, v2 := range []bool{false, true} {
		for writer, saved := range map[string]int{knownWriter: 50, unknownWriter: 0, "parquet-cpp-arrow version 11.0.0": 0} {
			f := idsAndLists(tf.Layout{PageStatistics: true, V2: v2}, writer)
			findsEachRow(t, f)
			assert.EqualValues(t, saved, scanBytes(t, f.Bytes(), whereText(t, "id = 55")).stats.ByPageIndex.Rows, writer)
		}
	}
}

func TestFalseCountsOfCodedPagesAreNotSkippedBy(t *testing.T) {
	f := idsAndLists(tf.Layout{Encoding: withDictionary, DictionaryPages: 1}, unknownWriter)
	f.EditFooter = func(m *thriftgen.FileMetaData) {
		for _, s := range m.RowGroups[0].Columns[0].MetaData.EncodingStats {
			s.Encoding = withDictionary
		}
	}
	findsEachRow(t, f)
}

func TestAnEmptyBloomFilterIsIgnored(t *testing.T) {
	f := idsAndLists(tf.Layout{Bloom: true}, unknownWriter)
	var bloom, length int
	f.EditFooter = func(m *thriftgen.FileMetaData) {
		c := m.RowGroups[0].Columns[0].MetaData
		bloom, length = int(c.GetBloomFilterOffset()), int(c.GetBloomFilterLength())
	}
	data := f.Bytes()
	require.Greater(t, length, 32)
	clear(data[bloom+length%32 : bloom+length])
	scanBytes(t, data, whereText(t, "id = 35")).is(t, f.Rows()[35:36])
}

func TestStatisticsOfCategoriesFromEarlyArrow(t *testing.T) {
	for _, writer := range []string{"parquet-cpp-arrow version 5.0.0", "parquet-cpp-arrow version 10.0.1"} {
		f := oneColumn(tf.String("s").Optional().With("b", "c", nil, "z"), tf.Layout{})
		f.CreatedBy = writer
		f.EditFooter = func(m *thriftgen.FileMetaData) {
			s := m.RowGroups[0].Columns[0].MetaData.Statistics
			s.NullCount = new(int64(0))
			if writer[len(writer)-1] == '1' {
				s.MaxValue = []byte("c")
			}
		}
		scanBytes(t, f.Bytes(), whereText(t, "s IS NULL")).is(t, asRows(nil))
		scanBytes(t, f.Bytes(), whereText(t, "s = 'z'")).is(t, asRows("z"))
	}
}

func TestACountOfZeroInTheFooterIsNamed(t *testing.T) {
	f := idsAndLists(tf.Layout{}, knownWriter)
	f.EditFooter = func(m *thriftgen.FileMetaData) { m.RowGroups[0].Columns[0].MetaData.NumValues = 0 }
	scanBytes(t, f.Bytes()).fails(t, reader.ErrCorrupt, "the footer gives the chunk 0 values")
	f.EditFooter = func(m *thriftgen.FileMetaData) { m.NumRows, m.RowGroups[0].NumRows = 0, 0 }
	scanBytes(t, f.Bytes()).fails(t, reader.ErrCorrupt, "the footer gives the row group 0 rows")
}
