package page

import (
	"encoding/binary"
	"math/bits"

	"github.com/chevron/chevron/internal/base/pool"
	"github.com/chevron/chevron/internal/format/codec"
	"github.com/chevron/chevron/thriftgen"
)

// Snappy stores what it cannot compress as literals, which need no second buffer.
//
// A block is its output's length as a varint, then elements. A literal's tag has the low bits 00 and
// above them its length less one, or 60 to 63 for such a length in the next 1 to 4 bytes. Most encoders
// end a literal every 64 KiB, so that its tag takes usualTag bytes.
const (
	usualTag   = 3
	longestTag = 5
	fragment   = 64 << 10
)

func varintSize(n int) int { return (bits.Len(uint(n)|1) + 6) / 7 }

// valuesEnd returns where in its stored body a page's values will end, if they can stay there.
// Only a Snappy page that grew by more than one tag is expected to have several literals.
func (s *Source) valuesEnd(h *Header) int {
	prefix := varintSize(h.UncompressedSize - h.repBytes - h.defBytes)
	if s.Codec == thriftgen.CompressionCodec_SNAPPY && s.Cipher == nil && !h.uncompressed &&
		h.CompressedSize > h.UncompressedSize+prefix+longestTag && s.headroom(h) < 0 {
		return h.UncompressedSize + prefix + usualTag
	}
	return h.CompressedSize
}

// literal returns the literal that elements starts with and what follows it, or nil for anything else.
func literal(elements []byte) (text, rest []byte) {
	if start, end := literalBounds(elements); 0 < end && end <= len(elements) {
		return elements[start:end], elements[end:]
	}
	return nil, nil
}

// literalBounds returns where the text of that literal starts and ends, by its tag alone, or zeros.
func literalBounds(elements []byte) (start, end int) {
	if len(elements) == 0 || elements[0]&3 != 0 {
		return 0, 0
	}
	length, tag := int(elements[0]>>2), 1
	if length >= 60 {
		if tag += length - 59; tag > len(elements) {
			return 0, 0
		}
		var wide [4]byte
		copy(wide[:], elements[1:tag])
		length = int(binary.LittleEndian.Uint32(wide[:]))
	}
	return tag, tag + length + 1
}

// elementsOf returns a block's elements, if it declares this size.
func elementsOf(block []byte, size int) []byte {
	if declared, n := binary.Uvarint(block); size > 0 && n == varintSize(size) && declared == uint64(size) {
		return block[n:]
	}
	return nil
}

// isOneLiteral reports whether a block's last size bytes are its whole output: its first element is a
// literal of that length, and ends where the block does.
func isOneLiteral(block []byte, size int) bool {
	text, rest := literal(elementsOf(block, size))
	return text != nil && len(text) == size && len(rest) == 0
}

// joinLiterals expands a block of nothing but literals where it lies, and returns nil, with the block
// untouched, for any other. The output is the literals end to end, so the first stays, and each of the
// others moves down over tags that have been read.
func joinLiterals(block []byte, size int) []byte {
	elements := elementsOf(block, size)
	first, others := literal(elements)
	if first == nil || len(elements)-len(others)-len(first) != usualTag {
		return nil
	}
	total := len(first)
	for text, rest := []byte(nil), others; len(rest) > 0; total += len(text) {
		if text, rest = literal(rest); text == nil {
			return nil
		}
	}
	if total != size {
		return nil
	}
	for len(others) > 0 {
		var text []byte
		text, others = literal(others)
		first = append(first, text...)
	}
	return first
}

// headroom returns the room that expandInPlace needs before a page's stored body, or -1 if the page
// is not likely to be a few compressed levels before values that did not compress.
func (s *Source) headroom(h *Header) int {
	size, last := h.UncompressedSize, (h.UncompressedSize-1)%fragment+1
	saved := varintSize(size) + size + (size-last)/fragment*usualTag + tagSize(last) - h.CompressedSize // against literals alone
	if s.Codec != thriftgen.CompressionCodec_SNAPPY || s.Cipher != nil || h.Type != thriftgen.PageType_DATA_PAGE ||
		h.CompressedSize < 2*fragment || saved <= 0 || saved > h.CompressedSize/4 {
		return -1
	}
	return max(size-h.CompressedSize, 0)
}

// expandInPlace expands a block that ends where its own output does, if most of it is a tail of
// literals, one for each fragment. Otherwise it is false, and the block is as it was.
//
// The tail is a guess, from the tags that stand where its literals would have them. If the head before
// it expands to exactly the rest of the output, then an element ends there, and so the tail's elements are
// those literals. No copy follows them, so they need only move up over their tags.
func expandInPlace(out, block []byte, mem *pool.Pool) bool {
	elements := elementsOf(block, len(out))
	head, headSize := elements, len(out)
	for headSize > fragment {
		length := (headSize-1)%fragment + 1
		start := len(head) - length - tagSize(length)
		if start < 0 {
			break
		}
		if text, rest := literal(head[start:]); len(text) != length || len(rest) > 0 {
			break
		}
		head, headSize = head[:start], headSize-length
	}
	if headSize > len(out)/2 {
		return false
	}
	scratch := mem.Get(headSize + binary.MaxVarintLen32 + len(head))
	defer scratch.Release()
	expanded, stored := scratch.Bytes[:headSize], scratch.Bytes[headSize:headSize]
	stored = append(binary.AppendUvarint(stored, uint64(headSize)), head...)
	if codec.Decompress(thriftgen.CompressionCodec_SNAPPY, expanded, stored) != nil {
		return false
	}
	for from, to := len(elements), len(out); to > headSize; {
		length := (to-1)%fragment + 1
		if to < len(out) { // the last is in place
			copy(out[to-length:to], elements[from-length:from])
		}
		from, to = from-length-tagSize(length), to-length
	}
	copy(out, expanded)
	return true
}

// tagSize is the least that the tag of a literal of this length takes.
func tagSize(length int) int {
	if length <= 60 {
		return 1
	}
	return 1 + (bits.Len(uint(length-1))+7)/8
}
