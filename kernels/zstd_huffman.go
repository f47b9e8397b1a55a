package kernels

import (
	"encoding/binary"
	"math/bits"
)

// codeBits is the length of the longest Huffman code that Zstandard allows.
const codeBits = 11

// A huffmanTable gives, for the next codeBits bits, the length of the code that they start with, and its symbol.
type huffmanTable struct {
	known bool
	codes [2][1 << codeBits]byte
}

// weightValues lists the weights that a symbol may have, each with no extra bits.
var weightValues = lengthEntries(0, codeBits+1)

// read builds the table from the symbols' weights. A symbol of weight w takes 2^(w-1) shares of the
// codes, and the last symbol takes what brings the total to a power of two.
func (h *huffmanTable) read(src []byte) (rest []byte, ok bool) {
	var buffer [258]byte
	weights, rest, ok := readWeights(buffer[:0], src)
	if !ok {
		return nil, false
	}
	var counts [16]int
	total := 0
	for _, weight := range weights {
		counts[weight&15]++
		total += 1 << (weight & 15) >> 1
	}
	longest := bits.Len(uint(total))
	missing := 1<<longest - total
	if total == 0 || longest > codeBits || missing&(missing-1) != 0 {
		return nil, false
	}
	weights = append(weights, byte(bits.Len(uint(missing))))
	if counts[weights[len(weights)-1]]++; counts[1] == 0 {
		return nil, false
	}

	// Codes are given out from the lightest symbols up.
	var starts [17]int
	var sorted [256]byte
	for weight, count := range counts {
		starts[weight+1] = starts[weight] + count
	}
	for symbol, weight := range weights {
		sorted[uint8(starts[weight&15])] = byte(symbol)
		starts[weight&15]++
	}
	for weight, at := 1, 0; weight <= longest; weight++ {
		symbols, share := sorted[starts[weight-1]:starts[weight]], 1<<(weight-1+codeBits-longest)
		end := at + share*len(symbols)
		fill(h.codes[0][at:end], byte(longest+1-weight))
		fillShares(h.codes[1][at:end], symbols, share)
		at = end
	}
	return rest, true
}

// fillShares repeats each symbol a power of two times. On small pages, building tables is much of the work.
func fillShares(dst, symbols []byte, share int) {
	const everyByte = 0x0101010101010101
	switch share {
	case 1:
		copy(dst, symbols)
	case 2:
		for i, symbol := range symbols {
			binary.LittleEndian.PutUint16(dst[2*i:], uint16(symbol)*(everyByte>>48))
		}
	case 4:
		for i, symbol := range symbols {
			binary.LittleEndian.PutUint32(dst[4*i:], uint32(symbol)*(everyByte>>32))
		}
	default:
		words, shift := as[uint64](dst), bits.TrailingZeros(uint(share/8))&63
		for i := range words {
			words[i] = uint64(symbols[i>>shift]) * everyByte
		}
	}
}

// readWeights appends at most 255 weights, which are nibbles or are coded by two FSE states in turn.
func readWeights(weights, src []byte) (_, rest []byte, ok bool) {
	if len(src) == 0 {
		return nil, nil, false
	}
	size, nibbles := int(src[0]), int(src[0])-127
	if nibbles > 0 {
		size = (nibbles + 1) / 2
	}
	if 1+size > len(src) {
		return nil, nil, false
	}
	src, rest = src[1:1+size], src[1+size:]
	if nibbles > 0 {
		for i := range nibbles {
			weights = append(weights, src[i/2]>>(4-i%2*4)&15)
		}
		return weights, rest, true
	}

	var d distribution
	var stream backwardBits
	var entries [64]entry
	if src, ok = d.read(src, 6, len(weightValues)); !ok || !stream.open(src) {
		return nil, nil, false
	}
	d.build(entries[:], 0, weightValues)
	var padded [256]byte // so that no read needs a check, even one that passes the start
	const before = 8
	copy(padded[before:], src)
	at := 8*before + stream.left
	take := func(n int) int {
		at -= n
		return int(binary.LittleEndian.Uint64(padded[at>>3:]) >> (at & 7) & (1<<(n&63) - 1))
	}
	this, other := entries[take(d.log)], entries[take(d.log)]
	for at >= 8*before && len(weights) < 254 {
		weights = append(weights, byte(leastValue(this)))
		this, other = other, entries[(leastState(this)+take(stateBits(this)))&63]
		if at < 8*before {
			return append(weights, byte(leastValue(this))), rest, true
		}
	}
	return nil, nil, false
}

// expand fills dst from one stream, or from four that each fill a quarter.
func (h *huffmanTable) expand(dst, src []byte, oneStream bool) bool {
	var streams [4]backwardBits
	if oneStream {
		return streams[0].open(src) && h.expandStream(dst, &streams[0])
	}
	const jumpTable = 6
	if len(src) < jumpTable || len(dst) < 6 {
		return false
	}
	var starts [5]int
	var tops [4]int // each stream's next bit, counted from the start of src
	starts[0], starts[4] = jumpTable, len(src)
	for k := range streams {
		if k < 3 {
			starts[k+1] = starts[k] + int(binary.LittleEndian.Uint16(src[2*k:]))
		}
		if starts[k+1] > len(src) || !streams[k].open(src[starts[k]:starts[k+1]]) {
			return false
		}
		tops[k] = 8*starts[k] + streams[k].left - 1
	}
	quarter, done := (len(dst)+3)/4, 0
	for asm.huffman != nil {
		// No code is longer than codeBits, so this many leave every load inside src.
		steps := min(len(dst)-3*quarter-done, (min(tops[0], tops[1], tops[2], tops[3])-64)/codeBits) &^ 3
		if steps <= 0 {
			break
		}
		asm.huffman(dst[done:], src, quarter, steps, &h.codes, lendOne(&tops))
		done += steps
	}
	for k := range streams {
		streams[k].left = tops[k] + 1 - 8*starts[k]
		if !h.expandStream(dst[k*quarter+done:min(len(dst), (k+1)*quarter)], &streams[k]) {
			return false
		}
	}
	return true
}

func (h *huffmanTable) expandStream(dst []byte, stream *backwardBits) bool {
	for i := range dst {
		code := stream.peek(codeBits)
		dst[i], stream.left = h.codes[1][code], stream.left-int(h.codes[0][code])
	}
	return stream.left == 0
}
