package reader_test

import (
	"fmt"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/chevron/chevron/internal/testing/testenv"
	tf "github.com/chevron/chevron/internal/testing/testfile"
	"github.com/chevron/chevron/reader"
	"github.com/chevron/chevron/thriftgen"
)

// The files of every length have the columns and values that testdata/write_lists.py describes.
const longestList, lengthsInAFile = 1536, 64

// firstLengths lists the first length of each file. A short run stops after two.
func firstLengths() (firsts []int) {
	for first := 1; first <= longestList && (len(firsts) < 2 || !testing.Short()); first += lengthsInAFile {
		firsts = append(firsts, first)
	}
	return firsts
}

func countingValues() []float32 {
	values := make([]float32, 700*lengthsInAFile)
	for i := range values {
		values[i] = float32(i % 1000)
	}
	return values
}

func rowsOfLengths(first int) int {
	if first == 1 {
		return 700
	}
	return 9
}

// checkLengths reads with the fast path, without it, and as FixedSizeList.
func checkLengths(t *testing.T, f *reader.File, first int) {
	t.Helper()
	want := countingValues()
	for way, option := range map[string]reader.ScanOption{"on": reader.ReuseBuffers(), "off": reader.NoListDetection(), "fixed": reader.FixedLists()} {
		row := 0
		o := withScan(t, f, []reader.ScanOption{option}, func(scan *reader.Scan) error {
			for ; scan.Next(); row += int(scan.RecordBatch().NumRows()) {
				require.NoError(t, tf.Validate(scan.RecordBatch()))
				require.Len(t, scan.RecordBatch().Columns(), lengthsInAFile)
				for c, column := range scan.RecordBatch().Columns() {
					n, lists := first+c, column.(array.ListLike)
					values := lists.ListValues().(*array.Float32)
					equal := lists.NullN()+values.NullN() == 0 && (way == "fixed") == (column.DataType().ID() == arrow.FIXED_SIZE_LIST)
					for i := range lists.Len() {
						from, to := lists.ValueOffsets(i)
						equal = equal && slices.Equal(want[(row+i)*n:][:n], values.Float32Values()[from:to])
					}
					require.True(t, equal, "length %d, %s", n, way)
				}
			}
			return scan.Err()
		})
		require.NoError(t, o.err)
		require.Equal(t, rowsOfLengths(first), row)
		proved, declined := o.stats.ListPagesProved, o.stats.ListPagesDeclined
		if way == "off" {
			proved, declined = declined, proved
		}
		require.Zero(t, declined, "lengths from %d, %s", first, way)
		require.GreaterOrEqual(t, proved, int64(lengthsInAFile))
	}
}

func TestEveryListLengthFromPythonWriters(t *testing.T) {
	folder := t.TempDir()
	last := strconv.Itoa(slices.Max(firstLengths()))
	output, err := exec.CommandContext(t.Context(), testenv.Python(t), "testdata/write_lists.py", folder, last).CombinedOutput()
	require.NoError(t, err, "%s", output)
	for _, writer := range []string{"pyarrow_v1", "pyarrow_v2", "duckdb", "polars"} {
		t.Run(writer, func(t *testing.T) {
			for _, first := range firstLengths() {
				checkLengths(t, fileAtPath(t, filepath.Join(folder, fmt.Sprintf("%s-%d.parquet", writer, first))), first)
			}
		})
	}
}

// vectors returns rows of n values.
func vectors(r *rand.Rand, element arrow.DataType, rows, n int) []any {
	values := tf.RandomValues(r, arrow.Field{Type: element}, rows*n)
	return tf.Series(rows, func(i int) any { return values[i*n : (i+1)*n : (i+1)*n] })
}

func listNode(name string, element arrow.DataType) tf.Node {
	return tf.NodeOf(arrow.Field{Name: name, Type: arrow.ListOf(element), Nullable: true})
}

// checkProved reads a file whose one column has the shape given once its lists are fixed, by every route.
func checkProved(t *testing.T, written tf.File, shape string) {
	t.Helper()
	f, want := fileOfBytes(t, written.Bytes()), written.Rows()
	o := scanRows(t, f).is(t, want)
	assert.Positive(t, o.stats.ListPagesProved)
	assert.Zero(t, o.stats.ListPagesDeclined)
	assert.Zero(t, scanRows(t, f, reader.NoListDetection()).is(t, want).stats.ListPagesProved)

	o = scanRows(t, f, reader.FixedLists(), reader.Offset(11), reader.BatchRows(13)).is(t, want[11:])
	assert.Equal(t, shape, shapeOf(o.schema.Field(0).Type))
	values, types := readArrays(t, f, "v")
	require.NoError(t, tf.Diff(written.Columns[0].Values, values))
	assert.Equal(t, []string{shape}, types)

	written.ArrowSchema = o.schema
	assert.Equal(t, shape, shapeOf(scanBytes(t, written.Bytes()).is(t, want).schema.Field(0).Type))
}

func TestFixedListsOfEveryTypeAndEncoding(t *testing.T) {
	r := tf.Seeded(1)
	for _, element := range append(slices.Clone(tf.LeafTypes), &arrow.FixedSizeBinaryType{ByteWidth: 5}, &arrow.Decimal128Type{Precision: 9}) {
		for _, encoding := range tf.Encodings(*tf.NodeOf(arrow.Field{Type: element}).Element.Type) {
			t.Run(fmt.Sprint(element, encoding), func(t *testing.T) {
				n := tf.Pick(r, 1, 3, 8, 11, 16, 70)
				layout := tf.Layout{Encoding: encoding, V2: tf.OneIn(r, 2), PageValues: 300, Random: tf.Pick(r, nil, r)}
				checkProved(t, oneColumn(listNode("v", element).With(vectors(r, element, 50, n)...), layout), fmt.Sprintf("[%d %s?]", n, element))
			})
		}
	}
}

func TestFixedListsBeyondThePlainCase(t *testing.T) {
	r, float := tf.Seeded(1), arrow.PrimitiveTypes.Float32
	for _, n := range []int{1, 3, 12, 40} {
		plain, withNulls := vectors(r, float, 90, n), vectors(r, float, 90, n)
		for _, row := range []int{0, 17, 18, 50, 87} {
			withNulls[row] = nil
		}
		matrices := tf.Series(30, func(i int) any { return plain[3*i : 3*i+3] })
		nullMatrices := append(of{nil}, matrices...)
		inStructs := tf.Series(90, func(i int) any { return of{i, plain[i]} })
		list, matrix := listNode("v", float), listNode("v", arrow.ListOf(float))
		shape := fmt.Sprintf("[%d float32?]", n)
		for name, c := range map[string]struct {
			column tf.Column
			shape  string
		}{
			"plain":         {list.With(plain...), shape},
			"null rows":     {list.With(withNulls...), shape},
			"matrices":      {matrix.With(matrices...), "[3 " + shape + "?]"},
			"null matrices": {matrix.With(nullMatrices...), "[3 " + shape + "?]"},
			"in a struct":   {tf.Group("v", tf.Int32("id"), listNode("e", float)).With(inStructs...), "{id int32, e " + shape + "?}"},
		} {
			for way, layout := range map[string]tf.Layout{
				"one page": {}, "V2": {V2: true, PageValues: 100}, "indexed": {PageIndex: true, PageValues: 100, Random: r},
				"rows span pages": {PageValues: 101, SpanRows: true}, "rows span many pages": {PageValues: 7, SpanRows: true},
			} {
				t.Run(fmt.Sprintf("%d %s %s", n, name, way), func(t *testing.T) { checkProved(t, oneColumn(c.column, layout), c.shape) })
			}
		}
	}
}

// Two neighbours trade an element, so that every total still divides evenly.
func TestOneOddRowAnywhereIsNeverTakenForFixed(t *testing.T) {
	const rows, n = 24, 4
	r, element := tf.Seeded(1), arrow.PrimitiveTypes.Int16
	for odd := range rows - 1 {
		values := vectors(r, element, rows, n)
		values[odd], values[odd+1] = values[odd].(of)[1:], append(values[odd+1].(of), 0)
		for _, layout := range []tf.Layout{{}, {PageValues: 1, V2: true}, {PageValues: 20, Random: r}, {PageValues: 6, SpanRows: true}} {
			written := oneColumn(listNode("v", element).With(values...), layout)
			written.GroupRows = tf.Pick(r, 0, 5)
			f := fileOfBytes(t, written.Bytes())
			assert.Equal(t, "[int16?]", shapeOf(scanRows(t, f, reader.FixedLists()).is(t, written.Rows()).schema.Field(0).Type))
			require.ErrorContains(t, scanRows(t, f, reader.FixedList("v", n)).err, fmt.Sprintf("row %d ", odd))
			got, _ := readArrays(t, f, "v")
			require.NoError(t, tf.Diff(values, got))
		}
	}
}

func TestAChunkWhereOnlySomePagesAreUniform(t *testing.T) {
	r, element := tf.Seeded(1), arrow.PrimitiveTypes.Int64
	ragged := slices.Concat(vectors(r, element, 5, 3), vectors(r, element, 5, 5))
	values := slices.Concat(vectors(r, element, 10, 4), ragged, vectors(r, element, 10, 4))
	written := oneColumn(listNode("v", element).With(values...), tf.Layout{PageValues: 40, Encoding: thriftgen.Encoding_PLAIN})
	f := fileOfBytes(t, written.Bytes())

	stats := scanRows(t, f).is(t, written.Rows()).stats
	assert.Equal(t, []int64{2, 1}, []int64{stats.ListPagesProved, stats.ListPagesDeclined})
	got, types := readArrays(t, f, "v", reader.BatchRows(10))
	require.NoError(t, tf.Diff(values, got))
	assert.Equal(t, []string{"[4 int64?]", "[int64?]", "[4 int64?]"}, types)

	o := scanRows(t, f, reader.FixedList("v", 4), reader.Limit(10)).is(t, written.Rows()[:10])
	assert.Equal(t, "[4 int64?]", shapeOf(o.schema.Field(0).Type))
}
