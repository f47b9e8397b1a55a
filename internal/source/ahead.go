package source

import (
	"context"
	"iter"
	"sync"

	"golang.org/x/sync/semaphore"
)

// Ahead opens things before their turn, several at once, and yields them in order.
type Ahead[T any] struct {
	Count    int
	Parallel int
	// Budget bounds the weights of the things that are open. One that is heavier waits to be alone.
	Budget int64
	Weight func(i int) int64
	Open   func(ctx context.Context, i int) (T, error)
	Close  func(T)
}

// Lease is an open thing. Whoever is given it calls Done, once.
type Lease[T any] struct {
	Index int
	Value T
	Done  func()
}

type opening[T any] struct {
	Lease[T]
	err   error
	ready chan struct{}
}

// All ends at the first error. When it returns, what it did not yield is closed, and nothing is running.
func (a Ahead[T]) All(ctx context.Context) iter.Seq2[Lease[T], error] {
	return func(yield func(Lease[T], error) bool) {
		ctx, cancel := context.WithCancel(ctx)
		queue := make(chan *opening[T], a.Parallel)
		var running sync.WaitGroup
		running.Go(func() { a.start(ctx, queue, &running) })
		defer func() {
			cancel()
			for o := range queue {
				if <-o.ready; o.err == nil {
					o.Done()
				}
			}
			running.Wait()
		}()
		for range a.Count {
			o, ok := <-queue
			if !ok {
				yield(Lease[T]{}, ctx.Err())
				return
			}
			if <-o.ready; !yield(o.Lease, o.err) || o.err != nil {
				return
			}
		}
	}
}

func (a Ahead[T]) start(ctx context.Context, queue chan<- *opening[T], running *sync.WaitGroup) {
	defer close(queue)
	budget := semaphore.NewWeighted(a.Budget)
	for i := range a.Count {
		weight := min(a.Weight(i), a.Budget)
		if budget.Acquire(ctx, weight) != nil {
			return
		}
		o := &opening[T]{ready: make(chan struct{})}
		o.Index, o.Done = i, func() {
			a.Close(o.Value)
			budget.Release(weight)
		}
		queue <- o
		running.Go(func() {
			defer close(o.ready)
			o.Value, o.err = a.Open(ctx, i)
		})
	}
}
