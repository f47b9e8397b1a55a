package predicate

import (
	"encoding/binary"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/chevron/chevron/internal/pool"
	"github.com/chevron/chevron/internal/strarray"
)

// sought returns the strings that pass, or with invert those that fail, if they can be listed.
func (t *Test) sought() (points []string, invert, ok bool) {
	s := t.may
	if invert = len(s)%2 == 1; invert {
		s = s.complement()
	}
	for i := 0; i < len(s); i += 2 {
		if s[i+1] != s[i]+"\x00" {
			return nil, false, false
		}
		points = append(points, s[i])
	}
	return points, invert, t.match == nil
}

// matcher returns the test of one string.
func (t *Test) matcher() func([]byte) bool {
	if t.match != nil {
		return t.match
	}
	points, invert, ok := t.sought()
	if !ok {
		return func(value []byte) bool {
			return t.may.rank(unsafe.String(unsafe.SliceData(value), len(value)))%2 == 1
		}
	}
	members := make(map[string]struct{}, len(points))
	var lengths uint64
	for _, point := range points {
		members[point] = struct{}{}
		lengths |= 1 << (len(point) % 64)
	}
	return func(value []byte) bool {
		if lengths>>(len(value)%64)&1 == 0 {
			return invert
		}
		_, found := members[string(value)]
		return found != invert
	}
}

func (t *Test) compileText() func([]uint64, arrow.ArrayData) {
	if points, invert, ok := t.sought(); ok && len(points) == 1 {
		return func(dst []uint64, d arrow.ArrayData) {
			if equalText(dst, d, points[0]); invert {
				flip(dst, d.Len())
			}
		}
	}
	match := t.matcher()
	return func(dst []uint64, d arrow.ArrayData) {
		values := strarray.Of(d)
		mark(dst, d.Len(), func(i int) uint64 { return bit(match(values.At(i))) })
	}
}

// equalText marks candidates without a branch, then compares only those. Equal strings have equal
// lengths. Their views have equal first words, and if they are inline equal second words too,
// because padding is zero; that settles it.
func equalText(dst []uint64, d arrow.ArrayData, want string) {
	switch d.DataType().ID() {
	case arrow.STRING_VIEW, arrow.BINARY_VIEW:
		var view [16]byte
		binary.LittleEndian.PutUint32(view[:], uint32(len(want)))
		copy(view[4:], want)
		head, tail := binary.LittleEndian.Uint64(view[:]), binary.LittleEndian.Uint64(view[8:])
		views, inline := pool.As[[2]uint64](d.Buffers()[1].Bytes()), all(len(want) <= 12)
		mark(dst, d.Len(), func(i int) uint64 { return bit((views[i][0]^head)|(views[i][1]^tail)&inline == 0) })
		if inline != 0 {
			return
		}
	case arrow.STRING, arrow.BINARY:
		offsets := pool.As[int32](d.Buffers()[1].Bytes())
		mark(dst, d.Len(), func(i int) uint64 { return bit(int(offsets[i+1]-offsets[i]) == len(want)) })
	default:
		fill(dst, d.Len(), true)
	}
	values := strarray.Of(d)
	for i := range ones(dst) {
		dst[i/64] ^= bit(string(values.At(i)) != want) << (i % 64)
	}
}
