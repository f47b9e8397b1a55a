package kernels

// Lookup sets value i of dst to entry codes[i] of table, for values of width bytes.
// It returns false if a code is out of range.
func Lookup(dst, table []byte, codes []uint32, width int) bool {
	dst = dst[:len(codes)*width]
	if useAVX2 && (width == 1 && len(table) <= 16 || width == 4 || width == 8 || width == 16) {
		checked, ok := checkCodes(codes, len(table)/width)
		if !ok {
			return false
		}
		done := lookupVectors(dst, table, checked, width)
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

// checkCodes returns the codes that the assembly may take, and whether all of those are below entries.
func checkCodes(codes []uint32, entries int) ([]uint32, bool) {
	top, done := largestCodeAVX2(codes)
	return codes[:done], done == 0 || int(top) < entries
}

func lookupVectors(dst, table []byte, codes []uint32, width int) int {
	var small [32]byte
	switch {
	case width == 16:
		return lookup16AVX2(dst, table, codes)
	case width == 8:
		return lookup8AVX2(dst, table, codes)
	case len(table) > len(small):
		return lookup4AVX2(dst, table, codes)
	}
	if copy(small[:], table); width == 1 {
		return lookupSmall1AVX2(dst, &small, codes)
	}
	return lookupSmall4AVX2(dst, &small, codes)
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
	if dst = dst[:Words(len(codes))]; useAVX2 {
		checked, ok := checkCodes(codes, len(verdicts))
		if !ok {
			return false
		}
		var done int
		if len(verdicts) > 256 {
			done = lookupBitsAVX2(dst, verdicts, checked)
		} else {
			var small [256]byte
			copy(small[:], verdicts)
			done = lookupBitsSmallAVX2(dst, &small, checked)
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
