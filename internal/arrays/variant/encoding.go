package variant

import (
	"bytes"
	"slices"

	"github.com/chevron/chevron/internal/base/errs"
)

// The basic types, in the low two bits of a value's first byte.
const (
	basicPrimitive = iota
	basicShortString
	basicObject
	basicArray
)

// The primitive types, in the high six bits.
const (
	typeNull = iota
	typeTrue
	typeFalse
	typeInt8
	typeInt16
	typeInt32
	typeInt64
	typeDouble
	typeDecimal4
	typeDecimal8
	typeDecimal16
	typeDate
	typeMicrosUTC
	typeMicros
	typeFloat
	typeBinary
	typeString
	typeTime
	typeNanosUTC
	typeNanos
	typeUUID
)

// payloadBytes follow a primitive's first byte. For binary and strings they hold the length of the rest.
var payloadBytes = [...]int{
	typeInt8: 1, typeInt16: 2, typeInt32: 4, typeInt64: 8, typeFloat: 4, typeDouble: 8,
	typeDecimal4: 5, typeDecimal8: 9, typeDecimal16: 17, typeDate: 4, typeTime: 8,
	typeMicrosUTC: 8, typeMicros: 8, typeNanosUTC: 8, typeNanos: 8, typeBinary: 4, typeString: 4, typeUUID: 16,
}

const (
	maxShortString = 63
	maxSmallCount  = 255
	// maxDepth bounds the recursion of Normalize, and of those who rely on it.
	maxDepth = 1000
)

var (
	errShort   = errs.Corrupt("a variant is cut short")
	errOverlap = errs.Corrupt("the members of a variant overlap")
)

func number(b []byte, index, width int) int {
	n := 0
	for k, digit := range b[index*width:][:width] {
		n |= int(digit) << (8 * k)
	}
	return n
}

func appendNumber(dst []byte, n, width int) []byte {
	for k := range width {
		dst = append(dst, byte(n>>(8*k)))
	}
	return dst
}

// widthOf returns how many bytes n needs.
func widthOf(n int) int {
	width := 1
	for ; n > 0xFF; n >>= 8 {
		width++
	}
	return width
}

// dictionary is a variant's metadata: the names of its objects' fields.
type dictionary struct {
	count, width  int
	offsets, text []byte
}

func parseDictionary(b []byte) (dictionary, error) {
	if len(b) == 0 {
		return dictionary{}, errShort
	}
	if version := b[0] & 15; version != 1 {
		return dictionary{}, errs.Unsupported("variant version %d", version)
	}
	d := dictionary{width: int(b[0]>>6) + 1}
	if b = b[1:]; len(b) < d.width {
		return dictionary{}, errShort
	}
	d.count, b = number(b, 0, d.width), b[d.width:]
	if d.count == 0 {
		return d, nil // the format's own examples leave out its one offset
	}
	if len(b) < (d.count+1)*d.width {
		return dictionary{}, errShort
	}
	d.offsets, d.text = b[:(d.count+1)*d.width], b[(d.count+1)*d.width:]
	last := 0
	for i := range d.count + 1 {
		next := number(d.offsets, i, d.width)
		if next < last || next > len(d.text) {
			return dictionary{}, errs.Corrupt("a variant's metadata has a name out of bounds")
		}
		last = next
	}
	return d, nil
}

func (d *dictionary) name(id int) []byte {
	return d.text[number(d.offsets, id, d.width):number(d.offsets, id+1, d.width)]
}

// container is an object or an array.
type container struct {
	count, size          int // size is that of the whole value
	idWidth, offsetWidth int // an array's ids have the width 0
	ids, offsets, data   []byte
}

func parseContainer(b []byte) (container, error) {
	header := int(b[0] >> 2)
	c, large := container{offsetWidth: header&3 + 1}, header>>2&1
	if b[0]&3 == basicObject {
		c.idWidth, large = header>>2&3+1, header>>4&1
	}
	ids := 2 + 3*large
	if len(b) < ids {
		return c, errShort
	}
	c.count = number(b[1:], 0, ids-1)
	offsets := ids + c.count*c.idWidth
	data := offsets + (c.count+1)*c.offsetWidth
	if len(b) < data {
		return c, errShort
	}
	if c.size = data + number(b[offsets:], c.count, c.offsetWidth); len(b) < c.size {
		return c, errShort
	}
	c.ids, c.offsets, c.data = b[ids:offsets], b[offsets:data], b[data:c.size]
	return c, nil
}

// each visits the members. Their sizes may not add up to more than the container holds, since
// members that share bytes would let a small value stand for a vast one.
func (c *container) each(names *dictionary, visit func(id int, value []byte) error) error {
	room := len(c.data)
	for i := range c.count {
		id := number(c.ids, i, c.idWidth)
		if c.idWidth > 0 && id >= names.count {
			return errs.Corrupt("a variant uses field name %d, and its metadata has %d", id, names.count)
		}
		value, err := firstValue(c.data[min(number(c.offsets, i, c.offsetWidth), len(c.data)):])
		if err != nil {
			return err
		}
		if room -= len(value); room < 0 {
			return errOverlap
		}
		if err := visit(id, value); err != nil {
			return err
		}
	}
	return nil
}

// firstValue returns the value that b starts with.
func firstValue(b []byte) ([]byte, error) {
	if len(b) == 0 {
		return nil, errShort
	}
	header := int(b[0] >> 2)
	size := 1 + header
	switch b[0] & 3 {
	case basicObject, basicArray:
		c, err := parseContainer(b)
		if err != nil {
			return nil, err
		}
		size = c.size
	case basicPrimitive:
		if header >= len(payloadBytes) {
			return nil, errs.Unsupported("variant type %d", header)
		}
		size = 1 + payloadBytes[header]
		if (header == typeBinary || header == typeString) && size <= len(b) {
			size += number(b[1:], 0, 4)
		}
	}
	if size > len(b) {
		return nil, errShort
	}
	return b[:size], nil
}

// Normalize appends a whole value to dst, with its structure checked and each object's fields in
// name order. The format demands that order, and DuckDB does not keep it. A walk over the result
// stays in bounds, and visits each byte at most once for each level of nesting.
func Normalize(dst, metadata, value []byte) ([]byte, error) {
	names, err := parseDictionary(metadata)
	if err == nil {
		value, err = firstValue(value)
	}
	if err != nil {
		return dst, err
	}
	return names.appendNormal(dst, value)
}

// appendNormal is Normalize for a result of firstValue.
func (d *dictionary) appendNormal(dst, value []byte) ([]byte, error) {
	dst = append(dst, value...)
	value = dst[len(dst)-len(value):]
	// Sorting one member could spoil another that overlaps it, so only a pass that moves nothing counts.
	for range 2 {
		moved := false
		if err := d.normalize(value, 0, &moved); err != nil || !moved {
			return dst, err
		}
	}
	return dst, errOverlap
}

// normalize works in place: an object's values may lie in any order, so only ids and offsets move.
func (d *dictionary) normalize(value []byte, depth int, moved *bool) error {
	if value[0]&3 < basicObject {
		return nil
	}
	if depth == maxDepth {
		return errs.Limit("a variant nests deeper than %d", maxDepth)
	}
	c, err := parseContainer(value)
	if err != nil {
		return err
	}
	sorted, last := true, -1
	err = c.each(d, func(id int, member []byte) error {
		if c.idWidth > 0 {
			sorted, last = sorted && (last < 0 || bytes.Compare(d.name(last), d.name(id)) <= 0), id
		}
		return d.normalize(member, depth+1, moved)
	})
	if err != nil || sorted {
		return err
	}
	*moved = true
	members := make([]member, c.count)
	for i := range members {
		members[i] = member{number(c.ids, i, c.idWidth), number(c.offsets, i, c.offsetWidth)}
	}
	slices.SortStableFunc(members, func(a, b member) int { return bytes.Compare(d.name(a.id), d.name(b.id)) })
	ids, offsets := c.ids[:0], c.offsets[:0]
	for _, m := range members {
		ids, offsets = appendNumber(ids, m.id, c.idWidth), appendNumber(offsets, m.offset, c.offsetWidth)
	}
	return nil
}

// member is a field or an element that has been written, at an offset from its container's data.
type member struct{ id, offset int }

// closeContainer puts the header of an object or array before its data, which is dst[start:].
func closeContainer(dst []byte, start int, basic byte, members []member) []byte {
	size, large, idWidth := len(dst)-start, 0, 0
	if len(members) > maxSmallCount {
		large = 1
	}
	offsetWidth := widthOf(size)
	header := large<<2 | (offsetWidth - 1)
	if basic == basicObject {
		idWidth = 1
		for _, m := range members {
			idWidth = max(idWidth, widthOf(m.id))
		}
		header = large<<4 | (idWidth-1)<<2 | (offsetWidth - 1)
	}
	room := 2 + 3*large + len(members)*idWidth + (len(members)+1)*offsetWidth
	dst = slices.Grow(dst, room)[:len(dst)+room]
	copy(dst[start+room:], dst[start:])
	head := appendNumber(append(dst[:start], byte(header)<<2|basic), len(members), 1+3*large)
	for _, m := range members {
		head = appendNumber(head, m.id, idWidth)
	}
	for _, m := range members {
		head = appendNumber(head, m.offset, offsetWidth)
	}
	appendNumber(head, size, offsetWidth)
	return dst
}
