package bench

import (
	"fmt"
	"slices"
)

// The readers that peers.py times.
const (
	PyArrow = "pyarrow"
	Polars  = "polars"
	DuckDB  = "duckdb"
)

// Result is a line that a peer's timer prints.
type Result struct {
	Reader, Mode, Version string
	Rows                  int64
	Ms                    float64
	PeakKiB               int64 `json:"peak_kib,omitempty"`
}

// Results are the figures for one workload.
type Results []Result

// Peers times the peers on a workload, and checks that each gives as many rows as Chevron did.
// args go to peers.py.
func (r *Run) Peers(workload string, rows int64, args ...any) (Results, error) {
	results, err := Lines[Result](r.Script("peers.py", append([]any{r.Dir, workload, "--runs", r.Runs}, args...)...))
	if err == nil && len(results) == 0 {
		return nil, fmt.Errorf("%s: no peer ran", workload)
	}
	for _, result := range results {
		if result.Rows != rows {
			return nil, fmt.Errorf("%s: Chevron read %d rows and %s read %d", workload, rows, result.Reader, result.Rows)
		}
	}
	return results, err
}

// Best returns the shortest time of these readers in any mode, or 0 if none ran.
func (rs Results) Best(readers ...string) (ms float64) {
	for _, result := range rs {
		if slices.Contains(readers, result.Reader) && (ms == 0 || result.Ms < ms) {
			ms = result.Ms
		}
	}
	return ms
}
