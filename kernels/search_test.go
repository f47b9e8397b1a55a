package kernels

import (
	"bytes"
	"testing"
)

func TestIndex(t *testing.T) {
	everyLength(t, 400, func(c *trial, n int) {
		letters := []int{2, 3, 26}[c.IntN(3)]
		word := func(n int) []byte { return generate(n, func(int) byte { return byte(0x7e + c.IntN(letters)) }) }
		text := placed(c, word(n))
		from := c.IntN(n + 1)
		for _, needle := range [][]byte{word(c.IntN(12)), word(40), text[from:][:c.IntN(n-from+1)], text[max(n-7, 0):]} {
			equal(c, bytes.Index(text, needle), Index(text, needle))
		}
	})
}
