package codec

import (
	"bytes"
	"errors"
	"io"
	"sync"

	"github.com/klauspost/compress/gzip"
	brotli "github.com/molecule-man/go-brrr"

	"github.com/chevron/chevron/kernels"
)

// stream is the reusable state of a codec that has only a streaming decoder.
type stream[Decoder any] struct {
	input   bytes.Reader
	decoder Decoder
}

var (
	gzipStreams   = sync.Pool{New: func() any { return new(stream[gzip.Reader]) }}
	brotliStreams = sync.Pool{New: func() any { return new(stream[brotli.Reader]) }}
)

func gzipMembers(dst, src []byte) error {
	if kernels.Gzip(dst, src) {
		return nil
	}
	// The library reads the rarer headers, and names any fault.
	s := gzipStreams.Get().(*stream[gzip.Reader])
	defer gzipStreams.Put(s)
	defer s.input.Reset(nil)
	s.input.Reset(src)
	if err := s.decoder.Reset(&s.input); err != nil {
		return err
	}
	return readExactly(dst, &s.decoder)
}

func brotliStream(dst, src []byte) error {
	s := brotliStreams.Get().(*stream[brotli.Reader])
	s.input.Reset(src)
	s.decoder.Reset(&s.input)
	if err := readExactly(dst, &s.decoder); err != nil {
		return err // a decoder that failed may still hold input, so it is not reused
	}
	s.input.Reset(nil)
	brotliStreams.Put(s)
	return nil
}

// readExactly fills dst and then reads on, which finds excess data and verifies a trailing checksum.
func readExactly(dst []byte, r io.Reader) error {
	if _, err := io.ReadFull(r, dst); err != nil {
		return err
	}
	_, err := io.ReadFull(r, make([]byte, 1))
	switch {
	case err == nil:
		return errors.New("it holds more")
	case errors.Is(err, io.EOF):
		return nil
	}
	return err
}
