package bench

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/chevron/chevron/reader"
	"github.com/chevron/chevron/reader/filter"
)

//go:embed workloads.json
var workloadsJSON []byte

// Workload is one read of a corpus file. Those of kind "real" and "scripts" read real data.
type Workload struct {
	Name, File, Kind string
	Columns          []string
	Where            [][3]any // terms that must all hold: column, operator, literal
}

// Workloads returns those named on the command line; else those named here; else all.
// Real data has to be fetched by hand, so a workload that lacks it is left out, with a note.
func (r *Run) Workloads(usual ...string) ([]Workload, error) {
	var all []Workload
	if err := json.Unmarshal(workloadsJSON, &all); err != nil {
		return nil, err
	}
	names := r.Names
	if len(names) == 0 {
		names = usual
	}
	if len(names) == 0 {
		return r.present(all), nil
	}
	var chosen []Workload
	for _, name := range names {
		before := len(chosen)
		for _, w := range all {
			if w.Name == name || "kind="+w.Kind == name {
				chosen = append(chosen, w)
			}
		}
		if len(chosen) == before {
			return nil, fmt.Errorf("workloads.json has no workload %q", name)
		}
	}
	return r.present(chosen), nil
}

func (r *Run) present(workloads []Workload) []Workload {
	return slices.DeleteFunc(workloads, func(w Workload) bool {
		_, err := os.Stat(r.File(w.File))
		missing := err != nil && strings.HasPrefix(w.File, "real/")
		if missing {
			log.Printf("%s is left out: %v", w.Name, err)
		}
		return missing
	})
}

// Filter returns the workload's filter as text, or "" if it has none.
func (w Workload) Filter() string {
	terms := make([]string, len(w.Where))
	for i, term := range w.Where {
		var literal string
		switch v := term[2].(type) {
		case float64:
			literal = strconv.FormatFloat(v, 'f', -1, 64)
		case string:
			literal = "'" + strings.ReplaceAll(v, "'", "''") + "'"
		case map[string]any:
			literal = fmt.Sprintf("DATE '%s'", v["date"])
		}
		terms[i] = fmt.Sprintf("%s %s %s", term[0], term[1], literal)
	}
	return strings.Join(terms, " AND ")
}

// Options returns the workload's columns and filter, and then more.
func (w Workload) Options(more ...reader.ScanOption) ([]reader.ScanOption, error) {
	var options []reader.ScanOption
	if w.Columns != nil {
		options = append(options, reader.Columns(w.Columns...))
	}
	if w.Where != nil {
		where, err := filter.Parse(w.Filter())
		if err != nil {
			return nil, err
		}
		options = append(options, reader.Where(where))
	}
	return slices.Concat(options, more), nil
}

// Time times Chevron on a workload. The Read has its row count.
func (r *Run) Time(w Workload, keep bool, more ...reader.ScanOption) (float64, *Read, error) {
	options, err := w.Options(more...)
	if err != nil {
		return 0, nil, err
	}
	read := &Read{Path: r.File(w.File), Options: options, Keep: keep}
	ms, err := read.Median(r.Runs)
	return ms, read, err
}
