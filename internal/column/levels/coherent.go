package levels

// Coherent reports whether every entry that continues a list is an element, and follows one. Levels that
// continue a null or empty list, or continue a list with nothing, would otherwise lose or misplace values.
func (b *Batch) Coherent(list, element Depth) bool {
	defined := b.definedTo(element.Def)
	if defined.Full() || b.Entries == 0 {
		return true
	}
	n := b.Entries
	starts, elements := b.starts[list.Rep].bitmap(&b.scratch.a, n), defined.bitmap(&b.scratch.b, n)
	var stray, carry uint64
	for i := range (n + 63) / 64 {
		inside := ^uint64(0) >> max(64*(i+1)-n, 0)
		followsOne := elements[i]<<1 | carry
		stray |= ^starts[i] & inside &^ (elements[i] & followsOne)
		carry = elements[i] >> 63
	}
	return stray == 0
}
