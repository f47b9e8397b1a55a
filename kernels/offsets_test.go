package kernels

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func plainOf(values [][]byte) (plain []byte) {
	for _, value := range values {
		plain = append(binary.LittleEndian.AppendUint32(plain, uint32(len(value))), value...)
	}
	return plain
}

func offsetsOf(first int, values [][]byte) []int32 {
	offsets := []int32{int32(first)}
	for i, value := range values {
		offsets = append(offsets, offsets[i]+int32(len(value)))
	}
	return offsets
}

// spared places b with exactly the spare capacity that the copying loops ask for.
func spared(c *trial, b []byte) []byte {
	return placed(c, append(slices.Clip(b), make([]byte, spareBytes)...))[:len(b)]
}

func TestPlainToOffsets(t *testing.T) {
	everyLength(t, 150, func(c *trial, n int) {
		values, first, usual := append(c.strings(n), c.bytes(c.IntN(2))), c.IntN(3), c.IntN(60)
		want := append(make([]byte, first), bytes.Join(values, nil)...)
		src, data, offsets := spared(c, plainOf(values)), spared(c, make([]byte, len(want))), dirty[int32](c, n+2)
		offsets[0] = int32(first)
		count, next := PlainToOffsets(offsets, data, src, 0, usual)
		equal(c, []any{n + 1, len(src), offsetsOf(first, values), want}, []any{count, next, offsets, data})

		last := len(plainOf(values[:n]))
		count, next = PlainToOffsets(offsets, data, src[:len(src)-1], 0, usual)
		equal(c, []int{n, last}, []int{count, next})
		if len(values[n]) > 0 {
			count, next = PlainToOffsets(offsets, data[:len(data)-1], src, 0, usual)
			equal(c, []int{n, last}, []int{count, next})
		}
		binary.LittleEndian.PutUint32(src[last:], math.MaxUint32-uint32(c.IntN(8)))
		count, _ = PlainToOffsets(offsets, data, src, 0, usual)
		equal(c, n, count)
	})
}

func TestPlainToOffsetsInPlace(t *testing.T) {
	everyLength(t, 150, func(c *trial, n int) {
		values := generate(n+1, func(int) []byte { return c.bytes(c.IntN([]int{1, 20, 70, 400}[c.IntN(4)])) })
		page, offsets, usual, cut := spared(c, plainOf(values)), make([]int32, n+2), c.IntN(200), c.IntN(n+1)
		count, next := PlainToOffsets(offsets[:cut+1], page, page, 0, usual)
		equal(c, cut, count)
		count, next = PlainToOffsets(offsets[cut:], page[:len(page)-1], page[:len(page)-1], next, usual)
		equal(c, n-cut, count)
		_, next = PlainToOffsets(offsets[n:], page, page, next, usual)
		equal(c, []any{len(page), offsetsOf(0, values), string(bytes.Join(values, nil))}, []any{next, offsets, string(page[:offsets[n+1]])})
	})
}

func entriesOf(c *trial, values [][]byte) *Entries {
	page, space := spared(c, plainOf(values)), make([]uint32, 2*len(values))
	if len(page) > 0 {
		require.Nil(c, IndexEntries(page[:len(page)-1], space))
		require.Nil(c, IndexEntries(page, make([]uint32, len(space)+2)))
	}
	return IndexEntries(page, space)
}

func TestEntries(t *testing.T) {
	everyLength(t, 200, func(c *trial, n int) {
		checkCodesWith(c, n, func(entries int, codes []uint32) (func() bool, func()) {
			longest, even := []int{0, 1, 1, 2, 3, 4, 5, 7, 8, 9, 16, 17, 32, 33, 64, 150}[c.IntN(16)], c.IntN(2) == 0
			values := generate(entries, func(int) []byte { return c.bytes(max(c.IntN(longest+1), longest*int(bit(even)))) })
			chosen := generate(n, func(i int) []byte { return values[codes[i]] })
			e, want := entriesOf(c, values), bytes.Join(chosen, nil)
			data, offsets := spared(c, make([]byte, len(want))), dirty[int32](c, n+1)
			if _, ok := e.OneLength(); ok {
				return func() bool { return e.CopyEven(data, codes) }, func() { equal(c, string(want), string(data)) }
			}
			equal(c, false, even)
			offsets[0] = 0
			return func() bool { return e.Ends(offsets, codes) }, func() {
				e.Copy(data, offsets, codes)
				equal(c, []any{offsetsOf(0, chosen), string(want)}, []any{offsets, string(data)})
			}
		})
	})
}

func TestStringsAreCopiedAcrossStints(t *testing.T) {
	implementations(func() {
		c := newTrial(t)
		values := generate(3000, func(int) []byte { return c.bytes(c.IntN(300)) })
		want, plain := bytes.Join(values, nil), spared(c, plainOf(values))
		require.Greater(t, len(want), 3*stintBytes)
		codes, views, e := generate(len(values), func(i int) uint32 { return uint32(i) }), make([]byte, len(values)*viewSize), entriesOf(c, values)
		PlainToViews(views, plain, 0, 0)
		for _, join := range []func([]int32, []byte){
			func(offsets []int32, data []byte) { PlainToOffsets(offsets, data, plain, 0, 150) },
			func(offsets []int32, data []byte) { ViewsToOffsets(offsets, data, views, [][]byte{plain}) },
			func(offsets []int32, data []byte) { e.Ends(offsets, codes); e.Copy(data, offsets, codes) },
		} {
			offsets, data := make([]int32, len(values)+1), spared(c, make([]byte, len(want)))
			join(offsets, data)
			equal(c, []any{offsetsOf(0, values), want}, []any{offsets, data})
		}
		count, next := PlainToOffsets(make([]int32, len(values)+1), make([]byte, len(want)/2, len(want)), plain, 0, 150)
		equal(c, len(plainOf(values[:count])), next)
		require.Greater(t, len(bytes.Join(values[:count+1], nil)), len(want)/2)
	})
}

func TestEntriesRefuseEndsThatWrap(t *testing.T) {
	e := entriesOf(newTrial(t), [][]byte{make([]byte, 1<<19), nil})
	codes := make([]uint32, 1<<13) // 4 GiB, which wraps to nothing
	require.False(t, e.Ends(make([]int32, len(codes)+1), codes))
	Fill(codes[1<<12-1:], 1)
	require.True(t, e.Ends(make([]int32, len(codes)+1), codes))
}

func TestMultiples(t *testing.T) {
	everyLength(t, 100, func(c *trial, n int) {
		got, step := dirty[int32](c, n), c.IntN(1000)
		Multiples(got, step)
		equal(c, generate(n, func(i int) int32 { return int32(i * step) }), got)
	})
}

func TestSpreadOffsetsAndWiden(t *testing.T) {
	everyLength(t, 300, func(c *trial, n int) {
		valid := c.flags(n)
		values := generate(n, func(i int) []byte { return make([]byte, c.IntN(5)*int(bit(valid[i]))) })
		offsets, wide, want := dirty[int32](c, n+1), dirty[int64](c, n+1), offsetsOf(0, values)
		copy(offsets, offsetsOf(0, kept(values, valid)))
		SpreadOffsets(offsets, bitmapOf(valid), n)
		equal(c, want, offsets)
		Widen(wide, offsets)
		equal(c, generate(n+1, func(i int) int64 { return int64(want[i]) }), wide)
	})
}
