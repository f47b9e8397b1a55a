package kernels

import "bytes"

// Index is bytes.Index, but quicker on long text. That looks for the needle's first byte, which in text is
// everywhere. A place is worth comparing only if the last byte agrees too, and the assembly tests 32 at a time.
func Index(text, needle []byte) int {
	const vector = 32
	last, from := len(needle)-1, 0
	// Where so many places agree that comparing them costs more than the search, the library does better.
	for compared := 0; asm.findPair != nil && last > 0 && len(text)-from >= last+vector && compared <= from+8*vector; compared += last + vector {
		from += asm.findPair(text[from:], last, int(needle[0]), int(needle[last]))
		if from+last == len(text) {
			return -1
		}
		if bytes.HasPrefix(text[from:], needle) {
			return from
		}
		from++
	}
	if at := bytes.Index(text[from:], needle); at >= 0 {
		return from + at
	}
	return -1
}
