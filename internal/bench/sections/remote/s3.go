package main

import (
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/chevron/chevron/internal/bench"
	"github.com/chevron/chevron/internal/testing/testserver"
	"github.com/chevron/chevron/reader"
	_ "github.com/chevron/chevron/reader/storage/s3"
)

var (
	seaweed  = flag.String("seaweedfs", cmp.Or(os.Getenv("CHEVRON_SEAWEEDFS"), "weed"), "SeaweedFS's `program`")
	endpoint = flag.String("endpoint", "", "the http `URL` of a running S3 server to use instead, with the keys of package testserver")
	only     = flag.String("only", "", "time only the S3 reads whose names contain this `text`")
	peerRuns = flag.String("peers", "0,128", "the `counts` of requests at once to time the peers with; 0 is their default")
)

// connect points every reader, here and in Python, at an endpoint, and keeps it from looking elsewhere.
func connect(url string) (err error) {
	for name, value := range map[string]string{
		"AWS_ENDPOINT_URL": url, "AWS_ENDPOINT_URL_S3": url, "AWS_REGION": "us-east-1", "AWS_EC2_METADATA_DISABLED": "true",
		"AWS_ACCESS_KEY_ID": testserver.Account, "AWS_SECRET_ACCESS_KEY": testserver.Secret,
		"AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
	} {
		err = cmp.Or(err, os.Setenv(name, value))
	}
	return cmp.Or(err, os.Unsetenv("AWS_SESSION_TOKEN"), os.Unsetenv("AWS_PROFILE"))
}

func timeS3(r *bench.Run) error {
	if *endpoint != "" {
		return timeAt(r, *endpoint)
	}
	if _, err := exec.LookPath(*seaweed); err != nil {
		fmt.Print("\nS3 is not measured: install SeaweedFS, and put weed on the PATH or in CHEVRON_SEAWEEDFS.\n")
		return nil //nolint:nilerr // the other sections do not need it
	}
	dir, err := os.MkdirTemp(r.Dir, "seaweedfs")
	if err == nil {
		dir, err = filepath.Abs(dir)
	}
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir) //nolint:errcheck // a scratch folder
	server, err := testserver.SeaweedFS(*seaweed, dir)
	if err != nil {
		return err
	}
	defer server.Stop()
	return timeAt(r, server.URL)
}

func timeAt(r *bench.Run, url string) error {
	if err := connect(url); err != nil {
		return err
	}
	if err := r.Script("sections/remote/peers_s3.py", "upload", r.Dir, "lineitem.parquet", "wide.parquet", parts(r)).Run(); err != nil {
		return err
	}
	address, stop, err := startDelay(strings.TrimPrefix(url, "http://"))
	if err != nil {
		return err
	}
	defer stop()
	if err := connect("http://" + address); err != nil {
		return err
	}
	return compare(r)
}

func compare(r *bench.Run) error {
	keys, err := keyRange(r)
	if err != nil {
		return err
	}
	keys.File += ".parquet"
	var spread []string
	for i := range 50 {
		spread = append(spread, fmt.Sprint("c", 100*i+7))
	}
	bench.Heading("S3 with 30 ms added to each request",
		"Median milliseconds against SeaweedFS on the same machine. A peer's figure is its best of streaming and collecting, with its "+
			"default concurrency and with 128 requests at once. The ratio is of the best peer to Chevron's default.",
		"read", "pyarrow", "Polars", "Chevron default", "Chevron tuned", "ratio", "at least")
	for _, w := range []bench.Workload{
		{Name: "all of lineitem", File: "lineitem.parquet"},
		{Name: "50 columns of wide", File: "wide.parquet", Columns: spread},
		keys,
		{Name: fmt.Sprint(partCount(r), " partitioned files"), File: parts(r) + "/"},
	} {
		if !strings.Contains(w.Name, *only) {
			continue
		}
		if err := compareOn(r, w); err != nil {
			return fmt.Errorf("%s: %w", w.Name, err)
		}
	}
	return nil
}

func compareOn(r *bench.Run, w bench.Workload) error {
	options, err := w.Options()
	if err != nil {
		return err
	}
	var rows int64
	job := func(options []reader.ScanOption) func() error {
		return func() (err error) {
			rows, err = bench.ReadDataset([]string{"s3://bench/" + w.File}, false, options...)
			return err
		}
	}
	ms, err := bench.Time(r.Runs, job(options), job(bench.Tuned(options...)))
	if err != nil {
		return err
	}
	workload, err := json.Marshal(map[string]any{"file": w.File, "columns": w.Columns, "where": append([][3]any{}, w.Where...)})
	if err != nil {
		return err
	}
	var peers bench.Results
	for requests := range strings.FieldsFuncSeq(*peerRuns, func(r rune) bool { return r == ',' }) {
		results, err := bench.Lines[bench.Result](r.Script("sections/remote/peers_s3.py", "time", string(workload), min(r.Runs, 3), requests))
		if err != nil {
			return err
		}
		peers = append(peers, results...)
	}
	for _, peer := range peers {
		if peer.Rows != rows {
			return fmt.Errorf("%s gave %d rows, and Chevron %d", peer.Reader, peer.Rows, rows)
		}
	}
	ratio := peers.Best(bench.PyArrow, bench.Polars) / ms[0]
	bench.Row(w.Name, bench.Ms(peers.Best(bench.PyArrow)), bench.Ms(peers.Best(bench.Polars)), bench.Ms(ms[0]), bench.Ms(ms[1]),
		bench.Ratio(ratio), bench.AtLeast(ratio, 1))
	return nil
}
