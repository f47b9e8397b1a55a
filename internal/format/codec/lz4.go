package codec

import (
	"bytes"
	"encoding/binary"

	"github.com/pierrec/lz4/v4"

	"github.com/chevron/chevron/kernels"
)

const lz4FrameMagic = "\x04\x22\x4d\x18"

func lz4Block(dst, src []byte) error {
	if hasKernels && kernels.LZ4(dst, src) {
		return nil
	}
	n, err := lz4.UncompressBlock(src, dst)
	if err != nil {
		return err
	}
	return checkSize(n, dst)
}

// legacyLZ4 reads the codec LZ4, under which writers have stored three different formats.
func legacyLZ4(dst, src []byte) error {
	if hadoopLZ4(dst, src) {
		return nil
	}
	// No block starts like a frame: its first match would reach back before any output.
	if bytes.HasPrefix(src, []byte(lz4FrameMagic)) {
		return readExactly(dst, lz4.NewReader(bytes.NewReader(src)))
	}
	return lz4Block(dst, src)
}

// hadoopLZ4 reads Hadoop's framing, in which sizes are big-endian uint32:
//
//	frame = raw size, then (stored size, block) until the blocks have yielded that size
func hadoopLZ4(dst, src []byte) bool {
	for len(src) > 0 {
		size, ok := cutSize(&src)
		if !ok || size > len(dst) {
			return false
		}
		for frame := dst[:size:size]; len(frame) > 0; {
			stored, ok := cutSize(&src)
			if !ok || stored > len(src) {
				return false
			}
			n, err := lz4.UncompressBlock(src[:stored], frame)
			if err != nil {
				return false
			}
			frame, src = frame[n:], src[stored:]
		}
		dst = dst[size:]
	}
	return len(dst) == 0
}

func cutSize(src *[]byte) (size int, ok bool) {
	if len(*src) < 4 {
		return 0, false
	}
	size = int(int32(binary.BigEndian.Uint32(*src)))
	*src = (*src)[4:]
	return size, size >= 0
}
