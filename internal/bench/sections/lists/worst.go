package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/chevron/chevron/detect"
	"github.com/chevron/chevron/internal/base/limits"
	"github.com/chevron/chevron/internal/base/pool"
	"github.com/chevron/chevron/internal/bench"
	"github.com/chevron/chevron/internal/format/footer"
	"github.com/chevron/chevron/internal/format/page"
	"github.com/chevron/chevron/reader"
)

// The levels of pyarrow's nullable list of nullable floats.
const (
	maxRep, repBits = 1, 1
	maxDef, defBits = 3, 2
)

// levels are one page's, still encoded.
type levels struct {
	rep, def []byte
	n        int
}

func (l levels) uniform() bool {
	if !detect.Constant(l.def, defBits, l.n, maxDef) {
		return false
	}
	_, _, ok := detect.Stride(l.rep, repBits, l.n, 0)
	return ok
}

func worstCase(f files) error {
	const bound = 2 // percent
	bench.Heading("The detector's worst case",
		"Only the last list of each page differs, so each proof fails at its very end. Milliseconds; the detector runs on one thread.",
		"width", "pages", "detect alone", "read on one thread", "share", "bound", "read on all cores", "share")
	for _, width := range []int{3, 15, 768} {
		if err := f.write(width, "--odd"); err != nil {
			return err
		}
		single, parallel := f.read("lists", reader.Parallelism(1)), f.read("lists")
		pages, err := levelsOf(single.Path)
		if err != nil {
			return err
		}
		ms, err := bench.Time(3*f.run.Runs, func() error { return declineAll(pages) }, single.Run, parallel.Run)
		if err := cmp.Or(err, requireOnlyLastOdd(pages), requireProved(single, false)); err != nil {
			return fmt.Errorf("width %d: %w", width, err)
		}
		share := 100 * ms[0] / ms[1]
		bench.Row(fmt.Sprint(width), fmt.Sprint(len(pages)), bench.Ms(ms[0]), bench.Ms(ms[1]), fmt.Sprintf("%.2f%%", share),
			bench.Bound(fmt.Sprint(bound, "%"), share <= bound), bench.Ms(ms[2]), fmt.Sprintf("%.2f%%", 100*ms[0]/ms[2]))
	}
	return nil
}

func declineAll(pages []levels) error {
	for _, p := range pages {
		if p.uniform() {
			return errors.New("a page has no odd list")
		}
	}
	return nil
}

func requireOnlyLastOdd(pages []levels) error {
	for _, p := range pages {
		if p.n--; !p.uniform() {
			return errors.New("a page differs before its last value")
		}
	}
	return nil
}

func levelsOf(path string) ([]levels, error) {
	file, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	r := bytes.NewReader(file)
	meta, err := footer.Read(r, r.Size(), footer.Options{Limits: limits.Limits{}.OrDefault()})
	if err != nil {
		return nil, err
	}
	var pages []levels
	for group := range meta.RowGroups {
		chunk, err := meta.Chunk(group, 0)
		if err != nil {
			return nil, err
		}
		source := page.Source{R: r, Start: chunk.Start, End: chunk.End, Limit: chunk.Limit, Codec: chunk.Codec, MaxRep: maxRep, MaxDef: maxDef}
		if pages, err = appendLevels(pages, &source); err != nil {
			return nil, err
		}
	}
	return pages, nil
}

func appendLevels(pages []levels, source *page.Source) ([]levels, error) {
	for walker := source.Walk(); ; {
		stored, err := walker.Next()
		if errors.Is(err, io.EOF) {
			return pages, nil
		}
		if err != nil {
			return nil, err
		}
		data, err := source.Load(stored, pool.New(nil, true))
		if err != nil {
			return nil, err
		}
		pages = append(pages, levels{bytes.Clone(data.Rep), bytes.Clone(data.Def), stored.NumValues})
		data.Block.Release()
	}
}
