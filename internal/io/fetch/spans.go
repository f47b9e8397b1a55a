package fetch

import (
	"slices"
	"sort"
)

type span struct{ from, to int64 }

// spans is a set of bytes, ascending and apart. A count would not do: a page's header is read with some
// of its body, and the body again.
type spans []span

// without removes the bytes from one offset up to another.
func (s spans) without(from, to int64) spans {
	first := sort.Search(len(s), func(i int) bool { return s[i].to > from })
	end := sort.Search(len(s), func(i int) bool { return s[i].from >= to })
	if first >= end {
		return s
	}
	left := make([]span, 0, 2)
	if s[first].from < from {
		left = append(left, span{s[first].from, from})
	}
	if s[end-1].to > to {
		left = append(left, span{to, s[end-1].to})
	}
	return slices.Replace(s, first, end, left...)
}

// with adds the bytes from one offset up to another.
func (s spans) with(from, to int64) spans {
	s = s.without(from, to)
	return slices.Insert(s, sort.Search(len(s), func(i int) bool { return s[i].from >= to }), span{from, to})
}
