//go:build cgo

package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/chevron/chevron/reader"
	"github.com/chevron/chevron/reader/filter"
)

// request is the JSON that docs/c.md describes.
type request struct {
	Path  string        `json:"path"`
	Paths []string      `json:"paths"`
	Split *reader.Split `json:"split"`
	layout

	Columns    []string `json:"columns"`
	Where      string   `json:"where"`
	Limit      *int64   `json:"limit"`
	Offset     int64    `json:"offset"`
	RowNumbers string   `json:"row_numbers"`
	FileNames  string   `json:"file_names"`

	FixedLists      bool           `json:"fixed_lists"`
	FixedList       map[string]int `json:"fixed_list"`
	StringViews     bool           `json:"string_views"`
	StringsAsBinary bool           `json:"strings_as_binary"`
	Dictionaries    []string       `json:"dictionaries"`
	Int96Unit       string         `json:"int96_unit"`
	Unshred         bool           `json:"unshred"`
	exportTypes

	Threads     int   `json:"threads"`
	BatchRows   int   `json:"batch_rows"`
	BatchBytes  int64 `json:"batch_bytes"`
	MemoryLimit int64 `json:"memory_limit"`
	NoPruning   bool  `json:"no_pruning"`

	Keys      map[string][]byte `json:"keys"`
	AADPrefix []byte            `json:"aad_prefix"`
	flightAccess
}

// layout is what a dataset would otherwise learn from all of its files.
type layout struct {
	Schema        []byte  `json:"schema,omitempty"` // an IPC stream
	PartitionBase *string `json:"partition_base,omitempty"`
	NoPartitions  bool    `json:"no_partitions,omitempty"`
}

func parseRequest(text string) (*request, error) {
	r := &request{}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(r)
	switch {
	case err != nil:
	case strings.TrimSpace(text[decoder.InputOffset():]) != "":
		err = errors.New("text follows the object")
	case r.Path != "" && r.Paths == nil:
		r.Paths = []string{r.Path}
	case r.Path != "" || len(r.Paths) == 0:
		err = errors.New(`give either "path" or "paths", not empty`)
	}
	if err != nil {
		return nil, requestError{fmt.Errorf("bad request: %w", err)}
	}
	return r, nil
}

func (r *request) openOptions() (options []reader.OpenOption, _ error) {
	if r.Schema != nil {
		stream, err := ipc.NewReader(bytes.NewReader(r.Schema))
		if err != nil {
			return nil, requestError{fmt.Errorf("bad request: schema: %w", err)}
		}
		defer stream.Release()
		options = append(options, reader.WithSchema(stream.Schema()))
	}
	if r.PartitionBase != nil {
		options = append(options, reader.PartitionBase(*r.PartitionBase))
	}
	if r.NoPartitions {
		options = append(options, reader.NoPartitions())
	}
	if r.Keys != nil {
		options = append(options, reader.Keys(func(id []byte) ([]byte, error) { return r.Keys[string(id)], nil }))
	}
	if r.AADPrefix != nil {
		options = append(options, reader.AADPrefix(r.AADPrefix))
	}
	return options, nil
}

var timeUnits = map[string]arrow.TimeUnit{"s": arrow.Second, "ms": arrow.Millisecond, "us": arrow.Microsecond, "ns": arrow.Nanosecond}

func (r *request) scanOptions() ([]reader.ScanOption, error) {
	options := []reader.ScanOption{
		reader.ReuseBuffers(), // releasing a C array is a promise to use none of its memory again
		reader.Columns(r.Columns...), reader.Offset(r.Offset), reader.Dictionaries(r.Dictionaries...),
		reader.Parallelism(cmp.Or(r.Threads, cores)), reader.MemoryLimit(r.MemoryLimit),
		reader.BatchRows(r.BatchRows), reader.BatchBytes(r.BatchBytes),
	}
	add := func(wanted bool, option reader.ScanOption) {
		if wanted {
			options = append(options, option)
		}
	}
	add(r.FixedLists, reader.FixedLists())
	add(r.StringViews, reader.StringViews())
	add(r.StringsAsBinary, reader.StringsAsBinary())
	add(r.Unshred, reader.Unshred())
	add(r.NoPruning, reader.NoPruning())
	add(r.RowNumbers != "", reader.RowNumbers(r.RowNumbers))
	add(r.FileNames != "", reader.FileNames(r.FileNames))
	for column, n := range r.FixedList {
		options = append(options, reader.FixedList(column, n))
	}
	if r.Limit != nil {
		options = append(options, reader.Limit(*r.Limit))
	}
	if r.Split != nil {
		options = append(options, reader.InSplit(*r.Split))
	}
	if r.Int96Unit != "" {
		unit, ok := timeUnits[r.Int96Unit]
		if !ok {
			return nil, requestError{fmt.Errorf("int96_unit is s, ms, us or ns, not %q", r.Int96Unit)}
		}
		options = append(options, reader.Int96Unit(unit))
	}
	if r.Where != "" {
		where, err := filter.Parse(r.Where)
		if err != nil {
			return nil, requestError{err}
		}
		options = append(options, reader.Where(where))
	}
	return options, nil
}
