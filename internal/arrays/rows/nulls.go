package rows

import (
	"reflect"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
)

// validity returns an array's bitmap, or nil if it has no null.
func validity(d arrow.ArrayData) []byte {
	switch {
	case d.DataType().ID() == arrow.NULL:
		return make([]byte, bitutil.BytesForBits(int64(d.Len())))
	case d.NullN() == 0:
		return nil
	}
	return d.Buffers()[0].Bytes()
}

// runEnd returns the first index in [from, end) whose bit is not set as given, or end.
func runEnd(bits []byte, from, end int, set bool) int {
	for from < end && bitutil.BitIsSet(bits, from) == set {
		from++
	}
	return from
}

// skipNulls fills each stretch without a null, and leaves the other slots zero. So nothing ever looks
// at what lies under a null struct or list.
func skipNulls(values binder) binder {
	return func(d arrow.ArrayData) filler {
		fill, valid := values(d), validity(d)
		if valid == nil {
			return fill
		}
		return func(dst slots, from, n int) *fault {
			end := from + n
			for at := runEnd(valid, from, end, false); at < end; {
				stop := runEnd(valid, at, end, true)
				if f := fill(dst.skip(at-from), at, stop-at); f != nil {
					return f
				}
				at = runEnd(valid, stop, end, false)
			}
			return nil
		}
	}
}

func (p pair) refuseNulls(values binder) binder {
	return func(d arrow.ArrayData) filler {
		fill, valid := values(d), validity(d)
		if valid == nil {
			return fill
		}
		return func(dst slots, from, n int) *fault {
			if bitutil.CountSetBits(valid, from, n) < n {
				return p.faultf(runEnd(valid, from, from+n, true), "it cannot hold a null; make it a pointer or a sql.Null")
			}
			return fill(dst, from, n)
		}
	}
}

// pointers points the slots of a stretch into one allocation.
func (p pair) pointers() (binder, error) {
	target := p.goType.Elem()
	if target.Kind() == reflect.Pointer {
		return nil, p.mismatch()
	}
	targets, err := p.as(target).bind()
	if err != nil {
		return nil, err
	}
	slice := reflect.SliceOf(target)
	return func(d arrow.ArrayData) filler {
		fill, valid := skipNulls(targets)(d), validity(d)
		return func(dst slots, from, n int) *fault {
			values := allocate(slice, n)
			for i := range n {
				if valid == nil || bitutil.BitIsSet(valid, from+i) {
					*(*unsafe.Pointer)(dst.at(i)) = values.at(i)
				}
			}
			return fill(values, from, n)
		}
	}, nil
}

func (p pair) sqlNulls() (binder, error) {
	value, flag := p.goType.Field(0), p.goType.Field(1)
	values, err := p.as(value.Type).bind()
	if err != nil {
		return nil, err
	}
	return skipNulls(func(d arrow.ArrayData) filler {
		fill := values(d)
		return func(dst slots, from, n int) *fault {
			flags := dst.field(flag.Offset)
			for i := range n {
				*(*bool)(flags.at(i)) = true
			}
			return fill(dst.field(value.Offset), from, n)
		}
	}), nil
}
