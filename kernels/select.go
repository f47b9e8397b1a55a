package kernels

import "math/bits"

// blockWords is how many words are squeezed at a time.
const blockWords = 32

// CompressBits packs the bits of src that lie under set bits of mask into dst, and returns their count.
// It writes Words(count) words. dst may be src.
func CompressBits(dst, src, mask []uint64) int {
	var squeezed [blockWords]uint64
	var pending uint64
	count := 0
	for from := 0; from < len(mask); from += blockWords {
		masks, done := mask[from:min(from+blockWords, len(mask))], 0
		words := src[from:][:len(masks)]
		if asm.squeeze != nil {
			done = asm.squeeze(lend(squeezed[:]), lend(words), lend(masks))
		}
		for i := done; i < len(masks); i++ {
			squeezed[i] = squeeze(words[i], masks[i])
		}
		for i, m := range masks {
			if m == 0 {
				continue
			}
			word, used, taken := squeezed[i%blockWords], uint(count&63), bits.OnesCount64(m)
			pending |= word << used
			dst[count>>6] = pending
			full := -uint64((int(used) + taken) >> 6)
			pending = pending&^full | word>>1>>(63-used)
			count += taken
		}
	}
	if count&63 != 0 {
		dst[count>>6] = pending
	}
	return count
}

// squeeze moves the bits of word under mask to the low end. It closes the mask's gaps one by one,
// or places the set or the clear bits one by one, whichever takes the fewest steps.
func squeeze(word, mask uint64) uint64 {
	var out, flip uint64
	few, kept := word&mask, bits.OnesCount64(mask)
	if 2*bits.OnesCount64(few) > kept {
		few, flip = few^mask, low(kept)
	}
	if 64-kept < bits.OnesCount64(few) {
		for gaps := ^mask; gaps != 0; gaps = gaps & (gaps - 1) >> 1 {
			below := (gaps - 1) &^ gaps
			few = few&below | few>>1&^below
		}
		return few ^ flip
	}
	for ; few != 0; few &= few - 1 {
		out |= 1 << (bits.OnesCount64(mask&(few-1)&^few) & 63)
	}
	return out ^ flip
}

// ExpandBits undoes CompressBits: it deals the bits of src out to the set bits of mask, and writes len(mask) words.
func ExpandBits(dst, src, mask []uint64) {
	dst = dst[:len(mask)]
	from, done := 0, 0
	for i, m := range mask {
		if dst[i] = 0; m != 0 {
			dst[i] = window(src, from)
			from += bits.OnesCount64(m)
		}
	}
	if asm.stretch != nil {
		done = asm.stretch(lend(dst), lend(dst), lend(mask))
	}
	for i := done; i < len(mask); i++ {
		dst[i] = stretch(dst[i], mask[i])
	}
}

// stretch undoes squeeze, and ignores the bits of word for which mask has no place.
func stretch(word, mask uint64) uint64 {
	count := bits.OnesCount64(mask)
	switch word &= low(count); {
	case word == low(count):
		return mask
	case count > 32:
		for gaps := ^mask; gaps != 0; gaps &= gaps - 1 {
			word += word & -(gaps & -gaps)
		}
		return word
	}
	var out uint64
	for ; word != 0; word, mask = word>>1, mask&(mask-1) {
		out |= mask & -mask & -(word & 1)
	}
	return out
}

// Ranks writes, for each set bit of at, how many bits of of are set below it. It returns how many it wrote.
func Ranks(dst []int32, at, of []uint64) int {
	done, count, before := 0, 0, 0
	of = of[:len(at)]
	if asm.ranks != nil {
		done, count, before = asm.ranks(lend(dst), lend(at), lend(of))
	}
	for i, marks := range at[done:] {
		word := of[done+i]
		for ; marks != 0; marks &= marks - 1 {
			dst[count] = int32(before + bits.OnesCount64(word&(marks-1)&^marks))
			count++
		}
		before += bits.OnesCount64(word)
	}
	return count
}
