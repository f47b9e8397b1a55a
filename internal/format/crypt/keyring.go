// Package crypt decrypts the modules of Parquet's modular encryption.
//
//	GCM  length (4 bytes), nonce (12), ciphertext, tag (16)
//	CTR  length (4 bytes), nonce (12), ciphertext
//
// GCM authenticates a module's place along with its bytes: the file, the kind of module, the row
// group, the column and the page. No error of this package holds a key.
package crypt

import (
	"bytes"
	"cmp"
	"crypto/aes"
	"crypto/cipher"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/chevron/chevron/internal/base/errs"
	"github.com/chevron/chevron/thriftgen"
)

// ErrKey marks a key or an AAD prefix that is missing or wrong.
var ErrKey = errors.New("missing or wrong key")

// keyError is an ErrKey, and also one of the sentinels that every failure has.
type keyError struct{ cause, kind error }

func (e keyError) Error() string   { return e.cause.Error() }
func (e keyError) Unwrap() []error { return []error{ErrKey, e.kind, e.cause} }

func unusable(format string, args ...any) error {
	return keyError{fmt.Errorf(format, args...), errs.ErrUnsupported}
}

// ErrNoKey is the cause when the caller simply lacks a key.
var ErrNoKey = errors.New("no key was given")

// A Keyring holds one file's keys, each fetched when first needed. It is safe for concurrent use:
// mu guards the maps, and is held while a source is asked.
type Keyring struct {
	Algorithm string

	sources  KeySources
	material func() (map[string]string, error) // reads the file beside, once
	fileAAD  []byte
	ctr      bool
	supplied bool  // the caller gave the AAD prefix, and the file does not store it
	problem  error // why no key can be used

	mu      sync.Mutex
	keys    map[string]*Key // by key metadata, like masters
	masters map[string]string
}

// NewKeyring prepares to decrypt a file.
func NewKeyring(algorithm *thriftgen.EncryptionAlgorithm, sources KeySources, prefix []byte) *Keyring {
	r := &Keyring{
		Algorithm: "AES_GCM_V1", sources: sources, material: sync.OnceValues(sources.readMaterial),
		keys: map[string]*Key{}, masters: map[string]string{},
	}
	aad := algorithm.AES_GCM_V1
	if ctr := algorithm.AES_GCM_CTR_V1; ctr != nil {
		r.Algorithm, r.ctr, aad = "AES_GCM_CTR_V1", true, (*thriftgen.AesGcmV1)(ctr)
	}
	if aad == nil {
		r.Algorithm, r.problem = "unknown", errs.Unsupported("an unknown encryption algorithm")
		return r
	}
	r.supplied = aad.GetSupplyAadPrefix() && len(aad.AadPrefix) == 0
	switch {
	case r.supplied && len(prefix) == 0:
		r.problem = unusable("the file is encrypted with an AAD prefix that it does not store, and none was given")
	case r.supplied:
	case len(prefix) == 0:
		prefix = aad.AadPrefix
	case !bytes.Equal(prefix, aad.AadPrefix):
		r.problem = WrongPrefix(aad.AadPrefix, prefix)
	}
	r.fileAAD = slices.Concat(prefix, aad.AadFileUnique)
	return r
}

// WrongPrefix reports a file that is not the one that the caller's AAD prefix names.
func WrongPrefix(stored, given []byte) error {
	if len(stored) == 0 {
		return unusable("the AAD prefix %s was given, but the file is not encrypted with one", label(given))
	}
	return unusable("the file's AAD prefix is %s, not %s", label(stored), label(given))
}

// label shows a short name. Longer key metadata may hold a wrapped key, and is not shown.
func label(id []byte) string {
	if len(id) > 100 {
		return fmt.Sprintf("(%d bytes)", len(id))
	}
	return fmt.Sprintf("%q", id)
}

// Key returns the key with this key metadata. what names the thing that needs it, for errors.
func (r *Keyring) Key(id []byte, what string) (*Key, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if key := r.keys[string(id)]; key != nil {
		return key, nil
	}
	key := &Key{ring: r, label: "key id " + label(id)}
	secret, err := r.find(id, key)
	if err == nil && len(secret) == 0 {
		err = ErrNoKey
	}
	if err != nil {
		cause := fmt.Errorf("%s is encrypted with %s: %w", what, key.label, err)
		if errors.Is(err, ErrKey) {
			return nil, cause
		}
		return nil, keyError{cause, errs.ErrUnsupported}
	}
	if r.problem != nil {
		return nil, r.problem
	}
	if key.block, err = aes.NewCipher(secret); err != nil {
		return nil, unusable("%s: %w", key.label, wrongSize(secret))
	}
	if key.gcm, err = cipher.NewGCM(key.block); err != nil {
		return nil, errs.Unsupported("AES-GCM: %w", err)
	}
	r.keys[string(id)] = key
	return key, nil
}

func wrongSize(key []byte) error {
	return fmt.Errorf("the key has %d bytes, and AES takes 16, 24 or 32", len(key))
}

// find returns the secret for some key metadata, or nil, and names the key. The caller's lookup is asked
// for the metadata as it stands first, since it may know how to unwrap it.
func (r *Keyring) find(id []byte, key *Key) (secret []byte, err error) {
	if r.sources.Keys != nil {
		secret, err = r.sources.Keys(bytes.Clone(id))
	}
	m, wrapped := parseMaterial(id)
	if found := err == nil && len(secret) > 0; found || !wrapped {
		r.masters[string(id)] = m.MasterKeyID
		return secret, err
	}
	if m.KeyReference != "" {
		key.label = "a key that is kept in a file beside it"
		if m, err = r.external(m.KeyReference); err != nil {
			return nil, err
		}
	}
	r.masters[string(id)], key.label = m.MasterKeyID, "master key "+label([]byte(m.MasterKeyID))
	secret, failure := r.sources.dataKey(m)
	if len(secret) > 0 {
		return secret, failure
	}
	return nil, cmp.Or(failure, err)
}

// MasterKey returns the id of the master key in key metadata that Key has been asked for, or "".
func (r *Keyring) MasterKey(id []byte) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.masters[string(id)]
}
