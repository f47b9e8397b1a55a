package remote

import (
	"sync"
	"sync/atomic"
)

// Lazy makes a store's client on first use, and again after a failure or [EnvironmentChanged].
type Lazy[T any] struct {
	mu      sync.Mutex
	value   T
	made    bool
	changes int64 // as they stood when it was made
}

var environmentChanges atomic.Int64

// EnvironmentChanged has each store look for its credentials and endpoint again.
func EnvironmentChanged() { environmentChanges.Add(1) }

// Get returns the value.
func (l *Lazy[T]) Get(build func() (T, error)) (T, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	var err error
	if changes := environmentChanges.Load(); !l.made || l.changes != changes {
		l.value, err = build()
		l.made, l.changes = err == nil, changes
	}
	return l.value, Scrub(err)
}
