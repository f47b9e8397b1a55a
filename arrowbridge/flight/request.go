// Package flight serves a folder or a bucket of Parquet files over Arrow Flight, and reads from such a
// server.
//
// A [Service] can be registered with any Go Flight or gRPC server. A path descriptor means a whole file
// or dataset. A command, or a ticket, is a [Request] as JSON, and any Flight client may send one.
// This package's [Client] also asks for hybrid maps as their stored groups, and decodes them itself.
package flight

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	arrowflight "github.com/apache/arrow-go/v18/arrow/flight"

	"github.com/chevron/chevron/arrowbridge/internal/strictjson"
	"github.com/chevron/chevron/internal/source"
	"github.com/chevron/chevron/reader"
	"github.com/chevron/chevron/reader/filter"
)

// Request says which rows to send.
type Request struct {
	// Path is a file, a folder, a glob or a table under the server's root.
	Path string `json:"path"`
	// Columns are selectors, as for [reader.Columns]. With none, every column is sent.
	Columns []string `json:"columns,omitempty"`
	// Where is a filter, as for [filter.Parse].
	Where string `json:"where,omitempty"`
	// OrderBy has sort keys, as for [reader.OrderBy].
	OrderBy    []string `json:"order_by,omitempty"`
	Limit      *int64   `json:"limit,omitempty"`
	FixedLists bool     `json:"fixed_lists,omitempty"`
	// PartitionTypes names the types of partition columns, as the command's --partition-types does: "string", "date32".
	PartitionTypes map[string]string `json:"partition_types,omitempty"`
	// Partitions, if false, takes no column from the files' paths.
	Partitions *bool `json:"partitions,omitempty"`
	// TableVersion or AsOf chooses a snapshot of a Delta or Iceberg table. AsOf is a time such as "2024-06-01T12:00:00Z".
	TableVersion *int64 `json:"table_version,omitempty"`
	AsOf         string `json:"as_of,omitempty"`
}

// ticket is a request, with what the server or our client adds to it.
type ticket struct {
	Request
	Split *part `json:"split,omitempty"`
	// Encoded says that the client can decode hybrid groups.
	Encoded bool `json:"encoded,omitempty"`
}

const exampleRequest = `{"path": "trips", "columns": ["id"], "where": "fare > 20"}`

func parseTicket(text []byte) (*ticket, error) {
	if isFlightSQL(text) {
		return nil, errFlightSQL
	}
	t := &ticket{}
	if err := strictjson.Decode(bytes.TrimPrefix(text, []byte("\ufeff")), t); err != nil {
		return nil, fmt.Errorf("the request is not JSON such as %s: %w", exampleRequest, err)
	}
	if t.Path == "" {
		return nil, errors.New(`the request has no "path"; "." is the whole root`)
	}
	if t.Split != nil && slices.ContainsFunc(t.Split.splits(), func(s reader.Split) bool { return s.Table != reader.TableSplit{} }) {
		return nil, errors.New(`a ticket's split cannot have a "table": the server reads that from the table itself`)
	}
	return t, nil
}

func ticketOf(d *arrowflight.FlightDescriptor) (*ticket, error) {
	switch {
	case d.GetType() == arrowflight.DescriptorCMD:
		return parseTicket(d.GetCmd())
	case d.GetType() == arrowflight.DescriptorPATH && len(d.GetPath()) > 0:
		return &ticket{Request: Request{Path: strings.Join(d.GetPath(), "/")}}, nil
	}
	return nil, errors.New("the descriptor is neither a path nor a command")
}

func (t *ticket) wire() *arrowflight.Ticket { return &arrowflight.Ticket{Ticket: encode(t)} }

func (t *ticket) filtered() bool { return strings.TrimSpace(t.Where) != "" }

func (r *Request) openOptions() (options []reader.OpenOption, err error) {
	if options, err = r.tableOptions(); err != nil {
		return nil, err
	}
	if r.Partitions != nil && !*r.Partitions {
		options = append(options, reader.NoPartitions())
	}
	if len(r.PartitionTypes) == 0 {
		return options, nil
	}
	types := map[string]arrow.DataType{}
	for column, name := range r.PartitionTypes {
		if types[column], err = source.ParseType(name); err != nil {
			return nil, fmt.Errorf("partition_types: %w", err)
		}
	}
	return append(options, reader.PartitionTypes(types)), nil
}

// options are those of the whole request's scan. They leave the ticket's splits to the caller.
func (t *ticket) options() ([]reader.ScanOption, error) {
	var options []reader.ScanOption
	if len(t.Columns) > 0 {
		options = append(options, reader.Columns(t.Columns...))
	}
	if t.filtered() {
		where, err := filter.Parse(t.Where)
		if err != nil {
			return nil, err
		}
		options = append(options, reader.Where(where))
	}
	options = append(options, reader.OrderBy(t.OrderBy...))
	if t.Limit != nil {
		options = append(options, reader.Limit(*t.Limit))
	}
	if t.Split == nil {
		if t.FixedLists {
			options = append(options, reader.FixedLists())
		}
		return options, nil
	}
	for column, n := range t.Split.Lengths {
		options = append(options, reader.FixedList(column, n))
	}
	return options, nil
}
