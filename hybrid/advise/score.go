package advise

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/chevron/chevron/hybrid"
)

// Score is what a layout costs a typical request: each field is a weighted mean over requests.
// Bytes are uncompressed in-map bits and values, for the whole table.
type Score struct {
	NeededBytes float64 // of the requested keys
	MovedBytes  float64 // of the selected groups
	Overfetch   float64 // moved over needed
	Groups      float64 // the number selected
}

// Score returns the cost of serving requests from a file packed with the given groups. Requests that
// name no key of the table do not count.
func (s *Sizes) Score(groups [][]hybrid.Key, requests []Request) (Score, error) {
	known, err := s.resolve(requests)
	if err != nil {
		return Score{}, err
	}
	groupOf := slices.Repeat([]int{len(groups)}, len(s.keys))
	for number, group := range groups {
		keys, err := s.indices(group)
		if err != nil {
			return Score{}, fmt.Errorf("group %d: %w", number, err)
		}
		for _, key := range keys {
			groupOf[key] = number
		}
	}
	var sum scoreSum
	sum.add(s.bytes, groupOf, known)
	return sum.mean(), nil
}

// request is a Request in terms of Sizes.keys.
type request struct {
	keys   []int // ascending
	weight float64
	// fixed says that it is expected again as it stands: the log repeats it, or has nothing like it.
	fixed bool
}

func (s *Sizes) indices(keys []hybrid.Key) (found []int, err error) {
	for _, key := range keys {
		if key, err = key.As(s.keyType); err != nil {
			return nil, err
		}
		if i, ok := s.index[key]; ok {
			found = append(found, i)
		}
	}
	slices.Sort(found)
	return slices.Compact(found), nil
}

// resolve drops what the table lacks, and merges equal requests.
// The result does not depend on the order of the log.
func (s *Sizes) resolve(requests []Request) ([]request, error) {
	var known []request
	heaviest := 0.0
	for number, r := range requests {
		keys, err := s.indices(r.Keys)
		if err == nil && (r.Weight < 0 || math.IsNaN(r.Weight) || math.IsInf(r.Weight, 0)) {
			err = fmt.Errorf("the weight is %v", r.Weight)
		}
		if err != nil {
			return nil, fmt.Errorf("request %d: %w", number+1, err)
		}
		if len(keys) > 0 && r.Weight > 0 {
			known, heaviest = append(known, request{keys: keys, weight: r.Weight}), max(heaviest, r.Weight)
		}
	}
	if known == nil {
		return nil, errors.New("no request with a weight above 0 names a key that the map has")
	}
	slices.SortFunc(known, func(a, b request) int { return slices.Compare(a.keys, b.keys) })
	var merged []request
	for _, r := range known {
		if len(merged) == 0 || !slices.Equal(merged[len(merged)-1].keys, r.keys) {
			merged = append(merged, request{keys: r.keys})
		} else {
			merged[len(merged)-1].fixed = true
		}
		merged[len(merged)-1].weight += max(r.weight/heaviest, 1e-300)
	}
	return merged, nil
}

// scoreSum is a Score before its division by the weights.
type scoreSum struct {
	Score
	weight float64

	fixed, fixedOverfetch float64 // the fixed requests, and the sum over them, whatever their weights
}

func (sum *scoreSum) add(bytes []float64, groupOf []int, requests []request) {
	sizes := make([]float64, slices.Max(groupOf)+1)
	for key, group := range groupOf {
		sizes[group] += bytes[key]
	}
	lastRequest := make([]int, len(sizes))
	for number, r := range requests {
		var needed, moved, groups float64
		for _, key := range r.keys {
			needed += bytes[key]
			if group := groupOf[key]; lastRequest[group] != number+1 {
				lastRequest[group], moved, groups = number+1, moved+sizes[group], groups+1
			}
		}
		sum.NeededBytes += r.weight * needed
		sum.MovedBytes += r.weight * moved
		sum.Overfetch += r.weight * moved / needed
		sum.Groups += r.weight * groups
		sum.weight += r.weight
		if r.fixed {
			sum.fixed, sum.fixedOverfetch = sum.fixed+1, sum.fixedOverfetch+moved/needed
		}
	}
}

func (sum *scoreSum) mean() Score {
	w := sum.weight
	return Score{sum.NeededBytes / w, sum.MovedBytes / w, sum.Overfetch / w, sum.Groups / w}
}
