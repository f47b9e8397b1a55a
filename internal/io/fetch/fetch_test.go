package fetch

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/chevron/chevron/internal/format/footer"
	"github.com/chevron/chevron/reader/storage"
)

const mb = 1 << 20

// far is a remote object that counts its reads.
type far struct {
	storage.Object
	data         []byte
	reads, bytes atomic.Int64
	delay        time.Duration
	err          error
}

func newFar(size int) *far {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return &far{Object: storage.FromBytes(data), data: data}
}

func (o *far) Local() bool { return false }

func (o *far) ReadAt(ctx context.Context, p []byte, off int64) error {
	o.reads.Add(1)
	o.bytes.Add(int64(len(p)))
	select {
	case <-time.After(o.delay):
		return errors.Join(o.err, o.Object.ReadAt(ctx, p, off))
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (o *far) check(t *testing.T, r io.ReaderAt, want footer.Range) {
	t.Helper()
	got := make([]byte, want.Length)
	_, err := r.ReadAt(got, want.Offset)
	assert.NoError(t, err)
	assert.True(t, bytes.Equal(o.data[want.Offset:][:want.Length], got), "%+v", want)
}

func at(offset, length int64) footer.Range { return footer.Range{Offset: offset, Length: length} }

func anyRange(random *rand.Rand, size int64) footer.Range {
	from := random.Int64N(size)
	return at(from, random.Int64N(min(size-from, 1<<random.IntN(20))+1))
}

func TestNearRangesMergeAndLongOnesRunInParallel(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := newFar(16 * mb)
		o.delay = time.Second
		f := New(t.Context(), 256*mb)
		defer f.Close()
		r, start := f.Reader(o), time.Now()
		ranges := []footer.Range{at(4*mb, 10*mb), at(0, 100), at(50_000, 100), at(2*mb, 100)}
		r.Want(ranges)
		r.Want(ranges[:2])
		for _, want := range ranges {
			o.check(t, r, want)
		}
		assert.EqualValues(t, 3+1+1, o.reads.Load())
		assert.EqualValues(t, 10*mb+50_100+100, o.bytes.Load())
		assert.Equal(t, time.Second, time.Since(start))
	})
}

func TestRowGroupLargerThanTheBudgetIsFetchedOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := newFar(16 * mb)
		f := New(t.Context(), 2*mb)
		defer f.Close()
		r := f.Reader(o)
		r.Want([]footer.Range{at(0, 8*mb), at(8*mb, 8*mb)})
		synctest.Wait()
		assert.InDelta(t, 2*mb, o.bytes.Load(), 4096, "fetching stops at the budget")
		for off := int64(0); off < 8*mb; off += 32 << 10 {
			o.check(t, r, at(off, 32<<10))
			o.check(t, r, at(8*mb+off, 32<<10))
			synctest.Wait()
			require.LessOrEqual(t, f.used, f.budget)
		}
		assert.EqualValues(t, 16*mb, o.bytes.Load())
		r.Close()
		assert.Zero(t, f.used)
	})
}

// wantWhole returns a new object, and a reader that wants all of it within a budget.
func wantWhole(t *testing.T, size int, budget int64) (*far, *Reader) {
	t.Helper()
	o, f := newFar(size), New(t.Context(), budget)
	t.Cleanup(f.Close)
	r := f.Reader(o)
	r.Want([]footer.Range{at(0, o.Size())})
	return o, r
}

func TestBytesThatAreReadTwiceDoNotFinishAPiece(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const page, header = 4 << 10, 512
		o, r := wantWhole(t, 4*mb, mb)
		for off := int64(0); off < 4*mb; off += page {
			o.check(t, r, at(off, header))
			o.check(t, r, at(off, page))
			synctest.Wait()
		}
		assert.EqualValues(t, 4*mb, o.bytes.Load())
	})
}

func TestAReadOutOfTurnCostsOnePiece(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o, r := wantWhole(t, 16*mb, mb)
		synctest.Wait()
		o.check(t, r, at(16*mb-1, 1))
		for off := int64(0); off < 16*mb; off += 32 << 10 {
			o.check(t, r, at(off, 32<<10))
			synctest.Wait()
		}
		assert.LessOrEqual(t, o.bytes.Load(), int64(16*mb+minPiece))
	})
}

func TestBytesThatAreWantedAgainAreFetchedAhead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o, r := wantWhole(t, 4*mb, mb)
		o.check(t, r, at(0, 4*mb))
		synctest.Wait()
		r.Want([]footer.Range{at(0, mb/2)})
		synctest.Wait()
		before := o.reads.Load()
		o.check(t, r, at(0, mb/2))
		assert.Equal(t, before, o.reads.Load())
	})
}

func TestAnyReadSucceedsWhateverWasWanted(t *testing.T) {
	o := newFar(4 * mb)
	for _, budget := range []int64{1, mb, 64 * mb} {
		f := New(t.Context(), budget)
		var wait sync.WaitGroup
		for seed := range uint64(8) {
			wait.Go(func() {
				random, r := rand.New(rand.NewPCG(seed, 0)), f.Reader(o)
				defer r.Close()
				for range 50 {
					r.Want([]footer.Range{anyRange(random, 4*mb), anyRange(random, 4*mb)})
					o.check(t, r, anyRange(random, 4*mb))
				}
			})
		}
		wait.Wait()
		assert.Zero(t, f.used)
		f.Close()
	}
}

func TestFailuresAndClosingReachTheReader(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		broken, slow := newFar(100), newFar(100)
		broken.err, slow.delay = io.ErrClosedPipe, time.Hour
		f := New(t.Context(), mb)
		for o, want := range map[*far]error{broken: io.ErrClosedPipe, slow: context.Canceled} {
			r := f.Reader(o)
			r.Want([]footer.Range{at(0, 100)})
			go func() {
				_, err := r.ReadAt(make([]byte, 10), 0)
				assert.ErrorIs(t, err, want)
			}()
		}
		synctest.Wait()
		f.Close()
		synctest.Wait()
	})
}

func TestTail(t *testing.T) {
	small := newFar(SmallFile)
	o := WithTail(small, true)
	small.check(t, Direct(t.Context(), o), at(SmallFile-8, 8))
	small.check(t, Direct(t.Context(), o), at(0, SmallFile))
	assert.EqualValues(t, 1, small.reads.Load())
	assert.True(t, o.Local())

	large := newFar(SmallFile + 1)
	o = WithTail(large, true)
	large.check(t, Direct(t.Context(), o), at(SmallFile-8, 8))
	large.check(t, Direct(t.Context(), o), at(SmallFile-100_000, 100_000))
	assert.EqualValues(t, 1, large.reads.Load())
	large.check(t, Direct(t.Context(), o), at(0, SmallFile+1))
	assert.EqualValues(t, 1+4, large.reads.Load())
	assert.EqualValues(t, SmallFile+1, large.bytes.Load())
	assert.False(t, o.Local())
}

func TestCacheServesPartsOfEarlierReads(t *testing.T) {
	o, c := newFar(mb), NewCache(mb)
	r := Direct(t.Context(), c.Through(o, "v1"))
	for _, want := range []footer.Range{at(0, 1000), at(3000, 1000), at(500, 3000), at(10, 3900)} {
		o.check(t, r, want)
	}
	assert.EqualValues(t, 3, o.reads.Load())
	assert.EqualValues(t, 4000, o.bytes.Load())
	o.check(t, Direct(t.Context(), c.Through(o, "v2")), at(0, 1000))
	assert.EqualValues(t, 4, o.reads.Load(), "another version shares nothing")
}

func TestCacheStaysWithinItsBound(t *testing.T) {
	o, c := newFar(mb), NewCache(mb/4)
	var wait sync.WaitGroup
	for seed := range uint64(4) {
		wait.Go(func() {
			random := rand.New(rand.NewPCG(seed, 0))
			for i := range 500 {
				o.check(t, Direct(t.Context(), c.Through(o, "v")), anyRange(random, mb))
				c.Put(i%7, i, 5000)
				assert.LessOrEqual(t, c.Bytes(), int64(mb/4))
			}
		})
	}
	wait.Wait()

	c = NewCache(3000)
	c.Put("a", 1, 1000)
	c.Put("b", 2, 1000)
	c.Value("a")
	c.Put("c", 3, 1000)
	c.Put("huge", 4, 4000)
	assert.Equal(t, []any{1, nil, 3, nil}, []any{c.Value("a"), c.Value("b"), c.Value("c"), c.Value("huge")})
}
