package iceberg

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"io"
	"regexp"
	"slices"

	"github.com/chevron/chevron/internal/base/errs"
)

// An Avro file begins with a map of metadata, in blocks. Every number is a signed varint.
//
//	"Obj" 1 | count, count × (size, key, size, value) | … | 0
//
// A negative count is followed by its block's size in bytes.
const avroMagic = "Obj\x01"

// avroReader returns an Avro file as iceberg-go can read it, which asks more of one than Iceberg's Java library does.
// The header gets those of some defaults that it lacks. One that does not parse is left for iceberg-go to report.
func avroReader(file []byte, defaults map[string]string) (io.Reader, error) {
	header, rest, ok := splitHeader(file)
	if !ok {
		return bytes.NewReader(file), nil
	}
	if codec := header["avro.codec"]; codec != "" && !slices.Contains(avroCodecs, codec) {
		return nil, errs.Unsupported("the Avro codec %.40q", codec)
	}
	for key, value := range defaults {
		header[key] = cmp.Or(header[key], value)
	}
	// Java and pyiceberg leave letters such as é in the name of a partition field. Fields go by their ids, so any name will do.
	header["avro.schema"] = string(escapeOrNotASCII.ReplaceAllFunc([]byte(header["avro.schema"]), inASCII))
	joined := io.MultiReader(bytes.NewReader(encodeHeader(header)), bytes.NewReader(rest))
	if !declaresAllOptional(header["avro.schema"]) {
		return joined, nil
	}
	rewritten, err := withRequiredFields(joined, header)
	if err != nil {
		return nil, errs.Corrupt("%w", err)
	}
	return rewritten, nil
}

var avroCodecs = []string{"null", "deflate", "snappy", "zstandard"}

func splitHeader(file []byte) (header map[string]string, rest []byte, ok bool) {
	rest, ok = bytes.CutPrefix(file, []byte(avroMagic))
	number := func() int64 {
		n, used := binary.Varint(rest)
		ok, rest = ok && used > 0, rest[max(used, 0):]
		return n
	}
	text := func() (value string) {
		size := number()
		if ok = ok && 0 <= size && size <= int64(len(rest)); ok {
			value, rest = string(rest[:size]), rest[size:]
		}
		return value
	}
	header = map[string]string{}
	for count := number(); ok && count != 0; count = number() {
		if count < 0 {
			count = -count
			number()
		}
		for ; ok && count > 0; count-- {
			key := text()
			header[key] = text()
		}
	}
	return header, rest, ok
}

func encodeHeader(header map[string]string) []byte {
	encoded := binary.AppendVarint([]byte(avroMagic), int64(len(header)))
	for key, value := range header {
		encoded = append(binary.AppendVarint(encoded, int64(len(key))), key...)
		encoded = append(binary.AppendVarint(encoded, int64(len(value))), value...)
	}
	return append(encoded, 0)
}

var escapeOrNotASCII = regexp.MustCompile(`\\.|[^\x00-\x7f]`)

// inASCII respells a character, or the start of JSON's escape for one.
func inASCII(match []byte) []byte {
	switch {
	case string(match) == `\u`:
		return []byte("_u")
	case match[0] == '\\':
		return match
	}
	return fmt.Appendf(nil, "_x%X", match)
}
