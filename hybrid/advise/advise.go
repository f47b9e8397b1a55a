// Package advise chooses the groups of a hybrid map from a log of requests.
//
// Small groups move few bytes that nobody asked for, and large groups save pages and time. The advisor
// merges keys, cheapest merge first, and stops where requests that it has not seen would fetch too much.
package advise

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/chevron/chevron/hybrid"
)

// DefaultOverfetch is the overfetch that Advise aims at unless told another.
const DefaultOverfetch = 1.3

// folds is the number of parts of the log, each of which is held back once.
const folds = 8

// Advice is a set of groups and what to expect of it.
type Advice struct {
	Groups [][]hybrid.Key // they hold every measured key
	// Expected scores each request on groups that were chosen in the same way without it.
	Expected Score
	// Requests is the number of distinct requests behind Expected. With only one, nothing could be
	// held back, and Expected is the score of that request on Groups.
	Requests int
}

// Advise returns the largest groups whose overfetch on held-back requests is at most overfetch,
// or DefaultOverfetch for 0.
func (s *Sizes) Advise(requests []Request, overfetch float64) (Advice, error) {
	if overfetch = cmp.Or(overfetch, DefaultOverfetch); overfetch < 1 || math.IsNaN(overfetch) {
		return Advice{}, fmt.Errorf("an overfetch is at least 1, not %v", overfetch)
	}
	known, err := s.resolve(requests)
	if err != nil {
		return Advice{}, err
	}
	// Sorted requests have their kin beside them, and the parts must be alike.
	rand.New(rand.NewPCG(1, 1)).Shuffle(len(known), func(i, j int) { known[i], known[j] = known[j], known[i] }) //nolint:gosec // repeatable on purpose
	final := grow(s.bytes, known)
	trials := []trial{{final, known}}
	if len(known) > 1 {
		trials = holdBack(s.bytes, known)
	}
	expect := func(price float64) Score {
		var sum scoreSum
		for _, t := range trials {
			sum.add(s.bytes, t.forest.cut(price), t.heldBack)
		}
		return sum.mean()
	}

	// A higher price only ever joins groups, so overfetch rises with it. Below every price, it is 1.
	prices := append([]float64{-1}, final.prices()...)
	tooHigh, _ := slices.BinarySearchFunc(prices, overfetch, func(price, most float64) int {
		if expect(price).Overfetch <= most {
			return -1
		}
		return 1
	})
	price := prices[max(tooHigh-1, 0)]
	advice := Advice{Expected: expect(price), Requests: len(known)}
	for key, group := range final.cut(price) {
		if group == len(advice.Groups) {
			advice.Groups = append(advice.Groups, nil)
		}
		advice.Groups[group] = append(advice.Groups[group], s.keys[key])
	}
	return advice, nil
}

// trial is the merges that some requests suggest, and other requests to try them on.
type trial struct {
	forest   *forest
	heldBack []request
}

func holdBack(bytes []float64, requests []request) []trial {
	trials := make([]trial, min(folds, len(requests)))
	for i := range trials {
		from, to := i*len(requests)/len(trials), (i+1)*len(requests)/len(trials)
		trials[i] = trial{grow(bytes, slices.Concat(requests[:from], requests[to:])), requests[from:to]}
	}
	return trials
}
