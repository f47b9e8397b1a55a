// Command read prints the main table: Chevron, its peers and the floor on every workload.
package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/pprof"
	"slices"
	"strings"

	"github.com/chevron/chevron/internal/bench"
	"github.com/chevron/chevron/reader"
)

var (
	alone   = flag.Bool("alone", false, "time only Chevron")
	mode    = flag.String("mode", "", "with -alone, time only this mode: tuned or default")
	profile = flag.String("cpuprofile", "", "with -alone, write a CPU profile to this `file`")
)

const (
	arrowGo = "arrow-go"
	floor   = "floor"
)

func main() {
	bench.Main(func(r *bench.Run) error {
		workloads, err := r.Workloads()
		if err != nil {
			return err
		}
		if *alone || *mode != "" || *profile != "" {
			return chevronAlone(r, workloads)
		}
		return againstPeers(r, workloads)
	})
}

func chevronAlone(r *bench.Run, workloads []bench.Workload) (err error) {
	options := map[string][]reader.ScanOption{"tuned": bench.Tuned(), "default": nil}
	modes := []string{"default", "tuned"}
	if *mode != "" {
		if !slices.Contains(modes, *mode) {
			return fmt.Errorf("-mode is tuned or default, not %q", *mode)
		}
		modes = []string{*mode}
	}
	if *profile != "" {
		f, err := os.Create(*profile)
		if err != nil {
			return err
		}
		defer f.Close()
		if err := pprof.StartCPUProfile(f); err != nil {
			return err
		}
		defer pprof.StopCPUProfile()
	}

	bench.Heading("Chevron alone", "Milliseconds on "+bench.Machine()+".", slices.Concat([]string{"workload"}, modes, []string{"rows"})...)
	for _, w := range workloads {
		row := []string{w.Name}
		var read *bench.Read
		for _, name := range modes {
			var ms float64
			if ms, read, err = r.Time(w, false, options[name]...); err != nil {
				return err
			}
			row = append(row, bench.Ms(ms))
		}
		bench.Row(append(row, fmt.Sprint(read.Rows))...)
	}
	return nil
}

// figures are one row of the table.
type figures struct {
	Workload     string        `json:"workload"`
	Group        string        `json:"group"`
	Tuned        float64       `json:"tuned"`
	Default      float64       `json:"default"`
	TunedRatio   float64       `json:"tuned_ratio"`
	DefaultRatio float64       `json:"default_ratio"`
	Peers        bench.Results `json:"peers"`
}

func againstPeers(r *bench.Run, workloads []bench.Workload) error {
	probe := filepath.Join(r.Dir, "peerprobe")
	if out, err := exec.Command("go", "build", "-o", probe, "./internal/bench/peerprobe").CombinedOutput(); err != nil {
		return fmt.Errorf("building peerprobe: %w\n%s", err, out)
	}
	bench.Heading("Reading Parquet into Arrow",
		fmt.Sprintf("Milliseconds on %s; the median of %d runs. A ratio is the fastest of the four peers ÷ Chevron.", bench.Machine(), r.Runs),
		"workload", "pyarrow", "Polars", "DuckDB", "arrow-go", "floor", "default", "ratio", "tuned", "ratio")

	var all []figures
	for _, w := range workloads {
		f, err := measure(r, w, probe)
		if err != nil {
			return err
		}
		row := []string{w.Name}
		for _, peer := range []string{bench.PyArrow, bench.Polars, bench.DuckDB, arrowGo, floor} {
			row = append(row, bench.Ms(f.Peers.Best(peer)))
		}
		bench.Row(append(row, bench.Ms(f.Default), bench.Ratio(f.DefaultRatio), bench.Ms(f.Tuned), bench.Ratio(f.TunedRatio))...)
		all = append(all, f)
	}
	if len(all) == 0 {
		return errors.New("no workload has its file")
	}
	summarize(all)
	return r.Save("read", all)
}

// groupOf names the line of the summary in which a workload counts.
func groupOf(w bench.Workload) string {
	return cmp.Or(map[string]string{"real": "real", "scripts": "real, other scripts"}[w.Kind], "synthetic")
}

func summarize(all []figures) {
	bench.Heading("Ratios",
		"Geometric means, and ranges. A peer that is plainly slower than another stops early, and counts with its quickest run. Peers: "+versions(all[0].Peers)+".",
		"data", "workloads", "default", "tuned")
	var groups []string
	plain, tuned := map[string][]float64{}, map[string][]float64{}
	for _, f := range all {
		if plain[f.Group] == nil {
			groups = append(groups, f.Group)
		}
		plain[f.Group] = append(plain[f.Group], f.DefaultRatio)
		tuned[f.Group] = append(tuned[f.Group], f.TunedRatio)
	}
	for _, group := range groups {
		bench.Row(group, fmt.Sprint(len(plain[group])), meanAndRange(plain[group]), meanAndRange(tuned[group]))
	}
}

func meanAndRange(ratios []float64) string {
	var logs float64
	for _, ratio := range ratios {
		logs += math.Log(ratio)
	}
	return fmt.Sprintf("%s (%.2f to %.2f)", bench.Ratio(math.Exp(logs/float64(len(ratios)))), slices.Min(ratios), slices.Max(ratios))
}

func measure(r *bench.Run, w bench.Workload, probe string) (figures, error) {
	tuned, tunedRead, tunedErr := r.Time(w, false, bench.Tuned()...)
	plain, plainRead, plainErr := r.Time(w, false)
	if err := cmp.Or(tunedErr, plainErr); err != nil {
		return figures{}, err
	}
	if tunedRead.Rows != plainRead.Rows {
		return figures{}, fmt.Errorf("%s: %d rows tuned and %d by default", w.Name, tunedRead.Rows, plainRead.Rows)
	}
	runtime.GC() // so that no collection runs beside a peer

	peers, err := r.Peers(w.Name, tunedRead.Rows, "--quick", "--modes", "table,stream")
	if err != nil {
		return figures{}, err
	}
	best := peers.Best(bench.PyArrow, bench.Polars, bench.DuckDB)
	probed, err := bench.Lines[bench.Result](exec.Command(probe, "-dir", r.Dir, "-runs", fmt.Sprint(r.Runs), "-best", fmt.Sprint(best), w.Name))
	peers = append(peers, probed...)
	best = peers.Best(bench.PyArrow, bench.Polars, bench.DuckDB, arrowGo)
	return figures{w.Name, groupOf(w), tuned, plain, best / tuned, best / plain, peers}, err
}

func versions(peers bench.Results) string {
	var names []string
	for _, peer := range peers {
		if peer.Version != "" {
			names = append(names, peer.Reader+" "+peer.Version)
		}
	}
	return strings.Join(slices.Compact(names), ", ")
}
