package rows

import (
	"reflect"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
)

// mapMaker stores at dst a new map of n keys and values. Of two equal keys the last counts.
type mapMaker func(dst unsafe.Pointer, keys, values slots, n int)

func makeMap[K comparable, V any](dst unsafe.Pointer, keys, values slots, n int) {
	m := make(map[K]V, n)
	for i := range n {
		m[*(*K)(keys.at(i))] = *(*V)(values.at(i))
	}
	*(*map[K]V)(dst) = m
}

func makerWithKey[K comparable](value reflect.Type) mapMaker {
	return map[reflect.Type]mapMaker{
		reflect.TypeFor[any](): makeMap[K, any], reflect.TypeFor[string](): makeMap[K, string],
		reflect.TypeFor[int](): makeMap[K, int], reflect.TypeFor[int32](): makeMap[K, int32], reflect.TypeFor[int64](): makeMap[K, int64],
		reflect.TypeFor[float32](): makeMap[K, float32], reflect.TypeFor[float64](): makeMap[K, float64],
	}[value]
}

// makerOf has compiled code for the usual maps. Go has no way but reflection to add to any other.
func makerOf(t reflect.Type) mapMaker {
	var maker mapMaker
	switch t.Key() {
	case reflect.TypeFor[string]():
		maker = makerWithKey[string](t.Elem())
	case reflect.TypeFor[int]():
		maker = makerWithKey[int](t.Elem())
	case reflect.TypeFor[int32]():
		maker = makerWithKey[int32](t.Elem())
	case reflect.TypeFor[int64]():
		maker = makerWithKey[int64](t.Elem())
	}
	if maker != nil {
		return maker
	}
	return func(dst unsafe.Pointer, keys, values slots, n int) {
		m := reflect.MakeMapWithSize(t, n)
		for i := range n {
			m.SetMapIndex(reflect.NewAt(t.Key(), keys.at(i)).Elem(), reflect.NewAt(t.Elem(), values.at(i)).Elem())
		}
		*(*unsafe.Pointer)(dst) = m.UnsafePointer()
	}
}

func (p pair) maps() (binder, error) {
	from := p.field.Type.(*arrow.MapType)
	key, value := p.with(p.goType.Key(), from.KeyField()), p.with(p.goType.Elem(), from.ItemField())
	if arrow.IsNested(from.KeyType().ID()) || isAny(key.goType) && isBytes(key.arrowType()) && !isText(key.arrowType()) {
		return nil, p.errorf("it cannot have keys of %s; use a slice of structs with a Key and a Value", from.KeyType())
	}
	keys, err := key.bind()
	if err != nil {
		return nil, err
	}
	values, err := value.bind()
	if err != nil {
		return nil, err
	}
	keySlice, valueSlice := reflect.SliceOf(key.goType), reflect.SliceOf(value.goType)
	maker, most := makerOf(p.goType), perSlab(value.goType)
	return func(d arrow.ArrayData) filler {
		entries := d.Children()[0].Children()
		fillKeys, fillValues, extent := keys(entries[0]), values(entries[1]), extentsOf(d)
		return func(dst slots, from, n int) *fault {
			for i := from; i < from+n; {
				s := extent.slabAt(i, from+n, most)
				k, f := extent.fill(s, keySlice, fillKeys)
				if f != nil {
					return f
				}
				v, f := extent.fill(s, valueSlice, fillValues)
				if f != nil {
					return f
				}
				for ; i < s.to; i++ {
					start, end := extent(i)
					first := 0 // an empty map must not point past the allocations
					if end > start {
						first = start - s.start
					}
					maker(dst.at(i-from), k.skip(first), v.skip(first), end-start)
				}
			}
			return nil
		}
	}, nil
}

// structsAsMaps makes a map from each field's name to its value.
func (p pair) structsAsMaps() (binder, error) {
	from := p.field.Type.(*arrow.StructType)
	width := from.NumFields()
	names, binders := make([]string, width), make([]binder, width)
	for i, field := range from.Fields() {
		child := p.child(p.goType.Elem(), "", field)
		if same, _ := from.FieldsByName(field.Name); len(same) > 1 {
			return nil, child.errorf("%d columns have that name", len(same))
		}
		var err error
		if binders[i], err = child.bind(); err != nil {
			return nil, err
		}
		names[i] = field.Name
	}
	maker, slice := makerOf(p.goType), reflect.SliceOf(p.goType.Elem())
	return func(d arrow.ArrayData) filler {
		fillers := make([]filler, width)
		for i, bind := range binders {
			fillers[i] = bind(d.Children()[i])
		}
		return func(dst slots, from, n int) *fault {
			// The values of one map lie side by side, so those of one field are a whole map apart.
			cells := allocate(slice, n*width)
			for i, fill := range fillers {
				if f := fill(slots{cells.at(i), cells.stride * uintptr(width)}, from, n); f != nil {
					return f
				}
			}
			for i := range n {
				maker(dst.at(i), slotsOf(names), cells.skip(i*width), width)
			}
			return nil
		}
	}, nil
}
