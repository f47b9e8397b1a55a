package kernels

import "unicode/utf8"

// ValidUTF8 reports whether b is valid UTF-8.
func ValidUTF8(b []byte) bool {
	if !useAVX2 || len(b) < 128 {
		return utf8.Valid(b)
	}
	// The assembly checks each byte against the three before it. That leaves the characters at both ends.
	done, ok := validUTF8AVX2(b)
	return ok && utf8.Valid(b[:characterStart(b, 8)]) && utf8.Valid(b[characterStart(b, done):])
}

// characterStart steps back from i over as many continuation bytes as a character can have.
func characterStart(b []byte, i int) int {
	for first := i - (utf8.UTFMax - 1); i > first && !utf8.RuneStart(b[i]); {
		i--
	}
	return i
}
