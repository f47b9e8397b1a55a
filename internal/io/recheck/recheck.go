// Package recheck lets a scan ask once for each batch whether a local file has been overwritten, where the
// file would ask after each read. With small pages, that asking is several percent of a scan.
//
// The arrangement travels in the reads' context, so it passes through any store that wraps the file.
package recheck

import (
	"context"
	"sync/atomic"
)

// Check returns an error if a file may have given bytes of another version at any time until now.
type Check func() error

// Later holds the check that some reads have put off. It is safe for concurrent use.
type Later struct{ check atomic.Pointer[Check] }

type key struct{}

// With returns a context whose reads may put their check off. The caller runs it before it trusts their bytes.
func With(ctx context.Context, l *Later) context.Context { return context.WithValue(ctx, key{}, l) }

// Run makes the check, if any read has put one off.
func (l *Later) Run() error {
	if check := l.check.Load(); check != nil {
		return (*check)()
	}
	return nil
}

// PutOff reports whether the caller of a read will make this check itself. It takes on only one file's.
func PutOff(ctx context.Context, check *Check) bool {
	l, ok := ctx.Value(key{}).(*Later)
	return ok && (l.check.Load() == check || l.check.CompareAndSwap(nil, check))
}
