package hybrid_test

import (
	"bytes"
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"

	"github.com/chevron/chevron/hybrid"
	"github.com/chevron/chevron/hybrid/pack"
	"github.com/chevron/chevron/hybrid/project"
	"github.com/chevron/chevron/internal/testing/testfile"
	"github.com/chevron/chevron/reader"
)

// randomTable has the columns id, m and other. Key number i is the same in every row.
type randomTable struct {
	schema  *arrow.Schema
	keyType arrow.DataType
	numKeys int
	rows    []any // with each map's entries in any order
}

func (rt *randomTable) key(i int) any {
	if arrow.IsInteger(rt.keyType.ID()) {
		return int64(i - 100)
	}
	return strings.Repeat("é'", i%7) + strings.TrimPrefix(fmt.Sprint(i), "0")
}

func (rt *randomTable) selector(i int) string {
	if text, ok := rt.key(i).(string); ok {
		return "m['" + strings.ReplaceAll(text, "'", "''") + "']"
	}
	return fmt.Sprintf("m[%d]", rt.key(i))
}

func newRandomTable(r *rand.Rand) *randomTable {
	rt := &randomTable{
		keyType: testfile.Pick[arrow.DataType](r, arrow.PrimitiveTypes.Int8, arrow.PrimitiveTypes.Int16, int32s, int64s,
			texts, texts, arrow.BinaryTypes.LargeString, arrow.BinaryTypes.StringView),
		numKeys: testfile.Pick(r, 1, 5, 20, 64, 150),
	}
	value, other := testfile.RandomSchema(r, 2, true).Field(0), testfile.RandomSchema(r, 2, true).Field(0)
	other.Name = "other"
	m := arrow.Field{Name: "m", Type: arrow.MapOfFields(arrow.Field{Type: rt.keyType}, value), Nullable: !testfile.OneIn(r, 4)}
	rt.schema = schemaOf(arrow.Field{Name: "id", Type: int64s}, m, other)

	rows := testfile.Pick(r, 0, 1, 9, 64, 140)
	values, others := testfile.RandomValues(r, value, 200), testfile.RandomValues(r, other, rows)
	density, nulls := testfile.Pick(r, 0.01, 0.3, 1.0), testfile.Pick(r, 0, 0.1, 0.9)
	for row := range rows {
		var held any
		if !m.Nullable || r.Float64() >= nulls {
			pairs := []any{}
			for _, i := range r.Perm(rt.numKeys) {
				if r.Float64() < density && i <= 3*row+2 { // later rows bring new keys
					pairs = append(pairs, rt.key(i), testfile.Pick(r, values...))
				}
			}
			held = entries(pairs...)
		}
		rt.rows = append(rt.rows, []any{row, held, others[row]})
	}
	return rt
}

func (rt *randomTable) groups(r *rand.Rand) [][]hybrid.Key {
	groups := make([][]hybrid.Key, testfile.Pick(r, 0, 1, 3, 12))
	for _, i := range r.Perm(rt.numKeys + 3) {
		if group := r.IntN(len(groups) + 1); group < len(groups) {
			switch key := rt.key(i).(type) {
			case int64:
				groups[group] = append(groups[group], hybrid.IntKey(key))
			case string:
				groups[group] = append(groups[group], hybrid.StringKey(key))
			}
		}
	}
	return groups
}

// expect returns the rows with only the wanted keys, or all for nil, in ascending order.
func (rt *randomTable) expect(wanted map[any]bool) []any {
	return testfile.Series(len(rt.rows), func(i int) any {
		row := slices.Clone(rt.rows[i].([]any))
		if held, ok := row[1].([]any); ok {
			held = slices.DeleteFunc(slices.Clone(held), func(e any) bool { return wanted != nil && !wanted[e.([]any)[0]] })
			slices.SortFunc(held, func(a, b any) int {
				if x, ok := a.([]any)[0].(int64); ok {
					return cmp.Compare(x, b.([]any)[0].(int64))
				}
				return cmp.Compare(a.([]any)[0].(string), b.([]any)[0].(string))
			})
			row[1] = held
		}
		return row
	})
}

// packInSlices feeds the writer slices of any size, whose arrays have offsets.
func (rt *randomTable) packInSlices(t *testing.T, r *rand.Rand) []byte {
	o := grouped("m", rt.groups(r)...)
	o.BatchRows, o.RowGroupBytes = testfile.Pick(r, 7, 64, 65, 1000), testfile.Pick[int64](r, 1, 5000, 0)
	var file bytes.Buffer
	w, err := pack.NewWriter(&file, rt.schema, o)
	require.NoError(t, err)
	whole := testfile.Batch(rt.schema, rt.rows)
	for from := int64(0); from < whole.NumRows(); {
		to := min(whole.NumRows(), from+r.Int64N(80))
		require.NoError(t, w.Write(whole.NewSlice(from, to)))
		from = to
	}
	require.NoError(t, w.Close())
	return file.Bytes()
}

func TestRandomProjectionsEqualTheSource(t *testing.T) {
	for seed := range map[bool]int{true: 15, false: 60}[testing.Short()] {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			r := testfile.Seeded(seed)
			rt := newRandomTable(r)
			file, all := rt.packInSlices(t, r), rt.expect(nil)
			logical, err := open(t, file).Schema()
			require.NoError(t, err)
			ordinary, err := open(t, testfile.FromArrow(testfile.Batch(rt.schema, nil)).Bytes()).Schema()
			require.NoError(t, err)
			require.True(t, ordinary.Equal(logical), "%s\n%s", ordinary, logical)
			bothWays(t, file, all)

			wanted, selectors := map[any]bool{}, []string{"id"}
			for _, i := range r.Perm(rt.numKeys + 5)[:1+r.IntN(rt.numKeys)] {
				wanted[rt.key(i)], selectors = true, append(selectors, rt.selector(i))
			}
			selectors = append(selectors, "other")
			want := rt.expect(wanted)
			bothWays(t, file, want, selectors...)
			views, err := serve(t, file, selectors...).tryDecode(t, project.DecoderOptions{Columns: selectors, StringViews: true, ReuseBuffers: true})
			require.NoError(t, err)
			same(t, want, views)

			offset, limit := r.IntN(len(want)+1), r.IntN(len(want)+1)
			window := []reader.ScanOption{
				reader.Columns(selectors...), reader.Offset(int64(offset)), reader.Limit(int64(limit)), reader.StringViews(),
				reader.BatchRows(r.IntN(20)), reader.BatchBytes(testfile.Pick[int64](r, 0, 500)), reader.Parallelism(1 + r.IntN(3)),
			}
			same(t, want[offset:min(offset+limit, len(want))], scanned(t, file, window...))

			tested, bound := r.IntN(rt.numKeys), r.IntN(100)
			var passing []any
			for i, row := range rt.expect(map[any]bool{rt.key(tested): true}) {
				if held, _ := row.([]any)[1].([]any); i >= bound || len(held) > 0 && held[0].([]any)[1] != nil {
					passing = append(passing, want[i])
				}
			}
			condition := where(t, fmt.Sprintf("id >= %d OR %s IS NOT NULL", bound, rt.selector(tested)))
			same(t, passing[min(offset, len(passing)):min(offset+limit, len(passing))], scanned(t, file, append(window, condition)...))

			scan, err := open(t, file).Scan(t.Context())
			require.NoError(t, err)
			defer scan.Release()
			var unpacked bytes.Buffer
			require.NoError(t, pack.Unpack(&unpacked, scan))
			same(t, all, scanned(t, unpacked.Bytes()))
		})
	}
}
