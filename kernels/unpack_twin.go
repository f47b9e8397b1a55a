package kernels

import "unsafe"

// groupOverread is how far past a group of eight values its unpacking may read.
const groupOverread = 8

// groupUnpackers has a loop for each of the bit widths of most dictionary codes. Each unpacks whole groups of eight.
var groupUnpackers = [...]func(dst, src unsafe.Pointer, groups int){
	nil, unpackGroups[[1]byte], unpackGroups[[2]byte], unpackGroups[[3]byte], unpackGroups[[4]byte],
	unpackGroups[[5]byte], unpackGroups[[6]byte], unpackGroups[[7]byte], unpackGroups[[8]byte],
	unpackGroups[[9]byte], unpackGroups[[10]byte], unpackGroups[[11]byte], unpackGroups[[12]byte],
	unpackGroups[[13]byte], unpackGroups[[14]byte], unpackGroups[[15]byte], unpackGroups[[16]byte],
	unpackGroups[[17]byte], unpackGroups[[18]byte], unpackGroups[[19]byte], unpackGroups[[20]byte],
}

func hasGroupUnpacker(bitWidth int) bool { return bitWidth >= 1 && bitWidth < len(groupUnpackers) }

// unpackGroups takes the bit width as the size of a type, so that the compiler makes each shift a constant.
func unpackGroups[Group any](dst, src unsafe.Pointer, groups int) {
	var group Group
	w := unsafe.Sizeof(group)
	for i := range uintptr(groups) {
		out, in := (*[4]uint64)(unsafe.Add(dst, 32*i)), unsafe.Add(src, w*i)
		out[0], out[1], out[2], out[3] = unpackTwo(in, 0, w), unpackTwo(in, 2*w, w), unpackTwo(in, 4*w, w), unpackTwo(in, 6*w, w)
	}
}

func unpackTwo(src unsafe.Pointer, bit, bitWidth uintptr) uint64 {
	word, mask := *(*uint64)(unsafe.Add(src, bit/8)), uint64(1)<<bitWidth-1
	return word>>(bit%8)&mask | word<<(32-bitWidth-bit%8)&(mask<<32)
}

// unpackInside is the twin of the assembly: it unpacks groups of eight values while they are well inside src,
// and returns the count of values.
func unpackInside(dst []uint32, src []byte, bitWidth int) int {
	groups := len(dst) / 8
	if groups*bitWidth+groupOverread > len(src) {
		groups = max(len(src)-groupOverread, 0) / bitWidth
	}
	groupUnpackers[bitWidth](unsafe.Pointer(unsafe.SliceData(lend(dst))), unsafe.Pointer(unsafe.SliceData(lend(src))), groups)
	return 8 * groups
}

// runsToCodesInside is the twin of the assembly: it decodes runs until one has a header of over two bytes,
// holds more than room values, or ends near the end of src. dst has 16 values to spare after room.
func runsToCodesInside(dst []uint32, room int, src []byte, bitWidth int) (values, used int) {
	out, in, last := unsafe.Pointer(&lend(dst)[:room+16][0]), unsafe.Pointer(unsafe.SliceData(lend(src))), len(src)-groupOverread
	const longRun = 64 // worth the call, on a CPU that has assembly for unpacking and none for runs
	unpack, valueBytes := groupUnpackers[bitWidth], (bitWidth+7)/8
	valueMask := low(8 * valueBytes)
	for used < last {
		word := *(*uint64)(unsafe.Add(in, used))
		header, body := int(word&0x7f), used+1
		if word&0x80 != 0 {
			if word&0x8000 != 0 {
				break
			}
			header, body, word = header|int(word>>1&0x3f80), body+1, word>>8
		}
		to, count, end := unsafe.Add(out, 4*values), header>>1, body+valueBytes
		if header&1 != 0 {
			count, end = 8*count, body+count*bitWidth
		}
		if values+count > room || end > last {
			break
		}
		values, used = values+count, end
		if header&1 != 0 {
			if asm.unpack32 != nil && count > longRun {
				Unpack32(dst[values-count:values], src[body:], bitWidth)
			} else {
				unpack(to, unsafe.Add(in, body), header>>1)
			}
			continue
		}
		two := word >> 8 & valueMask * (1<<32 | 1)
		for k := 0; k < count; k += 16 {
			sixteen := (*[8]uint64)(unsafe.Add(to, 4*k))
			sixteen[0], sixteen[1], sixteen[2], sixteen[3] = two, two, two, two
			sixteen[4], sixteen[5], sixteen[6], sixteen[7] = two, two, two, two
		}
	}
	return values, used
}
