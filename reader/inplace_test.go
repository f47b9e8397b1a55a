package reader_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	tf "github.com/chevron/chevron/internal/testing/testfile"
	"github.com/chevron/chevron/reader"
	"github.com/chevron/chevron/thriftgen"
)

// A page that has become a batch's data must serve nobody else: not a filter, a second try or a later scan.
func TestLongStringsInTheirDictionaryPage(t *testing.T) {
	documents := tf.Series(60, func(i int) any { return strings.Repeat(fmt.Sprint(i-i/59, " é"), 200+i-i/59) })
	repeats := tf.Series(60, func(int) any { return strings.Repeat("x", 5000) })
	f := fileOfBytes(t, tf.File{
		Columns: []tf.Column{tf.String("text").With(documents...), tf.String("same").With(repeats...)},
		Layout:  tf.Layout{Encoding: thriftgen.Encoding_RLE_DICTIONARY},
	}.Bytes())
	rows := tf.Series(60, func(i int) any { return of{documents[i], repeats[i]} })
	for range 3 {
		scanRows(t, f).is(t, rows)
		scanRows(t, f, whereText(t, "text LIKE '%é%'")).is(t, rows)
		scanRows(t, f, reader.BatchBytes(200_000)).is(t, rows) // which only the second column shows to be too few
		scanRows(t, f, reader.Offset(59)).is(t, rows[59:])
	}
	scan, err := f.Scan(t.Context(), reader.Columns("text"))
	require.NoError(t, err)
	defer scan.Release()
	require.True(t, scan.Next())
	assert.EqualValues(t, 1, scan.Stats().ZeroCopyBuffers)
}

func TestStringsInTheirPlainPage(t *testing.T) {
	const rowCount, pageRows = 120, 40
	document := func(i int) any {
		if i%7 == 3 {
			return nil
		}
		return strings.Repeat(fmt.Sprint(i, " é"), i%5*100)
	}
	documents := tf.Series(rowCount, document)
	lists := tf.Series(rowCount, func(i int) any { return of{document(i), document(i + 1)} })
	repeats := tf.Series(rowCount, func(int) any { return strings.Repeat("x", 5000) })
	rows := tf.Series(rowCount, func(i int) any { return of{documents[i], lists[i], repeats[i]} })
	for _, codec := range []thriftgen.CompressionCodec{thriftgen.CompressionCodec_UNCOMPRESSED, thriftgen.CompressionCodec_ZSTD} {
		f := fileOfBytes(t, tf.File{
			Columns: []tf.Column{
				tf.String("text").Optional().With(documents...),
				tf.List("list", tf.String("element").Optional()).With(lists...),
				tf.String("same").With(repeats...),
			},
			LayoutOf: func(path string, _ thriftgen.Type) tf.Layout {
				if path == "same" {
					return tf.Layout{Encoding: thriftgen.Encoding_RLE_DICTIONARY}
				}
				return tf.Layout{Encoding: thriftgen.Encoding_PLAIN, PageValues: pageRows, Codec: codec}
			},
		}.Bytes())
		for range 3 {
			scanRows(t, f).is(t, rows)
			scanRows(t, f, whereText(t, "text IS NULL OR text NOT LIKE '%x'")).is(t, rows)
			scanRows(t, f, reader.Offset(59)).is(t, rows[59:])
			for _, batchRows := range []int{pageRows / 2, pageRows - 1, pageRows, pageRows + 1} {
				scanRows(t, f, reader.BatchRows(batchRows)).is(t, rows)
			}
			scanRows(t, f, reader.BatchRows(pageRows), reader.BatchBytes(250_000)).is(t, rows) // too few, as the last column shows
		}
		for column, pages := range map[string]int{"text": 3, "list": 6} {
			scan, err := f.Scan(t.Context(), reader.Columns(column), reader.BatchRows(rowCount/pages), reader.Parallelism(1))
			require.NoError(t, err)
			for scan.Next() {
				assert.EqualValues(t, rowCount/pages, scan.RecordBatch().NumRows())
			}
			assert.EqualValues(t, pages, scan.Stats().ZeroCopyBuffers, column)
			scan.Release()
		}
	}
}

// A dictionary's text is validated at different times on different paths, and on each before anything is returned.
func TestADictionaryOfInvalidTextIsRefusedOnEveryPath(t *testing.T) {
	for _, length := range []int{3, 5000} {
		texts := tf.Series(60, func(i int) any { return fmt.Sprint(i, strings.Repeat("é", length)[:2*length-i/59]) })
		file := tf.File{
			Columns: []tf.Column{tf.Int32("id").With(tf.Series(60, func(i int) any { return int32(i) })...), tf.String("text").With(texts...)},
			Layout:  tf.Layout{Encoding: thriftgen.Encoding_RLE_DICTIONARY},
		}
		for name, options := range map[string][]reader.ScanOption{
			"whole":      nil,
			"in batches": {reader.BatchRows(7)},
			"views":      {reader.StringViews()},
			"codes":      {reader.Dictionaries("text")},
			"other rows": {whereText(t, "id = 3")},
			"filtered":   {reader.Columns("id"), whereText(t, "text LIKE '%x%'")},
		} {
			f := fileOfBytes(t, file.Bytes())
			for range 3 { // later scans may keep dictionaries
				assert.ErrorContains(t, scanRows(t, f, options...).err, "dictionary page: corrupt file: a string is not valid UTF-8", name)
			}
		}
	}
}
