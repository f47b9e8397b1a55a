// Command folders looks up a long list of ids in a folder of small files, beside pyarrow and Polars.
package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"github.com/chevron/chevron/internal/bench"
	"github.com/chevron/chevron/reader"
	"github.com/chevron/chevron/reader/filter"
)

func main() {
	bench.Main(func(r *bench.Run) error {
		bench.Heading("Folders", "Milliseconds to find a list of ids in a folder of files of 1,000 rows, with no options.",
			"files", "ids", "pyarrow", "Polars", "Chevron", "ratio")
		sizes := [][2]int{{500, 15_000}, {2000, 15_000}}
		if r.Small {
			sizes = [][2]int{{20, 100}}
		}
		for _, size := range sizes {
			if err := measure(r, size[0], size[1]); err != nil {
				return err
			}
		}
		return nil
	})
}

func measure(r *bench.Run, files, wanted int) error {
	folder := filepath.Join(r.Dir, fmt.Sprint("folder-", files))
	peers, err := bench.Lines[bench.Result](r.Script("sections/folders/peers_folders.py", folder, files, wanted, r.Runs))
	if err != nil {
		return err
	}
	var ids []int64
	listed, err := os.ReadFile(folder + ".json")
	if err == nil {
		err = json.Unmarshal(listed, &ids)
	}
	if err != nil {
		return err
	}
	var rows int64
	ms, err := bench.Time(r.Runs, func() (err error) {
		rows, err = bench.ReadDataset([]string{folder}, false, reader.Where(filter.In("id", ids...)))
		return err
	})
	if err != nil {
		return err
	}
	for _, peer := range peers {
		if peer.Rows != rows {
			return fmt.Errorf("%s: Chevron found %d rows, and %s %d", folder, rows, peer.Reader, peer.Rows)
		}
	}
	best := bench.Results(peers).Best
	bench.Row(fmt.Sprint(files), fmt.Sprint(wanted), bench.Ms(best(bench.PyArrow)), bench.Ms(best(bench.Polars)), bench.Ms(ms[0]),
		bench.Ratio(best(bench.PyArrow, bench.Polars)/ms[0]))
	return nil
}
