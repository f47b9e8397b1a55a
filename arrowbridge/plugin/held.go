//go:build cgo

package main

// #include "private.h"
import "C"

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/chevron/chevron/reader/storage"
)

// Files that Python has in memory are copied here once, and a request names them by number. A scan that
// has begun keeps its files, even if they are forgotten meanwhile.
var (
	heldFiles sync.Map // of []byte, by uint64
	lastHeld  atomic.Uint64
)

//export goHold
func goHold(data unsafe.Pointer, size C.size_t) C.uint64_t {
	number := lastHeld.Add(1)
	heldFiles.Store(number, bytes.Clone(unsafe.Slice((*byte)(data), size)))
	return C.uint64_t(number)
}

//export goForget
func goForget(number C.uint64_t) {
	if data, ok := heldFiles.LoadAndDelete(uint64(number)); ok {
		noteReturned(int64(len(data.([]byte))))
	}
}

// heldStore has some files in memory, beside those of another store.
type heldStore struct {
	storage.Store
	files map[string][]byte
}

func newHeldStore(others storage.Store, numbers map[string]uint64) (heldStore, error) {
	s := heldStore{others, map[string][]byte{}}
	for name, number := range numbers {
		data, ok := heldFiles.Load(number)
		if !ok {
			return s, fmt.Errorf("%s: %w", name, fs.ErrNotExist)
		}
		s.files[name] = data.([]byte)
	}
	return s, nil
}

func (s heldStore) Open(ctx context.Context, file storage.Entry) (storage.Object, error) {
	if data, ok := s.files[file.Name]; ok {
		return storage.FromBytes(data), nil
	}
	return s.Store.Open(ctx, file)
}
