package kernels

// PrefixSum32 replaces each v[i] by the running sum last += add + v[i], which wraps, and returns the final sum.
func PrefixSum32(v []uint32, add, last uint32) uint32 {
	done := 0
	if asm.prefixSum32 != nil {
		done = asm.prefixSum32(lend(v), uint64(add), uint64(last))
	}
	return prefixSum(v, done, add, last)
}

// PrefixSum64 is PrefixSum32 for 64-bit values.
func PrefixSum64(v []uint64, add, last uint64) uint64 {
	done := 0
	if asm.prefixSum64 != nil {
		done = asm.prefixSum64(lend(v), add, last)
	}
	return prefixSum(v, done, add, last)
}

// Multiples sets each v[i] to i*step, which makes the offsets of values that all have one length.
func Multiples(v []int32, step int) {
	clear(v)
	PrefixSum32(as[uint32](bytesOf(v)), uint32(step), uint32(-step))
}

func prefixSum[T uint32 | uint64](v []T, done int, add, last T) T {
	if done > 0 {
		v, last = v[done:], v[done-1]
	}
	for i, delta := range v {
		last += add + delta
		v[i] = last
	}
	return last
}
