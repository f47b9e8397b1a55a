package decode

import (
	"github.com/chevron/chevron/internal/base/errs"
	"github.com/chevron/chevron/kernels"
)

// Plain decodes PLAIN values of a fixed width, which need no decoding: it yields the page itself.
type Plain struct {
	data  []byte
	width int
}

func newPlain(p Page, width int) (Decoder, error) {
	if len(p.Data) < p.Count*width {
		return nil, errs.Corrupt("%d bytes cannot hold %d values of %d bytes", len(p.Data), p.Count, width)
	}
	return &Plain{p.Data, width}, nil
}

// Take returns the next n values where they lie.
func (d *Plain) Take(n int) []byte {
	values := d.data[:n*d.width]
	d.data = d.data[n*d.width:]
	return values
}

// Next implements Decoder.
func (d *Plain) Next(dst []byte) ([]byte, error) { return d.Take(len(dst) / d.width), nil }

// Skip implements Decoder.
func (d *Plain) Skip(n int) error {
	d.Take(n)
	return nil
}

// split decodes BYTE_STREAM_SPLIT.
type split struct {
	data              []byte
	at, stride, width int
}

func newSplit(p Page, width int) (Decoder, error) {
	if len(p.Data) != p.Count*width {
		return nil, errs.Corrupt("%d bytes are not %d streams of %d values", len(p.Data), width, p.Count)
	}
	return &split{data: p.Data, stride: p.Count, width: width}, nil
}

func (d *split) Next(dst []byte) ([]byte, error) {
	kernels.Transpose(dst, d.data[d.at:], d.stride, d.width)
	d.at += len(dst) / d.width
	return dst, nil
}

func (d *split) Skip(n int) error {
	d.at += n
	return nil
}
