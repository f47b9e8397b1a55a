package remote

import (
	"context"
	"io"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// abortDuringAPart aborts an upload while its first part is with putPart, and returns how long the abort waited.
func abortDuringAPart(t *testing.T, putPart func(context.Context, Part) error, abort func()) time.Duration {
	u := NewUpload(t.Context(), Destination{
		Begin:    func(context.Context) error { return nil },
		PutPart:  putPart,
		Complete: func(context.Context, int) error { return nil },
		Abort:    func(context.Context) error { abort(); return nil },
	})
	_, err := u.Write(make([]byte, PartBytes+1))
	require.NoError(t, err)
	synctest.Wait()
	start := time.Now()
	require.NoError(t, u.Abort())
	return time.Since(start)
}

func TestAbortFollowsAPartThatWasSentWhole(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var stored atomic.Bool
		abortDuringAPart(t, func(ctx context.Context, part Part) error {
			if _, err := io.Copy(io.Discard, part.Body(part.Data)); err != nil {
				return err
			}
			answer := make(chan error, 1)
			time.AfterFunc(time.Second, func() { stored.Store(true); answer <- nil })
			select {
			case err := <-answer:
				return err
			case <-ctx.Done():
				return ctx.Err()
			}
		}, func() { stored.Store(false) })
		time.Sleep(time.Minute)
		assert.False(t, stored.Load(), "the part was stored after the abort")
	})
}

func TestAbortDoesNotWaitForTheRestOfAPart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const pause = 10 * time.Millisecond
		waited := abortDuringAPart(t, func(_ context.Context, part Part) error {
			for body := part.Body(part.Data); ; time.Sleep(pause) {
				if _, err := body.Read(make([]byte, 1024)); err != nil {
					return err
				}
			}
		}, func() {})
		assert.LessOrEqual(t, waited, pause)
	})
}

// endingContext has been cancelled, and has not yet told the contexts that derive from it.
type endingContext struct{ context.Context }

func (endingContext) Err() error { return context.Canceled }

func TestAnAbortThatOvertakesACancellationKeepsItAsTheCause(t *testing.T) {
	u := NewUpload(endingContext{context.Background()}, Destination{})
	require.NoError(t, u.Abort())
	_, err := u.Write([]byte("late"))
	require.ErrorIs(t, err, context.Canceled)
}
