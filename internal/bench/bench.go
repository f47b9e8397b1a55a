// Package bench is what the sections of `make bench` share: flags, workloads, timers, peers and tables.
//
// A section is a command in a folder of its own under sections. It calls Main and prints Markdown.
package bench

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/klauspost/cpuid/v2"

	"github.com/chevron/chevron/kernels"
)

// Run holds the flags that every section takes. Sections run from the project's root.
type Run struct {
	Dir    string   // the corpus, and a place for other generated files
	Python string   // an interpreter that has the peers
	Runs   int      // timed runs for each figure
	Small  bool     // check that the section works, on small inputs
	Names  []string // the workloads that were asked for; none means the section's own choice
}

// Main parses the flags, a section's own included, and runs the section.
func Main(section func(*Run) error) {
	var r Run
	flag.StringVar(&r.Dir, "dir", "build/bench", "the folder that make_corpus.py wrote")
	flag.StringVar(&r.Python, "python", "python3", "a Python with pyarrow, Polars and DuckDB")
	flag.IntVar(&r.Runs, "runs", 5, "timed runs for each figure")
	flag.BoolVar(&r.Small, "small", false, "generate small inputs, to check a section quickly")
	flag.Parse()
	r.Names = flag.Args()
	log.SetFlags(0)
	if r.Runs < 1 {
		log.Fatal("-runs must be at least 1")
	}
	if err := section(&r); err != nil {
		log.Fatal(err)
	}
}

// File returns the path of a corpus file, such as "lineitem".
func (r *Run) File(name string) string { return filepath.Join(r.Dir, name+".parquet") }

// Script returns the command for a Python script, by its path inside this folder.
func (r *Run) Script(name string, args ...any) *exec.Cmd {
	cmd := exec.Command(r.Python, filepath.Join("internal", "bench", name))
	for _, arg := range args {
		cmd.Args = append(cmd.Args, fmt.Sprint(arg))
	}
	cmd.Stderr = os.Stderr
	return cmd
}

// Save writes a section's figures to results/NAME.json in the corpus's folder, for charts.py.
func (r *Run) Save(name string, figures any) error {
	data, err := json.MarshalIndent(figures, "", " ")
	if err != nil {
		return err
	}
	dir := filepath.Join(r.Dir, "results")
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, name+".json"), data, 0o666)
}

// Lines runs a command, and decodes the JSON values that it prints.
func Lines[T any](cmd *exec.Cmd) ([]T, error) {
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	var values []T
	for decoder := json.NewDecoder(bytes.NewReader(out)); err == nil; {
		var value T
		if err = decoder.Decode(&value); err == nil {
			values = append(values, value)
		}
	}
	if !errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("%s: %w", cmd, err)
	}
	return values, nil
}

// Heading starts a Markdown table under a title and a note. The first column holds names, the others figures.
func Heading(title, note string, columns ...string) {
	fmt.Printf("\n## %s\n\n%s\n\n", title, note)
	Row(columns...)
	fmt.Println("|---" + strings.Repeat("|--:", len(columns)-1) + "|")
}

// Row prints a row of the table that Heading started.
func Row(cells ...string) { fmt.Println("| " + strings.Join(cells, " | ") + " |") }

// Ms spells milliseconds to about three digits, and 0 as an empty cell.
func Ms(ms float64) string {
	switch {
	case ms == 0:
		return ""
	case ms < 1:
		return fmt.Sprintf("%.3f", ms)
	case ms < 100:
		return fmt.Sprintf("%.1f", ms)
	}
	return fmt.Sprintf("%.0f", ms)
}

// Ratio spells a ratio.
func Ratio(ratio float64) string { return fmt.Sprintf("%.2fx", ratio) }

// Bound spells a bound on a figure, and marks it unless the figure meets it.
func Bound(bound string, met bool) string {
	if met {
		return bound
	}
	return "**" + bound + " missed**"
}

// AtLeast is Bound for a ratio that must reach want.
func AtLeast(ratio, want float64) string { return Bound(fmt.Sprintf("%gx", want), ratio >= want) }

// Machine describes where the figures come from.
func Machine() string {
	return fmt.Sprintf("%d cores of %s, %s, %s/%s, %s kernels",
		runtime.GOMAXPROCS(0), cpuid.CPU.BrandName, runtime.Version(), runtime.GOOS, runtime.GOARCH, kernels.Implementation())
}
