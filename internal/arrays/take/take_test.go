package take

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/require"

	"github.com/chevron/chevron/internal/base/errs"
	"github.com/chevron/chevron/internal/base/pool"
)

var (
	int32s  = arrow.PrimitiveTypes.Int32
	texts   = arrow.BinaryTypes.String
	coded   = &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int16, ValueType: texts}
	record  = arrow.StructOf(arrow.Field{Name: "a", Type: int32s}, arrow.Field{Name: "b", Type: coded, Nullable: true})
	layouts = []arrow.DataType{
		arrow.Null, arrow.FixedWidthTypes.Boolean, arrow.PrimitiveTypes.Int8, int32s, arrow.PrimitiveTypes.Float64,
		&arrow.Decimal128Type{Precision: 9}, texts, arrow.BinaryTypes.LargeString, arrow.BinaryTypes.StringView, coded, record,
		arrow.ListOf(texts), arrow.LargeListOf(arrow.ListOf(arrow.FixedWidthTypes.Boolean)), arrow.ListViewOf(int32s),
		arrow.LargeListViewOf(arrow.BinaryTypes.StringView), arrow.FixedSizeListOf(3, record), arrow.MapOf(int32s, arrow.ListOf(coded)),
	}
)

func checkedPool(t testing.TB) *pool.Pool {
	pool.Poison.Store(true)
	allocator := memory.NewCheckedAllocator(memory.NewGoAllocator())
	mem := pool.New(allocator, true)
	t.Cleanup(func() {
		mem.Close()
		allocator.AssertSize(t, 0)
	})
	return mem
}

// valueOf returns a value in JSON's terms: a random one, or the zero without random.
func valueOf(t arrow.DataType, nullable bool, random *rand.Rand) any {
	intN := func(n int) int {
		if random == nil {
			return 0
		}
		return random.IntN(n)
	}
	if t.ID() == arrow.NULL || nullable && intN(5) == 4 {
		return nil
	}
	switch t := t.(type) {
	case *arrow.BooleanType:
		return intN(2) == 1
	case arrow.BinaryDataType, *arrow.DictionaryType:
		return strings.Repeat(fmt.Sprint(intN(20)), intN(12))
	case *arrow.StructType:
		fields := map[string]any{}
		for _, f := range t.Fields() {
			fields[f.Name] = valueOf(f.Type, f.Nullable, random)
		}
		return fields
	case arrow.ListLikeType:
		items := make([]any, intN(4))
		if fixed, ok := t.(*arrow.FixedSizeListType); ok {
			items = make([]any, fixed.Len())
		}
		for i := range items {
			items[i] = valueOf(t.Elem(), t.ElemField().Nullable, random)
		}
		return items
	default:
		return intN(100)
	}
}

func build(t testing.TB, of arrow.DataType, rows []any) arrow.Array {
	text, err := json.Marshal(append([]any{}, rows...))
	require.NoError(t, err)
	return parse(t, of, string(text))
}

func parse(t testing.TB, of arrow.DataType, text string) arrow.Array {
	a, _, err := array.FromJSON(memory.DefaultAllocator, of, strings.NewReader(text))
	require.NoError(t, err)
	return a
}

func requireSame(t *testing.T, want arrow.Array, got arrow.ArrayData) {
	t.Helper()
	defer got.Release()
	a := array.MakeFromData(got)
	defer a.Release()
	require.NoError(t, array.ValidateFull(a))
	require.Zero(t, got.Offset())
	require.True(t, arrow.TypeEqual(want.DataType(), a.DataType()))
	wantText, err := want.MarshalJSON()
	require.NoError(t, err)
	gotText, err := a.MarshalJSON()
	require.NoError(t, err)
	require.Equal(t, string(wantText), string(gotText))
}

func TestEveryLayoutEqualsTakingValues(t *testing.T) {
	for _, layout := range layouts {
		t.Run(layout.String(), func(t *testing.T) {
			mem, random := checkedPool(t), rand.New(rand.NewPCG(1, 2))
			for round := range 36 {
				if testing.Short() && round%5 != 1 {
					continue
				}
				n, skip := []int{0, 1, 63, 64, 128, 150}[round%6], round/6%2*5
				rows := make([]any, skip+n)
				for i := range rows {
					rows[i] = valueOf(layout, round%5 > 0, random)
				}
				d := array.NewSliceData(build(t, layout, rows).Data(), int64(skip), int64(skip+n))
				rows = rows[skip:]
				check := func(want []any, got arrow.ArrayData) { t.Helper(); requireSame(t, build(t, layout, want), got) }

				share := []float64{0, 0.1, 0.5, 0.9, 1}[random.IntN(5)]
				keep, present := make([]uint64, 3), make([]uint64, 8)
				var kept, padded, gathered []any
				var at []int32
				for i, row := range rows {
					if random.Float64() < share {
						keep[i/64] |= 1 << (i % 64)
						kept = append(kept, row)
					} else {
						padded = append(padded, valueOf(layout, false, nil))
					}
					present[len(padded)/64] |= 1 << (len(padded) % 64)
					padded = append(padded, row)
					if from := random.IntN(n); round%4 == 0 && from%3 == 0 {
						at, gathered = append(at, -1), append(gathered, nil)
					} else {
						at, gathered = append(at, int32(from)), append(gathered, rows[from])
					}
				}
				padded = append(padded, valueOf(layout, false, nil))
				check(kept, Rows(d, keep, mem))
				check(gathered, Indices(d, at, mem))
				check(rows[n/3:n/2], Range(d, n/3, n/2, mem))
				check(make([]any, n), Nulls(layout, n, mem))
				if layout != coded && layout != record && layout.ID() != arrow.FIXED_SIZE_LIST || n+skip == 0 { // code 0 is any value
					check(padded, Pad(d, present, len(padded), mem))
				}
				joined, err := Concat([]arrow.ArrayData{build(t, layout, gathered).Data(), d, d}, mem)
				require.NoError(t, err)
				check(slices.Concat(gathered, rows, rows), joined)
			}
		})
	}
}

func TestFixedWidthRowsNeedNoSpans(t *testing.T) {
	d := parse(t, int32s, "[1, null, 3]").Data()
	for _, p := range []*picks{{keep: []uint64{3}, of: 3, n: 2}, {at: []int32{2, 1}, of: 3, n: 2}} {
		one(d, p, checkedPool(t)).Release()
		require.Nil(t, p.block)
	}
}

func TestConcatCopiesOnlyReferencedViewBytes(t *testing.T) {
	defer func(old int) { maxViewBuffer = old }(maxViewBuffer)
	maxViewBuffer = 30
	a := parse(t, arrow.BinaryTypes.StringView, `["left out of the result", "thirteen byte", "short", "fourteen bytes", "longer than the limit for one buffer"]`)
	a = array.NewSlice(a, 1, 5)
	joined, err := Concat([]arrow.ArrayData{a.Data()}, checkedPool(t))
	require.NoError(t, err)
	require.Len(t, joined.Buffers(), 4)
	require.Equal(t, "thirteen bytefourteen bytes", string(bytesOf(joined, 2)))
	requireSame(t, a, joined)
}

func TestConcatMergesDictionariesExactly(t *testing.T) {
	mem, narrow := checkedPool(t), &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int8, ValueType: texts}
	joined, err := Concat([]arrow.ArrayData{parse(t, narrow, `["a", "b"]`).Data(), parse(t, narrow, `["a\u0000", "b"]`).Data()}, mem)
	require.NoError(t, err)
	require.Equal(t, 3, joined.Dictionary().Len())
	requireSame(t, parse(t, narrow, `["a", "b", "a\u0000", "b"]`), joined)

	var rows []any
	for i := range 129 {
		rows = append(rows, fmt.Sprint(i))
	}
	_, err = Concat([]arrow.ArrayData{build(t, narrow, rows[:100]).Data(), build(t, narrow, rows[100:]).Data()}, mem)
	require.ErrorIs(t, err, errs.ErrLimit)
}

func TestKeysEqualsFilteringEntries(t *testing.T) {
	mem, random := checkedPool(t), rand.New(rand.NewPCG(3, 4))
	for _, keyType := range []arrow.DataType{
		arrow.PrimitiveTypes.Int8, arrow.PrimitiveTypes.Uint16, int32s, arrow.PrimitiveTypes.Int64, texts, arrow.BinaryTypes.StringView, coded,
	} {
		newKey := func() any {
			switch n := random.Int64N(200); {
			case keyType.ID() == arrow.INT8:
				return n - 100
			case arrow.IsInteger(keyType.ID()):
				return n * n
			default:
				return strings.Repeat("k", int(n%20)) + fmt.Sprint(n)
			}
		}
		for _, count := range []int{0, 1, 5, 40, 120} {
			keys := []any{int64(1<<32 + 4), int64(-1 << 40), uint64(math.MaxUint64)} // these match only if they wrap
			for range count {
				keys = append(keys, newKey())
			}
			all, want := make([]any, 100), make([]any, 100)
			for row := range all {
				if row%7 == 3 {
					continue
				}
				entries, kept := []any{}, []any{}
				for range random.IntN(10) {
					entry := map[string]any{"key": newKey(), "value": valueOf(texts, true, random)}
					if entries = append(entries, entry); slices.Contains(keys, entry["key"]) {
						kept = append(kept, entry)
					}
				}
				all[row], want[row] = entries, kept
			}
			layout, skip := arrow.MapOf(keyType, texts), count%2
			d := array.NewSliceData(build(t, layout, all).Data(), int64(skip), 100)
			requireSame(t, build(t, layout, want[skip:]), Keys(d, keys, mem))
		}
	}
}

func BenchmarkKeys(b *testing.B) {
	builder := array.NewMapBuilder(memory.DefaultAllocator, int32s, int32s, false)
	for range 4096 {
		builder.Append(true)
		for key := range int32(100) {
			builder.KeyBuilder().(*array.Int32Builder).Append(key*10 + rand.Int32N(10))
			builder.ItemBuilder().(*array.Int32Builder).Append(key)
		}
	}
	m, mem := builder.NewArray().Data(), pool.New(nil, true)
	for _, count := range []int{1, maxKeyPasses, maxKeyPasses + 1, 200} {
		var keys []any
		for i := range count {
			keys = append(keys, int64(5*i))
		}
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			b.SetBytes(4096 * 100 * 8)
			for b.Loop() {
				Keys(m, keys, mem).Release()
			}
		})
	}
}

func TestGatherKeepsOnlyTheUsedValuesOfDictionariesTooLargeToMerge(t *testing.T) {
	mem := checkedPool(t)
	gather := func(index arrow.DataType, size int, ordered bool) (arrow.ArrayData, error) {
		typ := &arrow.DictionaryType{IndexType: index, ValueType: texts, Ordered: ordered}
		var parts []arrow.ArrayData
		for _, prefix := range []string{"a", "b"} {
			rows := []any{nil, "both"}
			for i := range size {
				rows = append(rows, fmt.Sprint(prefix, i))
			}
			parts = append(parts, build(t, typ, rows).Data())
		}
		return Gather(parts, []Pick{{1, 9}, {0, 0}, {0, 1}, {1, 1}, {0, 3}, {1, 9}}, mem)
	}
	for _, c := range []struct {
		index         arrow.DataType
		size, entries int
		ordered       bool
	}{{arrow.PrimitiveTypes.Int8, 10, 21, false}, {arrow.PrimitiveTypes.Int8, 100, 3, false}, {int32s, 3000, 3, false}, {int32s, 3000, 6001, true}} {
		got, err := gather(c.index, c.size, c.ordered)
		require.NoError(t, err)
		require.Equal(t, c.entries, got.Dictionary().Len())
		requireSame(t, parse(t, got.DataType(), `["b7", null, "both", "both", "a1", "b7"]`), got)
	}
}
