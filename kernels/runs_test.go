package kernels

import (
	"encoding/binary"
	"slices"
	"testing"
)

// randomRuns encodes at least n values, in runs of random kinds and lengths, some of them empty.
func randomRuns(c *trial, n, bitWidth int) (src []byte) {
	longest := []int{3, 20, 100, 3000, 30_000}[c.IntN(5)]
	for done := 0; done < n; {
		count := c.IntN(longest)
		if c.IntN(2) == 0 {
			groups := (count + 7) / 8
			src = append(binary.AppendUvarint(src, uint64(groups<<1|1)), c.bytes(groups*bitWidth)...)
			count = groups * 8
		} else {
			value := binary.LittleEndian.AppendUint64(nil, c.Uint64()&low(bitWidth))
			src = append(binary.AppendUvarint(src, uint64(count<<1)), value[:(bitWidth+7)/8]...)
		}
		done += count
	}
	return src
}

// plainRuns decodes up to n values bit by bit. wholeRuns maps the bytes used to the values so far, after each whole run.
func plainRuns(src []byte, n, bitWidth int) (values []uint32, wholeRuns map[int]int) {
	wholeRuns = map[int]int{0: 0}
	for at := 0; at < len(src); {
		header, size := binary.Uvarint(src[at:])
		if at += size; size <= 0 || header>>32 != 0 {
			break
		}
		count, bits, step := int(header>>1), (bitWidth+7)&^7, 0
		size = bits / 8
		if header&1 == 1 {
			count, bits, step, size = 8*count, bitWidth, bitWidth, count*bitWidth
		}
		for i := range count {
			if len(values) == n || i*step+bits > 8*(len(src)-at) {
				return values, wholeRuns
			}
			var value uint32
			for k := range bits {
				value |= uint32(src[at+(i*step+k)/8]>>((i*step+k)%8)&1) << k
			}
			values = append(values, value)
		}
		if at += size; at <= len(src) {
			wholeRuns[at] = len(values)
		}
	}
	return values, wholeRuns
}

// checkRuns holds each decoder that takes this bit width to plainRuns.
func checkRuns(c *trial, stream []byte, n, bitWidth int) {
	want, wholeRuns := plainRuns(stream, n, bitWidth)
	top := slices.Max(append([]uint32{0}, want...))
	c.run(func() {
		src, codes := placed(c, stream), dirty[uint32](c, n)
		values, used := RunsToCodes(codes, src, bitWidth)
		for at := range wholeRuns {
			if at > used {
				c.Fatalf("stopped at %d, before the whole run that ends at %d", used, at)
			}
		}
		equal(c, wholeRuns[used], values)
		equal(c, true, slices.Equal(want[:values], codes[:values]))
		values, used = SkipRuns(src, bitWidth, n)
		equal(c, wholeRuns[used], values)

		if bitWidth >= 1 && bitWidth <= 8 {
			levels := dirty[byte](c, n+64)
			largest, ok := RunsToBytes(levels, n, src, bitWidth)
			if equal(c, len(want) == n, ok); ok {
				equal(c, generate(n, func(i int) byte { return byte(want[i]) }), levels[:n])
				equal(c, byte(top), largest)
			}
		}
		if bitWidth == 1 {
			bits := dirty[uint64](c, Words(n)+1)
			ok := RunsToBits(bits, src, n)
			if equal(c, len(want) == n && top <= 1, ok); ok {
				equal(c, bitmapOf(generate(n, func(i int) bool { return want[i] == 1 })), bits[:Words(n)])
			}
		}
	})
}

func TestRuns(t *testing.T) {
	c := newTrial(t)
	for n := range 1200 {
		bitWidth := []int{1, 1 + c.IntN(8), c.IntN(33)}[n%3]
		if n%100 < 3 {
			n *= 30
		}
		src := randomRuns(c, n, bitWidth)
		checkRuns(c, src, n, bitWidth)
		if len(src) > 0 {
			checkRuns(c, src[:len(src)-1-c.IntN(min(len(src), 8))], n, bitWidth)
			src[c.IntN(len(src))] = byte(c.Uint32())
			checkRuns(c, src, n, bitWidth)
		}
	}
}

func FuzzRuns(f *testing.F) {
	c := newTrial(f)
	for _, bitWidth := range []int{0, 1, 1, 1, 2, 3, 8, 12, 25, 32} {
		f.Add(randomRuns(c, 3000, bitWidth), uint16(3000), byte(bitWidth))
	}
	f.Fuzz(func(t *testing.T, src []byte, n uint16, bitWidth byte) {
		c.TB = t
		checkRuns(c, src[:min(len(src), regionSize/2)], int(n), int(bitWidth%33))
	})
}

func TestSkipRunsTakesOrdinaryRuns(t *testing.T) {
	values, used := SkipRuns([]byte{1<<1 | 1, 0, 0, 0, 0x80, 2, 7, 5 << 1, 1, 0, 0}, 3, 140)
	equal(newTrial(t), []int{8 + 128, 7}, []int{values, used})
}
