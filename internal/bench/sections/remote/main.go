// Command remote measures reads over the network, all on loopback: what a web server is asked for, S3
// with added latency beside the peers, and how a dataset scales. Its arguments choose among requests, s3
// and scaling.
package main

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/chevron/chevron/internal/bench"
)

var delayed = flag.String("delay", "", "forward to this `address` with added latency, until standard input ends")

func main() {
	bench.Main(func(r *bench.Run) error {
		if *delayed != "" {
			return forward(*delayed)
		}
		if *scaled {
			return reportScan(r)
		}
		if err := r.Script("sections/remote/make_parts.py", filepath.Join(r.Dir, "parts"), partCount(r)).Run(); err != nil {
			return err
		}
		for _, part := range []struct {
			name string
			run  func(*bench.Run) error
		}{{"requests", countRequests}, {"s3", timeS3}, {"scaling", scaling}} {
			if len(r.Names) == 0 || slices.Contains(r.Names, part.name) {
				if err := part.run(r); err != nil {
					return fmt.Errorf("%s: %w", part.name, err)
				}
			}
		}
		return nil
	})
}

func partCount(r *bench.Run) int {
	if r.Small {
		return 20
	}
	return 1000
}

// parts names the folder of small partitioned files, from the corpus's.
func parts(r *bench.Run) string { return fmt.Sprint("parts/", partCount(r)) }

// keyRange returns the workload filter-key-range.
func keyRange(r *bench.Run) (bench.Workload, error) {
	unnamed := *r
	unnamed.Names = nil
	workloads, err := unnamed.Workloads("filter-key-range")
	if err != nil {
		return bench.Workload{}, err
	}
	return workloads[0], nil
}

// self returns this program's path.
func self() string {
	path, _ := os.Executable() // running the empty path reports the failure
	return path
}
