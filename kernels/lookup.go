package kernels

// Lookup sets value i of dst to entry codes[i] of table, for values of width bytes.
// It returns false if a code is out of range.
func Lookup(dst, table []byte, codes []uint32, width int) bool {
	dst = dst[:len(codes)*width]
	if asm.lookup.of(width) != nil || isSmall(table, width) {
		if !CodesBelow(codes, len(table)/width) {
			return false
		}
		done := lookupVectors(lend(dst), lend(table), lend(codes), width)
		dst, codes = dst[done*width:], codes[done:]
	}
	switch width {
	case 1:
		return lookup(dst, table, codes)
	case 2:
		return lookup(as[uint16](dst), as[uint16](table), codes)
	case 4:
		return lookup(as[uint32](dst), as[uint32](table), codes)
	case 8:
		return lookup(as[uint64](dst), as[uint64](table), codes)
	case 16:
		return lookup(as[wide](dst), as[wide](table), codes)
	}
	for i, code := range codes {
		at := int(code) * width
		if at+width > len(table) {
			return false
		}
		copy(dst[i*width:][:width], table[at:])
	}
	return true
}

// CodesBelow reports whether every code is less than entries.
func CodesBelow(codes []uint32, entries int) bool {
	top, done := uint64(0), 0
	if asm.largestCode != nil {
		top, done = asm.largestCode(lend(codes))
	}
	for _, code := range codes[done:] {
		if int(code) >= entries {
			return false
		}
	}
	return done == 0 || int(top) < entries
}

// isSmall reports whether a routine can keep the table in registers.
func isSmall(table []byte, width int) bool {
	return asm.lookupSmall.of(width) != nil && len(table) <= min(32, 16*width)
}

func lookupVectors(dst, table []byte, codes []uint32, width int) int {
	if !isSmall(table, width) {
		return asm.lookup[width](dst, table, codes)
	}
	var small [32]byte
	copy(small[:], table)
	return asm.lookupSmall[width](dst, lendOne(&small), codes)
}

func lookup[T any](dst, table []T, codes []uint32) bool {
	dst = dst[:len(codes)]
	for i, code := range codes {
		if int(code) >= len(table) {
			return false
		}
		dst[i] = table[code]
	}
	return true
}

// LookupBits sets bit i of dst to verdicts[codes[i]], which is 0 or 1. It returns false if a code is out of range.
func LookupBits(dst []uint64, verdicts []byte, codes []uint32) bool {
	dst = dst[:Words(len(codes))]
	if asm.lookupBits != nil {
		if !CodesBelow(codes, len(verdicts)) {
			return false
		}
		var done int
		if len(verdicts) > 256 {
			done = asm.lookupBits(lend(dst), lend(verdicts), lend(codes))
		} else {
			var small [256]byte
			copy(small[:], verdicts)
			done = asm.lookupBitsSmall(lend(dst), lendOne(&small), lend(codes))
		}
		dst, codes = dst[done/64:], codes[done:]
	}
	for i := range Words(len(codes)) {
		var word uint64
		for k, code := range codes[i*64 : min(len(codes), i*64+64)] {
			if int(code) >= len(verdicts) {
				return false
			}
			word |= uint64(verdicts[code]) << (k & 63)
		}
		dst[i] = word
	}
	return true
}
