package reader

import (
	"context"
	"io"

	"github.com/chevron/chevron/internal/base/limits"
	"github.com/chevron/chevron/internal/source"
	"github.com/chevron/chevron/reader/storage"
)

// OpenOption changes how a file or a dataset is opened. One that cannot apply is an error, and nil is ignored.
type OpenOption func(*openConfig)

type openConfig struct{ source.Options }

func sourceOptions(options []OpenOption) source.Options {
	var c openConfig
	for _, option := range options {
		if option != nil {
			option(&c)
		}
	}
	return c.Options
}

// Storage opens and lists names in a store, in place of [storage.Default].
func Storage(s storage.Store) OpenOption { return func(c *openConfig) { c.Store = s } }

// Limits bound what a file or a request may ask of the reader. They are set above what real files
// need, and a zero field keeps its default. Past one, the error is an [ErrLimit] that names it.
type Limits struct {
	FooterBytes int64 // the footer's size; 512 MiB
	SchemaDepth int   // groups inside groups; 200, and at most 250
	SchemaWidth int   // elements in the schema; 1,048,576
	PageBytes   int64 // one page, stored or decompressed; 2 GiB
	PageValues  int   // values in one page, nulls included; 2^30
	RowValues   int   // values that one row holds in one column; 2^28
	FilterTerms int   // comparisons and list members in a filter; 1,048,576
	HybridKeys  int   // distinct keys of one hybrid map; 1,048,576
}

// WithLimits sets the limits for a file and its scans.
func WithLimits(l Limits) OpenOption {
	return func(c *openConfig) { c.Limits = limits.Limits(l) }
}

// Open opens a Parquet file by its path or URL, and reads its footer. The name "-" is standard input.
// A remote file of up to 8 MiB is read whole.
func Open(ctx context.Context, name string, options ...OpenOption) (*File, error) {
	return fileOf(source.OpenParquet(ctx, name, sourceOptions(options)))
}

// NewFile opens the Parquet file in the first size bytes of r, which must allow concurrent reads.
// Closing the File does not close r.
func NewFile(ctx context.Context, r io.ReaderAt, size int64, options ...OpenOption) (*File, error) {
	return fileOf(source.NewParquet(ctx, r, size, sourceOptions(options)))
}

func fileOf(f *source.Parquet, err error) (*File, error) {
	if err != nil {
		return nil, err
	}
	return &File{f, source.Of(f)}, nil
}
