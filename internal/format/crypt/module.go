package crypt

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/subtle"
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"github.com/chevron/chevron/internal/base/errs"
)

const (
	lengthBytes = 4
	nonceBytes  = 12
	tagBytes    = 16

	// SignatureBytes is the size of what follows a signed footer.
	SignatureBytes = nonceBytes + tagBytes
)

// A Module is a kind of encrypted thing, numbered as in its AAD.
type Module byte

// The modules.
const (
	Footer Module = iota
	ColumnMetaData
	DataPage
	DictionaryPage
	DataPageHeader
	DictionaryPageHeader
	ColumnIndex
	OffsetIndex
	BloomHeader
	BloomBitset
)

func (m Module) String() string {
	return [...]string{
		"footer", "column metadata", "page", "page", "page header", "page header",
		"column index", "offset index", "Bloom filter header", "Bloom filter",
	}[m]
}

// ModuleSize returns the size of the module that starts data, its length included. If data is
// too short to say, it returns more than len(data).
func ModuleSize(data []byte) int64 {
	if len(data) < lengthBytes {
		return lengthBytes
	}
	return lengthBytes + int64(binary.LittleEndian.Uint32(data))
}

// split returns a module's nonce and what follows it, which must hold at least overhead bytes.
func split(kind Module, module []byte, overhead int) (nonce, rest []byte, err error) {
	size := ModuleSize(module)
	if size > int64(len(module)) || size < int64(lengthBytes+nonceBytes+overhead) {
		return nil, nil, errs.Corrupt("an encrypted %s of %d bytes claims %d", kind, len(module), size)
	}
	return module[lengthBytes:][:nonceBytes], module[lengthBytes+nonceBytes : size], nil
}

// A Key decrypts the modules of one file, in place. It is safe for concurrent use.
type Key struct {
	ring  *Keyring
	label string // how errors name it
	block cipher.Block
	gcm   cipher.AEAD
}

func (k *Key) aad(kind Module, ordinals ...int) ([]byte, error) {
	aad := slices.Concat(k.ring.fileAAD, []byte{byte(kind)})
	for _, n := range ordinals {
		if n < 0 || n > math.MaxInt16 {
			return nil, errs.Corrupt("encryption numbers row groups, columns and pages up to %d, not %d", math.MaxInt16, n)
		}
		aad = binary.LittleEndian.AppendUint16(aad, uint16(n))
	}
	return aad, nil
}

// Open decrypts a GCM module. The ordinals are those of its row group, column and page, as far as
// it has them.
func (k *Key) Open(kind Module, module []byte, ordinals ...int) ([]byte, error) {
	nonce, sealed, err := split(kind, module, tagBytes)
	if err != nil {
		return nil, err
	}
	aad, err := k.aad(kind, ordinals...)
	if err != nil {
		return nil, err
	}
	plain, err := k.gcm.Open(sealed[:0], nonce, sealed, aad)
	switch {
	case err == nil:
		return plain, nil
	case kind <= ColumnMetaData:
		return nil, k.rejected("cannot decrypt the " + kind.String())
	}
	// The footer or the column metadata has proved the key right.
	return nil, errs.Corrupt("the encrypted %s fails authentication", kind)
}

func (k *Key) rejected(what string) error {
	suspect := k.label
	if k.ring.supplied {
		suspect += " or the AAD prefix"
	}
	return keyError{fmt.Errorf("%s: %s is wrong, or the file was changed", what, suspect), errs.ErrCorrupt}
}

// Verify checks the signature of a plaintext footer: the nonce and the tag that encrypting it gave.
func (k *Key) Verify(footer, signature []byte) error {
	if len(signature) != SignatureBytes {
		return errs.Corrupt("the footer's signature has %d bytes, not %d", len(signature), SignatureBytes)
	}
	aad, err := k.aad(Footer)
	if err != nil {
		return err
	}
	sealed := k.gcm.Seal(nil, signature[:nonceBytes], footer, aad)
	if subtle.ConstantTimeCompare(sealed[len(footer):], signature[nonceBytes:]) != 1 {
		return k.rejected("the footer's signature does not match")
	}
	return nil
}

// A Chunk decrypts the modules of one column chunk.
type Chunk struct {
	Key           *Key
	Group, Column int
	Dictionary    bool
}

// Open decrypts a module other than a page or its header.
func (c *Chunk) Open(kind Module, module []byte) ([]byte, error) {
	return c.Key.Open(kind, module, c.Group, c.Column)
}

// HasDictionary reports whether the first page is a dictionary page, whose AAD differs.
func (c *Chunk) HasDictionary() bool { return c.Dictionary }

// PageHeader decrypts the header of a data page, or of the dictionary page for ordinal -1.
func (c *Chunk) PageHeader(module []byte, ordinal int) ([]byte, error) {
	if ordinal < 0 {
		return c.Open(DictionaryPageHeader, module)
	}
	return c.Key.Open(DataPageHeader, module, c.Group, c.Column, ordinal)
}

// Page decrypts a data page, or the dictionary page for ordinal -1.
func (c *Chunk) Page(module []byte, ordinal int) ([]byte, error) {
	switch {
	case ModuleSize(module) != int64(len(module)):
		return nil, errs.Corrupt("an encrypted page of %d bytes claims %d", len(module), ModuleSize(module))
	case c.Key.ring.ctr:
		nonce, body, err := split(DataPage, module, 0)
		if err != nil {
			return nil, err
		}
		counter := [aes.BlockSize]byte{aes.BlockSize - 1: 1}
		copy(counter[:], nonce)
		cipher.NewCTR(c.Key.block, counter[:]).XORKeyStream(body, body)
		return body, nil
	case ordinal < 0:
		return c.Open(DictionaryPage, module)
	}
	return c.Key.Open(DataPage, module, c.Group, c.Column, ordinal)
}
