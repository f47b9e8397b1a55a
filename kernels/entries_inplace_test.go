package kernels

import (
	"bytes"
	"encoding/binary"
	"slices"
	"testing"
	"unicode/utf8"
)

func TestJoinInPlace(t *testing.T) {
	everyLength(t, 60, func(c *trial, n int) {
		var entries [][]byte
		var page, want []byte
		codes := generate(n, func(int) uint32 {
			code := len(entries)
			if code > 0 && c.IntN(4) == 0 {
				code = c.IntN(code)
			} else {
				entries = append(entries, bytes.ToValidUTF8(c.bytes(c.IntN(1<<c.IntN(7))), []byte("é")))
				if c.IntN(n) == 0 {
					entries[code] = append(entries[code], 0xc3)
				}
				page = append(binary.LittleEndian.AppendUint32(page, uint32(len(entries[code]))), entries[code]...)
			}
			want = append(want, entries[code]...)
			return uint32(code)
		})
		room := placed(c, slices.Concat(page, make([]byte, max(len(want)-len(page), 0)+spareBytes)))
		e, offsets := IndexEntries(room[:len(page):len(room)], make([]uint32, 2*len(entries))), make([]int32, n+1)
		equal(c, true, e.Ends(offsets, codes) && e.FitInPlace(offsets, codes))
		if len(entries) > 1 {
			equal(c, false, e.FitInPlace(offsets, codes[:1]))
			equal(c, false, e.FitInPlace(offsets, slices.Concat([]uint32{1}, codes[1:])))
			equal(c, false, e.FitInPlace(append(offsets[:n:n], int32(len(room)-spareBytes+1)), codes))
		}
		data, valid := e.JoinInPlace(offsets, codes, n%3 > 0)
		equal(c, string(want), string(data))
		equal(c, n%3 == 0 || !slices.ContainsFunc(entries, func(entry []byte) bool { return !utf8.Valid(entry) }), valid)
	})
}
