package iceberg

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"regexp"
)

// An Avro file begins with a map of metadata, in blocks. Every number is a signed varint.
//
//	"Obj" 1 | count, count × (size, key, size, value) | … | 0
//
// A negative count is followed by its block's size in bytes.
const avroMagic = "Obj\x01"

// avroReader returns an Avro file with only ASCII in its schema. Java and pyiceberg leave letters such as é in
// the name of a partition field, which iceberg-go's parser refuses. Fields go by their ids, so any name will do.
// A header that does not parse is left for that parser to report.
func avroReader(file []byte) io.Reader {
	rest, ok := bytes.CutPrefix(file, []byte(avroMagic))
	number := func() int64 {
		n, used := binary.Varint(rest)
		ok, rest = ok && used > 0, rest[max(used, 0):]
		return n
	}
	text := func() (value []byte) {
		size := number()
		if ok = ok && 0 <= size && size <= int64(len(rest)); ok {
			value, rest = rest[:size], rest[size:]
		}
		return value
	}
	header := []byte(avroMagic)
	for count := number(); ok && count != 0; count = number() {
		if count < 0 {
			count = -count
			number()
		}
		header = binary.AppendVarint(header, count)
		for ; ok && count > 0; count-- {
			key, value := text(), text()
			if string(key) == "avro.schema" {
				value = escapeOrNotASCII.ReplaceAllFunc(value, inASCII)
			}
			header = append(binary.AppendVarint(header, int64(len(key))), key...)
			header = append(binary.AppendVarint(header, int64(len(value))), value...)
		}
	}
	if !ok {
		return bytes.NewReader(file)
	}
	return io.MultiReader(bytes.NewReader(append(header, 0)), bytes.NewReader(rest))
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
