package delta

import (
	"encoding/binary"
	"fmt"
	"strings"

	"github.com/chevron/chevron/internal/base/errs"
	"github.com/chevron/chevron/internal/source/table"
)

// vector describes a deletion vector.
type vector struct {
	StorageType    string `json:"storageType"`
	PathOrInlineDv string `json:"pathOrInlineDv"`
	Offset         *int64 `json:"offset"`
	SizeInBytes    int64  `json:"sizeInBytes"`
	Cardinality    int64  `json:"cardinality"`
}

// id tells one of a file's vectors from its others.
func (v *vector) id() string {
	switch {
	case v == nil:
		return ""
	case v.Offset == nil:
		return v.StorageType + v.PathOrInlineDv
	}
	return fmt.Sprintf("%s%s@%d", v.StorageType, v.PathOrInlineDv, *v.Offset)
}

// encodedUUID is the length of 16 bytes in Z85.
const encodedUUID = 20

func (v *vector) resolve(s *state) (_ *table.Vector, err error) {
	// A vector without an offset is the first of its file, after the byte that gives the file's version.
	resolved := &table.Vector{Offset: 1, Size: v.SizeInBytes, Rows: v.Cardinality}
	if v.Offset != nil {
		resolved.Offset = max(*v.Offset, 1)
	}
	if v.Cardinality < 0 || v.SizeInBytes < 0 {
		return nil, errs.Corrupt("its deletion vector has a negative size")
	}
	switch text := v.PathOrInlineDv; v.StorageType {
	case "i":
		data, ok := decodeZ85(text)
		if !ok || v.SizeInBytes > int64(len(data)) {
			return nil, errs.Corrupt("its inline deletion vector is not %d bytes in Z85", v.SizeInBytes)
		}
		return &table.Vector{Inline: data[:v.SizeInBytes], Rows: v.Cardinality}, nil
	case "u":
		prefix := text[:max(len(text)-encodedUUID, 0)]
		id, ok := decodeZ85(text[len(prefix):])
		if !ok || len(id) != 16 {
			return nil, errs.Corrupt("its deletion vector's name %q does not end with a UUID in Z85", text)
		}
		name := fmt.Sprintf("%s/deletion_vector_%x-%x-%x-%x-%x.bin", prefix, id[:4], id[4:6], id[6:8], id[8:10], id[10:])
		resolved.Path = table.Inside(s.root, strings.TrimPrefix(name, "/"))
	case "p":
		resolved.Path, err = s.locate(s.identify(text))
	default:
		err = errs.Unsupported("its deletion vector has the storage type %q", v.StorageType)
	}
	return resolved, err
}

const z85 = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#"

// decodeZ85 turns each five digits into four bytes. Spark pads the bytes to a multiple of four. Rust's writers
// instead begin the last five with a # for each byte that it lacks, as no five digits that fit four bytes can begin.
func decodeZ85(text string) (data []byte, ok bool) {
	for ; len(text) >= 5; text = text[5:] {
		digits := text[:5]
		if len(text) == 5 {
			digits = strings.TrimLeft(digits, "#")
		}
		var word uint64
		for _, char := range []byte(digits) {
			digit := strings.IndexByte(z85, char)
			if digit < 0 {
				return nil, false
			}
			word = word*85 + uint64(digit)
		}
		size := len(digits) - 1
		if size < 1 || word>>(8*size) != 0 {
			return nil, false
		}
		data = append(data, binary.BigEndian.AppendUint64(nil, word)[8-size:]...)
	}
	return data, text == ""
}
