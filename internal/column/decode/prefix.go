package decode

import (
	"bytes"
	"math"

	"github.com/chevron/chevron/internal/base/errs"
	"github.com/chevron/chevron/internal/base/pool"
	"github.com/chevron/chevron/kernels"
	"github.com/chevron/chevron/thriftgen"
)

// prefixStrings decodes DELTA_BYTE_ARRAY: how much each value shares with the one before, as deltas,
// then the suffixes as DELTA_LENGTH_BYTE_ARRAY.
type prefixStrings struct {
	Column
	prefixes *delta[uint32]
	suffixes *lengthStrings
	heap     *Heap
	last     []byte
}

func newPrefixStrings(c Column, p Page, heap *Heap) (Decoder, error) {
	prefixes, err := newDelta[uint32](p.Data, p.Count)
	if err != nil {
		return nil, err
	}
	var before []byte
	if p.Count > 0 && prefixes.last != 0 && p.Before != nil {
		if before, err = p.Before(); err != nil {
			return nil, err
		}
	}
	if c.Physical == thriftgen.Type_FIXED_LEN_BYTE_ARRAY && p.Count > 0 && c.Length > len(before)+len(p.Data) {
		return nil, errs.Corrupt("a page of %d bytes cannot hold a first value of %d", len(p.Data), c.Length)
	}
	if p.Data, err = prefixes.end(); err != nil {
		return nil, err
	}
	suffixes, err := newLengthStrings(p, heap, false)
	return &prefixStrings{Column: c, prefixes: prefixes, suffixes: suffixes, heap: heap, last: bytes.Clone(before)}, err
}

// LastValue returns the last value of a DELTA_BYTE_ARRAY page, given the one before the page.
func LastValue(c Column, p Page, before []byte) ([]byte, error) {
	if p.Count == 0 {
		return before, nil
	}
	p.Before = func() ([]byte, error) { return before, nil }
	d, err := newPrefixStrings(c, p, nil)
	if err == nil {
		err = d.Skip(p.Count)
	}
	if err != nil {
		return nil, err
	}
	return bytes.Clone(d.(*prefixStrings).last), nil
}

// parts reads and checks the lengths of the next values. It returns their suffixes and total length.
func (d *prefixStrings) parts(prefixes, suffixes, lengths []uint32) (data []byte, total int, err error) {
	if err = d.prefixes.read(prefixes); err != nil {
		return nil, 0, err
	}
	if data, _, err = d.suffixes.take(suffixes); err != nil {
		return nil, 0, err
	}
	before := uint32(len(d.last))
	suffixes, lengths = suffixes[:len(prefixes)], lengths[:len(prefixes)]
	for i, prefix := range prefixes {
		if prefix > before {
			return nil, 0, errs.Corrupt("a value shares %d bytes with one of %d", prefix, before)
		}
		before = prefix + suffixes[i] // at most the sum of the page's suffixes
		lengths[i] = before
		total += int(before)
	}
	return data, total, nil
}

func (d *prefixStrings) Next(dst []byte) ([]byte, error) {
	n := len(dst) / d.Width()
	if n == 0 {
		return dst, nil
	}
	scratch := d.heap.Mem.Get(3 * 4 * n)
	defer scratch.Release()
	all := pool.As[uint32](scratch.Bytes)
	prefixes, suffixes, lengths := all[:n], all[n:2*n], all[2*n:]
	data, total, err := d.parts(prefixes, suffixes, lengths)
	if err != nil {
		return nil, err
	}
	start, fixed := len(d.last), d.Physical == thriftgen.Type_FIXED_LEN_BYTE_ARRAY
	if fixed {
		for _, length := range lengths {
			if int(length) != d.Length {
				return nil, errs.Corrupt("a value of %d bytes in a column of %d", length, d.Length)
			}
		}
	} else if err := d.heap.Allow(d.heap.Bytes() + int64(total)); err != nil {
		return nil, err
	}
	if start+total > math.MaxInt32 {
		return nil, errs.Limit("the strings of one row pass 2 GiB")
	}
	block := d.heap.Mem.Get(start + total)
	defer block.Release()
	joined := block.Bytes
	copy(joined, d.last)
	kernels.JoinPrefixes(joined[:len(joined)+pool.Slack], start, start, data, prefixes, suffixes)
	d.last = append(d.last[:0], joined[len(joined)-int(lengths[n-1]):]...)
	if joined = joined[start:]; fixed {
		return dst[:copy(dst, joined)], nil
	}
	d.heap.Joined = Joined{n, d.heap.Add(block, joined), joined}
	kernels.LengthsToViews(dst, joined, 0, lengths, d.heap.Joined.Buffer)
	if d.Text {
		return dst, checkJoined(joined, dst)
	}
	return dst, nil
}

func (d *prefixStrings) Skip(n int) error {
	var prefixes, suffixes, lengths [lengthBlock]uint32
	for ; n > 0; n -= lengthBlock {
		step := min(n, lengthBlock)
		data, _, err := d.parts(prefixes[:step], suffixes[:step], lengths[:step])
		if err != nil {
			return err
		}
		for i, suffix := range suffixes[:step] {
			d.last, data = append(d.last[:prefixes[i]], data[:suffix]...), data[suffix:]
		}
	}
	return nil
}
