package advise

import (
	"cmp"
	"iter"
	"math/bits"
	"slices"
)

// blockSize bounds the clusters that are compared with each other, since that takes quadratic time.
const blockSize = 512

// mergeRequested merges clusters until one is left. While they are many, it makes only the cheaper half of
// the merges within each block of similar ones, so that what a block's edge has parted can meet in the next round.
func (f *forest) mergeRequested(live []cluster) {
	for len(live) > blockSize {
		var left []cluster
		for _, block := range similarBlocks(live) {
			merges := mergeAll(slices.Clone(block))
			slices.SortStableFunc(merges, func(a, b merge) int { return cmp.Compare(a.price, b.price) })
			merges = merges[:len(merges)/2]
			f.merges, left = append(f.merges, merges...), append(left, replay(block, merges)...)
		}
		live = left
	}
	f.merges = append(f.merges, mergeAll(live)...)
}

// replay makes merges in a block, and returns the clusters that are left.
func replay(block []cluster, merges []merge) []cluster {
	byKey := make(map[int]*cluster, len(block))
	for i := range block {
		byKey[block[i].key] = &block[i]
	}
	for _, m := range merges {
		byKey[m.b].absorb(byKey[m.a], m.price)
		delete(byKey, m.a)
	}
	return slices.DeleteFunc(block, func(c cluster) bool { return byKey[c.key] == nil })
}

// mergeUnrequested merges keys that differ only in size, and come in order of it: each with its neighbour,
// round after round.
func (f *forest) mergeUnrequested(live []cluster) {
	for len(live) > 1 {
		left := live[:0]
		for pair := range slices.Chunk(live, 2) {
			if len(pair) == 2 {
				f.merges = append(f.merges, pair[0].absorb(&pair[1], mergePrice(&pair[0], &pair[1])))
			}
			left = append(left, pair[0])
		}
		live = left
	}
}

// similarBlocks halves clusters again and again, each time across the direction in which their requests
// differ most. A few rounds of power iteration find it well enough.
func similarBlocks(clusters []cluster) [][]cluster {
	if len(clusters) <= blockSize {
		return [][]cluster{clusters}
	}
	var direction [sampleSize]float64
	for request := range clusters[len(clusters)/2].askedBy.all() {
		direction[request] = 1
	}
	for range 4 {
		mean := 0.0
		for i := range clusters {
			c := &clusters[i]
			c.along = 0
			for request := range c.askedBy.all() {
				c.along += direction[request]
			}
			mean += c.along / float64(len(clusters))
		}
		clear(direction[:])
		for i := range clusters {
			for request := range clusters[i].askedBy.all() {
				direction[request] += clusters[i].along - mean
			}
		}
	}
	slices.SortFunc(clusters, func(a, b cluster) int { return cmp.Or(cmp.Compare(a.along, b.along), a.key-b.key) })
	half := len(clusters) / 2
	return append(similarBlocks(clusters[:half]), similarBlocks(clusters[half:])...)
}

// all yields the requests that s has.
func (s *sample) all() iter.Seq[int] {
	return func(yield func(int) bool) {
		for i, word := range s {
			for ; word != 0; word &= word - 1 {
				if !yield(64*i + bits.TrailingZeros64(word)) {
					return
				}
			}
		}
	}
}
