// Command hybrid measures Hybrid FlatMap against three other layouts, and against other readers.
// docs/hybrid.md has the method. Run it from the project's root, as make bench-hybrid does.
//
// Each dataset's figures are saved in DIR, and the tables cover all that are there, so the datasets
// can be measured one at a time.
package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

const realDataset = "unihan"

var datasets = []string{
	"floats-500", "floats-2000", "floats-2000-long", "floats-5000", "named-1000", "ids-300", "ids-1000", "named-ids-600", realDataset,
}

var (
	dir         = flag.String("dir", "", "the folder for datasets and results")
	python      = flag.String("python", cmp.Or(os.Getenv("CHEVRON_PYTHON"), "python3"), "a Python with NumPy, pyarrow, Polars and DuckDB")
	only        = flag.String("only", strings.Join(datasets, ","), "the datasets to measure")
	maxRequests = flag.Int("requests", 0, "measure only this many requests of each log")
	runs        = flag.Int("runs", 5, "timed runs of each read")
)

func main() {
	log.SetFlags(0)
	if flag.Parse(); *dir == "" || *runs < 1 {
		flag.Usage()
		os.Exit(2)
	}
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	if err := os.MkdirAll(*dir, 0o750); err != nil {
		return err
	}
	for name := range strings.FieldsFuncSeq(*only, func(r rune) bool { return r == ',' }) {
		if err := measureAndSave(name); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	var results []result
	for _, name := range datasets {
		saved, err := os.ReadFile(pathOf(name, "result.json"))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		var r result
		if err = cmp.Or(err, json.Unmarshal(saved, &r)); err != nil {
			return err
		}
		results = append(results, r)
	}
	report(results)
	return nil
}

func pathOf(dataset, suffix string) string { return filepath.Join(*dir, dataset+"."+suffix) }

func script(name string, args ...string) ([]byte, error) {
	cmd := exec.Command(*python, append([]string{filepath.Join("internal", "bench", name)}, args...)...) //nolint:gosec,noctx // the user's own Python
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return out, nil
}

func measureAndSave(name string) error {
	if _, err := os.Stat(pathOf(name, "measure.jsonl")); err != nil {
		maker := "make_features.py"
		if name == realDataset {
			maker = "make_unihan.py"
		}
		if _, err := script(maker, *dir); err != nil {
			return err
		}
	}
	log.Println("measuring", name)
	r, err := measure(name)
	if err != nil {
		return err
	}
	saved, err := json.Marshal(r)
	return cmp.Or(err, os.WriteFile(pathOf(name, "result.json"), saved, 0o600))
}
