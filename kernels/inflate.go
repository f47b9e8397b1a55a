package kernels

import (
	"encoding/binary"
	"hash/crc32"
	"sync"
)

const (
	gzipHeaderBytes, gzipTrailerBytes = 10, 8
	// The quick loops stay this far from the ends of the output and of the input.
	inflateOutMargin, inflateInMargin = 4 + longestMatch + 32, 16
)

var deflateStates = sync.Pool{New: func() any { return new(deflateCodes) }}

// Gzip expands gzip members (RFC 1952) into dst, which must not overlap src. It returns false unless each is
// valid, has the right CRC and length, and has no optional field in its header, and together they fill dst exactly.
// A caller that must read everything else, or name the fault, then turns to a complete decoder.
func Gzip(dst, src []byte) bool {
	const magicAndMethod, isText = "\x1f\x8b\x08", 1
	codes := deflateStates.Get().(*deflateCodes)
	defer deflateStates.Put(codes)
	for len(src) >= gzipHeaderBytes && string(src[:3]) == magicAndMethod && src[3]&^isText == 0 {
		in := forwardBits{src: src, at: 8 * gzipHeaderBytes}
		size, sum, ok := inflate(dst, &in, codes)
		end := (in.at+7)>>3 + gzipTrailerBytes
		if !ok || end > len(src) || binary.LittleEndian.Uint64(src[end-gzipTrailerBytes:]) != uint64(size)<<32|uint64(sum) {
			return false
		}
		dst, src = dst[size:], src[end:]
		if len(src) == 0 {
			return len(dst) == 0
		}
	}
	return false
}

// forwardBits reads a stream from each byte's lowest bit up. Past its end it reads zeros.
type forwardBits struct {
	src []byte
	at  int
}

// peek returns at least 57 bits.
func (b *forwardBits) peek() uint64 { return load(b.src, min(b.at>>3, len(b.src))) >> (b.at & 7) }

func (b *forwardBits) take(n int) int {
	value := b.peek() & low(n)
	b.at += n
	return int(value)
}

func (b *forwardBits) overrun() bool { return b.at > 8*len(b.src) }

// inflate expands a DEFLATE stream (RFC 1951) to the start of dst, and returns its size and CRC.
func inflate(dst []byte, in *forwardBits, codes *deflateCodes) (size int, sum uint32, ok bool) {
	const stored, fixed, described = 0, 1, 2
	for last := false; !last; {
		last = in.take(1) == 1
		start := size
		switch in.take(2) {
		case stored:
			size, ok = copyStored(dst, size, in)
		case fixed:
			size, ok = fixedCodes().expand(dst, size, in)
		case described:
			if !codes.read(in) {
				return 0, 0, false
			}
			size, ok = codes.expand(dst, size, in)
		default:
			ok = false
		}
		if !ok || in.overrun() {
			return 0, 0, false
		}
		sum = crc32.Update(sum, crc32.IEEETable, dst[start:size]) // while the block is in the cache
	}
	return size, sum, true
}

func copyStored(dst []byte, d int, in *forwardBits) (int, bool) {
	in.at = (in.at + 7) &^ 7
	size, inverse := in.take(16), in.take(16)
	from := in.at >> 3
	if size^inverse != 0xffff || from+size > len(in.src) || d+size > len(dst) {
		return 0, false
	}
	in.at += 8 * size
	return d + copy(dst[d:], in.src[from:from+size]), true
}

// expand expands the rest of a block to dst[d:], and returns the position after it.
func (c *deflateCodes) expand(dst []byte, d int, in *forwardBits) (_ int, ok bool) {
	for !in.overrun() {
		if d+inflateOutMargin <= len(dst) && in.at>>3+inflateInMargin < len(in.src) {
			if asm.inflate != nil {
				d, in.at, ok = asm.inflate(dst[:min(len(dst), d+stintBytes)], in.src, d, in.at, (*[len(c)]deflateCode)(c))
			} else {
				d, in.at, ok = c.expandInside(dst, in.src, d, in.at)
			}
			if !ok {
				return 0, false
			}
		}
		word := in.peek()
		e := c.find(0, literalWidth, word)
		if firstBits(e) == 0 {
			in.at += codeLength(e)
			return d, codeLength(e) > 0
		}
		literals := [2]byte{byte(literalsIn(e)), byte(literalsIn(e) >> 8)}
		if d+literalCount(e) > len(dst) {
			return 0, false
		}
		d += copy(dst[d:], literals[:literalCount(e)])
		in.at += firstBits(e)
		if length := matchLength(e, word); length > 0 {
			word >>= firstBits(e)
			e = c.find(firstDistance, distanceWidth, word)
			if !copyMatch(dst, d, matchDistance(e, word), length) {
				return 0, false
			}
			d, in.at = d+length, in.at+secondBits(e)
		}
	}
	return 0, false
}
