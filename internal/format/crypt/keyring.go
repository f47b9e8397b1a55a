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

// A Keyring holds one file's keys, each fetched when first needed. It is safe for concurrent use.
type Keyring struct {
	Algorithm string

	fetch    func(id []byte) ([]byte, error)
	fileAAD  []byte
	ctr      bool
	supplied bool  // the caller gave the AAD prefix, and the file does not store it
	problem  error // why no key can be used

	mu   sync.Mutex
	keys map[string]*Key
}

// NewKeyring prepares to decrypt a file. fetch, which may be nil, returns nil for a key it lacks.
func NewKeyring(algorithm *thriftgen.EncryptionAlgorithm, fetch func(id []byte) ([]byte, error), prefix []byte) *Keyring {
	r := &Keyring{Algorithm: "AES_GCM_V1", fetch: fetch, keys: map[string]*Key{}}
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

// Key returns the key with this id. what names the thing that needs it, for errors.
func (r *Keyring) Key(id []byte, what string) (*Key, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if key := r.keys[string(id)]; key != nil {
		return key, nil
	}
	var secret []byte
	var err error
	if r.fetch != nil {
		secret, err = r.fetch(bytes.Clone(id))
	}
	if err == nil && len(secret) == 0 {
		err = ErrNoKey
	}
	if err != nil {
		return nil, unusable("%s is encrypted with key id %s: %w", what, label(id), err)
	}
	if r.problem != nil {
		return nil, r.problem
	}
	key := &Key{ring: r, label: label(id)}
	if key.block, err = aes.NewCipher(secret); err != nil {
		return nil, unusable("key id %s: the key has %d bytes, and AES takes 16, 24 or 32", key.label, len(secret))
	}
	if key.gcm, err = cipher.NewGCM(key.block); err != nil {
		return nil, errs.Unsupported("AES-GCM: %w", err)
	}
	r.keys[string(id)] = key
	return key, nil
}
