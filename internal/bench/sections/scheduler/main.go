// Command scheduler measures the work and the memory of scans with many workers, and under small limits.
// It needs no more cores than the machine has: 64 threads take turns on them.
package main

import (
	"fmt"
	"os"

	"github.com/chevron/chevron/internal/bench"
)

const (
	many         = 64
	defaultLimit = 1024 // MiB
)

func main() {
	bench.Main(func(r *bench.Run) error {
		if err := threads(r); err != nil {
			return err
		}
		return limits(r)
	})
}

func threads(r *bench.Run) error {
	bench.Heading("One thread against 64",
		"Milliseconds of CPU, with buffers reused. A scan runs no more tasks at once than there are cores, unless they stall. "+
			"\"Crowded\" makes it run 64, which then share this machine's caches. \"Again\" counts, in that run, pages "+
			"decompressed twice, and values that a decoder stepped over to reach its rows.",
		"file", "1 thread", "2 threads", "64 threads", "bound", "crowded", "tasks a worker", "pages again", "values again")
	for _, name := range []string{"lineitem", "lineitem-duckdb-zstd", "events", "events-v2", "orders"} {
		with := func(threads int, crowded bool) read { return read{r.File(name), threads, defaultLimit, crowded} }
		figures, err := measure(r.Runs, with(1, false), with(2, false), with(many, false), with(many, true))
		if err != nil {
			return err
		}
		one, crowd := figures[0].cpu, figures[3]
		bench.Row(name, bench.Ms(one), bench.Ratio(figures[1].cpu/one), bench.Ratio(figures[2].cpu/one),
			bench.Bound("1.15x", figures[2].cpu <= 1.15*one), bench.Ratio(crowd.cpu/one),
			fmt.Sprintf("%.1f", float64(crowd.tasks)/many), fmt.Sprint(crowd.reloaded), fmt.Sprint(crowd.passed))
	}
	return nil
}

func limits(r *bench.Run) error {
	scale := 1
	if r.Small {
		scale = 50
	}
	images, strings := fmt.Sprint("images-", 1100/scale), fmt.Sprint("strings-", 100_000/scale)
	if _, err := os.Stat(r.File(strings)); err != nil {
		if err := r.Script("sections/scheduler/make_large.py", r.File(images), r.File(strings), scale).Run(); err != nil {
			return err
		}
	}
	bench.Heading("Under a memory limit",
		"\"Live\" is the most that the Go heap held after a collection, idle buffers included, beyond the open file. "+
			"A page that is larger than the limit is refused.",
		"file", "limit, MiB", "ms, 2 threads", "ms, 64 crowded", "live MiB, 64 crowded", "bound", "pages again")
	for _, c := range []struct {
		name  string
		limit int64
	}{
		{"wide", defaultLimit}, {"wide", 128}, {"orders", defaultLimit}, {"orders", 8}, {"lineitem", 32},
		{images, defaultLimit}, {images, 256}, {strings, defaultLimit}, {strings, 400},
	} {
		crowd := read{r.File(c.name), many, c.limit, true}
		figures, err := measure(min(r.Runs, 3), read{crowd.path, 2, c.limit, false}, crowd)
		if err != nil {
			return err
		}
		live, err := crowd.live()
		if err != nil {
			return err
		}
		bench.Row(c.name, fmt.Sprint(c.limit), bench.Ms(figures[0].wall), bench.Ms(figures[1].wall),
			fmt.Sprint(live>>20), bench.Bound("the limit", live <= c.limit<<20), fmt.Sprint(figures[1].reloaded))
	}
	return nil
}
