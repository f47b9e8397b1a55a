package advise_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/chevron/chevron/hybrid"
	"github.com/chevron/chevron/hybrid/advise"
	"github.com/chevron/chevron/internal/testing/testfile"
)

func keys(numbers ...int64) (keys []hybrid.Key) {
	for _, n := range numbers {
		keys = append(keys, hybrid.IntKey(n))
	}
	return keys
}

// measured returns the sizes of 16 rows that each hold every key below n: 2 bytes of bits and 64 of values.
func measured(t *testing.T, n int) *advise.Sizes {
	s := arrow.NewSchema([]arrow.Field{{Name: "m", Type: arrow.MapOf(arrow.PrimitiveTypes.Int32, arrow.PrimitiveTypes.Int32)}}, nil)
	row := []any{testfile.Series(n, func(key int) any { return []any{key, 1} })}
	batch := testfile.Batch(s, slices.Repeat([]any{row}, 16))
	rows, err := array.NewRecordReader(s, []arrow.RecordBatch{batch.NewSlice(0, 5), batch.NewSlice(5, 16)})
	require.NoError(t, err)
	sizes, err := advise.Measure(rows, "m", 8)
	require.NoError(t, err)
	return sizes
}

func TestScore(t *testing.T) {
	requests := []advise.Request{{Keys: keys(0, 99), Weight: 3}, {Keys: keys(2, 2), Weight: 1}, {Keys: keys(99), Weight: 5}}
	score, err := measured(t, 6).Score([][]hybrid.Key{keys(0, 1)}, requests)
	require.NoError(t, err)
	assert.InDelta(t, 66, score.NeededBytes, 1e-9)
	assert.InDelta(t, (3*2+1*4)/4.0, score.Overfetch, 1e-9) // Default has the other four keys
	assert.InDelta(t, 66*score.Overfetch, score.MovedBytes, 1e-9)
}

// log draws requests for some of the families 0 to 9, where a key's family is its remainder by 30.
// A request leaves out a few keys of its families, and has a stray key now and then.
func log(r *rand.Rand, n int) (requests []advise.Request) {
	for range n {
		request, families := advise.Request{Weight: 1 + 9*r.Float64()}, r.Perm(10)[:4]
		for key := range 300 {
			if slices.Contains(families, key%30) && r.Float64() < 0.95 || r.Float64() < 0.002 {
				request.Keys = append(request.Keys, hybrid.IntKey(int64(key)))
			}
		}
		requests = append(requests, request)
	}
	return requests
}

func TestAdviceHoldsOnUnseenRequests(t *testing.T) {
	sizes, r := measured(t, 300), testfile.Seeded(1)
	seen := log(r, 60)
	advice, err := sizes.Advise(seen, 0)
	require.NoError(t, err)
	all := slices.SortedFunc(slices.Values(slices.Concat(advice.Groups...)), hybrid.Key.Compare)
	assert.Len(t, all, 300)
	assert.Len(t, slices.Compact(all), 300)
	assert.Less(t, len(advice.Groups), 50)
	assert.LessOrEqual(t, advice.Expected.Overfetch, advise.DefaultOverfetch)
	unseen, err := sizes.Score(advice.Groups, log(r, 500))
	require.NoError(t, err)
	assert.InDelta(t, advice.Expected.Overfetch, unseen.Overfetch, 0.1)

	slices.Reverse(seen)
	again, err := sizes.Advise(seen, 0)
	require.NoError(t, err)
	assert.Equal(t, advice.Groups, again.Groups)
	coarse, err := sizes.Advise(seen, 3)
	require.NoError(t, err)
	assert.Less(t, len(coarse.Groups), len(advice.Groups))
}

func TestFixedSetsBecomeTheGroups(t *testing.T) {
	sizes, order := measured(t, 500), testfile.Seeded(1).Perm(500)
	var sets [][]hybrid.Key
	var once []advise.Request
	for set := range slices.Chunk(order[:100], 20) {
		slices.Sort(set)
		var group []hybrid.Key
		for _, key := range set {
			group = append(group, hybrid.IntKey(int64(key)))
		}
		sets, once = append(sets, group), append(once, advise.Request{Keys: group, Weight: float64(int(1) << (2 * len(sets)))})
	}
	for _, requests := range [][]advise.Request{once, slices.Repeat(once, 40)} {
		advice, err := sizes.Advise(requests, 0)
		require.NoError(t, err)
		assert.Subset(t, advice.Groups, sets)
		assert.Len(t, advice.Groups, 6) // and one for the keys that nobody asks for
		assert.InDelta(t, 1, advice.Expected.Overfetch, 1e-9)
	}
}

// So many keys are merged block by block, and the families must be found across the blocks' edges.
func TestFamiliesAmongThousandsOfKeys(t *testing.T) {
	const n, families = 3000, 60
	r := testfile.Seeded(1)
	requests := make([]advise.Request, 80)
	for i := range requests {
		chosen := r.Perm(families)[:15]
		for key := range n {
			if requests[i].Weight = 1; slices.Contains(chosen, key%families) && r.Float64() < 0.95 {
				requests[i].Keys = append(requests[i].Keys, hybrid.IntKey(int64(key)))
			}
		}
	}
	advice, err := measured(t, n).Advise(requests, 1.1)
	require.NoError(t, err)
	assert.LessOrEqual(t, len(advice.Groups), families)
	assert.LessOrEqual(t, advice.Expected.Overfetch, 1.1)
}

func TestSmallAndUselessLogs(t *testing.T) {
	sizes := measured(t, 6)
	advice, err := sizes.Advise(slices.Repeat([]advise.Request{{Keys: keys(1, 4), Weight: 1}}, 3), 0)
	require.NoError(t, err)
	assert.Equal(t, 1, advice.Requests)
	assert.Contains(t, advice.Groups, keys(1, 4))
	_, err = sizes.Advise([]advise.Request{{Keys: keys(77), Weight: 1}, {Keys: keys(1)}}, 0)
	assert.ErrorContains(t, err, "no request")
	_, err = sizes.Advise([]advise.Request{{Keys: []hybrid.Key{hybrid.StringKey("x")}, Weight: 1}}, 0)
	assert.ErrorContains(t, err, `request 1: key "x" does not fit`)
}

func TestReadRequests(t *testing.T) {
	got, err := advise.ReadRequests(strings.NewReader("\uFEFF{\"keys\": [2, 99], \"weight\": 3}\r\n\r\n \n\uFEFF{\"model\": \"a\", \"keys\": [1]}"))
	require.NoError(t, err)
	assert.Equal(t, []advise.Request{{Keys: keys(2, 99), Weight: 3}, {Keys: keys(1), Weight: 1}}, got)
	for _, line := range []string{`[1, 2]`, `{"key": [1]}`, `{"keys": [1], "weight": -1}`, `{"keys": [1]`, `{"keys": [true]}`} {
		_, err := advise.ReadRequests(strings.NewReader("\n" + line))
		assert.ErrorContains(t, err, "line 2: ", line)
	}
}
