package decode

import (
	"encoding/binary"
	"math"

	"github.com/chevron/chevron/internal/base/errs"
	"github.com/chevron/chevron/internal/base/pool"
	"github.com/chevron/chevron/kernels"
)

// delta decodes DELTA_BINARY_PACKED. All its arithmetic wraps.
//
//	header  varint(values a block)  varint(miniblocks a block)  varint(count)  zigzag(first value)
//	block   zigzag(least delta)  a bit width for each miniblock  the miniblocks: delta - least, packed
type delta[T uint32 | uint64] struct {
	rest                 []byte // after the current stretch
	miniblocks, miniSize int
	unopened             int  // deltas after the current stretch
	started              bool // the first value has been taken
	last, least          T
	widths               []byte // of the block's unopened miniblocks

	// The current stretch: neighbouring miniblocks of one width, which are packed end to end.
	packed             []byte
	bitWidth, at, left int
}

func errDelta() error { return errs.Corrupt("the deltas end before the page's values do") }

func newDelta[T uint32 | uint64](data []byte, count int) (*delta[T], error) {
	var header [4]uint64
	for i := range header {
		value, size := binary.Uvarint(data)
		if size <= 0 {
			return nil, errDelta()
		}
		header[i], data = value, data[size:]
	}
	blockSize, miniblocks, total := header[0], header[1], header[2]
	if blockSize == 0 || blockSize > math.MaxInt32 || miniblocks == 0 || miniblocks > blockSize || blockSize%(8*miniblocks) != 0 {
		return nil, errs.Corrupt("a delta block of %d values cannot have %d miniblocks", blockSize, miniblocks)
	}
	if total < uint64(count) || total > math.MaxInt32 {
		return nil, errs.Corrupt("the deltas hold %d values, and the page has %d", total, count)
	}
	return &delta[T]{
		rest: data, miniblocks: int(miniblocks), miniSize: int(blockSize / miniblocks),
		unopened: max(int(total)-1, 0), last: T(header[3]>>1 ^ -(header[3] & 1)),
	}, nil
}

// open starts the next stretch. Miniblocks past the last value have any width, and no bytes.
func (d *delta[T]) open() error {
	if d.unopened == 0 {
		return errDelta()
	}
	if len(d.widths) == 0 {
		least, size := binary.Varint(d.rest)
		if size <= 0 || len(d.rest)-size < d.miniblocks {
			return errDelta()
		}
		d.least, d.widths, d.rest = T(least), d.rest[size:size+d.miniblocks], d.rest[size+d.miniblocks:]
	}
	same := 1
	for same < len(d.widths) && d.widths[same] == d.widths[0] && same*d.miniSize < d.unopened {
		same++
	}
	d.bitWidth, d.widths = int(d.widths[0]), d.widths[same:]
	d.packed, d.at, d.left = d.rest, 0, min(same*d.miniSize, d.unopened)
	if d.bitWidth > 64 {
		return errs.Corrupt("deltas of %d bits", d.bitWidth)
	}
	if d.left*d.bitWidth > 8*len(d.rest) {
		return errDelta()
	}
	d.unopened -= d.left
	d.rest = d.rest[min(same*d.miniSize/8*d.bitWidth, len(d.rest)):]
	return nil
}

func (d *delta[T]) Next(dst []byte) ([]byte, error) { return dst, d.read(pool.As[T](dst)) }

func (d *delta[T]) read(dst []T) error {
	if !d.started && len(dst) > 0 {
		dst[0], d.started = d.last, true
		dst = dst[1:]
	}
	for len(dst) > 0 {
		n := 0 // deltas unpacked from one block, which are summed in one call
		for n < len(dst) && (n == 0 || d.left > 0 || len(d.widths) > 0) {
			if d.left == 0 {
				if err := d.open(); err != nil {
					return err
				}
			}
			step := min(d.left, len(dst)-n)
			unpackFrom(dst[n:n+step], d.packed, d.at, d.bitWidth)
			n, d.at, d.left = n+step, d.at+step, d.left-step
		}
		if raw := pool.BytesOf(dst[:n]); is64[T]() {
			d.last = T(kernels.PrefixSum64(pool.As[uint64](raw), uint64(d.least), uint64(d.last)))
		} else {
			d.last = T(kernels.PrefixSum32(pool.As[uint32](raw), uint32(d.least), uint32(d.last)))
		}
		dst = dst[n:]
	}
	return nil
}

// ready opens a stretch if none is open, and returns how many of its deltas are left.
func (d *delta[T]) ready() (int, error) {
	if d.left == 0 {
		if err := d.open(); err != nil {
			return 0, err
		}
	}
	return d.left, nil
}

// Skip needs only the sum of the deltas, and a stretch of width 0 has that with nothing unpacked.
func (d *delta[T]) Skip(n int) error {
	if !d.started && n > 0 {
		d.started, n = true, n-1
	}
	var deltas [256]T
	for n > 0 {
		left, err := d.ready()
		if err != nil {
			return err
		}
		step := min(left, n)
		if d.bitWidth > 0 {
			step = min(step, len(deltas))
			unpackFrom(deltas[:step], d.packed, d.at, d.bitWidth)
			var sum T
			for _, v := range deltas[:step] {
				sum += v
			}
			d.last += sum
		}
		d.last += T(step) * d.least
		n, d.at, d.left = n-step, d.at+step, d.left-step
	}
	return nil
}

// Bounded is a decoder that can bound its next values without decoding them.
type Bounded interface {
	// Bounds returns two values such that counting up from low, and wrapping, meets each of the next
	// n values on the way to high. It is false if the values may be anything.
	Bounds(n int) (low, high uint64, ok bool)
}

// Bounds implements Bounded. A delta of w bits lies between least and least+2^w-1, so a stretch of k
// moves the value down by at most k times the one, and up by at most k times the other.
func (d *delta[T]) Bounds(n int) (low, high uint64, ok bool) {
	ahead, reach := *d, uint64(^T(0)>>2)
	if !ahead.started {
		n--
	}
	var down, up uint64
	for n > 0 {
		left, err := ahead.ready()
		least := int64(ahead.least)
		if !is64[T]() {
			least = int64(int32(least))
		}
		// With deltas under 2^32 in size and stretches under 2^20, the sums cannot overflow.
		if err != nil || ahead.bitWidth > 31 || least != int64(int32(least)) {
			return 0, 0, false
		}
		step := min(left, n, 1<<20)
		down += uint64(step) * uint64(max(-least, 0))
		up += uint64(step) * uint64(max(least+1<<ahead.bitWidth-1, 0))
		if down+up > reach {
			return 0, 0, false
		}
		n, ahead.left = n-step, ahead.left-step
	}
	return uint64(d.last - T(down)), uint64(d.last + T(up)), true
}

// end returns the bytes that follow the deltas. It reads the headers of a copy.
func (d *delta[T]) end() ([]byte, error) {
	ahead := *d
	for ahead.unopened > 0 {
		if err := ahead.open(); err != nil {
			return nil, err
		}
	}
	return ahead.rest, nil
}
