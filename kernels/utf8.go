package kernels

import "unicode/utf8"

// ValidUTF8 reports whether b is valid UTF-8.
func ValidUTF8(b []byte) bool {
	ok, _ := checkUTF8(b)
	return ok
}

// checkUTF8 also reports whether valid text is all ASCII. Text that is cut where characters start is valid
// exactly when each part is, and in valid text one starts among any four bytes.
func checkUTF8(b []byte) (ok, ascii bool) {
	for ascii = true; len(b) > 0; {
		end := min(len(b), stintBytes)
		for end < min(len(b), stintBytes+utf8.UTFMax) && !utf8.RuneStart(b[end]) {
			end++
		}
		valid, plain := checkUTF8Stint(b[:end])
		if !valid {
			return false, false
		}
		b, ascii = b[end:], ascii && plain
	}
	return true, ascii
}

func checkUTF8Stint(b []byte) (ok, ascii bool) {
	n := len(b)
	if asm.validUTF8 == nil || n < 64 {
		return walkUTF8(b)
	}
	// The assembly checks each byte against the three before it, which misses only a last character that is cut.
	ok, ascii = asm.validUTF8(lend(b))
	return ok && b[n-1] < 0xc0 && b[n-2] < 0xe0 && b[n-3] < 0xf0, ascii
}

// The states of a machine that reads UTF-8. Each is the place of six bits in a word of utf8Steps, and
// those hold the state after that byte. So a step is one shift, and no branch depends on the script.
const (
	utf8Invalid = 6 * iota
	utf8Between
	utf8NeedsOne
	utf8NeedsTwo
	utf8NeedsThree
	utf8AfterE0
	utf8AfterED
	utf8AfterF0
	utf8AfterF4
)

var utf8Steps = func() (steps [256]uint64) {
	for _, rule := range [][4]uint64{ // from, the least and the greatest byte, to: table 3-7 of the Unicode standard
		{utf8Between, 0x00, 0x7f, utf8Between},
		{utf8Between, 0xc2, 0xdf, utf8NeedsOne},
		{utf8Between, 0xe0, 0xe0, utf8AfterE0},
		{utf8Between, 0xe1, 0xec, utf8NeedsTwo},
		{utf8Between, 0xed, 0xed, utf8AfterED},
		{utf8Between, 0xee, 0xef, utf8NeedsTwo},
		{utf8Between, 0xf0, 0xf0, utf8AfterF0},
		{utf8Between, 0xf1, 0xf3, utf8NeedsThree},
		{utf8Between, 0xf4, 0xf4, utf8AfterF4},
		{utf8NeedsOne, 0x80, 0xbf, utf8Between},
		{utf8NeedsTwo, 0x80, 0xbf, utf8NeedsOne},
		{utf8NeedsThree, 0x80, 0xbf, utf8NeedsTwo},
		{utf8AfterE0, 0xa0, 0xbf, utf8NeedsOne},
		{utf8AfterED, 0x80, 0x9f, utf8NeedsOne},
		{utf8AfterF0, 0x90, 0xbf, utf8NeedsTwo},
		{utf8AfterF4, 0x80, 0x8f, utf8NeedsTwo},
	} {
		for c := rule[1]; c <= rule[2]; c++ {
			steps[c] |= rule[3] << rule[0]
		}
	}
	return steps
}()

func walkUTF8(b []byte) (ok, ascii bool) {
	const signs = 0x8080808080808080
	state, seen := uint64(utf8Between), uint64(0)
	for ; len(b) >= 64; b = b[64:] {
		w := (*[8]uint64)(as[uint64](b))
		high := (w[0] | w[1] | w[2] | w[3] | w[4] | w[5] | w[6] | w[7]) & signs
		if high == 0 && state&63 == utf8Between {
			continue
		}
		seen |= high
		for _, four := range (*[16][4]byte)(as[[4]byte](b)) {
			state = utf8Steps[four[0]] >> (state & 63)
			state = utf8Steps[four[1]] >> (state & 63)
			state = utf8Steps[four[2]] >> (state & 63)
			state = utf8Steps[four[3]] >> (state & 63)
		}
	}
	for _, c := range b {
		state, seen = utf8Steps[c]>>(state&63), seen|uint64(c)
	}
	return state&63 == utf8Between, seen&signs == 0
}

// ValidStrings reports whether each string between two neighbouring offsets into data is valid UTF-8.
// If the whole is valid, and no string starts on a continuation byte, then every cut falls between two characters.
func ValidStrings(data []byte, offsets []int32) bool {
	data = data[:offsets[len(offsets)-1]]
	ok, ascii := checkUTF8(data[offsets[0]:])
	if !ok || ascii {
		return ok
	}
	for _, offset := range offsets {
		if uint(offset) < uint(len(data)) && !utf8.RuneStart(data[offset]) {
			return false
		}
	}
	return true
}

// lengthSigns has the bits of a 4-byte length that ASCII does not.
const lengthSigns = 0x80808080

// ValidPlain reports whether each of the strings that PlainToViews made views of is valid UTF-8. data is
// exactly those strings, each after its length.
//
// A length whose bytes are all ASCII can neither begin nor continue a character, so a stretch that holds
// only such lengths is valid as a whole exactly when each string in it is. The other lengths are stepped over.
func ValidPlain(data, views []byte, lengthBits uint32) bool {
	from, at := 0, 0
	if lengthBits&lengthSigns != 0 {
		for _, view := range as[[2]uint64](views) {
			length := uint32(view[0])
			if length&lengthSigns != 0 {
				if !ValidUTF8(data[from:at]) {
					return false
				}
				from = at + 4
			}
			at += 4 + int(length)
		}
	}
	return ValidUTF8(data[from:])
}
