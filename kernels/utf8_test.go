package kernels

import (
	"bytes"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

// text returns n characters, from the first kinds of these.
func (c *trial) text(n, kinds int) string {
	return strings.Join(generate(n, func(int) string { return []string{"a", "a", "ü", "€", "😀"}[c.IntN(kinds)] }), "")
}

func checkAgainstLibrary(t testing.TB, b []byte) {
	ok, ascii := checkUTF8(b)
	if ok != utf8.Valid(b) || ok && ascii != (utf8.RuneCount(b) == len(b)) {
		t.Fatalf("%s: %q", Implementation(), b)
	}
}

func TestValidUTF8(t *testing.T) {
	everyLength(t, 400, func(c *trial, n int) {
		text := c.text(n, 1+n%5)
		b := placed(c, []byte(text[:n]))
		checkAgainstLibrary(c, b)
		for i := range min(n, 100) {
			i = (n - 50 + i + 50*n) % n // the bytes near both ends
			b[i] = []byte{'a', 0x80, 0xc3, 0xe2, 0xf0}[c.IntN(5)]
			checkAgainstLibrary(c, b)
			b[i] = text[i]
		}
	})
}

// ASCII is skipped in long steps, which must miss nothing at their edges.
func TestValidUTF8AmongASCII(t *testing.T) {
	b := bytes.Repeat([]byte{'a'}, 1400)
	implementations(func() {
		for _, first := range []string{"aa", "ü"} {
			copy(b[40:], first)
			for at := 42; at < len(b); at++ {
				for _, odd := range []string{"\x80", "\xc3", "\xe2\x82", "\xf0\x9f\x98", "😀"} {
					copy(b[at:], odd)
					checkAgainstLibrary(t, b)
					copy(b[at:], "aaaa")
				}
			}
		}
	})
}

func TestValidUTF8AcrossStints(t *testing.T) {
	b := bytes.Repeat([]byte{'a'}, stintBytes+100)
	implementations(func() {
		for at := stintBytes - 6; at < stintBytes+6; at++ {
			for _, odd := range []string{"\x80", "\xc3", "\xf0\x9f\x98", "ü", "😀", "😀😀", "😀\x80", "\x80\x80\x80\x80\x80"} {
				copy(b[at:], odd)
				checkAgainstLibrary(t, b)
				copy(b[at:], "aaaaaaaa")
			}
		}
	})
}

func TestValidUTF8OnEveryPairOfBytes(t *testing.T) {
	b := bytes.Repeat([]byte{'a'}, 140)
	implementations(func() {
		for pair := range 1 << 16 {
			for _, rest := range []string{"aa", "\x80a", "\xbf\x80"} {
				copy(b[63+pair%4:], append([]byte{byte(pair >> 8), byte(pair)}, rest...))
				if utf8.Valid(b) != ValidUTF8(b) {
					t.Fatalf("%s: %q", Implementation(), b)
				}
				copy(b[63:], "aaaaaaaa")
			}
		}
	})
}

// Valid text is cut anywhere, so that it is only the cuts that can be at fault. Lengths such as 0x80 and
// 0xc3 would pass for the other half of a character that is cut.
func TestEachStringIsValidatedAlone(t *testing.T) {
	everyLength(t, 300, func(c *trial, n int) {
		text, values, offsets := []byte(c.text(n%7*200, 1+n%5)), [][]byte{}, []int32{0}
		for rest := text; len(rest) > 0; {
			length := min(len(rest), []int{0, 1, 20, 0x80, 0xa9, 0xc3, 300}[c.IntN(7)])
			for length < len(rest) && !utf8.RuneStart(rest[length]) && c.IntN(8) > 0 {
				length++
			}
			values, rest = append(values, rest[:length]), rest[length:]
			offsets = append(offsets, int32(len(text)-len(rest)))
		}
		want := !slices.ContainsFunc(values, func(value []byte) bool { return !utf8.Valid(value) })
		equal(c, want, ValidStrings(placed(c, text), offsets))

		plain, views := placed(c, plainOf(values)), make([]byte, len(values)*viewSize)
		_, lengthBits, _ := PlainToViews(views, plain, 0, 0)
		equal(c, want, ValidPlain(plain, views, lengthBits))
		equal(c, want, entriesOf(c, values).ValidUTF8())
	})
}
