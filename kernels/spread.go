package kernels

import "math/bits"

// Spread deals the values of src out to the slots of dst whose bit in valid is set, and zeroes the
// other slots, n in all. It works backwards, so src may be the start of dst.
func Spread(dst, src []byte, valid []uint64, n, width int) {
	count := CountBits(valid, 0, n)
	dst, src = dst[:n*width], src[:count*width]
	if routine := asm.spread.of(width); routine != nil && n >= 64 {
		// The assembly takes whole words, so the last, partial one goes first.
		words := n / 64
		head, dense := dst[:words*64*width], src[:(count-CountBits(valid, words*64, n))*width]
		spreadValues(dst[len(head):], src[len(dense):], valid[words:], width)
		words, left := routine(lend(head), lend(dense), lend(valid[:words]))
		dst, src = dst[:words*64*width], src[:left]
	}
	spreadValues(dst, src, valid, width)
}

func spreadValues(dst, src []byte, valid []uint64, width int) {
	switch width {
	case 1:
		spread(dst, src, valid)
	case 2:
		spread(as[uint16](dst), as[uint16](src), valid)
	case 4:
		spread(as[uint32](dst), as[uint32](src), valid)
	case 8:
		spread(as[uint64](dst), as[uint64](src), valid)
	case 16:
		spread(as[wide](dst), as[wide](src), valid)
	default:
		for i := len(dst)/max(width, 1) - 1; i >= 0; i-- {
			if slot := dst[i*width:][:width]; valid[i>>6]>>(i&63)&1 != 0 {
				copy(slot, src[len(src)-width:])
				src = src[:len(src)-width]
			} else {
				clear(slot)
			}
		}
	}
}

// spread copies a value to every slot, without a branch, and then zeroes the nulls of that word.
func spread[T any](dst, src []T, valid []uint64) {
	var zero T
	left := len(src)
	for i := Words(len(dst)) - 1; i >= 0; i-- {
		slots, word := dst[i*64:min(len(dst), i*64+64)], valid[i]
		if word == 0 {
			clear(slots)
			continue
		}
		for k := len(slots) - 1; k >= 0 && left > 0; k-- {
			slots[k] = src[left-1]
			left -= int(word >> (k & 63) & 1)
		}
		for nulls := ^word & low(len(slots)); nulls != 0; nulls &= nulls - 1 {
			slots[bits.TrailingZeros64(nulls)] = zero
		}
	}
}

// Compact copies the values of src whose bit in mask is set to the start of dst, and returns their count.
// The rest of dst is scratch. dst may be src.
func Compact(dst, src []byte, mask []uint64, width int) int {
	// The assembly's cost goes with the bytes that it passes, and that of Go with the values kept.
	if routine := asm.compact.of(width); routine != nil && 2*countWords(mask) > len(mask)*(width-4) {
		words, kept := routine(lend(dst), lend(src), lend(mask[:min(len(mask), len(src)/width/64)]))
		return kept/width + compactValues(dst[kept:], src[words*64*width:], mask[words:], width)
	}
	return compactValues(dst, src, mask, width)
}

func compactValues(dst, src []byte, mask []uint64, width int) int {
	switch width {
	case 1:
		return compact(dst, src, mask)
	case 2:
		return compact(as[uint16](dst), as[uint16](src), mask)
	case 4:
		return compact(as[uint32](dst), as[uint32](src), mask)
	case 8:
		return compact(as[uint64](dst), as[uint64](src), mask)
	case 16:
		return compact(as[wide](dst), as[wide](src), mask)
	}
	count := 0
	for i, word := range mask {
		for ; word != 0; word &= word - 1 {
			copy(dst[count*width:][:width], src[(i*64+bits.TrailingZeros64(word))*width:][:width])
			count++
		}
	}
	return count
}

func compact[T any](dst, src []T, mask []uint64) (count int) {
	for i, word := range mask {
		if word == ^uint64(0) {
			count += copy(dst[count:count+64], src[i*64:i*64+64])
			continue
		}
		for ; word != 0; word &= word - 1 {
			dst[count] = src[i*64+bits.TrailingZeros64(word)]
			count++
		}
	}
	return count
}
