package kernels

// PaddedStrings is a dictionary of short strings, laid out so that one move of a fixed size copies any of them.
type PaddedStrings struct {
	entries []byte // each takes 1<<shift bytes, the last of which is its length
	shift   int
	longest int
	letters []byte // the strings, if every one is a single byte
}

// maxPaddedBytes keeps a padded dictionary within the second-level cache.
const maxPaddedBytes = 512 << 10

// PadStrings copies the strings of valid views. It returns nil if they are too long or too many to gain from it.
func PadStrings(views []byte, buffers [][]byte) *PaddedStrings {
	all := as[wide](views)
	if len(views) > maxPaddedBytes {
		return nil
	}
	p, shortest := &PaddedStrings{shift: 4}, 1
	for _, view := range all {
		p.longest, shortest = max(p.longest, int(uint32(view[0]))), min(shortest, int(uint32(view[0])))
	}
	for p.longest >= 1<<p.shift {
		p.shift++
	}
	if p.shift > 6 || len(all)<<p.shift > maxPaddedBytes {
		return nil
	}
	p.entries = make([]byte, len(all)<<p.shift)
	for i := range all {
		entry := p.entries[i<<p.shift : (i+1)<<p.shift]
		entry[len(entry)-1] = byte(copy(entry, viewed(views[i*viewSize:], buffers)))
		if shortest == 1 && p.longest == 1 {
			p.letters = append(p.letters, entry[0])
		}
	}
	return p
}

// Expand copies the strings that codes name end to end into data, and writes one more offset than there
// are codes, starting with 0. data has room for as many of the longest string, and 64 bytes more.
// Expand returns the bytes used, or false if a code is out of range.
func (p *PaddedStrings) Expand(offsets []int32, data []byte, codes []uint32) (size int, ok bool) {
	offsets[0] = 0
	ends, data := offsets[1:len(codes)+1], data[:len(codes)*p.longest+64]
	if p.letters != nil {
		clear(ends)
		PrefixSum32(as[uint32](bytesOf(ends)), 1, 0)
		return len(codes), Lookup(data, p.letters, codes, 1)
	}
	done, stride := 0, 1<<p.shift
	if useAVX2 {
		checked, ok := checkCodes(codes, len(p.entries)>>p.shift)
		switch {
		case !ok:
			return 0, false
		case stride == 16:
			done, size = expand16AVX2(ends, data, p.entries, checked)
		case stride == 32:
			done, size = expand32AVX2(ends, data, p.entries, checked)
		default:
			done, size = expand64AVX2(ends, data, p.entries, checked)
		}
	}
	for i := done; i < len(codes); i++ {
		at := int(codes[i]) * stride
		if at >= len(p.entries) {
			return 0, false
		}
		entry := p.entries[at : at+stride]
		for k := 0; k < stride; k += 16 {
			*(*[16]byte)(data[size+k:]) = [16]byte(entry[k:])
		}
		size += int(entry[stride-1])
		ends[i] = int32(size)
	}
	return size, true
}

// SpreadOffsets turns the offsets of the strings that are present into those of n slots, where a slot
// whose bit in valid is clear is empty. offsets has room for n+1.
func SpreadOffsets(offsets []int32, valid []uint64, n int) {
	ends := offsets[1 : n+1]
	Spread(bytesOf(ends), bytesOf(ends), valid, n, 4)
	// Ends never fall, and an empty slot now holds zero, so its end is the largest so far.
	done := 0
	if useAVX2 {
		done = runningMaxAVX2(ends)
	}
	for i := done; i < n; i++ {
		ends[i] = max(ends[i], offsets[i])
	}
}
