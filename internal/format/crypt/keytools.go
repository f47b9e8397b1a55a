package crypt

import (
	"cmp"
	"crypto/aes"
	"crypto/cipher"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"sync"

	"golang.org/x/sync/singleflight"

	"github.com/chevron/chevron/internal/base/errs"
)

// The key tools of parquet-java (and so Spark) and of pyarrow draw a random data key for each footer and
// column, and store it wrapped, as JSON of the type "PKMT1":
//
//	single wrapping  master key → data key
//	double wrapping  master key → key encryption key → data key
//
// The first arrow belongs to a key service, in a form of its own. The second, and the first where the
// master keys are at hand, is AES-GCM as base64 of nonce (12), ciphertext, tag (16). It authenticates the
// wrapping key's id.

// KeySources are where a file's keys come from. Any may be nil.
type KeySources struct {
	// Keys returns a key, or a master key, by its id. It returns nil and no error for one that it lacks.
	Keys func(id []byte) ([]byte, error)
	// KMS unwraps a key. It returns nil and no error if it lacks the master key.
	KMS func(masterKeyID, wrappedKey string) ([]byte, error)
	// Material reads the file that holds key material beside the Parquet file.
	Material func() ([]byte, error)
}

// HasKeys reports whether the caller has given any way to get a key.
func (s KeySources) HasKeys() bool { return s.Keys != nil || s.KMS != nil }

// material is PKMT1's key metadata, or the key material that it holds or refers to.
type material struct {
	KeyMaterialType string
	KeyReference    string // if set, the rest is under this name in the file beside

	MasterKeyID        string
	WrappedDEK         string
	DoubleWrapping     bool
	KeyEncryptionKeyID string
	WrappedKEK         string
}

func parseMaterial(text []byte) (m material, ok bool) {
	err := json.Unmarshal(text, &m)
	return m, err == nil && m.KeyMaterialType == "PKMT1"
}

// external returns the key material under a name in the file beside. The keyring's lock is held.
func (r *Keyring) external(reference string) (material, error) {
	text, err := r.material()
	if errors.Is(err, fs.ErrNotExist) || err != nil && !r.sources.HasKeys() {
		err = lacking{err}
	}
	if err != nil {
		return material{}, err
	}
	m, ok := parseMaterial([]byte(text[reference]))
	if !ok {
		return m, fmt.Errorf("that file has no key material for %s", label([]byte(reference)))
	}
	return m, nil
}

// lacking is an ErrNoKey with a more exact cause.
type lacking struct{ error }

func (lacking) Is(target error) bool { return target == ErrNoKey }

// readMaterial returns the entries of the file beside, each of which is JSON in a string.
func (s KeySources) readMaterial() (entries map[string]string, err error) {
	if s.Material == nil {
		return nil, fmt.Errorf("only a file that is opened by its name has one: %w", fs.ErrNotExist)
	}
	text, err := s.Material()
	if err == nil && json.Unmarshal(text, &entries) != nil {
		err = errors.New("that file is not a JSON object of key material")
	}
	return entries, err
}

// dataKey unwraps a data key. It returns nil if no source has the master key.
func (s KeySources) dataKey(m material) ([]byte, error) {
	if !m.DoubleWrapping {
		return s.unwrap(m.MasterKeyID, m.WrappedDEK)
	}
	wrapper, err := s.unwrap(m.MasterKeyID, m.WrappedKEK)
	if err != nil || len(wrapper) == 0 {
		return nil, err
	}
	id, err := base64.StdEncoding.DecodeString(m.KeyEncryptionKeyID)
	if err != nil {
		return nil, errWrongWrapper
	}
	return unseal(wrapper, id, m.WrappedDEK)
}

func (s KeySources) unwrap(masterKeyID, wrapped string) (key []byte, err error) {
	if s.KMS != nil {
		key, err = s.KMS(masterKeyID, wrapped)
	}
	if err != nil || len(key) > 0 || s.Keys == nil {
		return key, err
	}
	master, err := s.Keys([]byte(masterKeyID))
	if err != nil || len(master) == 0 {
		return nil, err
	}
	if strings.HasPrefix(wrapped, "{") { // as the tools' LocalWrapKmsClient has it
		var local struct{ EncryptedKey string }
		_ = json.Unmarshal([]byte(wrapped), &local) // what is not there fails below
		wrapped = local.EncryptedKey
	}
	return unseal(master, []byte(masterKeyID), wrapped)
}

var errWrongWrapper = keyError{
	errors.New("it does not unwrap the file's key: it is wrong, or a key service did the wrapping, or the file was changed"), errs.ErrCorrupt,
}

func unseal(key, id []byte, wrapped string) ([]byte, error) {
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, wrongSize(key)
	}
	gcm, err := cipher.NewGCMWithRandomNonce(block) // which takes the nonce from the front
	if err != nil {
		return nil, err
	}
	sealed, undecoded := base64.StdEncoding.DecodeString(wrapped)
	plain, err := gcm.Open(nil, nil, sealed, id)
	if cmp.Or(undecoded, err) != nil {
		return nil, errWrongWrapper
	}
	return plain, nil
}

// Remembering returns a KMS that is asked once for each wrapped key. Under double wrapping, that is once
// for all the files that a writer made with one master key.
func Remembering(kms func(masterKeyID, wrappedKey string) ([]byte, error)) func(masterKeyID, wrappedKey string) ([]byte, error) {
	if kms == nil {
		return nil
	}
	var known sync.Map
	var asking singleflight.Group
	return func(masterKeyID, wrappedKey string) ([]byte, error) {
		name := fmt.Sprintf("%q %s", masterKeyID, wrappedKey)
		key, err, _ := asking.Do(name, func() (any, error) {
			if key, ok := known.Load(name); ok {
				return key, nil
			}
			key, err := kms(masterKeyID, wrappedKey)
			if err == nil {
				known.Store(name, key)
			}
			return key, err
		})
		return key.([]byte), err
	}
}
