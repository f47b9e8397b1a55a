package reader

import (
	"bytes"

	"github.com/chevron/chevron/internal/format/crypt"
)

// ErrKey says that a key or an AAD prefix of an encrypted file is missing or wrong. The error is
// also an [ErrCorrupt] if decryption was tried and failed, and otherwise an [ErrUnsupported].
var ErrKey = crypt.ErrKey

// Keys supplies the AES keys of encrypted files. A key's id is the key metadata that the writer
// stored; where it stored none, the id is empty for the footer, and the dotted path for a column.
//
// lookup is called when a key is first needed, and for several files at once in a dataset. It
// returns nil and no error for a key that it lacks: what does not need that key stays readable,
// and a plaintext footer then goes unverified.
//
// In a file from Spark's or pyarrow's key tools, the key metadata holds a wrapped key. If lookup gives
// no key for that, it is asked for the master key by its id, which must have wrapped it with AES-GCM.
func Keys(lookup func(keyID []byte) ([]byte, error)) OpenOption {
	return func(c *openConfig) { c.Keys = lookup }
}

// KMS unwraps the keys of files from Spark's or pyarrow's key tools, as a key service's client does for
// them. It returns nil and no error if it lacks the master key, and [Keys] is then asked for that.
// A dataset calls it once for each wrapped key, and for several at once.
func KMS(unwrap func(masterKeyID, wrappedKey string) ([]byte, error)) OpenOption {
	return func(c *openConfig) { c.KMS = crypt.Remembering(unwrap) }
}

// AADPrefix gives the identity under which a file was encrypted. A file that does not store its
// prefix needs it. A file with another prefix, or with none, is refused.
func AADPrefix(prefix []byte) OpenOption {
	prefix = bytes.Clone(prefix)
	return func(c *openConfig) { c.AADPrefix = prefix }
}
