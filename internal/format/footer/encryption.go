package footer

import (
	"bytes"
	"errors"
	"slices"
	"strings"

	"github.com/chevron/chevron/internal/base/errs"
	"github.com/chevron/chevron/internal/format/compact"
	"github.com/chevron/chevron/internal/format/crypt"
	"github.com/chevron/chevron/thriftgen"
)

// Encryption says how a file is protected.
type Encryption struct {
	Algorithm       string // empty if the file is not encrypted
	FooterEncrypted bool
	FooterVerified  bool   // it was decrypted, or its signature was checked
	MasterKey       string // the id of what wraps the footer's key, if key tools wrote the file
}

// decrypt replaces an encrypted footer by the FileMetaData inside it.
func (f *File) decrypt(o Options) error {
	var header thriftgen.FileCryptoMetaData
	c := compact.New(f.data)
	if err := c.Decode(&header); err != nil {
		return errs.Corrupt("the encrypted footer's header: %w", err)
	}
	f.keyring, f.footerKey = crypt.NewKeyring(header.EncryptionAlgorithm, o.keySources(), o.AADPrefix), header.KeyMetadata
	f.Encryption = Encryption{Algorithm: f.keyring.Algorithm, FooterEncrypted: true, FooterVerified: true}
	key, err := f.keyring.Key(f.footerKey, "the footer")
	if err != nil {
		return err
	}
	f.Encryption.MasterKey = f.keyring.MasterKey(f.footerKey)
	f.data, err = key.Open(crypt.Footer, f.data[c.Pos():])
	return err
}

// verify checks the signature that starts at end. Without the footer's key the file still opens,
// unless the caller has given an AAD prefix, which only that key can confirm.
func (f *File) verify(algorithm *thriftgen.EncryptionAlgorithm, keyID []byte, end int, o Options) error {
	f.keyring, f.footerKey = crypt.NewKeyring(algorithm, o.keySources(), o.AADPrefix), keyID
	f.Encryption.Algorithm = f.keyring.Algorithm
	key, err := f.keyring.Key(keyID, "the footer's signature")
	f.Encryption.MasterKey = f.keyring.MasterKey(keyID)
	if errors.Is(err, crypt.ErrNoKey) && len(o.AADPrefix) == 0 {
		return nil
	}
	if err != nil {
		return err
	}
	f.Encryption.FooterVerified = true
	return key.Verify(f.data[:end], f.data[end:])
}

// unlock finds an encrypted chunk's key from its ColumnCryptoMetaData, and decrypts its metadata.
func (c *Chunk) unlock(crypto, sealedMetadata []byte, group, leaf int) error {
	f := c.file
	var which thriftgen.ColumnCryptoMetaData
	if err := decode(crypto, &which); err != nil || f.keyring == nil {
		return errs.Corrupt("the column is encrypted, and the footer does not say how")
	}
	id := f.footerKey
	if own := which.ENCRYPTION_WITH_COLUMN_KEY; own != nil {
		if id = own.KeyMetadata; len(id) == 0 {
			id = []byte(strings.Join(own.PathInSchema, "."))
		}
	} else if which.ENCRYPTION_WITH_FOOTER_KEY == nil {
		return errs.Unsupported("an unknown kind of column encryption")
	}
	key, err := f.keyring.Key(id, "the column")
	if err != nil {
		return err
	}
	c.sealed = &crypt.Chunk{Key: key, Group: group, Column: leaf}
	c.Cipher, c.MasterKey = c.sealed, f.keyring.MasterKey(id)
	if len(sealedMetadata) > 0 {
		if c.metadata, err = c.sealed.Open(crypt.ColumnMetaData, bytes.Clone(sealedMetadata)); err != nil {
			return err
		}
	}
	details, err := c.Details()
	if err != nil {
		return err
	}
	c.sealed.Dictionary = details.GetDictionaryPageOffset() > 0 ||
		slices.Contains(details.Encodings, thriftgen.Encoding_PLAIN_DICTIONARY) ||
		slices.Contains(details.Encodings, thriftgen.Encoding_RLE_DICTIONARY)
	return nil
}
