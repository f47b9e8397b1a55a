package kernels

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"

	"testing"
)

func (c *trial) strings(n int) [][]byte {
	longest := []int{1, 14, 17, 33, 65, 140, 300}[c.IntN(7)]
	return generate(n, func(int) []byte {
		if c.IntN(50) == 0 {
			return c.bytes(c.IntN(200))
		}
		return c.bytes(c.IntN(longest))
	})
}

func appendView(views, value []byte, buffer, offset int) []byte {
	views = binary.LittleEndian.AppendUint32(views, uint32(len(value)))
	if len(value) <= maxInline {
		return append(append(views, value...), make([]byte, maxInline-len(value))...)
	}
	return binary.LittleEndian.AppendUint64(append(views, value[:4]...), uint64(offset<<32|buffer))
}

func TestPlainToViews(t *testing.T) {
	everyLength(t, 100, func(c *trial, n int) {
		start, wantBits, want, lengthsAt := c.IntN(5), uint32(0), []byte{}, []int{}
		data := c.bytes(start)
		for _, value := range c.strings(n) {
			lengthsAt = append(lengthsAt, len(data))
			want, wantBits = appendView(want, value, 7, len(data)+4), wantBits|uint32(len(value))
			data = append(binary.LittleEndian.AppendUint32(data, uint32(len(value))), value...)
		}
		views, data := dirty[byte](c, n*viewSize), placed(c, data)
		next, lengthBits, ok := PlainToViews(views, data, start, 7)
		equal(c, []any{len(data), wantBits, true, want}, []any{next, lengthBits, ok, views})
		if n > 0 {
			_, _, ok = PlainToViews(views, data[:len(data)-1], start, 7)
			equal(c, false, ok)
			binary.LittleEndian.PutUint32(data[lengthsAt[c.IntN(n)]:], math.MaxUint32-uint32(c.IntN(8)))
			_, _, ok = PlainToViews(views, data, start, 7)
			equal(c, false, ok)
		}
	})
}

func TestLengthsToViews(t *testing.T) {
	everyLength(t, 100, func(c *trial, n int) {
		start, want, lengths := c.IntN(5), []byte{}, dirty[uint32](c, n)
		data := c.bytes(start)
		for i, value := range c.strings(n) {
			want, data, lengths[i] = appendView(want, value, 7, len(data)), append(data, value...), uint32(len(value))
		}
		views, data := dirty[byte](c, n*viewSize), placed(c, data)
		next, ok := LengthsToViews(views, data, start, lengths, 7)
		equal(c, []any{len(data), true, want}, []any{next, ok, views})
		if n > 0 {
			lengths[c.IntN(n)] += []uint32{1, 1 << 31}[c.IntN(2)]
			_, ok = LengthsToViews(views, data, start, lengths, 7)
			equal(c, false, ok)
		}
	})
}

func TestViewsToOffsets(t *testing.T) {
	everyLength(t, 150, func(c *trial, n int) {
		values, buffers, views, wantOffsets := c.strings(n), make([][]byte, 2), []byte{}, []int32{0}
		for i, value := range values {
			k := c.IntN(2)
			views, buffers[k] = appendView(views, value, k, len(buffers[k])), append(buffers[k], value...)
			wantOffsets = append(wantOffsets, wantOffsets[i]+int32(len(value)))
		}
		for k, buffer := range buffers {
			buffers[k] = placed(c, append(buffer, make([]byte, 64)...))[:len(buffer)]
		}
		if !slices.ContainsFunc(values, func(value []byte) bool { return len(value) > maxInline }) {
			buffers = nil
		}
		want, views := bytes.Join(values, nil), placed(c, views)
		equal(c, int64(len(want)), ViewBytes(views))
		offsets, data := dirty[int32](c, n+1), dirty[byte](c, len(want)+64)[:len(want)]
		offsets[0] = 0
		ViewsToOffsets(offsets, data, views, buffers)
		equal(c, wantOffsets, offsets)
		equal(c, string(want), string(data))
	})
}

func TestJoinPrefixes(t *testing.T) {
	everyLength(t, 150, func(c *trial, n int) {
		first, suffixes, prefixLens, suffixLens := c.bytes(c.IntN(150)), c.strings(n), dirty[uint32](c, n), dirty[uint32](c, n)
		last, want := first, append([]byte{1}, first...)
		for i, suffix := range suffixes {
			prefix := min(len(last), c.IntN(2*len(last)+1), 300)
			last = slices.Concat(last[:prefix], suffix)
			if len(want) > regionSize/2 {
				last, prefix, suffixes[i] = nil, 0, nil
			}
			want, prefixLens[i], suffixLens[i] = append(want, last...), uint32(prefix), uint32(len(suffixes[i]))
		}
		dst := dirty[byte](c, len(want)+64)
		JoinPrefixes(dst, copy(dst, want[:1+len(first)]), len(first), placed(c, bytes.Join(suffixes, nil)), prefixLens, suffixLens)
		equal(c, want, dst[:len(want)])
	})
}
