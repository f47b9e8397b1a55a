package hybrid

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
)

// Key is a map key: a signed integer or a string. Keys are comparable. In JSON a key is a number or
// a string.
type Key struct {
	text   string
	number int64
	isText bool
}

// IntKey returns an integer key.
func IntKey(n int64) Key { return Key{number: n} }

// StringKey returns a string key.
func StringKey(s string) Key { return Key{text: s, isText: true} }

// Int returns the value of an integer key. It reports false for a string key.
func (k Key) Int() (int64, bool) { return k.number, !k.isText }

// Text returns the value of a string key. It reports false for an integer key.
func (k Key) Text() (string, bool) { return k.text, k.isText }

// String returns an integer key in decimal, and a string key in quotes.
func (k Key) String() string {
	if k.isText {
		return strconv.Quote(k.text)
	}
	return strconv.FormatInt(k.number, 10)
}

// Compare orders two keys of one map: integers by value, strings by their bytes.
func (k Key) Compare(other Key) int {
	switch {
	case k.isText && other.isText:
		return strings.Compare(k.text, other.text)
	case k.isText: // a request may mix them
		return 1
	case other.isText:
		return -1
	}
	return cmp.Compare(k.number, other.number)
}

// As returns k as a key of a map whose keys have the given type. It converts between 7 and "7",
// and fails if the type cannot hold the key.
func (k Key) As(keyType arrow.DataType) (Key, error) {
	if err := checkKeyType(keyType); err != nil {
		return k, err
	}
	if !arrow.IsSignedInteger(keyType.ID()) {
		if !k.isText {
			k = StringKey(k.String())
		}
		return k, nil
	}
	n, err := k.number, error(nil)
	if k.isText {
		n, err = strconv.ParseInt(k.text, 10, 64)
	}
	spare := 64 - keyType.(arrow.FixedWidthDataType).BitWidth()
	if err != nil || n<<spare>>spare != n {
		return k, fmt.Errorf("key %s does not fit the map's key type, %s", k, keyType)
	}
	return IntKey(n), nil
}

// MarshalJSON implements json.Marshaler.
func (k Key) MarshalJSON() ([]byte, error) {
	if k.isText {
		return json.Marshal(k.text)
	}
	return json.Marshal(k.number)
}

// UnmarshalJSON implements json.Unmarshaler. It takes 7.0 for 7, as data frames write it.
func (k *Key) UnmarshalJSON(data []byte) error {
	text := string(data)
	if !utf8.ValidString(text) { // package json would put U+FFFD in its place
		return fmt.Errorf("the key %.40q is not UTF-8", text)
	}
	if strings.HasPrefix(text, `"`) {
		*k = StringKey("")
		return json.Unmarshal(data, &k.text)
	}
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		*k = IntKey(n)
		return nil
	}
	if f, err := strconv.ParseFloat(text, 64); err == nil && f == math.Trunc(f) && math.Abs(f) < 1<<53 {
		*k = IntKey(int64(f))
		return nil
	}
	return fmt.Errorf("a key is a 64-bit integer or a string, not %.40q", text)
}

// keyIndex gives keys a number. Go's maps are much faster on plain integers and strings than on a Key.
type keyIndex struct {
	numbers map[int64]int32
	texts   map[string]int32
	size    int // that is expected
}

func newKeyIndex(size int) *keyIndex { return &keyIndex{size: size} }

func (x *keyIndex) add(key Key, n int32) {
	switch {
	case key.isText && x.texts == nil:
		x.texts = make(map[string]int32, x.size)
	case !key.isText && x.numbers == nil:
		x.numbers = make(map[int64]int32, x.size)
	}
	if key.isText {
		x.texts[key.text] = n
	} else {
		x.numbers[key.number] = n
	}
}

func (x *keyIndex) find(key Key) (n int32, ok bool) {
	if key.isText {
		n, ok = x.texts[key.text]
	} else {
		n, ok = x.numbers[key.number]
	}
	return n, ok
}
