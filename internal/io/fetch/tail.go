package fetch

import (
	"context"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/chevron/chevron/internal/io/remote"
	"github.com/chevron/chevron/reader/storage"
)

// SmallFile is the size up to which a remote file is read in one piece.
const SmallFile = 8 << 20

// Held returns how much memory WithTail keeps for an object of a size.
func Held(size int64, whole bool) int64 {
	if whole && size <= SmallFile {
		return size
	}
	return min(size, remote.TailBytes)
}

// WithTail returns a view of a remote object that reads its end once, when any of that is first
// needed, and keeps it: the footer and the page index are there. With whole, the end of a small file is
// all of it. A long read of the rest is split, and its parts run in parallel.
func WithTail(o storage.Object, whole bool) storage.Object {
	if o.Local() {
		return o
	}
	return &tailed{Object: o, from: o.Size() - Held(o.Size(), whole), turn: make(chan struct{}, 1)}
}

type tailed struct {
	storage.Object
	from int64
	tail atomic.Pointer[[]byte]
	turn chan struct{} // a lock whose waiters can be cancelled
}

// Detach returns a small remote object that has arrived whole as one that needs no closing, or else nil.
func Detach(o storage.Object) storage.Object {
	if t, ok := o.(*tailed); ok && t.Local() {
		return detached{storage.FromBytes(*t.tail.Load()), t.Version()}
	}
	return nil
}

type detached struct {
	storage.Object
	version string
}

func (d detached) Version() string { return d.version }

func (o *tailed) Local() bool { return o.from == 0 && o.tail.Load() != nil }

func (o *tailed) ReadAt(ctx context.Context, p []byte, off int64) error {
	end := off + int64(len(p))
	if off < 0 || end > o.Size() {
		return o.Object.ReadAt(ctx, p, off)
	}
	if end > o.from && (off >= o.from || o.tail.Load() != nil) {
		tail, err := o.load(ctx)
		if err != nil {
			return err
		}
		before := max(o.from-off, 0)
		copy(p[before:], tail[off+before-o.from:])
		p = p[:before]
	}
	if len(p) == 0 {
		return nil
	}
	if len(p) <= maxPiece {
		return o.Object.ReadAt(ctx, p, off)
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(Parallel)
	for at := 0; at < len(p); at += maxPiece / 2 {
		group.Go(func() error { return o.Object.ReadAt(ctx, p[at:min(at+maxPiece/2, len(p))], off+int64(at)) })
	}
	return group.Wait()
}

func (o *tailed) load(ctx context.Context) ([]byte, error) {
	if tail := o.tail.Load(); tail != nil {
		return *tail, nil
	}
	select {
	case o.turn <- struct{}{}:
		defer func() { <-o.turn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if o.tail.Load() == nil {
		tail := make([]byte, o.Size()-o.from)
		if err := o.Object.ReadAt(ctx, tail, o.from); err != nil {
			return nil, err
		}
		o.tail.Store(&tail)
	}
	return *o.tail.Load(), nil
}
