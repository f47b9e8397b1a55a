package ipcsafe

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/chevron/chevron/internal/arrays/take"
	"github.com/chevron/chevron/internal/base/pool"
)

// rewriter copies the arrays that the encoder mishandles into a form that it does not.
type rewriter struct {
	plain             bool
	emptyDictionaries bool
	dictionaries      []arrow.ArrayData // those in the result, which holds their references
}

func (r *rewriter) batch(schema *arrow.Schema, batch arrow.RecordBatch) arrow.RecordBatch {
	columns := make([]arrow.Array, batch.NumCols())
	for k, column := range batch.Columns() {
		data := r.array(column)
		columns[k] = array.MakeFromData(data)
		data.Release()
	}
	defer release(columns)
	return array.NewRecordBatch(schema, columns, batch.NumRows())
}

// array returns a new reference.
func (r *rewriter) array(a arrow.Array) arrow.ArrayData {
	t := a.DataType()
	if !contains(t, arrow.DICTIONARY, arrow.STRING_VIEW, arrow.BINARY_VIEW, arrow.LIST_VIEW, arrow.LARGE_LIST_VIEW) {
		a.Data().Retain()
		return a.Data()
	}
	if r.plain {
		t = plainType(t)
	}
	switch a := a.(type) {
	case array.ExtensionArray:
		storage := r.array(a.Storage())
		defer storage.Release()
		return withType(storage, t, storage.Children(), dictionaryOf(storage))
	case *array.Dictionary:
		if r.plain {
			return r.expand(a)
		}
		return r.keepDictionary(a)
	case array.ViewLike:
		return compactViews(a)
	}
	return r.nested(a, t)
}

func (r *rewriter) nested(a arrow.Array, t arrow.DataType) arrow.ArrayData {
	parts, start := childrenInUse(a)
	defer release(parts)
	children := make([]arrow.ArrayData, len(parts))
	for k, part := range parts {
		children[k] = r.array(part)
	}
	defer release(children)

	buffers := []*memory.Buffer{validity(a)}
	switch t.ID() {
	case arrow.STRUCT, arrow.FIXED_SIZE_LIST:
	case arrow.LIST, arrow.MAP:
		buffers = append(buffers, rebase[int32](a.Data(), 1, a.Len()+1, start))
	case arrow.LARGE_LIST:
		buffers = append(buffers, rebase[int64](a.Data(), 1, a.Len()+1, start))
	case arrow.LIST_VIEW:
		buffers = append(buffers, rebase[int32](a.Data(), 1, a.Len(), start), rebase[int32](a.Data(), 2, a.Len(), 0))
	case arrow.LARGE_LIST_VIEW:
		buffers = append(buffers, rebase[int64](a.Data(), 1, a.Len(), start), rebase[int64](a.Data(), 2, a.Len(), 0))
	default:
		return withType(a.Data(), t, children, nil)
	}
	return array.NewData(t, a.Len(), buffers, children, a.NullN(), 0)
}

func (r *rewriter) keepDictionary(a *array.Dictionary) arrow.ArrayData {
	entries := a.Dictionary()
	if r.emptyDictionaries {
		entries = array.NewSlice(entries, 0, 0)
		defer entries.Release()
	}
	dictionary := r.array(entries)
	defer dictionary.Release()
	r.dictionaries = append(r.dictionaries, dictionary)
	return withType(a.Data(), a.DataType(), nil, dictionary.(*array.Data))
}

func (r *rewriter) expand(a *array.Dictionary) arrow.ArrayData {
	at := make([]int32, a.Len())
	for i := range at {
		if at[i] = -1; a.IsValid(i) {
			at[i] = int32(a.GetValueIndex(i))
		}
	}
	taken := take.Indices(a.Dictionary().Data(), at, pool.New(nil, true))
	defer taken.Release()
	values := array.MakeFromData(taken)
	defer values.Release()
	return r.array(values)
}

// withType returns d's own buffers and rows under another type, children and dictionary.
func withType(d arrow.ArrayData, t arrow.DataType, children []arrow.ArrayData, dictionary *array.Data) arrow.ArrayData {
	if dictionary != nil {
		return array.NewDataWithDictionary(t, d.Len(), d.Buffers(), d.NullN(), d.Offset(), dictionary)
	}
	return array.NewData(t, d.Len(), d.Buffers(), children, d.NullN(), d.Offset())
}

func dictionaryOf(d arrow.ArrayData) *array.Data { return d.Dictionary().(*array.Data) }

// validity returns a's bitmap at offset 0, on Go's heap.
func validity(a arrow.Array) *memory.Buffer {
	if a.NullN() == 0 {
		return nil
	}
	bits := make([]byte, bitutil.BytesForBits(int64(a.Len())))
	bitutil.CopyBitmap(a.NullBitmapBytes(), a.Data().Offset(), a.Len(), bits, 0)
	return memory.NewBufferBytes(bits)
}

// rebase returns n numbers of one of d's buffers, each less start.
func rebase[T int32 | int64](d arrow.ArrayData, buffer, n int, start int64) *memory.Buffer {
	out := make([]T, n)
	if d.Len() > 0 {
		for i, v := range arrow.GetData[T](d.Buffers()[buffer].Bytes())[d.Offset():][:n] {
			out[i] = v - T(start)
		}
	}
	return memory.NewBufferBytes(arrow.GetBytes(out))
}

// compactViews copies the bytes that a's rows use, and no others: the rest may be rows that a filter removed.
func compactViews(a array.ViewLike) arrow.ArrayData {
	compact, err := take.Concat([]arrow.ArrayData{a.Data()}, pool.New(nil, true))
	if err != nil {
		panic(err) // one array of views has no offsets to outgrow
	}
	return compact
}
