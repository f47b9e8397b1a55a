package advise

import (
	"cmp"
	"math"
	"math/bits"
	"slices"
)

const (
	// sampleSize is the number of requests that stand for the log.
	sampleSize = 256
	// storageShare is what storing a group costs, as a share of sending it in every response.
	storageShare = 0.25
)

// sample has a bit for each sampled request.
type sample [sampleSize / 64]uint64

// cluster is a group in the making.
type cluster struct {
	askedBy sample
	bytes   float64
	spared  float64 // the chance that a request has no stray key in it
	chance  float64 // that a request selects it
	key     int     // any one of its keys
	price   float64 // the highest paid for a merge inside it
	along   float64 // its place on the line by which similarBlocks sorts
}

// absorb makes other a part of c, and returns that merge.
func (c *cluster) absorb(other *cluster, price float64) merge {
	c.chance, c.price = jointChance(c, other), max(price, c.price, other.price)
	c.bytes, c.spared = c.bytes+other.bytes, c.spared*other.spared
	for i := range c.askedBy {
		c.askedBy[i] |= other.askedBy[i]
	}
	return merge{other.key, c.key, c.price}
}

// forest is a list of merges. Each has a price: the bytes that it adds to a mean response, for each
// group that it saves.
type forest struct {
	keys   int
	merges []merge
}

type merge struct {
	a, b  int // a key of each side; b absorbs a
	price float64
}

// grow merges keys until those that are requested are one cluster, and the rest another.
func grow(bytes []float64, requests []request) *forest {
	stray := strayChance(len(bytes), requests)
	clusters := make([]cluster, len(bytes))
	for key := range clusters {
		clusters[key] = cluster{bytes: bytes[key], spared: 1 - stray, key: key}
	}
	for bit, r := range sampleOf(requests) {
		for _, key := range r.keys {
			clusters[key].askedBy[bit/64] |= 1 << (bit % 64)
		}
	}
	for i := range clusters {
		c := &clusters[i]
		c.chance = jointChance(c, &cluster{spared: 1})
	}
	slices.SortStableFunc(clusters, func(a, b cluster) int {
		return cmp.Or(slices.Compare(a.askedBy[:], b.askedBy[:]), cmp.Compare(a.bytes, b.bytes))
	})
	unrequested := slices.IndexFunc(clusters, func(c cluster) bool { return c.askedBy != sample{} })
	f := &forest{keys: len(bytes)}
	f.mergeUnrequested(clusters[:unrequested])
	f.mergeRequested(clusters[unrequested:])
	return f
}

// sampleOf picks requests at even steps through their summed weights. The square root keeps a few
// heavy requests from hiding what the light ones show about which keys go together.
func sampleOf(requests []request) []request {
	total := 0.0
	for _, r := range requests {
		total += math.Sqrt(r.weight)
	}
	picked, sum := make([]request, 0, sampleSize), 0.0
	for _, r := range requests {
		for sum += math.Sqrt(r.weight); len(picked) < sampleSize && (float64(len(picked))+0.5)/sampleSize*total <= sum; {
			picked = append(picked, r)
		}
	}
	return picked
}

// timesNamed counts the requests that name each key.
func timesNamed(keys int, requests []request) []int {
	named := make([]int, keys)
	for _, r := range requests {
		for _, key := range r.keys {
			named[key]++
		}
	}
	return named
}

// strayChance estimates how likely a request is to name a given key that no other has named. As in
// Good-Turing estimation, the keys that were named once stand for those that were never named. The keys
// of a fixed request are no strays.
func strayChance(keys int, requests []request) float64 {
	const unseen = 0.01 // strays, however many the log shows
	named := timesNamed(keys, requests)
	strays, others := unseen, 1.0
	for _, r := range requests {
		for _, key := range r.keys {
			if !r.fixed && named[key] == 1 {
				strays++
			}
		}
	}
	for _, n := range named {
		if n == 0 {
			others++
		}
	}
	return strays / (strays + others) / float64(min(len(requests), sampleSize)+1)
}

// jointChance returns the chance that a request selects the union of a and b.
func jointChance(a, b *cluster) float64 {
	asked := 0
	for i := range a.askedBy {
		asked += bits.OnesCount64(a.askedBy[i] | b.askedBy[i])
	}
	return 1 - (1-float64(asked)/sampleSize)*a.spared*b.spared
}

func mergePrice(a, b *cluster) float64 {
	joint := jointChance(a, b)
	added := (joint-a.chance)*a.bytes + (joint-b.chance)*b.bytes
	saved := a.chance + b.chance - joint + storageShare
	return added / saved
}

// mergeAll follows a chain of cheapest partners until two clusters are each other's, and merges those.
// Prices fall along the chain, which keeps the work quadratic.
func mergeAll(live []cluster) (merges []merge) {
	for chain := 1; len(live) > 1; { // the chain is live[:chain]
		tip, partner, price := &live[chain-1], chain-2, math.Inf(1)
		if partner >= 0 {
			price = mergePrice(tip, &live[partner])
		}
		for i := chain; i < len(live); i++ {
			if p := mergePrice(tip, &live[i]); p < price {
				partner, price = i, p
			}
		}
		if partner >= chain {
			live[chain], live[partner] = live[partner], live[chain]
			chain++
			continue
		}
		merges = append(merges, live[partner].absorb(tip, price))
		*tip = live[len(live)-1]
		live, chain = live[:len(live)-1], max(chain-2, 1)
	}
	return merges
}

// prices returns the distinct prices in ascending order.
func (f *forest) prices() []float64 {
	prices := make([]float64, len(f.merges))
	for i, m := range f.merges {
		prices[i] = m.price
	}
	slices.Sort(prices)
	return slices.Compact(prices)
}

// cut makes the merges that cost at most price, and returns each key's group. Groups are numbered
// in the order of their first keys.
func (f *forest) cut(price float64) []int {
	// The side that a merge absorbs never merges again, so going backwards finds each final root.
	root := make([]int, f.keys)
	for key := range root {
		root[key] = key
	}
	for _, m := range slices.Backward(f.merges) {
		if m.price <= price {
			root[m.a] = root[m.b]
		}
	}
	groupOf, numbers, groups := make([]int, f.keys), make([]int, f.keys), 0
	for key, r := range root {
		if numbers[r] == 0 {
			groups++
			numbers[r] = groups
		}
		groupOf[key] = numbers[r] - 1
	}
	return groupOf
}
