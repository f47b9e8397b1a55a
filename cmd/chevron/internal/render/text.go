// Package render prints Arrow data for people and for other programs: as a table, CSV or JSON Lines.
package render

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// commandsTerminal reports whether a terminal would act on r, or reorder the text around it, and not show it.
func commandsTerminal(r rune) bool {
	if r < utf8.RuneSelf {
		return r < ' ' || r == 0x7f
	}
	return unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// Escape returns s with control characters and invalid UTF-8 spelled as in Go, for a terminal.
func Escape(s string) string {
	if utf8.ValidString(s) && !strings.ContainsFunc(s, commandsTerminal) {
		return s
	}
	var out strings.Builder
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		if commandsTerminal(r) || r == utf8.RuneError && size == 1 {
			quoted := strconv.Quote(s[:size])
			out.WriteString(quoted[1 : len(quoted)-1])
		} else {
			out.WriteString(s[:size])
		}
		s = s[size:]
	}
	return out.String()
}

// appendQuoted appends s as a JSON string. It escapes more than encoding/json does, all that
// commandsTerminal names, so that the text is both exact and safe to show.
func appendQuoted(dst []byte, s string) []byte {
	dst = append(dst, '"')
	for _, r := range s {
		switch {
		case r == '"' || r == '\\':
			dst = append(dst, '\\', byte(r))
		case !commandsTerminal(r):
			dst = utf8.AppendRune(dst, r)
		case r == '\n':
			dst = append(dst, `\n`...)
		case r == '\t':
			dst = append(dst, `\t`...)
		default:
			dst = fmt.Appendf(dst, `\u%04x`, r)
		}
	}
	return append(dst, '"')
}

// appendBinary appends printable ASCII as it is, and other bytes and the backslash as \xNN.
func appendBinary(dst, b []byte) []byte {
	const digits = "0123456789abcdef"
	for _, c := range b {
		if c < ' ' || c > '~' || c == '\\' {
			dst = append(dst, '\\', 'x', digits[c>>4], digits[c&15])
		} else {
			dst = append(dst, c)
		}
	}
	return dst
}
