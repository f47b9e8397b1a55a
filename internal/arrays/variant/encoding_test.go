package variant

import (
	"testing"

	peer "github.com/apache/arrow-go/v18/parquet/variant"
	"github.com/stretchr/testify/require"
)

const twoNames = "\x01\x02\x00\x01\x02ab"

func TestNormalizeNamesTheFault(t *testing.T) {
	deep := []byte{typeNull}
	for range maxDepth + 1 {
		deep = closeContainer(deep, 0, basicArray, []member{{}})
	}
	for _, c := range []struct{ metadata, value, fault string }{
		{"", "\x00", "cut short"},
		{"\x02\x00\x00", "\x00", "version 2"},
		{"\x01\x02\x00\x02\x01ab", "\x00", "name out of bounds"},
		{twoNames, "", "cut short"},
		{twoNames, "\x40\xff\xff\xff\xffabc", "cut short"},
		{twoNames, "\xfc", "variant type 63"},
		{twoNames, "\x02\x01\x02\x00\x01\x00", "field name 2"},
		{twoNames, "\x03\x02\x00\x00\x02\x0c\x01", "overlap"},
		{twoNames, string(deep), "deeper"},
	} {
		_, err := Normalize(nil, []byte(c.metadata), []byte(c.value))
		require.ErrorContains(t, err, c.fault)
	}
}

func TestNormalizeSortsNestedObjects(t *testing.T) {
	const list = "\x03\x01\x00\x0b"
	got, err := Normalize(nil, []byte(twoNames), []byte(list+"\x02\x02\x01\x00\x00\x02\x04\x05B\x05A"))
	require.NoError(t, err)
	require.Equal(t, list+"\x02\x02\x00\x01\x02\x00\x04\x05B\x05A", string(got))
}

func TestObjectsOfEveryWidthAreReadByAPeer(t *testing.T) {
	for _, count := range []int{0, 1, 255, 256, 70000} {
		metadata := appendNumber([]byte{3<<6 | 1}, count, 4)
		var names, value []byte
		var members []member
		for id := range count {
			metadata = appendNumber(metadata, len(names), 4)
			names = append(names, 'a'+byte(id/17576), 'a'+byte(id/676%26), 'a'+byte(id/26%26), 'a'+byte(id%26))
			members = append(members, member{id, len(value)})
			value = appendNumber(append(value, typeInt32<<2), id, 4)
		}
		metadata = append(appendNumber(metadata, len(names), 4), names...)
		value = closeContainer(value, 0, basicObject, members)
		normal, err := Normalize(nil, metadata, value)
		require.NoError(t, err)
		require.Equal(t, value, normal)
		v, err := peer.New(metadata, value)
		require.NoError(t, err)
		id := 0
		for name, field := range v.Value().(peer.ObjectValue).Values() {
			require.True(t, name == string(names[4*id:][:4]) && field.Value() == int32(id), "field %d of %d", id, count)
			id++
		}
		require.Equal(t, count, id)
	}
}

// FuzzNormalize checks that arrow-go, which the command prints with, can walk whatever passes.
func FuzzNormalize(f *testing.F) {
	f.Add([]byte(twoNames), []byte("\x02\x02\x00\x01\x00\x02\x07\x0c\x05\x03\x01\x00\x01\x00"))
	f.Add([]byte("\x01\x00\x00"), []byte("\x13\x01\x00\x00\x00\x00\x02\x05a"))
	var walk func(v peer.Value)
	walk = func(v peer.Value) {
		switch x := v.Value().(type) {
		case peer.ArrayValue:
			for element := range x.Values() {
				walk(element)
			}
		case peer.ObjectValue:
			for _, field := range x.Values() {
				walk(field)
			}
		}
	}
	f.Fuzz(func(_ *testing.T, metadata, value []byte) {
		value, err := Normalize(nil, metadata, value)
		if err != nil {
			return
		}
		if v, err := peer.New(metadata, value); err == nil {
			walk(v)
		}
	})
}
