package write

import (
	"encoding/binary"
	"math/bits"
	"slices"

	tg "github.com/chevron/chevron/thriftgen"
)

// encoded is a page's values in one encoding. Its parts, end to end, differ in their byte
// frequencies, so each compresses best with an entropy table of its own.
type encoded struct {
	encoding tg.Encoding
	parts    [][]byte
}

// encodings returns the encodings worth trying for PLAIN values. Integers are never split into
// byte streams, which DuckDB cannot read.
func (l *leaf) encodings(plain []byte, count int) []encoded {
	all := []encoded{{tg.Encoding_PLAIN, [][]byte{plain}}}
	if count < 16 {
		return all
	}
	switch l.element.GetType() {
	case tg.Type_FLOAT, tg.Type_DOUBLE:
		return append(all, encoded{tg.Encoding_BYTE_STREAM_SPLIT, byteStreams(plain, l.width())})
	case tg.Type_INT32, tg.Type_INT64:
		values := make([]int64, count)
		for i, width := 0, l.width(); i < count; i++ {
			values[i] = integerOf(plain[i*width:][:width], true)
		}
		return append(all, encoded{tg.Encoding_DELTA_BINARY_PACKED, [][]byte{appendDeltas(nil, values, 8*l.width())}})
	case tg.Type_BYTE_ARRAY:
		lengths, text := make([]int64, count), make([]byte, 0, len(plain))
		for i := range lengths {
			lengths[i] = int64(binary.LittleEndian.Uint32(plain))
			text, plain = append(text, plain[4:4+lengths[i]]...), plain[4+lengths[i]:]
		}
		return append(all, encoded{tg.Encoding_DELTA_LENGTH_BYTE_ARRAY, [][]byte{appendDeltas(nil, lengths, 32), text}})
	default:
		return all
	}
}

func byteStreams(plain []byte, width int) [][]byte {
	streams := make([][]byte, width)
	for k := range streams {
		streams[k] = make([]byte, len(plain)/width)
		for i := range streams[k] {
			streams[k][i] = plain[i*width+k]
		}
	}
	return streams
}

// appendDeltas writes DELTA_BINARY_PACKED. Differences wrap at the values' size in bits.
func appendDeltas(out []byte, values []int64, size int) []byte {
	const blockValues, miniblocks = 128, 4
	for _, n := range []int{blockValues, miniblocks, len(values)} {
		out = binary.AppendUvarint(out, uint64(n))
	}
	out = binary.AppendVarint(out, values[0])
	deltas := make([]int64, len(values)-1)
	for i := range deltas {
		deltas[i] = (values[i+1] - values[i]) << (64 - size) >> (64 - size)
	}
	for block := range slices.Chunk(deltas, blockValues) {
		least := slices.Min(block)
		out = binary.AppendVarint(out, least)
		widthAt := len(out)
		out = append(out, make([]byte, miniblocks)...)
		for miniblock := range slices.Chunk(block, blockValues/miniblocks) {
			var above [blockValues / miniblocks]uint64
			var all uint64
			for i, delta := range miniblock {
				above[i] = uint64(delta - least)
				all |= above[i]
			}
			out[widthAt] = byte(bits.Len64(all))
			out = appendPacked(out, above[:], bits.Len64(all))
			widthAt++
		}
	}
	return out
}

// appendPacked packs a multiple of eight values, lowest bit first.
func appendPacked[T byte | uint64](out []byte, values []T, width int) []byte {
	var word uint64
	used := 0
	for _, v := range values {
		word |= uint64(v) << used
		if used += width; used >= 64 {
			out = binary.LittleEndian.AppendUint64(out, word)
			used -= 64
			word = uint64(v) >> (width - used)
		}
	}
	return binary.LittleEndian.AppendUint64(out, word)[:len(out)+used/8]
}

// appendLevels writes levels as runs. Only long repeats get a run of their own: short runs save
// nothing once compressed, and are slow to decode.
func appendLevels(out, levels []byte, maxLevel int) []byte {
	const longRepeat = 64
	width := bits.Len(uint(maxLevel))
	repeats := func(at, most int) (n int) {
		for n < most && at+n < len(levels) && levels[at+n] == levels[at] {
			n++
		}
		return n
	}
	for len(levels) > 0 && width > 0 {
		n := repeats(0, len(levels))
		if n >= longRepeat || n == len(levels) {
			out = append(binary.AppendUvarint(out, uint64(n)<<1), levels[0])
			levels = levels[n:]
			continue
		}
		for n = 8; n < len(levels) && repeats(n, longRepeat) < longRepeat; {
			n += 8
		}
		padded := make([]byte, n)
		levels = levels[copy(padded, levels):]
		out = appendPacked(binary.AppendUvarint(out, uint64(n/8)<<1|1), padded, width)
	}
	return out
}
