package page

import "io"

// Memory is a part of a file that is in memory. A Source that reads from one copies no stored bytes.
type Memory struct {
	Bytes  []byte
	Offset int64 // where Bytes start in the file
}

// Fill reads m's bytes from the file.
func (m *Memory) Fill(r io.ReaderAt) error { return (&Source{R: r}).read(m.Bytes, m.Offset) }

func (m *Memory) holds(offset, size int64) bool {
	return offset >= m.Offset && size >= 0 && size <= int64(len(m.Bytes))-(offset-m.Offset)
}

// inMemory is a file that may have some of its bytes at hand.
type inMemory interface {
	// window returns a range of the file, or nil if that must be read.
	window(from, to int64) []byte
}

func (m *Memory) window(from, to int64) []byte {
	if !m.holds(from, to-from) {
		return nil
	}
	return m.Slice(from, to-from)
}

// Slice returns a range of the file, which m holds.
func (m *Memory) Slice(offset, size int64) []byte {
	return m.Bytes[offset-m.Offset:][:size:size]
}

// ReadAt implements io.ReaderAt.
func (m *Memory) ReadAt(p []byte, offset int64) (n int, err error) {
	if m.holds(offset, 0) {
		n = copy(p, m.Bytes[offset-m.Offset:])
	}
	if n < len(p) {
		err = io.EOF
	}
	return n, err
}
