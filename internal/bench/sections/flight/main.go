// Command flight times DoGet against a pyarrow Flight server, on large pages and on many files, and the
// server's CPU for hybrid maps. Its arguments are "served" or "hybrid" for those parts, or workloads for the first.
package main

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"github.com/chevron/chevron/arrowbridge/flight"
	"github.com/chevron/chevron/internal/bench"
)

func main() {
	bench.Main(func(r *bench.Run) error {
		root := filepath.Join(r.Dir, "served")
		if err := r.Script("sections/flight/make_served.py", root).Run(); err != nil {
			return err
		}
		// The pyarrow that has Flight may be in another environment.
		r.Python = cmp.Or(os.Getenv("CHEVRON_FLIGHT_PYTHON"), r.Python)
		dir, err := os.MkdirTemp("", "chevron-flight")
		if err != nil {
			return err
		}
		defer os.RemoveAll(dir) //nolint:errcheck // a temporary folder
		chevron := filepath.Join(dir, "chevron")
		if err := command("go", "build", "-o", chevron, "./cmd/chevron"); err != nil {
			return err
		}
		asked := func(part string) bool { return len(r.Names) == 0 || slices.Contains(r.Names, part) }
		if asked("served") {
			err = served(r, chevron, root)
		}
		if err == nil && asked("hybrid") {
			err = serverCPU(r, chevron, dir)
		}
		if err != nil || slices.Contains(r.Names, "served") || slices.Contains(r.Names, "hybrid") {
			return err
		}
		_, err = withServer(chevron, r.Dir, func(address string) error { return doGet(r, address) })
		return err
	})
}

func command(name string, args ...string) error {
	if out, err := exec.CommandContext(context.Background(), name, args...).CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w: %s", name, err, out)
	}
	return nil
}

// withServer runs use against `chevron serve`, and returns the CPU time of the server's whole life.
func withServer(chevron, root string, use func(address string) error) (time.Duration, error) {
	cmd := exec.CommandContext(context.Background(), chevron, "serve", root, "--listen", "127.0.0.1:0")
	log, err := cmd.StderrPipe()
	if err != nil {
		return 0, err
	}
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	line, _ := bufio.NewReader(log).ReadString('\n')
	go io.Copy(io.Discard, log) //nolint:errcheck // the log is not wanted
	if address := regexp.MustCompile(`address=(\S+)`).FindStringSubmatch(line); address == nil {
		err = fmt.Errorf("the server did not start: %s", line)
	} else {
		err = use("grpc://" + address[1])
	}
	_, _ = cmd.Process.Kill(), cmd.Wait() // it reports being killed
	return cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime(), err
}

func doGet(r *bench.Run, address string) error {
	workloads, err := r.Workloads("lineitem", "events", "orders", "features", "vectors-768", "filter-q6", "filter-half")
	if err != nil {
		return err
	}
	args := []any{address, r.Dir, r.Runs}
	for _, w := range workloads {
		ticket := flight.Request{Path: w.File + ".parquet", Columns: w.Columns, Where: w.Filter()}
		text, err := json.Marshal(map[string]any{"ticket": ticket, "where": w.Where})
		if err != nil {
			return err
		}
		args = append(args, string(text))
	}
	results, err := bench.Lines[bench.Result](r.Script("sections/flight/peer_flight.py", args...))
	if err != nil {
		return err
	}
	bench.Heading("Flight", fmt.Sprintf("Milliseconds for one DoGet on loopback. The client, and the other server, are pyarrow %s.", results[0].Version),
		"workload", "Chevron", "pyarrow", "ratio", "target")
	for i, w := range workloads {
		ours, theirs := results[2*i], results[2*i+1]
		if ours.Rows != theirs.Rows {
			return fmt.Errorf("%s: Chevron sent %d rows, and pyarrow %d", w.Name, ours.Rows, theirs.Rows)
		}
		bench.Row(w.Name, bench.Ms(ours.Ms), bench.Ms(theirs.Ms), bench.Ratio(theirs.Ms/ours.Ms), bench.AtLeast(theirs.Ms/ours.Ms, 2))
	}
	return nil
}
