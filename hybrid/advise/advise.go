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
	"sync"

	"github.com/chevron/chevron/hybrid"
)

// DefaultOverfetch is the overfetch that Advise aims at unless told another.
const DefaultOverfetch = 1.3

// folds is the number of parts of the log, each of which is held back once.
const folds = 8

// Advice is a set of groups and what to expect of it.
type Advice struct {
	Groups [][]hybrid.Key // they hold every measured key
	// Expected scores each request on groups that were chosen in the same way without it. A request that
	// the log repeats, or whose keys are mostly its own, is expected again as it stands, and is scored on Groups.
	Expected Score
	// Requests is the number of distinct requests behind Expected, and HeldBack that of the former kind.
	Requests, HeldBack int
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
	fixed, varying := splitFixed(len(s.bytes), known)
	final := grow(s.bytes, slices.Concat(fixed, varying))
	trials := append(holdBack(s.bytes, fixed, varying), trial{final, fixed})
	expect := func(price float64) (sum scoreSum) {
		for _, t := range trials {
			sum.add(s.bytes, t.forest.cut(price), t.scored)
		}
		return sum
	}

	// A higher price only ever joins groups, so overfetch rises with it. Below every price, it is 1.
	// Fixed requests also count alike, or the rare ones would be lumped together for little gain.
	prices := append([]float64{-1}, final.prices()...)
	tooHigh, _ := slices.BinarySearchFunc(prices, overfetch, func(price, most float64) int {
		if sum := expect(price); sum.mean().Overfetch <= most && sum.fixedOverfetch <= most*max(sum.fixed, 1)+float64(len(varying)) {
			return -1
		}
		return 1
	})
	price := prices[max(tooHigh-1, 0)]
	expected := expect(price)
	advice := Advice{Expected: expected.mean(), Requests: len(known), HeldBack: len(varying)}
	for key, group := range final.cut(price) {
		if group == len(advice.Groups) {
			advice.Groups = append(advice.Groups, nil)
		}
		advice.Groups[group] = append(advice.Groups[group], s.keys[key])
	}
	return advice, nil
}

// splitFixed sets apart the requests that are expected again as they stand. Holding back one whose keys
// are mostly its own would show only that no groups suit keys that nobody has asked for.
func splitFixed(keys int, requests []request) (fixed, varying []request) {
	named := timesNamed(keys, requests)
	for _, r := range requests {
		own := 0
		for _, key := range r.keys {
			if named[key] == 1 {
				own++
			}
		}
		r.fixed = r.fixed || 2*own >= len(r.keys)
		if r.fixed {
			fixed = append(fixed, r)
		} else {
			varying = append(varying, r)
		}
	}
	return fixed, varying
}

// trial is the merges that some requests suggest, and requests to try them on.
type trial struct {
	forest *forest
	scored []request
}

func holdBack(bytes []float64, fixed, varying []request) []trial {
	trials := make([]trial, min(folds, len(varying)))
	var growing sync.WaitGroup
	for i := range trials {
		from, to := i*len(varying)/len(trials), (i+1)*len(varying)/len(trials)
		growing.Go(func() {
			trials[i] = trial{grow(bytes, slices.Concat(fixed, varying[:from], varying[to:])), varying[from:to]}
		})
	}
	growing.Wait()
	return trials
}
