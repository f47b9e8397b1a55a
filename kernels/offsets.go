package kernels

import (
	"math"
	"unsafe"
)

// The loops here copy strings end to end. Each makes one move of a fixed size, its reach, whatever the
// string's length, and the next string overwrites what was too much. So no branch depends on the length of
// a string within reach, and both source and destination must have this many bytes of capacity to spare.
const spareBytes = 64

// A reach is the type of such a move.
type reach interface {
	[4]byte | [8]byte | [16]byte | [32]byte | [64]byte
}

// moveFixed copies the bytes of one reach. The compiler keeps only the branches for that size.
func moveFixed(to, from unsafe.Pointer, size uintptr) {
	switch size {
	case 4:
		*(*[4]byte)(to) = *(*[4]byte)(from)
	case 8:
		*(*[8]byte)(to) = *(*[8]byte)(from)
	default:
		*(*[16]byte)(to) = *(*[16]byte)(from)
		if size > 16 {
			(*[2][16]byte)(to)[1] = (*[2][16]byte)(from)[1]
		}
	}
}

// moveSecondHalf completes a move of 64 bytes.
func moveSecondHalf(to, from unsafe.Pointer) {
	(*[4][16]byte)(to)[2] = (*[4][16]byte)(from)[2]
	(*[4][16]byte)(to)[3] = (*[4][16]byte)(from)[3]
}

func moveAll(to, from unsafe.Pointer, n int) {
	copy(unsafe.Slice((*byte)(to), n), unsafe.Slice((*byte)(from), n))
}

// withSpare returns the start of b, having checked its spare capacity.
func withSpare(b []byte) unsafe.Pointer {
	return unsafe.Pointer(&b[:len(b)+spareBytes][0])
}

// PlainToOffsets appends the strings at src[pos:], each of which follows its 4-byte length, to
// data[:offsets[0]], and writes their ends to the other offsets. It stops before a string that passes the
// end of src or of data, and returns how many it copied and the position of the next. usual is a guess
// at their length. data is shorter than 2 GiB, and either lies apart from src or is src.
func PlainToOffsets(offsets []int32, data, src []byte, pos, usual int) (count, next int) {
	_, _ = data[offsets[0]:], src[pos:]
	if unsafe.SliceData(data) != unsafe.SliceData(src) {
		return plainToOffsetsWithin(offsets, data, src, pos, usual, math.MaxInt)
	}
	// In place, each string falls further behind its source. Once that is by spareBytes, no move reaches what is unread.
	for ; pos-int(offsets[count]) < spareBytes; count++ {
		length := int(uint32(load(src, pos)))
		if count+1 == len(offsets) || pos+4+length > len(src) {
			return count, pos
		}
		offsets[count+1] = offsets[count] + int32(copy(data[offsets[count]:], src[pos+4:][:length]))
		pos += 4 + length
	}
	rest, next := plainToOffsetsWithin(offsets[count:], data, src, pos, usual, spareBytes) // a longer reach moves a string's end first
	return count + rest, next
}

// plainToOffsetsWithin picks the loop that suits the usual length, among those of at most a reach.
func plainToOffsetsWithin(offsets []int32, data, src []byte, pos, usual, maxReach int) (count, next int) {
	switch routine := asm.plainToOffsets.covering(min(usual*3/2, maxReach)); {
	case routine != nil:
		withSpare(data)
		withSpare(src)
		for wanted, done := 0, 0; done == wanted && count < len(offsets)-1; count += done {
			wanted = min(len(offsets)-1-count, stintOf(usual))
			preemptible(func() { done, pos = routine(offsets[count+1:][:wanted], data, int(offsets[count]), src, pos) })
		}
		return count, pos
	case usual <= 10:
		return plainToOffsets[[16]byte](offsets, data, src, pos)
	case usual <= 22:
		return plainToOffsets[[32]byte](offsets, data, src, pos)
	}
	return plainToOffsets[[64]byte](offsets, data, src, pos)
}

func plainToOffsets[R reach](offsets []int32, data, src []byte, pos int) (count, next int) {
	var move R
	out, in, size, ends := withSpare(data), withSpare(src), int(offsets[0]), offsets[1:]
	for i := range ends {
		n := int(*(*uint32)(unsafe.Add(in, pos))) // Past the end of src, this is spare, and fails the test.
		if pos+4+n > len(src) || size+n > len(data) {
			return i, pos
		}
		to, from := unsafe.Add(out, size), unsafe.Add(in, pos+4)
		size, pos = size+n, pos+4+n
		ends[i] = int32(size)
		if n > len(move) {
			moveAll(to, from, n)
			continue
		}
		moveFixed(to, from, unsafe.Sizeof(move))
		if len(move) == 64 {
			moveSecondHalf(to, from)
		}
	}
	return len(ends), pos
}

// SpreadOffsets turns the offsets of the strings that are present into those of n slots, where a slot
// whose bit in valid is clear is empty. offsets has room for n+1.
func SpreadOffsets(offsets []int32, valid []uint64, n int) {
	ends := offsets[1 : n+1]
	Spread(bytesOf(ends), bytesOf(ends), valid, n, 4)
	// Ends never fall, and an empty slot now holds zero, so its end is the largest so far.
	done := 0
	if asm.runningMax != nil {
		done = asm.runningMax(lend(ends))
	}
	largest := offsets[done]
	for i, end := range ends[done:] {
		largest = max(largest, end)
		ends[done+i] = largest
	}
}
