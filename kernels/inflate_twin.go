package kernels

import "unsafe"

// expandInside is the twin of the assembly: it expands codes from a bit of src to dst[d:], until one is
// neither a literal nor a length, or is near an end. The margins cover all that one round reads and writes.
func (c *deflateCodes) expandInside(dst, src []byte, d, bit int) (nextD, nextBit int, ok bool) {
	out, in := unsafe.Pointer(unsafe.SliceData(dst)), unsafe.Pointer(unsafe.SliceData(src))
	lastD, lastBit := len(dst)-inflateOutMargin, 8*(len(src)-inflateInMargin)
	word := *(*uint64)(unsafe.Add(in, bit>>3)) >> (bit & 7)
	e := c[word&(1<<literalWidth-1)]
	for d <= lastD && bit <= lastBit {
		// The entry was found with bits left over from the last round, so this load does not delay it.
		word = *(*uint64)(unsafe.Add(in, bit>>3)) >> (bit & 7)
		if firstBits(e) == 0 {
			e = c.find(0, literalWidth, word)
			if firstBits(e) == 0 {
				break
			}
		}
		*(*uint16)(unsafe.Add(out, d)) = literalsIn(e)
		d, bit = d+literalCount(e), bit+firstBits(e)
		rest := word >> (e & 63)
		if uint8(e>>valueShift) == 0 {
			e = c[rest&(1<<literalWidth-1)]
			continue
		}
		length := matchLength(e, word)
		e = c[firstDistance+rest&(1<<distanceWidth-1)]
		next := rest >> (e & 63)
		if firstBits(e) == 0 {
			e = c.find(firstDistance, distanceWidth, rest)
			next = *(*uint64)(unsafe.Add(in, (bit+firstBits(e))>>3)) >> ((bit + firstBits(e)) & 7)
		}
		distance := matchDistance(e, rest)
		bit += firstBits(e)
		e = c[next&(1<<literalWidth-1)]
		if uint(distance-1) >= uint(d) {
			return 0, 0, false
		}
		if to := unsafe.Add(out, d); length <= 32 && length <= distance {
			moveFixed(to, unsafe.Add(to, -distance), 32)
		} else {
			repeatMatch(to, distance, length)
		}
		d += length
	}
	return d, bit, true
}

// repeatMatch writes a match of any length and distance, and up to 15 bytes more.
func repeatMatch(to unsafe.Pointer, distance, length int) {
	from, k := unsafe.Add(to, -distance), 0
	for ; distance < 16 && k < length; distance *= 2 { // Each copy of the period doubles it.
		moveFixed(unsafe.Add(to, k), from, 16)
		k += distance
	}
	for ; k < length; k += 16 {
		moveFixed(unsafe.Add(to, k), unsafe.Add(to, k-distance), 16)
	}
}
