package storage

import (
	"context"
	"errors"
	"io"
	"os"
	"sync"
	"sync/atomic"

	"github.com/cespare/xxhash/v2"

	"github.com/chevron/chevron/internal/io/recheck"
)

// stamp is what the system notes about a file's changes.
type stamp struct {
	size    int64
	written int64 // the modification time, which a program may set back
	touched int64 // the change time, which none can; a chmod, link or rename moves it too
}

const (
	endBytes    = 8 << 10 // of a file's end, where Parquet has its offsets, sizes and statistics
	sampleBytes = 128     // of each read
	maxSamples  = 512
)

// sample is the hash of some bytes that a file has had.
type sample struct {
	offset int64
	length int
	hash   uint64
}

// watchedFile reads a file that another program may overwrite in place. A write stamps the file before
// its bytes can be read, so a read that is followed by the old stamp has seen only old bytes.
//
// When nothing but the change time has moved, the stamp cannot tell a chmod from a write whose time was
// set back. Then the file's end, and a sample of each of the first reads, are read again and compared.
//
// It is safe for concurrent use. mu guards samples, and is held while they are compared.
type watchedFile struct {
	file    *os.File
	checker recheck.Check // the method check
	opened  stamp
	end     sample
	touched atomic.Int64 // the last change time that was found harmless
	changed atomic.Bool  // for good: the old stamp may come back
	sampled atomic.Int64

	mu      sync.Mutex
	samples []sample
	first   [16]sample // room for those of a look-up
}

func watch(file *os.File) (*watchedFile, error) {
	opened, err := stampOf(file)
	if err != nil {
		return nil, err
	}
	w := &watchedFile{file: file, opened: opened}
	w.checker, w.samples = w.check, w.first[:0]
	w.touched.Store(opened.touched)
	length := min(opened.size, endBytes)
	w.end, err = w.take(opened.size-length, int(length))
	return w, err
}

func (w *watchedFile) take(offset int64, length int) (sample, error) {
	var buffer [endBytes]byte
	_, err := w.file.ReadAt(buffer[:length], offset)
	if errors.Is(err, io.EOF) {
		err = ErrChanged
	}
	return sample{offset, length, xxhash.Sum64(buffer[:length])}, err
}

// readAt checks the file after the read, unless the caller will.
func (w *watchedFile) readAt(ctx context.Context, p []byte, off int64) (int, error) {
	cached := readCached(w.file, p, off)
	n, readErr := w.file.ReadAt(p[cached:], off+int64(cached))
	n += cached
	if readErr != nil || !recheck.PutOff(ctx, &w.checker) {
		if err := w.check(); err != nil {
			return 0, err
		}
	}
	if w.sampled.Load() < maxSamples {
		w.remember(p[:n], off)
	}
	return n, readErr
}

// remember samples the middle of a read. Its start is a header, which other values may well share.
func (w *watchedFile) remember(p []byte, off int64) {
	length := min(len(p), sampleBytes)
	from := (len(p) - length) / 2
	s := sample{off + int64(from), length, xxhash.Sum64(p[from:][:length])}
	w.sampled.Add(1)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.samples = append(w.samples, s)
}

func (w *watchedFile) check() error {
	now, err := stampOf(w.file)
	switch {
	case err != nil:
	case w.changed.Load() || now.size != w.opened.size || now.written != w.opened.written:
		err = ErrChanged
	case now.touched != w.touched.Load():
		err = w.compare(now.touched)
	}
	if errors.Is(err, ErrChanged) {
		w.changed.Store(true)
	}
	return err
}

// compare accepts a new change time if the file still has the bytes that were sampled.
func (w *watchedFile) compare(touched int64) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if touched == w.touched.Load() {
		return nil // another read has just compared them
	}
	for _, old := range append([]sample{w.end}, w.samples...) {
		now, err := w.take(old.offset, old.length)
		if err != nil {
			return err
		}
		if now != old {
			return ErrChanged
		}
	}
	w.touched.Store(touched)
	return nil
}
