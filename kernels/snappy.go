package kernels

import "github.com/klauspost/compress/s2"

// Snappy expands a Snappy block into dst. It returns false unless the block is valid and fills dst exactly.
func Snappy(dst, src []byte) bool {
	if n, err := s2.DecodedLen(src); err != nil || n != len(dst) {
		return false
	}
	_, err := s2.Decode(dst[:len(dst):len(dst)], src)
	return err == nil
}
