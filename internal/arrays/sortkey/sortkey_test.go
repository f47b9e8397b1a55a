package sortkey

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"

	"github.com/chevron/chevron/internal/testing/testfile"
)

func TestSortOrdersKeysThatShareLongStarts(t *testing.T) {
	for seed, n := range []int{0, 1, 20, 500, 30_000} {
		r := testfile.Seeded(seed)
		column := Column{Order: OrderOf(arrow.BinaryTypes.Binary), Descending: seed%2 == 1}
		values, keys, entries := make([][]byte, n), make([][]byte, n), make([]Entry, n)
		for i := range keys {
			values[i] = []byte(strings.Repeat("same", testfile.Pick(r, 0, 1, 9)))
			for range r.IntN(12) {
				values[i] = append(values[i], testfile.Pick[byte](r, 0, 1, 'a', 0xff))
			}
			keys[i], entries[i].Ref = column.AppendBytes(nil, values[i]), uint64(i)
		}
		require.NoError(t, Sort(t.Context(), entries, func(ref uint64) []byte { return keys[ref] }, 3))
		slices.SortFunc(values, bytes.Compare)
		if column.Descending {
			slices.Reverse(values)
		}
		for i, e := range entries {
			value, rest := column.Cut(keys[e.Ref], new(Spare))
			require.Equal(t, string(values[i]), string(value))
			require.Empty(t, rest)
		}
	}
}
