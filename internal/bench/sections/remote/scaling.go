package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/chevron/chevron/internal/bench"
	"github.com/chevron/chevron/reader"
)

const memoryLimit = 128 << 20

var (
	scaled = flag.Bool("scan", false, "read the dataset that the arguments name, and print the time and the peak memory")
	times  = flag.Int("times", 1, "with -scan, name the dataset's files this many times over")
)

func scaling(r *bench.Run) error {
	web := httptest.NewServer(http.FileServer(http.Dir(r.Dir)))
	defer web.Close()
	var small []string
	err := fs.WalkDir(os.DirFS(r.Dir), parts(r), func(name string, e fs.DirEntry, err error) error {
		if err == nil && e.Type().IsRegular() {
			small = append(small, web.URL+"/"+name)
		}
		return err
	})
	if err != nil {
		return err
	}
	bench.Heading("Ten times the data",
		"A new process reads a dataset, and then one that names the same files ten times, with a MemoryLimit of 128 MiB and reused "+
			"buffers. Memory is the peak resident size, the program and the metadata included.",
		"dataset", "ms", "ms at 10x", "ratio", "MiB", "MiB at 10x")
	for _, c := range []struct {
		name  string
		paths []string
	}{
		{fmt.Sprint(len(small), " small files, local"), []string{filepath.Join(r.Dir, parts(r))}},
		{fmt.Sprint(len(small), " small files, HTTP"), small},
		{"lineitem, local", []string{r.File("lineitem")}},
		{"lineitem, HTTP", []string{web.URL + "/lineitem.parquet"}},
	} {
		var results []bench.Result
		for _, n := range []string{"1", "10"} {
			lines, err := bench.Lines[bench.Result](exec.Command(self(), append([]string{"-scan", "-times", n}, c.paths...)...))
			if err != nil {
				return err
			}
			results = append(results, lines...)
		}
		one, ten := results[0], results[1]
		if ten.Rows != 10*one.Rows {
			return fmt.Errorf("%s gave %d rows, and ten times over %d", c.name, one.Rows, ten.Rows)
		}
		bench.Row(c.name, bench.Ms(one.Ms), bench.Ms(ten.Ms), bench.Ratio(ten.Ms/one.Ms), fmt.Sprint(one.PeakKiB>>10), fmt.Sprint(ten.PeakKiB>>10))
	}
	return nil
}

func reportScan(r *bench.Run) error {
	var result bench.Result
	ms, err := bench.Time(1, func() (err error) {
		result.Rows, err = bench.ReadDataset(slices.Repeat(r.Names, *times), false, reader.MemoryLimit(memoryLimit), reader.ReuseBuffers())
		return err
	})
	if err != nil {
		return err
	}
	result.Ms = ms[0]
	if result.PeakKiB, err = bench.PeakKiB(); err != nil {
		return err
	}
	return json.NewEncoder(os.Stdout).Encode(result)
}
