package detect

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

// decode is the plain decoder. It gives fewer than n levels if the stream is bad.
func decode(runs []byte, bitWidth, n int) (levels []byte) {
	for len(levels) < n {
		header, size := binary.Uvarint(runs)
		if size <= 0 || header>>32 != 0 {
			break
		}
		count, body := int(header>>1), runs[size:]
		if header&1 == 0 {
			if len(body) == 0 || count > 0 && int(body[0]) >= 1<<bitWidth {
				break
			}
			levels, runs = append(levels, slices.Repeat(body[:1], min(count, n-len(levels)))...), body[1:]
			continue
		}
		body, runs = body[:min(len(body), count*bitWidth)], body[min(len(body), count*bitWidth):]
		for bit := 0; bit+bitWidth <= 8*len(body) && len(levels) < n; bit += bitWidth {
			var level byte
			for k := range bitWidth {
				level |= body[(bit+k)/8] >> ((bit + k) % 8) & 1 << k
			}
			levels = append(levels, level)
		}
	}
	return levels
}

func plainStride(levels []byte, depth byte) (first, period int, ok bool) {
	var at []int
	for i, level := range levels {
		if level <= depth {
			at = append(at, i)
		}
	}
	switch n := len(levels); len(at) {
	case 0:
		return n, n + 1, true
	case 1:
		return at[0], max(n-at[0], at[0]+1), true
	}
	first, period = at[0], at[1]-at[0]
	for i, level := range levels {
		if (level <= depth) != (i%period == first) {
			return 0, 0, false
		}
	}
	return first, period, true
}

// check holds both proofs to the plain decoder, and returns Stride's verdict.
func check(t testing.TB, runs []byte, bitWidth, n int, level byte) bool {
	levels := decode(runs, bitWidth, n)
	wantFirst, wantPeriod, want := plainStride(levels, level)
	first, period, ok := Stride(runs, bitWidth, n, level)
	if want = want && len(levels) == n; ok != want || ok && (first != wantFirst || period != wantPeriod) {
		t.Fatalf("Stride(%x, %d, %d, %d) = %d, %d, %t", runs, bitWidth, n, level, first, period, ok)
	}
	constant := int(level) < 1<<bitWidth && len(levels) == n && !slices.ContainsFunc(levels, func(l byte) bool { return l != level })
	if Constant(runs, bitWidth, n, level) != constant {
		t.Fatalf("Constant(%x, %d, %d, %d) is not %t", runs, bitWidth, n, level, constant)
	}
	return ok
}

// A writer is given the count of equal levels ahead. It returns how many to write as a repeated run, or zero to pack a group.
type writer struct {
	repeat     func(equal int) int
	mostGroups int
}

func (w writer) encode(levels []byte, bitWidth int) (runs []byte) {
	var packed []byte
	flush := func() {
		if len(packed) > 0 {
			runs, packed = append(binary.AppendUvarint(runs, uint64(len(packed)/bitWidth<<1|1)), packed...), nil
		}
	}
	for at, end := 0, 0; at < len(levels); {
		for end = max(end, at); end < len(levels) && levels[end] == levels[at]; {
			end++
		}
		if count := w.repeat(end - at); count > 0 {
			flush()
			runs, at = append(binary.AppendUvarint(runs, uint64(count<<1)), levels[at]), at+count
			continue
		}
		var group uint64
		for i, level := range levels[at:min(at+8, len(levels))] {
			group |= uint64(level) << (i * bitWidth)
		}
		packed, at = append(packed, binary.LittleEndian.AppendUint64(nil, group)[:bitWidth]...), at+8
		if len(packed) == w.mostGroups*bitWidth {
			flush()
		}
	}
	flush()
	return runs
}

var (
	usualWriter    = writer{func(equal int) int { return equal * min(equal/8, 1) }, 63}
	packingWriter  = writer{func(int) int { return 0 }, 1 << 30}
	repeatedWriter = writer{func(equal int) int { return equal }, 1}
)

func randomWriter(r *rand.Rand) writer {
	split := writer{func(equal int) int { return r.IntN(2) * r.IntN(equal+1) }, 1 + r.IntN(100)}
	return []writer{usualWriter, packingWriter, repeatedWriter, {packingWriter.repeat, 1 + r.IntN(40)}, split}[r.IntN(5)]
}

// lists returns the repetition levels of rows of one length.
func lists(length, rows int) []byte {
	return slices.Repeat(append([]byte{0}, slices.Repeat([]byte{1}, length-1)...), rows)
}

func TestStrideProvesEveryLengthAndNoticesOneOddRow(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for length := 1; length <= 1536; length++ {
		for range 1 + 400/length {
			rows, w := 4+r.IntN(20+3000/length), randomWriter(r)
			levels := lists(length, rows)[r.IntN(2)*r.IntN(length):]
			require.True(t, check(t, w.encode(levels, 1), 1, len(levels)-r.IntN(2)*r.IntN(length), 0))

			// Moving the start of one row leaves the totals as they were.
			start := len(levels) - length*(1+r.IntN(rows-2))
			if levels[start] = 1; length > 1 {
				levels[start+1] = 0
			}
			require.False(t, check(t, w.encode(levels, 1), 1, len(levels), 0), length)
		}
	}
}

func TestProofsMatchAPlainDecoder(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 2))
	for range 8000 {
		bitWidth, inner, outer, start := 1+r.IntN(8), 1+r.IntN(1+r.IntN(40)), 1+r.IntN(5), r.IntN(50)
		top := byte(r.IntN(1 << bitWidth))
		depth, levels := top-min(top, byte(r.IntN(3))), make([]byte, r.IntN(1+r.IntN(2000)))
		for i := range levels { // a matrix, or a constant
			if levels[i] = top; (start+i)%inner == 0 {
				levels[i] = depth * byte(min(1, (start+i)%(inner*outer)))
			}
		}
		if len(levels) > 0 && r.IntN(2) == 0 {
			levels[r.IntN(len(levels))] = byte(r.IntN(1 << bitWidth))
		}
		runs := randomWriter(r).encode(levels, bitWidth)
		if len(runs) > 0 && r.IntN(4) == 0 {
			runs[r.IntN(len(runs))] = byte(r.Uint32())
			runs = runs[:len(runs)-r.IntN(2)]
		}
		for _, level := range []byte{0, depth, top, 255} {
			check(t, runs, bitWidth, len(levels), level)
		}
	}
}

func TestProofsDoNotAllocate(t *testing.T) {
	runs := usualWriter.encode(lists(13, 1000), 1)
	require.Zero(t, testing.AllocsPerRun(10, func() {
		Stride(runs, 1, 13_000, 0)
		Constant(runs, 1, 13_000, 1)
	}))
}

func FuzzProofs(f *testing.F) {
	for _, length := range []int{1, 3, 8, 11, 15, 768} {
		f.Add(usualWriter.encode(lists(length, 40), 1), byte(0), uint16(40*length), byte(0), byte(0))
		f.Add(packingWriter.encode(lists(length, 40), 2), byte(1), uint16(80*length), byte(0), byte(1))
	}
	f.Fuzz(func(t *testing.T, runs []byte, bitWidth byte, n uint16, level, repeats byte) {
		check(t, slices.Repeat(runs, 1+int(repeats%16)), 1+int(bitWidth%8), int(n), level)
	})
}

// BenchmarkStride times a page of about 1 MiB of floats, beside a copy of those floats. In the worst
// case only the last list differs, so that the whole stream is examined in vain.
func BenchmarkStride(b *testing.B) {
	const values = 1 << 18
	b.Run("copy", func(b *testing.B) {
		from, to := slices.Repeat([]float32{1}, values), make([]float32, values)
		for b.Loop() {
			copy(to, from)
		}
	})
	for _, length := range []int{3, 15, 768} {
		uniform := lists(length, values/length)
		for name, levels := range map[string][]byte{"uniform": uniform, "worst": append(slices.Clone(uniform), 1)} {
			runs := usualWriter.encode(levels, 1)
			b.Run(fmt.Sprint(name, "/", length), func(b *testing.B) {
				for b.Loop() {
					Stride(runs, 1, len(levels), 0)
				}
			})
		}
	}
}
