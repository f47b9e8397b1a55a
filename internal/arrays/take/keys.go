package take

import (
	"math/bits"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/chevron/chevron/internal/base/pool"
	"github.com/chevron/chevron/kernels"
)

// Keys returns a map array with only the entries that have one of the keys: int64, uint64 or
// string values. A key that the map's key type cannot hold matches nothing.
func Keys(m arrow.ArrayData, keys []any, mem *pool.Pool) arrow.ArrayData {
	entries := m.Children()[0]
	if m.Offset() != 0 || entries.Offset() != 0 || entries.Children()[0].Offset() != 0 {
		m = Range(m, 0, m.Len(), mem)
		defer m.Release()
		entries = m.Children()[0]
	}
	block := mem.Zeroed(8 * (kernels.Words(entries.Len()) + 1)) // a spare word, for an offset at the very end
	defer block.Release()
	keep := pool.As[uint64](block.Bytes)
	if stored := entries.Children()[0]; arrow.IsInteger(stored.DataType().ID()) {
		matchIntegers(keep[:len(keep)-1], stored, entries.Len(), keys, mem)
	} else {
		matchStrings(keep, stored, entries.Len(), keys)
	}

	k := taker{mem: mem}
	var rows picks
	rows.reserve(1, mem)
	defer rows.release()
	rows.add(0, 0, m.Len())
	validity, nulls := k.validity([]arrow.ArrayData{m}, &rows)
	r := result{children: []arrow.ArrayData{Rows(entries, keep, mem)}}
	defer r.release()
	r.buffers = append(r.buffers, validity)
	offsets := newOffsets[int32](&k, &r, m.Len()+1)
	offsets[0] = 0
	if m.Len() > 0 {
		rank(offsets, pool.As[int32](bytesOf(m, 1)), keep)
	}
	return r.finish(m.DataType(), m.Len(), nulls)
}

// rank sets each of dst to the number of set bits below the ascending position in at.
func rank(dst, at []int32, bitmap []uint64) {
	word, below := 0, 0
	for i := range dst {
		for ; word < int(at[i]>>6); word++ {
			below += bits.OnesCount64(bitmap[word])
		}
		dst[i] = int32(below + bits.OnesCount64(bitmap[word]&(1<<(at[i]&63)-1)))
	}
}

// maxKeyPasses is how many vector passes over the keys cost about as much as one of look-ups.
const maxKeyPasses = 16

func matchIntegers(keep []uint64, stored arrow.ArrayData, n int, keys []any, mem *pool.Pool) {
	width := stored.DataType().(arrow.FixedWidthDataType).BitWidth() / 8
	wanted, values := storedKeys(keys, 8*width, arrow.IsSignedInteger(stored.DataType().ID())), bytesOf(stored, 1)[:n*width]
	if len(wanted) <= maxKeyPasses {
		block := mem.Bitmap(n)
		defer block.Release()
		equal := pool.As[uint64](block.Bytes)
		for _, key := range wanted {
			kernels.InRange(equal, values, width, key, 0)
			for i, word := range equal {
				keep[i] |= word
			}
		}
		return
	}
	switch width {
	case 1:
		matchSet(keep, values, wanted)
	case 2:
		matchSet(keep, pool.As[uint16](values), wanted)
	case 4:
		matchSet(keep, pool.As[uint32](values), wanted)
	default:
		matchSet(keep, pool.As[uint64](values), wanted)
	}
}

// storedKeys returns the bit patterns of the keys that an integer type can hold.
func storedKeys(keys []any, width int, signed bool) []uint64 {
	var patterns []uint64
	spare := 64 - width
	for _, key := range keys {
		switch key := key.(type) {
		case int64:
			if signed && key<<spare>>spare == key || !signed && key >= 0 && uint64(key)<<spare>>spare == uint64(key) {
				patterns = append(patterns, uint64(key)<<spare>>spare)
			}
		case uint64:
			if !signed && width == 64 {
				patterns = append(patterns, key)
			}
		}
	}
	return patterns
}

// matchSet looks values up in an open-addressed table. It is at most a sixteenth full, so nearly
// every look-up ends at its first slot. Empty slots hold a wanted key, so a hit needs no second
// test, and only a slot at which two keys collided sends a value on to the spill.
func matchSet[T uint8 | uint16 | uint32 | uint64](keep []uint64, values []T, wanted []uint64) {
	const golden = 0x9E3779B97F4A7C15
	shift := uint(64-4-bits.Len(uint(len(wanted)))) & 63
	table, collided := make([]T, 1<<(64-shift)), make([]bool, 1<<(64-shift))
	for i := range table {
		table[i] = T(wanted[0])
	}
	spill := map[T]bool{}
	for _, key := range wanted {
		if slot := key * golden >> shift; uint64(table[slot])*golden>>shift == slot && table[slot] != T(key) {
			collided[slot], spill[T(key)] = true, true
		} else {
			table[slot] = T(key)
		}
	}
	for w := range keep {
		var word uint64
		for i, v := range values[64*w : min(64*w+64, len(values))] {
			slot, hit := uint64(v)*golden>>shift, uint64(0)
			if table[slot] == v {
				hit = 1
			}
			if collided[slot] && spill[v] {
				hit = 1
			}
			word |= hit << (i & 63)
		}
		keep[w] = word
	}
}

func matchStrings(keep []uint64, stored arrow.ArrayData, n int, keys []any) {
	wanted := make(map[string]bool, len(keys))
	var sketch [256]bool // spares most other keys the hash
	for _, key := range keys {
		if text, ok := key.(string); ok {
			wanted[text], sketch[sketchOf([]byte(text))] = true, true
		}
	}
	value := ValueBytes(stored)
	if value == nil {
		return
	}
	for i := range n {
		if text := value(i); sketch[sketchOf(text)] && wanted[string(text)] {
			keep[i>>6] |= 1 << (i & 63)
		}
	}
}

func sketchOf(text []byte) byte {
	if len(text) == 0 {
		return 0
	}
	return byte(len(text))*97 + text[len(text)/2]*13 + text[len(text)-1]
}
