package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"math"
	"os"
	"os/exec"

	"github.com/chevron/chevron/internal/bench"
)

var childMode = flag.String("peak", "", "read one workload once in this `mode`, tuned or default, and print the peak memory")

func peakMemory(r *bench.Run, workloads []bench.Workload) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	bench.Heading("Peak memory",
		"MiB resident, in a new process that streams the workload once. A peer's figure includes Python and its own import.",
		"workload", "pyarrow", "Polars", "DuckDB", "Chevron tuned", "Chevron default")
	for _, w := range workloads {
		var own []string
		var rows int64
		for _, mode := range []string{"tuned", "default"} {
			results, err := bench.Lines[bench.Result](exec.Command(self, "-dir", r.Dir, "-peak", mode, w.Name))
			if err != nil {
				return err
			}
			own, rows = append(own, fmt.Sprint(results[0].PeakKiB>>10)), results[0].Rows
		}
		row := []string{w.Name}
		for _, peer := range peers {
			kib, err := leanest(r, w, peer, rows)
			if err != nil {
				return err
			}
			row = append(row, fmt.Sprint(kib>>10))
		}
		bench.Row(append(row, own...)...)
	}
	return nil
}

// leanest returns a peer's peak in the streaming mode that takes it least.
func leanest(r *bench.Run, w bench.Workload, peer string, rows int64) (int64, error) {
	modes := []string{"stream"}
	if peer == bench.PyArrow && w.Columns == nil && w.Where == nil {
		modes = append(modes, "file-stream")
	}
	kib := int64(math.MaxInt64)
	for _, mode := range modes {
		results, err := r.Peers(w.Name, rows, "--memory", "--readers", peer, "--modes", mode)
		if err != nil {
			return 0, err
		}
		kib = min(kib, results[0].PeakKiB)
	}
	return kib, nil
}

// reportPeak runs in a process of its own.
func reportPeak(r *bench.Run, w bench.Workload) error {
	options, err := w.Options()
	if err != nil {
		return err
	}
	if *childMode == "tuned" {
		options = bench.Tuned(options...)
	}
	read := bench.Read{Path: r.File(w.File), Options: options}
	if err := read.Run(); err != nil {
		return err
	}
	result := bench.Result{Rows: read.Rows}
	if result.PeakKiB, err = bench.PeakKiB(); err != nil {
		return err
	}
	return json.NewEncoder(os.Stdout).Encode(result)
}
