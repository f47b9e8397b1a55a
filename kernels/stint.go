package kernels

// stintBytes bounds what one call of the assembly works through. Assembly cannot be preempted, so each pause of
// the collector, for every goroutine of the program, lasts until the calls in progress have returned.
const stintBytes = 128 << 10

// stintOf returns how many strings of a usual length make a stint.
func stintOf(usual int) int { return max(stintBytes/max(usual, 16), 1) }

// preemptible calls f from a function that has a stack check, which is where a goroutine notices that it should
// stop. A loop that calls only assembly has none.
//
//go:noinline
func preemptible(f func()) { f() }
