package kernels

// Lookup sets value i of dst to entry codes[i] of table, for values of width bytes.
// It returns false if a code is out of range.
func Lookup(dst, table []byte, codes []uint32, width int) bool {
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
