//go:build cgo

package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/chevron/chevron/arrowbridge/internal/strictjson"
	"github.com/chevron/chevron/internal/format/schema"
	"github.com/chevron/chevron/internal/source"
	"github.com/chevron/chevron/internal/source/table"
	"github.com/chevron/chevron/reader"
	"github.com/chevron/chevron/reader/filter"
	"github.com/chevron/chevron/reader/storage"
)

// request is the JSON that docs/c.md describes.
type request struct {
	Path  string            `json:"path"`
	Paths []string          `json:"paths"`
	Split *reader.Split     `json:"split"`
	Held  map[string]uint64 `json:"held"` // the paths that are in memory, with their numbers
	layout
	PartitionTypes map[string]string `json:"partition_types"`
	TableVersion   *int64            `json:"table_version"`
	AsOf           string            `json:"as_of"`

	Columns    []string `json:"columns"`
	Where      string   `json:"where"`
	OrderBy    []string `json:"order_by"`
	Limit      *int64   `json:"limit"`
	Offset     int64    `json:"offset"`
	RowNumbers string   `json:"row_numbers"`
	FileNames  string   `json:"file_names"`

	By         []string `json:"by"`
	Aggregates []string `json:"aggregates"`
	sampling
	ExactRows int64             `json:"exact_rows"`
	Matrices  map[string]matrix `json:"matrices"`

	KeysAsStruct    bool           `json:"keys_as_struct"`
	FixedLists      bool           `json:"fixed_lists"`
	FixedList       map[string]int `json:"fixed_list"`
	StringViews     bool           `json:"string_views"`
	StringsAsBinary bool           `json:"strings_as_binary"`
	Dictionaries    []string       `json:"dictionaries"`
	Int96Unit       string         `json:"int96_unit"`
	Unshred         bool           `json:"unshred"`
	exportTypes

	Threads     int    `json:"threads"`
	BatchRows   int    `json:"batch_rows"`
	BatchBytes  int64  `json:"batch_bytes"`
	MemoryLimit int64  `json:"memory_limit"`
	SpillLimit  *int64 `json:"spill_limit"`
	NoPruning   bool   `json:"no_pruning"`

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
	if err := parseJSON(text, r); err != nil {
		return nil, err
	}
	if r.Path != "" && r.Paths == nil {
		r.Path, r.Paths = "", []string{r.Path}
	}
	if err := r.splitOrder(); err != nil {
		return nil, requestError{fmt.Errorf("order_by: %w", err)}
	}
	if err := r.check(); err != nil {
		return nil, requestError{err}
	}
	return r, nil
}

func parseJSON(text string, into any) error {
	if err := strictjson.Decode([]byte(text), into); err != nil {
		return requestError{fmt.Errorf("bad request: %w", err)}
	}
	return nil
}

// splitOrder lets an item of order_by hold several keys, as in "fare DESC, id".
func (r *request) splitOrder() error {
	items := r.OrderBy
	r.OrderBy = nil
	for _, item := range items {
		keys, err := schema.SplitSelectors(item)
		if err != nil {
			return err
		}
		r.OrderBy = append(r.OrderBy, keys...)
	}
	return nil
}

func (r *request) check() error {
	if r.Path != "" || len(r.Paths) == 0 {
		return errors.New(`bad request: give either "path" or "paths", not empty`)
	}
	if r.ExactRows < 0 {
		return errors.New("exact_rows must not be negative")
	}
	return r.checkSampling()
}

// grouped reports whether the result is groups.
func (r *request) grouped() bool { return r.By != nil || r.Aggregates != nil }

// reordered reports whether the result is anything but the files' rows in the files' order.
func (r *request) reordered() bool { return r.grouped() || len(r.OrderBy) > 0 }

func (r *request) store() (storage.Store, error) {
	if r.Held == nil {
		return storage.Default(), nil
	}
	return newHeldStore(storage.Default(), r.Held)
}

func (r *request) openOptions() ([]reader.OpenOption, error) {
	store, err := r.store()
	if err != nil {
		return nil, err
	}
	options := []reader.OpenOption{reader.Storage(store)}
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
	for key, name := range r.PartitionTypes {
		t, err := source.ParseType(name)
		if err != nil {
			return nil, requestError{fmt.Errorf("partition_types: %s: %w", key, err)}
		}
		options = append(options, reader.PartitionTypes(map[string]arrow.DataType{key: t}))
	}
	if r.NoPartitions {
		options = append(options, reader.NoPartitions())
	}
	ofTable := r.Split != nil && r.Split.Table != reader.TableSplit{} // such a split has its snapshot with it
	if r.TableVersion != nil && !ofTable {
		options = append(options, reader.TableVersion(*r.TableVersion))
	}
	if r.AsOf != "" && !ofTable {
		t, err := table.ParseTime(r.AsOf)
		if err != nil {
			return nil, requestError{fmt.Errorf("as_of: %w", err)}
		}
		options = append(options, reader.AsOf(t))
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
		reader.Offset(r.Offset),
		reader.Parallelism(cmp.Or(r.Threads, cores)), reader.MemoryLimit(r.MemoryLimit),
		reader.BatchRows(r.BatchRows), reader.BatchBytes(r.BatchBytes),
	}
	add := func(wanted bool, option reader.ScanOption) {
		if wanted {
			options = append(options, option)
		}
	}
	add(r.Columns != nil, reader.Columns(r.Columns...))
	add(len(r.Dictionaries) > 0, reader.Dictionaries(r.Dictionaries...))
	add(r.KeysAsStruct, reader.KeysAsStruct())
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
	if r.SpillLimit != nil {
		options = append(options, reader.SpillLimit(*r.SpillLimit))
	}
	add(len(r.OrderBy) > 0, reader.OrderBy(r.OrderBy...))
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
