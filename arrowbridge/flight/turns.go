package flight

import (
	"context"
	"sync"
	"sync/atomic"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// maxWaiting bounds the calls that wait for a turn, each with its ticket.
const maxWaiting = 1024

// turns lets a number of calls run at once, and the others wait in order.
type turns struct {
	taken   chan struct{}
	waiting atomic.Int64
	running sync.WaitGroup
}

func newTurns(n int) *turns { return &turns{taken: make(chan struct{}, n)} }

func (t *turns) take(ctx context.Context) error {
	defer t.waiting.Add(-1)
	if t.waiting.Add(1) > maxWaiting {
		return status.Error(codes.ResourceExhausted, "too many calls are waiting; try again later")
	}
	select {
	case t.taken <- struct{}{}:
		t.running.Add(1)
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (t *turns) give() {
	<-t.taken
	t.running.Done()
}

// wanted reports whether a call is waiting for a turn.
func (t *turns) wanted() bool { return t.waiting.Load() > 0 && len(t.taken) == cap(t.taken) }

// several reports whether more than one call is running.
func (t *turns) several() bool { return len(t.taken) > 1 }
