package decode

import (
	"iter"
	"math/bits"

	"github.com/chevron/chevron/internal/base/pool"
	"github.com/chevron/chevron/kernels"
)

// blockBytes is how much is decoded at a time on its way to the output. It fits the first-level cache.
const blockBytes = 16 << 10

// Stream is a decoder with a position. It moves forward only when values are wanted, so the rest of
// a page, after the last of them, costs nothing.
type Stream struct {
	Decoder
	Width int
	At    int
}

// Seek moves forward to a value.
func (s *Stream) Seek(to int) error {
	skip := to - s.At
	if s.At = to; skip > 0 {
		return s.Skip(skip)
	}
	return nil
}

// Read decodes the values from from that fill dst, into dst or in place.
func (s *Stream) Read(from int, dst []byte) ([]byte, error) {
	if err := s.Seek(from); err != nil {
		return nil, err
	}
	s.At += len(dst) / s.Width
	return s.Next(dst)
}

func (s *Stream) readInto(from int, dst []byte) error {
	values, err := s.Read(from, dst)
	if len(values) > 0 && &values[0] != &dst[0] {
		copy(dst, values)
	}
	return err
}

// Output is where a selection's values go.
type Output struct {
	Bytes []byte
	Width int
	// Convert, unless nil, turns decoded values into output values.
	Convert func(dst, src []byte) error
}

// Select decodes, of the n values from from, those that keep has set, or all if it is nil.
// Stretches that hold a wanted value are decoded whole and compacted, and the gaps are skipped.
func (s *Stream) Select(out Output, from, n int, keep []uint64, mem *pool.Pool) error {
	dst := out.Bytes
	if keep == nil && out.Convert == nil {
		return s.readInto(from, dst)
	}
	size := min(max(blockBytes/s.Width&^63, 64), n)
	scratch := mem.Get(size * s.Width)
	defer scratch.Release()
	for at, end := range Stretches(keep, n, size) {
		count := end - at
		whole := keep == nil || kernels.CountBits(keep, at, end) == count
		if whole && out.Convert == nil {
			if err := s.readInto(from+at, dst[:count*s.Width]); err != nil {
				return err
			}
			dst = dst[count*s.Width:]
			continue
		}
		values, err := s.Read(from+at, scratch.Bytes[:count*s.Width])
		if err != nil {
			return err
		}
		if !whole {
			mask := keep[at/64 : kernels.Words(end)]
			if out.Convert == nil {
				dst = dst[kernels.Compact(dst, values, mask, s.Width)*s.Width:]
				continue
			}
			count = kernels.Compact(scratch.Bytes, values, mask, s.Width)
			values = scratch.Bytes[:count*s.Width]
		}
		if err := out.Convert(dst[:count*out.Width], values); err != nil {
			return err
		}
		dst = dst[count*out.Width:]
	}
	return nil
}

// Stretches yields ranges of at most size values that cover the set bits of keep, or all n values if
// keep is nil. Each starts on a word. size is a multiple of 64, or n.
func Stretches(keep []uint64, n, size int) iter.Seq2[int, int] {
	const gapWords = 4 // a shorter gap costs less to decode than to skip
	return func(yield func(from, to int) bool) {
		for at := 0; at < n; {
			end := min(at+size, n)
			if keep != nil {
				if keep[at/64] == 0 {
					at += 64
					continue
				}
				last := at / 64
				for word := last + 1; 64*word < end && word <= last+gapWords; word++ {
					if keep[word] != 0 {
						last = word
					}
				}
				end = 64*last + bits.Len64(keep[last])
			}
			if !yield(at, end) {
				return
			}
			at = (end + 63) &^ 63
		}
	}
}
