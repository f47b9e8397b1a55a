// Command lists measures the fast path for fixed-length lists: its speed at each width, and its cost when it fails.
package main

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/chevron/chevron/internal/bench"
	"github.com/chevron/chevron/reader"
)

var widths = flag.String("widths", "1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,24,32,50,64,100,128,256,384,512,768,1024,1536", "the list widths to sweep")

// files makes the section's inputs, one width at a time.
type files struct {
	run    *bench.Run
	dir    string
	values int
}

func (f files) write(width int, flags ...any) error {
	return f.run.Script("make_lists.py", append([]any{f.dir, width, f.values}, flags...)...).Run()
}

func (f files) read(name string, more ...reader.ScanOption) *bench.Read {
	return &bench.Read{Path: filepath.Join(f.dir, name+".parquet"), Options: bench.Tuned(more...)}
}

func main() {
	bench.Main(func(r *bench.Run) error {
		dir, err := os.MkdirTemp(r.Dir, "lists")
		if err != nil {
			return err
		}
		defer os.RemoveAll(dir) //nolint:errcheck // a scratch folder
		f := files{r, dir, 96 << 18}
		if r.Small {
			f.values = 4 << 18
		}
		if err := sweep(f); err != nil {
			return err
		}
		return worstCase(f)
	})
}

// point is the times at one width.
type point struct {
	Width    int     `json:"width"`
	Flat     float64 `json:"flat"`
	Lists    float64 `json:"lists"`
	Unproved float64 `json:"unproved"`
}

func sweep(f files) error {
	const bound = 1.1
	runs := 3 * f.run.Runs
	bench.Heading("Fixed-length lists against a flat column",
		fmt.Sprintf("Milliseconds for %.0f million floats in pages of 1 MiB, tuned; the median of %d runs, taken in turns.", float64(f.values)/1e6, runs),
		"width", "flat", "lists", "lists ÷ flat", "bound", "fast path off", "gain")
	var points []point
	for text := range strings.SplitSeq(*widths, ",") {
		width, err := strconv.Atoi(text)
		if err != nil {
			return err
		}
		if err := f.write(width); err != nil {
			return err
		}
		lists, unproved := f.read("lists"), f.read("lists", reader.NoListDetection())
		ms, err := bench.Time(runs, f.read("flat").Run, lists.Run, unproved.Run)
		if err := cmp.Or(err, requireProved(lists, true), requireProved(unproved, false)); err != nil {
			return fmt.Errorf("width %d: %w", width, err)
		}
		p := point{width, ms[0], ms[1], ms[2]}
		points = append(points, p)
		bench.Row(fmt.Sprint(width), bench.Ms(p.Flat), bench.Ms(p.Lists), bench.Ratio(p.Lists/p.Flat),
			bench.Bound(fmt.Sprintf("%gx", bound), p.Lists <= bound*p.Flat), bench.Ms(p.Unproved), bench.Ratio(p.Unproved/p.Lists))
	}
	return f.run.Save("lists", points)
}

// requireProved checks that a read measured what it is said to: every page on the fast path, or none.
func requireProved(read *bench.Read, all bool) error {
	proved, declined := read.Stats.ListPagesProved, read.Stats.ListPagesDeclined
	if (proved > 0) != all || (declined > 0) == all {
		return fmt.Errorf("%d pages were proved and %d declined", proved, declined)
	}
	return nil
}
