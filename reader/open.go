package reader

import (
	"context"
	"io"

	"github.com/chevron/chevron/internal/errs"
	"github.com/chevron/chevron/internal/fetch"
	"github.com/chevron/chevron/internal/footer"
	"github.com/chevron/chevron/internal/limits"
	"github.com/chevron/chevron/internal/packed"
	"github.com/chevron/chevron/internal/scan"
	"github.com/chevron/chevron/reader/storage"
)

// OpenOption changes how a file is opened.
type OpenOption func(*openConfig)

type openConfig struct {
	footer footer.Options
}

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
	return func(c *openConfig) { c.footer.Limits = limits.Limits(l) }
}

func newOpenConfig(options []OpenOption) *openConfig {
	c := &openConfig{}
	for _, option := range options {
		option(c)
	}
	c.footer.Limits = c.footer.Limits.OrDefault()
	return c
}

// Open opens a Parquet file by its path or URL, and reads its footer.
func Open(ctx context.Context, name string, options ...OpenOption) (*File, error) {
	object, err := storage.Open(ctx, name)
	if err != nil {
		return nil, err
	}
	return newFile(ctx, storage.Redact(name), object, newOpenConfig(options))
}

// NewFile opens the Parquet file in the first size bytes of r, which must allow concurrent reads.
// Closing the File does not close r.
func NewFile(ctx context.Context, r io.ReaderAt, size int64, options ...OpenOption) (*File, error) {
	return newFile(ctx, "", storage.FromReaderAt(r, size), newOpenConfig(options))
}

// newFile takes over object.
func newFile(ctx context.Context, name string, object storage.Object, c *openConfig) (*File, error) {
	f := &File{name: name, object: object, limits: c.footer.Limits}
	err := scan.Guard(func() (err error) {
		if f.footer, err = footer.Read(fetch.Direct(ctx, object), object.Size(), c.footer); err == nil {
			f.footer, f.schema, err = packed.Logical(f.footer, f.limits)
		}
		return err
	})
	if err != nil {
		_ = object.Close() // nothing was written, and the first error is the one to report
		return nil, errs.InFile(err, name)
	}
	return f, nil
}
