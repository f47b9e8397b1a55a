package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strconv"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/chevron/chevron/hybrid"
	"github.com/chevron/chevron/hybrid/advise"
	"github.com/chevron/chevron/internal/bench"
	"github.com/chevron/chevron/reader"
)

// The layouts, in the order of result.Costs.
const (
	hybridLayout = iota
	fullLayout
	defaultLayout
	regularLayout
	layouts
)

// cost is one layout on one dataset. All but Storage are weighted means over the requests.
type cost struct {
	Storage, Projection float64 // bytes
	Server, Client      float64 // milliseconds on one core
	Overfetch           float64
}

type result struct {
	Name              string
	Keys, Groups      int
	SourceBytes       int64
	ExpectedOverfetch float64
	Costs             [layouts]cost
	// Milliseconds on all cores to read a request's keys, and for the best peer to read the source.
	Tuned, Untuned, Peer float64
	PeerName             string
	// Likewise, for Chevron to read the whole map from the hybrid file and from the source.
	Whole, WholePlain float64
}

func measure(name string) (*result, error) {
	d, err := load(pathOf(name, "parquet"))
	if err != nil {
		return nil, err
	}
	training, err1 := readLog(pathOf(name, "advise.jsonl"))
	logged, err2 := readLog(pathOf(name, "measure.jsonl"))
	sizes, err3 := advise.Measure(d.rows(), mapColumn, d.batchRows())
	if err := cmp.Or(err1, err2, err3); err != nil {
		return nil, err
	}
	advice, err := sizes.Advise(training, 0)
	if err != nil {
		return nil, err
	}
	singles := slices.Collect(slices.Chunk(slices.SortedFunc(slices.Values(slices.Concat(advice.Groups...)), hybrid.Key.Compare), 1))
	r := &result{Name: name, Keys: len(singles), Groups: len(advice.Groups), SourceBytes: d.bytes, ExpectedOverfetch: advice.Expected.Overfetch}

	var stored [layouts]layout
	for i, groups := range [...][][]hybrid.Key{hybridLayout: advice.Groups, fullLayout: singles, defaultLayout: nil} {
		score, err := sizes.Score(groups, logged)
		if err != nil {
			return nil, err
		}
		r.Costs[i].Overfetch = score.Overfetch
		if stored[i], err = newGrouped(d, groups); err != nil {
			return nil, err
		}
	}
	r.Costs[regularLayout].Overfetch = 1
	if stored[regularLayout], err = newRegular(d); err != nil {
		return nil, err
	}
	if err := os.WriteFile(pathOf(name, "hybrid.parquet"), stored[hybridLayout].(*grouped).file, 0o600); err != nil {
		return nil, err
	}
	if *maxRequests > 0 {
		logged = logged[:min(*maxRequests, len(logged))]
	}
	if err := r.measureRequests(d, stored, logged); err != nil {
		return nil, err
	}
	if err := r.measureWhole(); err != nil {
		return nil, err
	}
	return r, r.measurePeers()
}

func (r *result) measureWhole() error {
	whole := func(suffix string) func() error {
		options := bench.Tuned(reader.Columns(mapColumn))
		return func() error { return read(pathOf(r.Name, suffix), options, func(arrow.RecordBatch) {}) }
	}
	ms, err := bench.Time(*runs, whole("hybrid.parquet"), whole("parquet"))
	if err == nil {
		r.Whole, r.WholePlain = ms[0], ms[1]
	}
	return err
}

func (r *result) measureRequests(d *dataset, stored [layouts]layout, logged []advise.Request) error {
	total := 0.0
	for _, one := range logged {
		total += one.Weight
	}
	for _, l := range stored { // to warm them
		if _, _, err := l.serve(newRequest(logged[0])); err != nil {
			return err
		}
	}
	for number, one := range logged {
		request, share := newRequest(one), one.Weight/total
		answer := d.answer(request)
		for i, l := range stored {
			c, err := exchange(l, request, answer)
			if err != nil {
				return fmt.Errorf("request %d to the layout %s: %w", number+1, layoutNames[i], err)
			}
			sum := &r.Costs[i]
			sum.Storage = float64(l.storedBytes())
			sum.Projection, sum.Server, sum.Client = sum.Projection+share*c.Projection, sum.Server+share*c.Server, sum.Client+share*c.Client
		}
		path, columns := pathOf(r.Name, "hybrid.parquet"), reader.Columns(request.selectors...)
		tuned, err1 := timeRead(path, answer, columns, reader.ReuseBuffers(), reader.StringViews())
		untuned, err2 := timeRead(path, answer, columns)
		if err := cmp.Or(err1, err2); err != nil {
			return fmt.Errorf("reading request %d: %w", number+1, err)
		}
		r.Tuned, r.Untuned = r.Tuned+share*tuned, r.Untuned+share*untuned
	}
	return nil
}

func since(start time.Time) float64 { return time.Since(start).Seconds() * 1000 }

// exchange times a response, checks it, and times its decoding. With one core allowed, the time that
// passes is CPU time, the collector's included.
func exchange(l layout, r request, answer []*array.Map) (c cost, err error) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	start := time.Now()
	header, parts, err := l.serve(r)
	if c.Server = since(start); err != nil {
		return c, err
	}
	messages := make([][]byte, len(parts))
	for i := range parts {
		messages[i] = slices.Concat(parts[i]...)
	}
	c.Projection = float64(len(header) + sizeOf(messages))
	check := checker{want: answer}
	if err := check.end(l.receive(r, header, messages, check.see)); err != nil {
		return c, err
	}
	start = time.Now()
	err = l.receive(r, header, messages, func(arrow.RecordBatch) {})
	c.Client = since(start)
	return c, err
}

// timeRead returns the median time from Open to the last batch, after a run that is checked.
func timeRead(path string, answer []*array.Map, options ...reader.ScanOption) (float64, error) {
	check := checker{want: answer}
	if err := check.end(read(path, options, check.see)); err != nil {
		return 0, err
	}
	times := make([]float64, *runs)
	for i := range times {
		start := time.Now()
		if err := read(path, options, func(arrow.RecordBatch) {}); err != nil {
			return 0, err
		}
		times[i] = since(start)
	}
	slices.Sort(times)
	return times[len(times)/2], nil
}

func read(path string, options []reader.ScanOption, use func(arrow.RecordBatch)) error {
	f, err := reader.Open(context.Background(), path)
	if err != nil {
		return err
	}
	defer f.Close()
	scan, err := f.Scan(context.Background(), options...)
	if err != nil {
		return err
	}
	defer scan.Release()
	for scan.Next() {
		use(scan.RecordBatch())
	}
	return scan.Err()
}

// measurePeers finds the fastest reader and mode for the whole map column of the source.
func (r *result) measurePeers() error {
	workloads := pathOf(r.Name, "workloads.json")
	text := fmt.Sprintf(`[{"name": %q, "file": %q, "columns": [%q]}]`, r.Name, r.Name, mapColumn)
	if err := os.WriteFile(workloads, []byte(text), 0o600); err != nil {
		return err
	}
	out, err := script("peers.py", *dir, "--workloads", workloads, "--runs", strconv.Itoa(*runs))
	for line := range bytes.Lines(out) {
		var timing struct {
			Reader string
			MS     float64
		}
		if err := json.Unmarshal(line, &timing); err != nil {
			return err
		}
		if r.PeerName == "" || timing.MS < r.Peer {
			r.PeerName, r.Peer = timing.Reader, timing.MS
		}
	}
	return err
}
