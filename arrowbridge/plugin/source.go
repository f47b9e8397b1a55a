//go:build cgo

package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/chevron/chevron/internal/format/schema"
	"github.com/chevron/chevron/reader"
	"github.com/chevron/chevron/reader/storage"
)

// batches is what a stream needs of an array.RecordReader.
type batches interface {
	Schema() *arrow.Schema
	Next() bool
	RecordBatch() arrow.RecordBatch
	Err() error
	Release()
}

// openScan is a scan and what ends it.
type openScan struct {
	batches
	stats func() any
	close func() error // follows Release
}

func (r *request) dataset(ctx context.Context) (*reader.Dataset, []reader.ScanOption, error) {
	if r.flightAccess != (flightAccess{}) {
		return nil, nil, requestError{errors.New("token and tls_ca are only for a Flight URL")}
	}
	options, err := r.scanOptions()
	if err != nil {
		return nil, nil, err
	}
	opening, err := r.openOptions()
	if err != nil {
		return nil, nil, err
	}
	d, err := reader.OpenDataset(ctx, r.Paths, opening...)
	return d, options, err
}

func (r *request) open(ctx context.Context) (*openScan, error) {
	if match := flightURL.FindStringSubmatch(r.Paths[0]); match != nil {
		return r.openFlight(ctx, match[1], match[2])
	}
	d, options, err := r.dataset(ctx)
	if err != nil {
		return nil, err
	}
	scan, err := d.Scan(ctx, options...)
	if err != nil {
		defer d.Close()
		return nil, requestError{err}
	}
	return &openScan{scan, func() any { return scan.Stats() }, d.Close}, nil
}

// description is a scan's schema in words.
type description struct {
	Paths   []string `json:"paths"` // without their secrets
	Columns []column `json:"columns"`
}

type column struct {
	Name      string   `json:"name"`
	Type      string   `json:"type"`
	Nullable  bool     `json:"nullable"`
	Selectors []string `json:"selectors"` // what to ask for to get this column alone, as it is here
}

func (r *request) describe(ctx context.Context) (*description, error) {
	s, err := r.open(ctx)
	if err != nil {
		return nil, err
	}
	defer s.close() //nolint:errcheck // it was only read
	defer s.Release()

	fields := r.schema(s.Schema())
	selectors := map[string][]string{}
	for _, selector := range r.Columns {
		path, err := schema.ParseSelector(selector, fields.HasField)
		if err != nil {
			return nil, err
		}
		selectors[path[0].Name] = append(selectors[path[0].Name], selector)
	}
	d := &description{Columns: []column{}}
	for _, path := range r.Paths {
		d.Paths = append(d.Paths, storage.Redact(path))
	}
	for _, f := range fields.Fields() {
		c := column{f.Name, fmt.Sprint(f.Type), f.Nullable, selectors[f.Name]}
		if f.Name != "" && (f.Name == r.RowNumbers || f.Name == r.FileNames) {
			c.Selectors = []string{}
		} else if c.Selectors == nil {
			c.Selectors = []string{f.Name}
		}
		d.Columns = append(d.Columns, c)
	}
	return d, nil
}
