package rows

import (
	"reflect"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/google/uuid"

	"github.com/chevron/chevron/internal/arrays/take"
)

func isBytes(t arrow.DataType) bool {
	_, varying := t.(arrow.BinaryDataType)
	return varying || t.ID() == arrow.FIXED_SIZE_BINARY
}

func isText(t arrow.DataType) bool {
	binary, ok := t.(arrow.BinaryDataType)
	return ok && binary.IsUtf8()
}

// isByteArray reports whether the Go type is an array of just the column's bytes, as a UUID is.
func (p pair) isByteArray() bool {
	t := p.goType
	return t.Kind() == reflect.Array && t.Elem().Kind() == reflect.Uint8 && arrow.TypeEqual(p.field.Type, &arrow.FixedSizeBinaryType{ByteWidth: t.Len()})
}

// bytes returns nil for a Go type that takes no string or binary.
func (p pair) bytes() binder {
	t := p.goType
	switch {
	case p.isByteArray():
		return p.byteArrays
	case p.unmarshals() && (isText(p.arrowType()) || isUUID(p.field)):
		return p.unmarshalers()
	case t.Kind() == reflect.String && isUUID(p.field):
		return converted(uuid.UUID.String)
	case t.Kind() == reflect.String:
		return copiedBytes(true)
	case t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8:
		return copiedBytes(false)
	case t.Kind() == reflect.Array && t.Elem().Kind() == reflect.Uint8 && p.arrowType().ID() != arrow.FIXED_SIZE_BINARY:
		return p.byteArrays
	}
	return nil
}

func (p pair) byteArrays(d arrow.ArrayData) filler {
	value, length := take.ValueBytes(d), p.goType.Len()
	return func(dst slots, from, n int) *fault {
		for i := range n {
			v := value(from + i)
			if len(v) != length {
				return p.faultf(from+i, "it cannot hold %d bytes", len(v))
			}
			copy(unsafe.Slice((*byte)(dst.at(i)), length), v)
		}
		return nil
	}
}

// storeBytes stores a string, or a slice with no room to grow. The bytes become the value's own.
func storeBytes(dst unsafe.Pointer, v []byte, asString bool) {
	if asString {
		*(*string)(dst) = unsafe.String(unsafe.SliceData(v), len(v))
	} else {
		*(*[]byte)(dst) = v[:len(v):len(v)]
	}
}

func copiedBytes(asString bool) binder {
	return func(d arrow.ArrayData) filler {
		switch d.DataType().ID() {
		case arrow.STRING, arrow.BINARY:
			return joinedBytes(buffer[int32](d, 1), buffer[byte](d, 2), asString)
		case arrow.LARGE_STRING, arrow.LARGE_BINARY:
			return joinedBytes(buffer[int64](d, 1), buffer[byte](d, 2), asString)
		}
		return scatteredBytes(take.ValueBytes(d), asString)
	}
}

// joinedBytes is for values that lie end to end, and so are copied a slab at a time.
func joinedBytes[O int32 | int64](offsets []O, data []byte, asString bool) filler {
	return func(dst slots, from, n int) *fault {
		offsets := offsets[from : from+n+1]
		for i := 0; i < n; {
			start, past := offsets[i], n
			for past > i+1 && offsets[past]-start > slabBytes {
				past = (i + past + 1) / 2
			}
			slab := append([]byte{}, data[start:offsets[past]]...)
			for ; i < past; i++ {
				storeBytes(dst.at(i), slab[offsets[i]-start:offsets[i+1]-start], asString)
			}
		}
		return nil
	}
}

// scatteredBytes copies values one by one, into slabs that grow from small ones.
func scatteredBytes(value func(i int) []byte, asString bool) filler {
	slab := []byte{}
	return func(dst slots, from, n int) *fault {
		for i := range n {
			v := value(from + i)
			if len(v) > cap(slab)-len(slab) {
				slab = make([]byte, 0, max(len(v), min(2*cap(slab), slabBytes)))
			}
			slab = append(slab, v...)
			storeBytes(dst.at(i), slab[len(slab)-len(v):], asString)
		}
		return nil
	}
}
