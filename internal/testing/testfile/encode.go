package testfile

import (
	"encoding/binary"
	"math/bits"
	"math/rand/v2"
	"slices"

	"github.com/chevron/chevron/thriftgen"
)

// pack writes each value's low bits, from the low bit of each byte.
func pack(values []uint64, width int) []byte {
	out := make([]byte, (len(values)*width+7)/8)
	for i, v := range values {
		for b := range width {
			at := i*width + b
			out[at/8] |= byte(v>>b&1) << (at % 8)
		}
	}
	return out
}

// packFromHighBit is the BIT_PACKED encoding.
func packFromHighBit(values []uint64, width int) []byte {
	out := make([]byte, (len(values)*width+7)/8)
	for i, v := range values {
		for b := range width {
			at := i*width + b
			out[at/8] |= byte(v>>(width-1-b)&1) << (7 - at%8)
		}
	}
	return out
}

func repeats(values []uint64, most int) int {
	n := 1
	for n < min(len(values), most) && values[n] == values[0] {
		n++
	}
	return n
}

// Runs encodes values in the RLE/bit-packed hybrid, with no length prefix. With a nil r it splits
// them as most writers do. Otherwise it splits them anywhere, and pads the last run with noise.
func Runs(values []uint64, width int, r *rand.Rand) []byte { return runs(values, width, r, true) }

func runs(values []uint64, width int, r *rand.Rand, padded bool) []byte {
	var out []byte
	for len(values) > 0 {
		n, packed := nextRun(values, r)
		if !packed {
			out = binary.AppendUvarint(out, uint64(n)<<1)
			out = append(out, le.AppendUint64(nil, values[0])[:(width+7)/8]...)
			values = values[n:]
			continue
		}
		run := slices.Clone(values[:min(n, len(values))])
		values = values[len(run):]
		out = binary.AppendUvarint(out, uint64(len(run)+7)/8<<1|1)
		for padded && len(run)%8 != 0 {
			run = append(run, noise(r))
		}
		out = append(out, pack(run, width)...)
	}
	return out
}

func nextRun(values []uint64, r *rand.Rand) (n int, packed bool) {
	if r != nil {
		most := 1 + r.IntN(1<<r.IntN(10))
		if r.IntN(2) == 0 {
			return repeats(values, most), false
		}
		return (most + 7) &^ 7, true
	}
	if n = repeats(values, len(values)); n >= 8 || n == len(values) {
		return n, false
	}
	for n = 8; n < min(len(values), 504) && repeats(values[n:], 8) < 8; {
		n += 8
	}
	return n, true
}

func noise(r *rand.Rand) uint64 {
	if r == nil {
		return 0
	}
	return r.Uint64()
}

// Deltas encodes DELTA_BINARY_PACKED, with differences that wrap at size bits. With a random source
// it picks the block's shape, and fills padding and unused widths with noise.
func Deltas(values []int64, size int, r *rand.Rand) []byte {
	blockSize, miniblocks := 128, 4
	if r != nil {
		blockSize, miniblocks = 128<<r.IntN(4), 1<<r.IntN(3)
	}
	out := binary.AppendUvarint(nil, uint64(blockSize))
	out = binary.AppendUvarint(out, uint64(miniblocks))
	out = binary.AppendUvarint(out, uint64(len(values)))
	if len(values) == 0 {
		return append(out, 0)
	}
	out = binary.AppendVarint(out, values[0])
	deltas := make([]int64, len(values)-1)
	for i := range deltas {
		deltas[i] = (values[i+1] - values[i]) << (64 - size) >> (64 - size)
	}
	for block := range slices.Chunk(deltas, blockSize) {
		least := slices.Min(block)
		var widths, bodies []byte
		for miniblock := range slices.Chunk(block, blockSize/miniblocks) {
			var above []uint64
			for _, delta := range miniblock {
				above = append(above, uint64(delta-least))
			}
			width := bits.Len64(slices.Max(above))
			for len(above) < blockSize/miniblocks {
				above = append(above, noise(r))
			}
			widths, bodies = append(widths, byte(width)), append(bodies, pack(above, width)...)
		}
		for len(widths) < miniblocks {
			widths = append(widths, byte(noise(r)))
		}
		out = append(append(binary.AppendVarint(out, least), widths...), bodies...)
	}
	return out
}

func withLength(data []byte) []byte { return append(le.AppendUint32(nil, uint32(len(data))), data...) }

func each[From, To any](in []From, f func(From) To) []To {
	out := make([]To, len(in))
	for i, v := range in {
		out[i] = f(v)
	}
	return out
}

func firstByte(v []byte) uint64 { return uint64(v[0]) }

func (l *leaf) plain(values [][]byte) []byte {
	switch *l.Type {
	case thriftgen.Type_BOOLEAN:
		return pack(each(values, firstByte), 1)
	case thriftgen.Type_BYTE_ARRAY:
		values = each(values, withLength)
	default:
	}
	return slices.Concat(values...)
}

func (c *chunk) runs(values []uint64, width int) []byte {
	return runs(values, width, c.Random, !c.UnpaddedRuns)
}

func (c *chunk) encode(encoding thriftgen.Encoding, values [][]byte) []byte {
	switch encoding {
	case thriftgen.Encoding_PLAIN_DICTIONARY, thriftgen.Encoding_RLE_DICTIONARY:
		codes := each(values, func(v []byte) uint64 { return c.codes[string(v)] })
		width := max(bits.Len(uint(max(len(c.codes)-1, 0))), c.CodeBits)
		return append([]byte{byte(width)}, c.runs(codes, width)...)
	case thriftgen.Encoding_RLE:
		return withLength(c.runs(each(values, firstByte), 1))
	case thriftgen.Encoding_DELTA_BINARY_PACKED:
		if c.WideDeltas {
			return Deltas(each(values, signed), 64, c.Random)
		}
		return Deltas(each(values, signed), 8*c.width(), c.Random)
	case thriftgen.Encoding_DELTA_LENGTH_BYTE_ARRAY:
		return c.lengthsFirst(values)
	case thriftgen.Encoding_DELTA_BYTE_ARRAY:
		return c.sharePrefixes(values)
	case thriftgen.Encoding_BYTE_STREAM_SPLIT:
		var out []byte
		for k := range c.width() {
			out = append(out, each(values, func(v []byte) byte { return v[k] })...)
		}
		return out
	default:
		return c.plain(values)
	}
}

func (c *chunk) lengthsFirst(values [][]byte) []byte {
	lengths := each(values, func(v []byte) int64 { return int64(len(v)) })
	return append(Deltas(lengths, 32, c.Random), slices.Concat(values...)...)
}

func (c *chunk) sharePrefixes(values [][]byte) []byte {
	if !c.CarryPrefixes {
		c.previous = nil
	}
	var prefixes []int64
	suffixes := each(values, func(v []byte) []byte {
		n := 0
		for n < min(len(v), len(c.previous)) && v[n] == c.previous[n] {
			n++
		}
		prefixes, c.previous = append(prefixes, int64(n)), v
		return v[n:]
	})
	return append(Deltas(prefixes, 32, c.Random), c.lengthsFirst(suffixes)...)
}

// Encodings returns every encoding that the format allows for a type's values.
func Encodings(physical thriftgen.Type) []thriftgen.Encoding {
	const (
		delta  = thriftgen.Encoding_DELTA_BINARY_PACKED
		split  = thriftgen.Encoding_BYTE_STREAM_SPLIT
		prefix = thriftgen.Encoding_DELTA_BYTE_ARRAY
	)
	if physical == thriftgen.Type_BOOLEAN {
		return []thriftgen.Encoding{thriftgen.Encoding_PLAIN, thriftgen.Encoding_RLE}
	}
	return append([]thriftgen.Encoding{
		thriftgen.Encoding_PLAIN, thriftgen.Encoding_RLE_DICTIONARY, thriftgen.Encoding_PLAIN_DICTIONARY,
	}, map[thriftgen.Type][]thriftgen.Encoding{
		thriftgen.Type_INT32:                {delta, split},
		thriftgen.Type_INT64:                {delta, split},
		thriftgen.Type_FLOAT:                {split},
		thriftgen.Type_DOUBLE:               {split},
		thriftgen.Type_BYTE_ARRAY:           {thriftgen.Encoding_DELTA_LENGTH_BYTE_ARRAY, prefix},
		thriftgen.Type_FIXED_LEN_BYTE_ARRAY: {prefix, split},
	}[physical]...)
}
