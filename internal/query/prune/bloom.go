package prune

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/cespare/xxhash/v2"

	"github.com/chevron/chevron/internal/column/predicate"
	"github.com/chevron/chevron/thriftgen"
)

// maxProbes bounds the values to look for. With many more, one is sure to be a false positive.
const maxProbes = 1024

// Bloom is Statistics by the Bloom filters. It reads one only for a term that few values pass.
func (g Group) Bloom(n *predicate.Node) (*predicate.Node, error) {
	loaded := map[int][]byte{}
	return g.simplify(n, func(c *column) (some, all bool, err error) {
		probes := c.probes()
		if probes == nil {
			return true, false, nil
		}
		bits, ok := loaded[c.node.Leaf.Index]
		if !ok {
			bits, err = c.ReadBloom(g.R)
			loaded[c.node.Leaf.Index] = bits
		}
		return bits == nil || slices.ContainsFunc(probes, func(value []byte) bool { return mayHold(bits, value) }), false, err
	})
}

// probes returns every stored form of every value that may pass, or nil if they cannot be listed.
// NaN, an INT96 and a decimal of no fixed length each have too many forms.
func (c *column) probes() (stored [][]byte) {
	leaf, id := c.node.Leaf, c.node.Field.Type.ID()
	if c.Bloom.Offset == 0 || c.test.Null() || c.test.NaN() || leaf.Physical == thriftgen.Type_INT96 ||
		arrow.IsDecimal(id) && leaf.Physical == thriftgen.Type_BYTE_ARRAY {
		return nil
	}
	values, _ := c.test.Points(maxProbes)
	if !arrow.IsDecimal(id) && leaf.Physical != thriftgen.Type_INT32 {
		return values
	}
	width := storedWidth(leaf)
	if width > 64 {
		return nil
	}
	// An integer is cut or extended to the stored width. One that does not fit is in no row, so
	// looking for another in its place does no harm.
	for _, value := range values {
		form := extendTo(value, width, byte(int8(value[len(value)-1])>>7))
		if arrow.IsUnsignedInteger(id) { // some writers extend the sign even so
			stored = append(stored, extendTo(value, width, 0))
		}
		if leaf.Physical == thriftgen.Type_FIXED_LEN_BYTE_ARRAY {
			slices.Reverse(form)
		}
		stored = append(stored, form)
	}
	return stored
}

func extendTo(value []byte, width int, padding byte) []byte {
	out := bytes.Repeat([]byte{padding}, width)
	copy(out, value)
	return out
}

var salts = [8]uint32{0x47b6137b, 0x44974d91, 0x8824ad5b, 0xa2b7289d, 0x705495c7, 0x2df1424b, 0x9efc4947, 0x5c6bfb31}

// mayHold probes a split-block filter. The hash's high half picks a block of eight words, and its
// low half a bit in each.
func mayHold(bits, value []byte) bool {
	hash := xxhash.Sum64(value)
	block := bits[(hash>>32)*uint64(len(bits)/32)>>32*32:]
	for i, salt := range salts {
		if binary.LittleEndian.Uint32(block[4*i:])>>(uint32(hash)*salt>>27)&1 == 0 {
			return false
		}
	}
	return true
}
