//go:build cgo

package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
)

// errIndex says that take names a row that is not there.
var errIndex = errors.New("out of range")

// resolve turns indexes into the window, of which negative ones count from its end, into indexes of the result.
func (s span) resolve(indexes []int64) ([]int64, error) {
	resolved := make([]int64, len(indexes))
	for i, index := range indexes {
		if index < -s.rows() || index >= s.rows() {
			return nil, fmt.Errorf("row %d is %w: the scan has %d rows", index, errIndex, s.rows())
		}
		if resolved[i] = s.lo + index; index < 0 {
			resolved[i] += s.rows()
		}
	}
	return resolved, nil
}

// take reads each wanted row once, in the files' order, and hands them over in the order asked.
func (s *sampler) take(ctx context.Context, window span) error {
	asked, err := window.resolve(s.choice.Take)
	if err != nil || len(asked) == 0 {
		return err
	}
	if seed := s.choice.Shuffle; seed != nil {
		permute(asked, rand.New(rand.NewPCG(*seed, 0))) //nolint:gosec // it must be repeatable
	}
	distinct := slices.Compact(slices.Sorted(slices.Values(asked)))

	positions := map[string][]int64{}
	left, next := distinct, distinct[0] // next is the index of the next row that is located
	err = s.locate(ctx, span{next, distinct[len(distinct)-1] + 1}, func(file string, found []int64) {
		for len(left) > 0 && left[0] < next+int64(len(found)) {
			positions[file] = append(positions[file], found[left[0]-next])
			left = left[1:]
		}
		next += int64(len(found))
	})
	if err != nil {
		return err
	}

	rows := newPile(s.schema)
	defer rows.clear()
	err = s.readAt(ctx, positions, int64(len(distinct)), func(batch arrow.RecordBatch) error {
		rows.add(batch, weigh(batch, int(batch.NumRows())))
		return nil
	})
	if err != nil {
		return err
	}
	at := make([]int32, len(asked))
	for i, index := range asked {
		place, _ := slices.BinarySearch(distinct, index)
		at[i] = int32(place)
	}
	return s.deal(rows, cutRepeats(at, rows, s.batchRows()))
}

// batchRows is the most rows in a batch that is dealt from a pile.
func (s *sampler) batchRows() int {
	return cmp.Or(int(s.request.ExactRows), s.request.BatchRows, 1<<16)
}

// cutRepeats cuts positions in rows into batches. None repeats a row so often that it could overflow 32-bit offsets.
func cutRepeats(at []int32, rows *pile, batchRows int) (order [][]int32) {
	allowed := max(math.MaxInt32/rows.bytes, 1)
	times := make([]int64, rows.rows)
	for len(at) > 0 {
		n := 0
		for n < min(len(at), batchRows) && times[at[n]] < allowed {
			times[at[n]]++
			n++
		}
		for _, place := range at[:n] {
			times[place] = 0
		}
		order, at = append(order, at[:n]), at[n:]
	}
	return order
}

func permute[T any](values []T, random *rand.Rand) {
	random.Shuffle(len(values), func(i, j int) { values[i], values[j] = values[j], values[i] })
}
