package hybrid_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/chevron/chevron/hybrid/pack"
	"github.com/chevron/chevron/hybrid/project"
	"github.com/chevron/chevron/internal/testing/testfile"
)

var (
	grade       = &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int8, ValueType: texts, Ordered: true}
	gradeSchema = schemaOf(arrow.Field{Name: "plain", Type: grade, Nullable: true},
		arrow.Field{Name: "list", Type: arrow.ListOf(grade)}, mapField("m", int32s, grade))
)

// graded returns rows that hold one grade each: alone, in a list, and as the value of key 1 or 2.
func graded(t *testing.T, categories, codes string) arrow.RecordBatch {
	parse := func(typ arrow.DataType, text string) arrow.Array {
		a, _, err := array.FromJSON(memory.DefaultAllocator, typ, strings.NewReader(text))
		require.NoError(t, err)
		return a
	}
	grades := array.NewDictionaryArray(grade, parse(grade.IndexType, codes), parse(texts, categories))
	n := grades.Len()
	offsets, keys := make([]int32, n+1), array.NewInt32Builder(memory.DefaultAllocator)
	for i := range n {
		offsets[i+1] = int32(i + 1)
		keys.Append(int32(1 + i%2))
	}
	oneEach := func(field int, child arrow.ArrayData) arrow.Array {
		buffers := []*memory.Buffer{nil, memory.NewBufferBytes(arrow.GetBytes(offsets))}
		return array.MakeFromData(array.NewData(gradeSchema.Field(field).Type, n, buffers, []arrow.ArrayData{child}, 0, 0))
	}
	entry := gradeSchema.Field(2).Type.(*arrow.MapType).Elem()
	pairs := array.NewData(entry, n, []*memory.Buffer{nil}, []arrow.ArrayData{keys.NewArray().Data(), grades.Data()}, 0, 0)
	return array.NewRecordBatch(gradeSchema, []arrow.Array{grades, oneEach(1, grades.Data()), oneEach(2, pairs)}, int64(n))
}

// dictionariesOf returns the dictionary of the last leaf of each column.
func dictionariesOf(batch arrow.RecordBatch) (all []string) {
	for _, a := range batch.Columns() {
		d := a.Data()
		for len(d.Children()) > 0 {
			d = d.Children()[len(d.Children())-1]
		}
		dictionary := array.MakeFromData(d.Dictionary())
		all = append(all, fmt.Sprint(dictionary))
		dictionary.Release()
	}
	return all
}

func TestOrderedCategoriesKeepTheirOrder(t *testing.T) {
	const want = `["lo" "mid" "hi" "unused"]`
	batches := []arrow.RecordBatch{graded(t, `["lo","hi"]`, `[1,0,1]`), graded(t, `["lo","mid","hi","unused"]`, `[2,null,null,1,0]`)}
	rows := append(testfile.Rows(batches[0]), testfile.Rows(batches[1])...)
	source, err := array.NewRecordReader(gradeSchema, batches)
	require.NoError(t, err)
	o := grouped("m", keys(1))
	o.BatchRows = 2
	var file bytes.Buffer
	require.NoError(t, pack.Pack(&file, source, o))
	bothWays(t, file.Bytes(), rows)

	checkScan := func(file []byte) {
		scan, err := open(t, file).Scan(t.Context())
		require.NoError(t, err)
		defer scan.Release()
		assert.False(t, scan.Schema().HasMetadata())
		for plain, row := `["lo" "hi"]`, int64(0); scan.Next(); row += scan.RecordBatch().NumRows() {
			if row >= batches[0].NumRows() { // a plain column has the categories that its rows came with
				plain = want
			}
			assert.Equal(t, []string{plain, plain, want}, dictionariesOf(scan.RecordBatch()))
		}
		require.NoError(t, scan.Err())
	}
	checkScan(file.Bytes())
	scan, err := open(t, file.Bytes()).Scan(t.Context())
	require.NoError(t, err)
	defer scan.Release()
	var unpacked bytes.Buffer
	require.NoError(t, pack.Unpack(&unpacked, scan))
	checkScan(unpacked.Bytes())
	same(t, rows, scanned(t, unpacked.Bytes()))

	r := serve(t, file.Bytes(), "m[2]", "plain")
	decoder, err := project.NewDecoder(r.layout, project.DecoderOptions{})
	require.NoError(t, err)
	for _, message := range r.messages {
		batch, err := decoder.Decode(message)
		require.NoError(t, err)
		assert.Equal(t, []string{want, want}, dictionariesOf(batch))
		batch.Release()
	}
}
