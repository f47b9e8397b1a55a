package reader

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/chevron/chevron/internal/query"
	"github.com/chevron/chevron/internal/source"
)

// File is an open Parquet file. It is safe for concurrent scans.
type File struct {
	parquet *source.Parquet
	source  *source.Source // of that one file
}

// Close releases the file. Batches that were read from it stay valid; scans still running fail.
func (f *File) Close() error { return f.parquet.Close() }

// NumRows returns the number of rows.
func (f *File) NumRows() int64 { return f.parquet.Footer.NumRows }

// Schema returns the schema of a scan with no options. A column of an invalid type, which fails the scans
// that select it, has the null type here, and the reason in its metadata under "chevron:unreadable".
func (f *File) Schema() (*arrow.Schema, error) {
	return schemaOf(context.Background(), f.source, nil) // it needs only the footer
}

func schemaOf(ctx context.Context, s *source.Source, options []ScanOption) (*arrow.Schema, error) {
	p, err := query.Bind(ctx, s, queryOf(query.Describe, options))
	if err != nil {
		return nil, err
	}
	return p.Schema, nil
}

// Scan returns the file's rows, in order. It reads no page until the first call to Next, except to
// prove lists under [FixedLists]. The caller must Release the scan.
func (f *File) Scan(ctx context.Context, options ...ScanOption) (*Scan, error) {
	return newScan(ctx, f.source, queryOf(query.Scan, options))
}

// ListLengths proves which lists have one length throughout the file, and returns those lengths. A key
// is the list's selector, with "[]" after each list that it lies in: a matrix m has "m" and "m[]".
// It reads every page of such a list, and about one of any other.
func (f *File) ListLengths(ctx context.Context) (map[string]int, error) {
	p, err := query.Bind(ctx, f.source, query.New(query.Describe))
	if err != nil {
		return nil, err
	}
	return p.ListLengths(ctx)
}
