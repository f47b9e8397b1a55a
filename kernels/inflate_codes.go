package kernels

import (
	"math/bits"
	"sync"
)

// A deflateCode is what the next bits of a block stand for: up to two literals, a literal and a length, a
// length, or a distance. From its lowest byte up it holds:
//
//	0     the bits that it takes, extra bits included
//	1     the bits of its literals alone; for a distance, all its bits
//	2     the bits before the extra ones
//	3     how many literals
//	4, 5  the literals
//	6     the least length, or 0      }  or the least distance
//	7     the width of the next table }
//
// An entry that takes no bits is one of three things. If bytes 4 and 5 are set, the code is longer than the
// table's width, and they say where its further table starts. If byte 2 is, it ends the block. Else it is invalid.
type deflateCode = uint64

const (
	secondShift, codeShift, countShift, literalsShift, valueShift, nextWidthShift = 8, 16, 24, 32, 48, 56

	literalWidth, distanceWidth, longestCode = 11, 8, 15
	literalSymbols, distanceSymbols          = 288, 32
	endOfBlock                               = 256
	// The longest match does not fit a byte, so it is stored as a number that no other length starts at.
	longestMatch, storedLongestMatch = 258, 255

	// Each further table serves at least two symbols.
	firstDistance = 1 << literalWidth
	firstFurther  = firstDistance + 1<<distanceWidth
	furtherCodes  = literalSymbols/2<<(longestCode-literalWidth) + distanceSymbols/2<<(longestCode-distanceWidth)
)

// deflateCodes is a block's table of literals and lengths, its table of distances, and their further tables.
type deflateCodes [firstFurther + furtherCodes]deflateCode

func firstBits(e deflateCode) int     { return int(uint8(e)) }
func secondBits(e deflateCode) int    { return int(uint8(e >> secondShift)) }
func codeLength(e deflateCode) int    { return int(uint8(e >> codeShift)) }
func literalCount(e deflateCode) int  { return int(uint8(e >> countShift)) }
func literalsIn(e deflateCode) uint16 { return uint16(e >> literalsShift) }

// extraOf returns the extra bits of the entry that word starts with.
func extraOf(e deflateCode, word uint64) int {
	return int(word & (1<<(e&63) - 1) >> (e >> codeShift & 63))
}

func matchLength(e deflateCode, word uint64) int {
	least := int(uint8(e >> valueShift))
	if least == storedLongestMatch {
		least = longestMatch
	}
	return least + extraOf(e, word)
}

// matchDistance is 0 for an invalid entry.
func matchDistance(e deflateCode, word uint64) int { return int(e>>valueShift) + extraOf(e, word) }

// find returns the entry that word starts with, in the table at first.
func (c *deflateCodes) find(first, width int, word uint64) deflateCode {
	e := c[first+int(word&low(width))]
	if firstBits(e) == 0 && literalsIn(e) != 0 {
		return c[first+int(literalsIn(e))+int(word&low(longestCode)>>width)]
	}
	return e
}

// A symbol's entry is its meaning, plus the length of its code times perBit.
type symbol struct{ meaning, perBit deflateCode }

var literalAlphabet, distanceAlphabet, lengthAlphabet = func() (literals [literalSymbols]symbol, distances [distanceSymbols]symbol, lengths [19]symbol) {
	const everyCount = 1 | 1<<secondShift | 1<<codeShift
	for i := range uint64(256) {
		literals[i] = symbol{1<<countShift | i<<literalsShift | literalWidth<<nextWidthShift, everyCount}
	}
	literals[endOfBlock].perBit = 1 << codeShift
	for i, least := 0, uint64(3); i < 29; i++ {
		extra := uint64(max(i/4-1, 0))
		if i == 28 {
			least, extra = storedLongestMatch, 0
		}
		literals[endOfBlock+1+i] = symbol{extra | least<<valueShift | distanceWidth<<nextWidthShift, 1 | 1<<codeShift}
		least += 1 << extra
	}
	for i, least := 0, uint64(1); i < 30; i++ {
		extra := uint64(max(i/2-1, 0))
		distances[i] = symbol{extra | extra<<secondShift | least<<valueShift, everyCount}
		least += 1 << extra
	}
	for i := range lengths {
		lengths[i] = symbol{uint64(i) << valueShift, 1}
	}
	return literals, distances, lengths
}()

var fixedCodes = sync.OnceValue(func() *deflateCodes {
	var lengths [literalSymbols + distanceSymbols]byte
	Fill(lengths[:literalSymbols], 8)
	Fill(lengths[144:256], 9)
	Fill(lengths[256:280], 7)
	Fill(lengths[literalSymbols:], 5)
	c := new(deflateCodes)
	c.build(lengths[:literalSymbols], lengths[literalSymbols:])
	return c
})

// read builds the tables that a block's header describes.
func (c *deflateCodes) read(in *forwardBits) bool {
	const lengthWidth, repeatLast, fewZeros, manyZeros = 7, 16, 17, 18
	literals, distances, described := 257+in.take(5), 1+in.take(5), 4+in.take(4)
	var ofLengths [len(lengthAlphabet)]byte
	for _, i := range []byte{16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15}[:described] {
		ofLengths[i] = byte(in.take(3))
	}
	if _, ok := buildTable(c[:], lengthWidth, 0, ofLengths[:], lengthAlphabet[:]); !ok || literals > 286 || distances > 30 {
		return false
	}
	var space [literalSymbols + distanceSymbols]byte
	lengths := space[:literals+distances]
	for i := 0; i < len(lengths); {
		e := c[in.peek()&low(lengthWidth)]
		in.at += firstBits(e)
		length, times := byte(e>>valueShift), 0
		switch {
		case firstBits(e) == 0 || length == repeatLast && i == 0:
			return false
		case length < repeatLast:
			lengths[i] = length
			i++
			continue
		case length == repeatLast:
			length, times = lengths[i-1], 3+in.take(2)
		case length == fewZeros:
			length, times = 0, 3+in.take(3)
		case length == manyZeros:
			length, times = 0, 11+in.take(7)
		}
		if i+times > len(lengths) {
			return false
		}
		for end := i + times; i < end; i++ {
			lengths[i] = length
		}
	}
	return c.build(lengths[:literals], lengths[literals:])
}

func (c *deflateCodes) build(literals, distances []byte) bool {
	free, ok := buildTable(c[:], literalWidth, firstFurther, literals, literalAlphabet[:])
	if ok {
		_, ok = buildTable(c[firstDistance:], distanceWidth, free-firstDistance, distances, distanceAlphabet[:])
	}
	return ok
}

// A codeword is a symbol's bits, in the order that they are read, and its entry.
type codeword struct {
	bits  int
	entry deflateCode
}

// buildTable fills table[:1<<width] from the lengths of the symbols' codes, and puts further tables from
// free on. It returns the new free. Like zlib, it takes a code that is complete, or is one code of one bit, or none.
func buildTable(table []deflateCode, width, free int, lengths []byte, alphabet []symbol) (int, bool) {
	var counts, next, starts [longestCode + 2]int
	for _, length := range lengths {
		counts[length&15]++
	}
	for length := 1; length <= longestCode; length++ {
		next[length+1], starts[length+1] = 2*(next[length]+counts[length]), starts[length]+counts[length]
	}
	if used := starts[longestCode+1]; next[longestCode+1] != 2<<longestCode && (used > 1 || used > counts[1]) {
		return 0, false
	}
	var sorted [literalSymbols]codeword
	ends := starts
	for i, length := range lengths {
		if length &= 15; length > 0 {
			reversed := int(bits.Reverse16(uint16(next[length])) >> (16 - length))
			sorted[ends[length]] = codeword{reversed, alphabet[i].meaning + uint64(length)*alphabet[i].perBit}
			next[length]++
			ends[length]++
		}
	}
	withLength := func(length int) []codeword { return sorted[starts[length]:starts[length+1]] }

	// The table for codes of up to some length is two copies of that for shorter ones, with the new codes added.
	table[0] = 0
	for length := 1; length <= width; length++ {
		copy(table[1<<(length-1):1<<length], table)
		for _, c := range withLength(length) {
			table[c.bits] = c.entry
		}
		for first := 1; first < length && width == literalWidth; first++ {
			addPairs(table, first, withLength(first), withLength(length-first))
		}
	}
	prefix, further := -1, 0
	for length := width + 1; length <= longestCode; length++ {
		for _, c := range withLength(length) {
			if c.bits&(1<<width-1) != prefix { // Codes that start alike are neighbours.
				prefix, further = c.bits&(1<<width-1), free
				table[prefix] = deflateCode(further) << literalsShift
				free += 1 << (longestCode - width)
			}
			for k := c.bits >> width; k < 1<<(longestCode-width); k += 1 << (length - width) {
				table[further+k] = c.entry
			}
		}
	}
	return free, true
}

// addPairs adds an entry for each literal of firsts, whose codes have this length, before each literal or length of seconds.
func addPairs(table []deflateCode, length int, firsts, seconds []codeword) {
	if len(firsts) == 0 || literalCount(firsts[0].entry) == 0 { // Literals come first.
		return
	}
	const literal = 0xff << literalsShift
	for _, second := range seconds {
		if firstBits(second.entry) == 0 {
			continue
		}
		shifted, added := second.bits<<length, (second.entry&^literal|second.entry&literal<<8)-literalWidth<<nextWidthShift
		for _, first := range firsts {
			if literalCount(first.entry) == 0 {
				break
			}
			table[first.bits|shifted] = first.entry + added
		}
	}
}
