package kernels

import "slices"

// FitInPlace reports whether JoinInPlace can write the strings that codes name, at the offsets that Ends made of them
// from 0. The page's capacity must hold them and 64 bytes more, and codes must use every entry, for the first time in
// the page's order. That is how writers number them.
func (e *Entries) FitInPlace(offsets []int32, codes []uint32) bool {
	used := uint32(0)
	for _, code := range codes {
		if code > used {
			return false
		}
		used += uint32(bit(code == used))
	}
	return int(used) == len(e.starts) && int(offsets[len(codes)])+spareBytes <= cap(e.page)
}

// JoinInPlace is Copy with the page itself for data, which it returns. The entries are of no use afterwards. With text,
// it also reports whether all are valid UTF-8, so that a page too large for the cache is fetched only once.
//
// First each entry moves to where it is first used. Those places are in the same order as the entries, so one that moves
// down can only land on earlier ones that move down too, and one that moves up on later ones. Then the repeats are copied.
func (e *Entries) JoinInPlace(offsets []int32, codes []uint32, text bool) (data []byte, valid bool) {
	page := e.page[:cap(e.page)]
	move := func(code uint32, to int32) { copy(page[to:], page[e.starts[code]:][:e.lengths[code]]) }
	firstUses := make([]int32, 0, len(e.starts))
	for i, code := range codes {
		if int(code) == len(firstUses) {
			firstUses = append(firstUses, offsets[i])
		}
	}
	valid = true
	place := func(code int, to int32) {
		valid = valid && (!text || ValidUTF8(page[e.starts[code]:][:e.lengths[code]]))
		move(uint32(code), to)
		e.starts[code] = uint32(to)
	}
	for code, to := range firstUses {
		if uint32(to) <= e.starts[code] {
			place(code, to)
		}
	}
	for code, to := range slices.Backward(firstUses) {
		if uint32(to) > e.starts[code] {
			place(code, to)
		}
	}
	for i, code := range codes {
		if offsets[i] != firstUses[code] {
			move(code, offsets[i])
		}
	}
	return page[:offsets[len(codes)]], valid
}
