package fetch

import (
	"cmp"
	"context"
	"io"
	"math/bits"
	"slices"
	"sort"

	"github.com/chevron/chevron/internal/base/pool"
	"github.com/chevron/chevron/internal/format/footer"
	"github.com/chevron/chevron/internal/io/recheck"
	"github.com/chevron/chevron/reader/storage"
)

const (
	maxGap   = 256 << 10 // unwanted bytes that cost less than another request
	maxPiece = 4 << 20
	minPiece = 64 << 10
)

// Direct returns o as an io.ReaderAt that makes one read of o for each of its own.
func Direct(ctx context.Context, o storage.Object) io.ReaderAt { return direct{ctx, o} }

type direct struct {
	ctx    context.Context
	object storage.Object
}

func (d direct) ReadAt(p []byte, off int64) (int, error) {
	return clipped(p, off, d.object.Size(), func(p []byte) error { return d.object.ReadAt(d.ctx, p, off) })
}

// clipped gives a read the manner of io.ReaderAt at the end of the object.
func clipped(p []byte, off, size int64, read func([]byte) error) (int, error) {
	n := int(max(0, min(int64(len(p)), size-off)))
	if n > 0 {
		if err := read(p[:n]); err != nil {
			return 0, err
		}
	}
	if n < len(p) {
		return n, io.EOF
	}
	return n, nil
}

// Reader reads one object for one row group. It is safe for concurrent use.
type Reader struct {
	direct
	fetcher *Fetcher // nil for a local object
	cancel  context.CancelFunc
	later   recheck.Later

	pieces []*piece // ascending and apart; guarded by the fetcher's lock, like closed
	closed bool
}

// Reader returns a reader of o, which the caller closes.
func (f *Fetcher) Reader(o storage.Object) *Reader {
	if o.Local() {
		r := &Reader{}
		r.direct = direct{recheck.With(f.ctx, &r.later), o}
		return r
	}
	ctx, cancel := context.WithCancel(f.ctx)
	return &Reader{direct: direct{ctx, o}, fetcher: f, cancel: cancel}
}

// Verify fails if a local file has been overwritten. Nothing that was read may be acted on for good before
// it has passed: no batch sent, no row group ruled out, no damage reported.
func (r *Reader) Verify() error { return r.later.Run() }

// Remote reports whether reads are dear enough that Want matters.
func (r *Reader) Remote() bool { return r.fetcher != nil }

// Want says which bytes will be read. The ranges may overlap each other and earlier ones. It never blocks.
func (r *Reader) Want(ranges []footer.Range) {
	f := r.fetcher
	if f == nil {
		return
	}
	ranges = slices.SortedFunc(slices.Values(ranges), func(a, b footer.Range) int { return cmp.Compare(a.Offset, b.Offset) })
	f.mu.Lock()
	defer f.mu.Unlock()
	if r.closed {
		return
	}
	size := int64(1) << (bits.Len64(uint64(min(max(f.budget/32, minPiece), maxPiece))) - 1)
	fresh, again := r.cut(ranges, size-pool.Slack) // so that a piece fills a block of the pool
	r.pieces = append(r.pieces, fresh...)
	slices.SortFunc(r.pieces, func(a, b *piece) int { return cmp.Compare(a.from, b.from) })
	waiting := slices.Concat(fresh, again)
	// Columns are decoded side by side, so the start of each is needed before the end of any.
	slices.SortStableFunc(waiting, func(a, b *piece) int { return cmp.Compare(a.urgency, b.urgency) })
	f.queue = append(f.queue, waiting...)
	f.admit()
}

// cut returns pieces of at most size bytes for the parts of ascending ranges that have none yet,
// and the earlier pieces that are wanted again and have lost their memory.
func (r *Reader) cut(ranges []footer.Range, size int64) (fresh, again []*piece) {
	var last *piece
	var at, barrier int64 // all before at is covered; last may not grow past barrier
	for _, want := range ranges {
		end := min(want.Offset+want.Length, r.object.Size())
		for at = max(at, want.Offset); at < end; {
			old, next := r.find(at)
			if old != nil {
				to := min(end, old.to)
				old.unread = old.unread.with(at, to)
				if old.started && old.load == nil {
					old.started, old.lastRead = false, 0
					again = append(again, old)
				}
				at = to
				continue
			}
			if last == nil || at-last.to > min(maxGap, size/4) || at >= barrier {
				last = &piece{reader: r, from: at, urgency: 1}
				fresh = append(fresh, last)
				barrier = min(at+size, next)
			}
			last.to = min(end, barrier)
			last.unread = append(last.unread, span{at, last.to})
			last.urgency = min(last.urgency, float64(at-want.Offset)/float64(want.Length))
			at = last.to
		}
	}
	return fresh, again
}

// find returns the piece that holds an offset, or else where the next piece begins.
func (r *Reader) find(off int64) (p *piece, next int64) {
	i := sort.Search(len(r.pieces), func(i int) bool { return r.pieces[i].to > off })
	switch {
	case i == len(r.pieces):
		return nil, r.object.Size()
	case r.pieces[i].from <= off:
		return r.pieces[i], 0
	}
	return nil, r.pieces[i].from
}

// ReadAt implements io.ReaderAt. Bytes that nobody wanted are read directly.
func (r *Reader) ReadAt(p []byte, off int64) (int, error) {
	if r.fetcher == nil {
		return r.direct.ReadAt(p, off)
	}
	return clipped(p, off, r.object.Size(), func(p []byte) error {
		for at := off; len(p) > 0; {
			n, err := r.readSome(p, at)
			if err != nil {
				return err
			}
			p, at = p[n:], at+n
		}
		return nil
	})
}

func (r *Reader) readSome(p []byte, off int64) (int64, error) {
	f := r.fetcher
	f.mu.Lock()
	if err := r.ctx.Err(); err != nil {
		f.mu.Unlock()
		return 0, err
	}
	held, next := r.find(off)
	if held != nil {
		n := min(int64(len(p)), held.to-off)
		return n, f.copyFrom(p[:n], held, off)
	}
	f.mu.Unlock()
	n := min(int64(len(p)), next-off)
	return n, r.object.ReadAt(r.ctx, p[:n], off)
}

// Close gives the reader's memory back to the budget, and abandons what has not arrived.
func (r *Reader) Close() {
	f := r.fetcher
	if f == nil {
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	r.cancel()
	for _, p := range r.pieces {
		if p.load != nil {
			f.drop(p)
		}
	}
	r.pieces, r.closed = nil, true
	f.admit()
}
