// Package levels turns repetition and definition levels into the shape of Arrow arrays.
//
// Levels are never kept as numbers. Each question that assembly asks of an entry ("does a row start
// here?", "is it defined to level 2?") has a plane: one bit for each entry. Validity, offsets and
// seeking are then counts and selections of bits, and a plane that is proved periodic has no bits at all.
//
//	rows        [1,2]   null  [3,null]
//	rep         0  1    0     0  1
//	def         3  3    0     3  2
//	rep <= 0    1  0    1     1  0     the list's slots
//	def >= 1    1  1    0     1  1     the list is valid
//	def >= 2    1  1    0     1  1     the element's slots
//	def >= 3    1  1    0     1  0     the element is valid
package levels

import "github.com/chevron/chevron/kernels"

// Plane is a bit for each entry: a bitmap, or else ones at first, first+period, and so on.
type Plane struct {
	words         []uint64
	first, period int
}

var full = Plane{period: 1}

func (p Plane) periodic() bool { return p.words == nil }

// Full reports whether every bit is known to be set.
func (p Plane) Full() bool { return p.words == nil && p.period == 1 && p.first == 0 }

// before counts the ones below at in a periodic plane.
func (p Plane) before(at int) int { return max(at-p.first+p.period-1, 0) / p.period }

// next is the first one at or after at in a periodic plane.
func (p Plane) next(at int) int { return p.first + p.before(at)*p.period }

// Count counts the ones in [from, to).
func (p Plane) Count(from, to int) int {
	switch {
	case p.Full():
		return to - from
	case p.periodic():
		return p.before(to) - p.before(from)
	}
	return kernels.CountBits(p.words, from, to)
}

// Find returns the k-th one, counting from 0, in [from, end), or end if there are too few.
func (p Plane) Find(from, k, end int) int {
	if from >= end {
		return end
	}
	if p.periodic() {
		return min(p.next(from)+k*p.period, end)
	}
	if at := kernels.FindBit(p.words, from, k); at >= 0 {
		return min(at, end)
	}
	return end
}

// AppendTo writes the n bits from from into dst, after its first at bits.
func (p Plane) AppendTo(dst []uint64, at, from, n int) {
	if n == 0 {
		return
	}
	if !p.periodic() {
		kernels.AppendBits(dst, at, p.words, from, n)
		return
	}
	dst[at/64] &= 1<<(at%64) - 1
	clear(dst[at/64+1 : kernels.Words(at+n)])
	first := at + p.next(from) - from
	if p.period == 1 {
		kernels.FillBits(dst, min(first, at+n), at+n)
		return
	}
	for i := first; i < at+n; i += p.period {
		dst[i/64] |= 1 << (i % 64)
	}
}

// Bits is a reusable bitmap.
type Bits []uint64

// Sized returns dirty words for n bits. Growing keeps the words that were there.
func (b *Bits) Sized(n int) []uint64 {
	words := kernels.Words(n)
	if words >= len(*b) {
		grown := make([]uint64, max(words+1, 2*len(*b)))
		copy(grown, *b)
		*b = grown
	}
	return (*b)[:words]
}

// Cut fills b with the n bits of p from from, and returns them.
func (b *Bits) Cut(p Plane, from, n int) []uint64 {
	words := b.Sized(n)
	p.AppendTo(words, 0, from, n)
	return words
}

// Of returns the plane of a bitmap. A nil bitmap is all ones.
func Of(words []uint64) Plane {
	if words == nil {
		return full
	}
	return Plane{words: words}
}

// bitmap returns the first n bits of p, in spare if p has no bitmap of its own.
func (p Plane) bitmap(spare *Bits, n int) []uint64 {
	if p.periodic() {
		return spare.Cut(p, 0, n)
	}
	return p.words[:kernels.Words(n)]
}
