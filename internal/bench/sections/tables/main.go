// Command tables times scans of Delta and Iceberg tables beside the peers, and the planning of tables of many files.
// It needs the Pythons of CHEVRON_DELTA_PYTHON and CHEVRON_ICEBERG_PYTHON. Its workloads are planning, delta and
// iceberg, of which the last two may end in -full or -selective.
package main

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chevron/chevron/internal/bench"
	"github.com/chevron/chevron/reader"
	"github.com/chevron/chevron/reader/filter"
	_ "github.com/chevron/chevron/reader/iceberg"
)

const (
	script = "internal/bench/sections/tables/peers_tables.py"
	target = 2
	// The selective scan takes the orders from firstKey up to lastKey.
	firstKey, lastKey = 100_000, 110_000
)

var planned = flag.String("plan", "", "plan this table, print the figures, and exit")

func main() {
	bench.Main(func(r *bench.Run) error {
		if *planned != "" {
			return planOne(*planned)
		}
		wanted := func(name string) bool { return len(r.Names) == 0 || slices.Contains(r.Names, name) }
		for _, format := range []string{"delta", "iceberg"} {
			if wanted(format) || wanted(format+"-full") || wanted(format+"-selective") {
				if err := compare(r, format); err != nil {
					return err
				}
			}
		}
		if wanted("planning") {
			return planning(r)
		}
		return nil
	})
}

func python(format string, args ...any) *exec.Cmd {
	variable := "CHEVRON_" + strings.ToUpper(format) + "_PYTHON"
	cmd := exec.Command(os.Getenv(variable), script)
	if cmd.Args[0] == "" {
		cmd.Err = fmt.Errorf("%s is not set: .ci/steps/13-tables.sh says what that Python needs", variable)
	}
	for _, arg := range args {
		cmd.Args = append(cmd.Args, fmt.Sprint(arg))
	}
	return cmd
}

func compare(r *bench.Run, format string) error {
	rows := 2_000_000
	if r.Small {
		rows = 200_000
	}
	folder, err := filepath.Abs(filepath.Join(r.Dir, "tables", fmt.Sprint(format, rows)))
	if err != nil {
		return err
	}
	made, err := bench.Lines[string](python(format, "make", format, folder, r.File("lineitem"), rows))
	if err != nil {
		return err
	}
	peers := map[string][]string{"delta": {"deltalake", "polars"}, "iceberg": {"pyiceberg", "polars", "iceberg-go"}}[format]
	bench.Heading("Tables: "+format, fmt.Sprintf("Milliseconds from opening %d rows of lineitem, in 20 commits and 3 partitions, to its last batch. "+
		"Chevron has no options and drops each batch; then it is tuned, and then keeps them all. A peer has its best mode. The ratio is the first's.", rows),
		slices.Concat([]string{"scan", "rows", "Chevron", "tuned", "kept"}, peers, []string{"ratio", "target"})...)
	for _, scan := range []string{"full", "selective"} {
		if len(r.Names) > 0 && !slices.Contains(r.Names, format) && !slices.Contains(r.Names, format+"-"+scan) {
			continue
		}
		var options []reader.ScanOption
		keys := []any{}
		if scan == "selective" {
			keys = []any{firstKey, lastKey}
			options = append(options, reader.Where(filter.And(filter.GreaterOrEqual("l_orderkey", firstKey), filter.Less("l_orderkey", lastKey))))
		}
		var count int64
		job := func(keep bool, options ...reader.ScanOption) func() error {
			return func() (err error) {
				count, err = bench.ReadDataset(made[:1], keep, options...)
				return err
			}
		}
		ms, err := bench.Time(r.Runs, job(false, options...), job(false, bench.Tuned(options...)...), job(true, options...))
		if err != nil {
			return err
		}
		results, err := timePeers(format, append([]any{made[0], r.Runs}, keys...), count)
		if err != nil {
			return err
		}
		cells := []string{scan, fmt.Sprint(count), bench.Ms(ms[0]), bench.Ms(ms[1]), bench.Ms(ms[2])}
		for _, peer := range peers {
			cells = append(cells, bench.Ms(results.Best(peer)))
		}
		ratio := results.Best(peers...) / ms[0]
		bench.Row(append(cells, bench.Ratio(ratio), bench.AtLeast(ratio, target))...)
	}
	return nil
}

func timePeers(format string, args []any, rows int64) (bench.Results, error) {
	results, err := bench.Lines[bench.Result](python(format, append([]any{"time", format}, args...)...))
	if err == nil && format == "iceberg" {
		// It is a module of its own, which keeps iceberg-go's engine out of the project's dependencies.
		peer := exec.Command("go", "run", "-C", filepath.Join(filepath.Dir(script), "_icebergpeer"), ".")
		for _, arg := range args {
			peer.Args = append(peer.Args, fmt.Sprint(arg))
		}
		var more []bench.Result
		more, err = bench.Lines[bench.Result](peer)
		results = append(results, more...)
	}
	for _, result := range results {
		if result.Rows != rows {
			return nil, fmt.Errorf("%s: Chevron read %d rows and %s read %d", format, rows, result.Reader, result.Rows)
		}
	}
	return results, err
}
