package kernels

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"testing"
	"unicode/utf8"
)

// BenchmarkKernels times each loop on a page's worth of values.
func BenchmarkKernels(b *testing.B) {
	const n = 1 << 15
	c, dst, bits := newTrial(b), make([]byte, 128*n), make([]uint64, Words(n)+1)
	noise, offsets := c.bytes(16*n), make([]int32, n+1)
	maskOf := func(density float64) []uint64 {
		return bitmapOf(generate(n, func(int) bool { return c.Float64() < density }))
	}
	codesBelow := func(entries int) []uint32 { return generate(n, func(int) uint32 { return uint32(c.IntN(entries)) }) }
	codes, few, valid, half := codesBelow(2500), codesBelow(7), maskOf(0.7), maskOf(0.5)
	verdicts := generate(2500, func(i int) byte { return noise[i] & 1 })
	time := func(name string, f func()) { measure(b, name, n, f) }

	time("Unpack32", func() { Unpack32(as[uint32](dst)[:n], noise, 12) })
	time("Unpack64", func() { Unpack64(as[uint64](dst)[:n], noise, 41) })
	time("PrefixSum32", func() { PrefixSum32(as[uint32](dst)[:n], 1, 0) })
	time("PrefixSum64", func() { PrefixSum64(as[uint64](dst)[:n], 1, 0) })
	time("Transpose8", func() { Transpose(dst[:8*n], noise, n, 8) })
	time("InRange8", func() { InRange(bits, noise[:8*n], 8, 0, 1<<63) })
	time("LookupBits/2500", func() { LookupBits(bits, verdicts, codes) })
	time("LookupBits/7", func() { LookupBits(bits, verdicts[:7], few) })
	time("CountBits", func() { CountBits(valid, 0, n) })
	time("CompressBits", func() { CompressBits(bits, half, valid) })
	time("ExpandBits", func() { ExpandBits(bits, half, valid) })
	time("Ranks", func() { Ranks(offsets, half, valid) })
	for _, width := range []int{4, 8, 16} {
		time(fmt.Sprint("Lookup", width), func() { Lookup(dst, noise, codes, width) })
		time(fmt.Sprint("Spread", width), func() { Spread(dst, noise, valid, n, width) })
		for _, density := range []float64{0.02, 0.5, 0.9} {
			mask := maskOf(density)
			present := codes[:CountBits(mask, 0, n)]
			time(fmt.Sprint("LookupSpread", width, "/", density), func() { LookupSpread(dst, noise, present, mask, n, width) })
			time(fmt.Sprint("LookupThenSpread", width, "/", density), func() {
				Lookup(dst, noise, present, width)
				Spread(dst, dst, mask, n, width)
			})
			time(fmt.Sprint("Compact", width, "/", density), func() { Compact(dst, noise[:n*width], mask, width) })
		}
	}

	shortRuns := func(bitWidth int) (src []byte) {
		for range n / 16 {
			groups := 1 + c.IntN(6)
			src = append(append(append(src, byte(groups<<1|1)), c.bytes(groups*bitWidth)...), byte(8+c.IntN(20))<<1, 1)
		}
		return src
	}
	narrow, wider := shortRuns(1), shortRuns(3)
	time("RunsToBits", func() { RunsToBits(bits, narrow, n) })
	time("RunsToBytes", func() { RunsToBytes(dst, n, wider, 3) })
	time("RunsToCodes", func() { RunsToCodes(as[uint32](dst)[:n], wider, 3) })

	for _, longest := range []int{8, 40} {
		var plain []byte
		for range n {
			length := 1 + c.IntN(longest)
			plain = append(binary.LittleEndian.AppendUint32(plain, uint32(length)), noise[:length]...)
		}
		views, buffers := make([]byte, n*viewSize), [][]byte{append(plain, noise[:64]...)}
		PlainToViews(views, plain, 0, 0)
		entries := IndexEntries(buffers[0][:len(plain)], make([]uint32, 2*2500))
		time(fmt.Sprint("PlainToViews/", longest), func() { PlainToViews(views, plain, 0, 0) })
		time(fmt.Sprint("ViewsToOffsets/", longest), func() { ViewsToOffsets(offsets, dst, views, buffers) })
		time(fmt.Sprint("PlainToOffsets/", longest), func() { PlainToOffsets(offsets, dst[:64*n], buffers[0][:len(plain)], 0, longest/2) })
		time(fmt.Sprint("Entries/", longest), func() {
			entries.Ends(offsets, codes)
			entries.Copy(dst, offsets, codes)
		})
	}
}

// BenchmarkValidUTF8 checks addresses of which one in 50 is not ASCII.
func BenchmarkValidUTF8(b *testing.B) {
	c := newTrial(b)
	text := bytes.Join(generate(20_000, func(i int) []byte {
		return fmt.Appendf(nil, "https://%s%d.example/a/rather/long/path", []string{"site", "münchen"}[c.IntN(50)/49], i)
	}), nil)
	if !utf8.Valid(text) {
		b.Fatal("the text is not valid")
	}
	measure(b, "urls", len(text), func() { ValidUTF8(text) })
}
