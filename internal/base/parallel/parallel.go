// Package parallel shares numbered jobs among a few goroutines.
package parallel

import (
	"fmt"
	"runtime/debug"
	"sync"
	"sync/atomic"
)

// Each runs job(0) to job(n-1) on at most workers goroutines, and waits for them. A job's panic is
// raised again in the caller, where a scan can turn it into an error.
func Each(workers, n int, job func(i int)) {
	if workers <= 1 || n <= 1 {
		for i := range n {
			job(i)
		}
		return
	}
	var (
		running sync.WaitGroup
		next    atomic.Int64
		fault   atomic.Pointer[string]
	)
	for range min(workers, n) {
		running.Go(func() {
			defer func() {
				if cause := recover(); cause != nil {
					fault.Store(new(fmt.Sprintf("%v\n%s", cause, debug.Stack())))
				}
			}()
			for i := next.Add(1) - 1; i < int64(n); i = next.Add(1) - 1 {
				job(int(i))
			}
		})
	}
	running.Wait()
	if cause := fault.Load(); cause != nil {
		panic(*cause)
	}
}
