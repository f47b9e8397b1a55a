// Command plugin compares a read from Python, through the C library, with the Go API and with pyarrow.
// Then it times DuckDB, Polars, pandas and a training loop, each by itself and with Chevron.
package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"os/exec"
	"runtime/debug"

	"github.com/chevron/chevron/internal/bench"
	"github.com/chevron/chevron/reader"
)

const maxOverhead = 1.15

var (
	built = flag.Bool("built", false, "use the library that is in the Python package already")
	only  = flag.String("only", "", "print one table: tables, duckdb, polars, pandas or training")
)

func main() { bench.Main(section) }

func section(r *bench.Run) error {
	if !*built {
		if out, err := exec.Command("make", "python-library").CombinedOutput(); err != nil {
			return fmt.Errorf("building the library: %w\n%s", err, out)
		}
	}
	if *only == "" || *only == "tables" {
		if err := tables(r); err != nil {
			return err
		}
	}
	for _, j := range jobs {
		if *only == "" || *only == j.name {
			if err := j.run(r); err != nil {
				return err
			}
		}
	}
	return nil
}

func tables(r *bench.Run) error {
	workloads, err := r.Workloads("kind=flat", "kind=nested", "kind=filter")
	if err != nil {
		return err
	}
	cmd := r.Script("sections/plugin/reads.py")
	requests, inErr := cmd.StdinPipe()
	replies, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr, cmd.Start()); err != nil {
		return err
	}
	bench.Heading("From Python",
		fmt.Sprintf("Milliseconds to read a whole table, with plain strings, on %s; the median of %d runs.", bench.Machine(), r.Runs),
		"workload", "Go API", "`pyarrow.table(scan)`", "against Go", "target", "`read_table`", "speed-up", "target")
	p := python{requests, bufio.NewReader(replies)}
	for _, w := range workloads {
		if err = measure(r, w, p); err != nil {
			break
		}
	}
	return errors.Join(err, requests.Close(), cmd.Wait())
}

// python is reads.py, which reads once for each request. Its times include the trip through the pipes.
type python struct {
	requests io.Writer
	replies  *bufio.Reader
}

// job returns a read by Chevron or pyarrow, which must give as many rows as api did.
func (p python) job(by string, w bench.Workload, api *bench.Read) func() error {
	request := map[string]any{"reader": by, "path": api.Path, "columns": w.Columns, "where": w.Where, "filter": w.Filter()}
	return func() error {
		if err := json.NewEncoder(p.requests).Encode(request); err != nil {
			return err
		}
		var rows int64
		if _, err := fmt.Fscanln(p.replies, &rows); err != nil {
			return fmt.Errorf("%s: %s did not answer: %w", w.Name, by, err)
		}
		if rows != api.Rows {
			return fmt.Errorf("%s: the Go API read %d rows and %s read %d", w.Name, api.Rows, by, rows)
		}
		return nil
	}
}

func measure(r *bench.Run, w bench.Workload, p python) error {
	options, err := w.Options(reader.ReuseBuffers())
	if err != nil {
		return err
	}
	api := &bench.Read{Path: r.File(w.File), Options: options, Keep: true}
	// Each has its runs in a row. In turns, one process's collector would run during the other's read.
	var ms []float64
	for _, job := range []func() error{api.Run, p.job("chevron", w, api), p.job(bench.PyArrow, w, api)} {
		debug.FreeOSMemory()
		median, err := bench.Time(r.Runs, job)
		if err != nil {
			return err
		}
		ms = append(ms, median[0])
	}
	overhead, speedUp := ms[1]/ms[0], ms[2]/ms[1]
	bench.Row(w.Name, bench.Ms(ms[0]), bench.Ms(ms[1]), bench.Ratio(overhead), bench.Bound(bench.Ratio(maxOverhead), overhead <= maxOverhead),
		bench.Ms(ms[2]), bench.Ratio(speedUp), bench.AtLeast(speedUp, 1))
	return nil
}
