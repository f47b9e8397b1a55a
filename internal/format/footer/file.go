// Package footer reads a Parquet file's metadata. It indexes the footer's bytes in one pass, and
// decodes a column chunk only when asked for it.
//
// A file ends in one of three ways:
//
//	plain      FileMetaData                            length "PAR1"
//	signed     FileMetaData, nonce, tag                length "PAR1"
//	encrypted  FileCryptoMetaData, sealed FileMetaData length "PARE"
package footer

import (
	"slices"
	"unsafe"

	"github.com/chevron/chevron/internal/base/limits"
	"github.com/chevron/chevron/internal/format/crypt"
	"github.com/chevron/chevron/thriftgen"
)

// Options say how to read a footer.
type Options struct {
	Limits    limits.Limits
	Tail      int                                      // bytes to read first; 0 means 64 KiB
	Keys      func(keyMetadata []byte) ([]byte, error) // nil and no error: the caller has no such key
	KMS       func(masterKeyID, wrappedKey string) ([]byte, error)
	Material  func() ([]byte, error) // reads the file beside, for a file whose key material is there
	AADPrefix []byte
}

// HasKeys reports whether the footer may come to hold keys.
func (o Options) HasKeys() bool { return o.keySources().HasKeys() }

func (o Options) keySources() crypt.KeySources {
	return crypt.KeySources{Keys: o.Keys, KMS: o.KMS, Material: o.Material}
}

// A File is an indexed footer. It is immutable and safe for concurrent use. Slices that it
// returns are parts of the footer, and must not be changed.
type File struct {
	Size        int64
	FooterBytes int64
	NumRows     int64 // the sum over the row groups
	Version     int32
	CreatedBy   string
	Writer      Writer
	Elements    []Element // depth first from the root; they form exactly one tree
	NumLeaves   int
	RowGroups   []RowGroup

	Encryption Encryption
	// Packed is set in a footer from Unfolded, and says how its table is really stored.
	Packed any

	data          []byte         // the FileMetaData, in the clear
	groupBytes    []byte         // the members of its list of row groups
	leaves        []int32        // each leaf's place in Elements
	keyring       *crypt.Keyring // nil if the file is not encrypted
	footerKey     []byte         // its key metadata
	maxIndexBytes int64
	pairs         []pair
	orders        []Order
}

// An Element is a node of the schema.
type Element struct {
	Name        string
	Type        thriftgen.Type // -1 for a group
	TypeLength  int32
	NumChildren int32
	Scale       int32
	Precision   int32
	Repetition  thriftgen.FieldRepetitionType
	Converted   thriftgen.ConvertedType // -1 for none
	Logical     *thriftgen.LogicalType  // nil for none; unknown if no member is set. Elements may share one
	FieldID     int32
	HasFieldID  bool
}

// A RowGroup has a chunk for each leaf.
type RowGroup struct {
	NumRows, FirstRow int64
	UncompressedSize  int64 // as declared
	CompressedSize    int64 // as declared; 0 if absent
	Sorting           []*thriftgen.SortingColumn

	ordinal int      // as encryption numbers it
	chunks  []uint32 // where each ColumnChunk starts in the footer
}

// An Order is the order in which a column's min_value and max_value were chosen.
type Order uint8

// The column orders.
const (
	OrderAbsent  Order = iota // the file declares none
	OrderType                 // TYPE_ORDER
	OrderIEEE754              // IEEE_754_TOTAL_ORDER
	OrderInt96                // INT96_TIMESTAMP_ORDER
	OrderUnknown              // one that this reader does not know
)

type pair struct {
	key   string
	value []byte
}

// Value returns the first value of a key in the file's key-value metadata.
func (f *File) Value(key string) ([]byte, bool) {
	if i := slices.IndexFunc(f.pairs, func(p pair) bool { return p.key == key }); i >= 0 {
		return f.pairs[i].value, true
	}
	return nil, false
}

// Keys returns the keys of the file's key-value metadata, in order.
func (f *File) Keys() []string {
	keys := make([]string, len(f.pairs))
	for i, p := range f.pairs {
		keys[i] = p.key
	}
	return keys
}

// ValueAt returns the value of Keys()[i].
func (f *File) ValueAt(i int) []byte { return f.pairs[i].value }

// ColumnOrder returns the order of a leaf's bounds.
func (f *File) ColumnOrder(leaf int) Order {
	switch len(f.orders) {
	case 0:
		return OrderAbsent
	case f.NumLeaves:
		return f.orders[leaf]
	}
	return OrderUnknown
}

// MemoryBytes estimates the memory that f holds.
func (f *File) MemoryBytes() int64 {
	return int64(unsafe.Sizeof(*f)) + int64(cap(f.data)) +
		int64(len(f.Elements))*int64(unsafe.Sizeof(Element{})) +
		int64(len(f.pairs))*int64(unsafe.Sizeof(pair{})) +
		int64(len(f.RowGroups))*(int64(unsafe.Sizeof(RowGroup{}))+4*int64(f.NumLeaves))
}
