package reader

import (
	"context"
	"fmt"
	"io"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/chevron/chevron/internal/base/errs"
	"github.com/chevron/chevron/internal/base/limits"
	"github.com/chevron/chevron/internal/exec/scan"
	"github.com/chevron/chevron/internal/format/footer"
	"github.com/chevron/chevron/internal/format/packed"
	"github.com/chevron/chevron/internal/io/fetch"
	"github.com/chevron/chevron/reader/storage"
)

// OpenOption changes how a file is opened.
type OpenOption func(*openConfig)

type openConfig struct {
	footer footer.Options
	store  storage.Store
	cache  *Cache
	known  *Footer

	schema       *arrow.Schema
	base         *string
	noPartitions bool
}

// Storage opens and lists names in a store, in place of [storage.Default].
func Storage(s storage.Store) OpenOption { return func(c *openConfig) { c.store = s } }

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
	c := &openConfig{store: storage.Default()}
	for _, option := range options {
		option(c)
	}
	c.footer.Limits = c.footer.Limits.OrDefault()
	return c
}

// Open opens a Parquet file by its path or URL, and reads its footer. The name "-" is standard input.
// A remote file of up to 8 MiB is read whole.
func Open(ctx context.Context, name string, options ...OpenOption) (*File, error) {
	c := newOpenConfig(options)
	object, err := c.store.Open(ctx, storage.Entry{Name: name})
	if err != nil {
		return nil, errs.InFile(err, storage.Redact(name))
	}
	return newFile(ctx, name, object, c, c.known, wholeIfSmall)
}

// NewFile opens the Parquet file in the first size bytes of r, which must allow concurrent reads.
// Closing the File does not close r.
func NewFile(ctx context.Context, r io.ReaderAt, size int64, options ...OpenOption) (*File, error) {
	c := newOpenConfig(options)
	return newFile(ctx, "", storage.FromReaderAt(r, size), c, c.known, footerOnly)
}

// reach is how much of a remote file the first read of its end takes in.
type reach int

const (
	footerOnly reach = iota
	tail             // the page index too
	wholeIfSmall
)

// newFile takes over object. It reads the footer, unless that is known or cached.
func newFile(ctx context.Context, path string, object storage.Object, c *openConfig, known *Footer, r reach) (*File, error) {
	f := &File{path: path, name: storage.Redact(path), version: object.Version(), object: object, limits: c.footer.Limits}
	key, cached := c.cacheKey(path, object)
	if cached && !object.Local() {
		f.object = c.cache.cache.Through(f.object, key)
	}
	if r != footerOnly {
		f.object = fetch.WithTail(f.object, r == wholeIfSmall)
	}
	cached = cached && c.footer.Keys == nil && c.footer.AADPrefix == nil
	if known == nil && cached {
		known, _ = c.cache.cache.Value(footerKey{key, f.limits}).(*Footer)
	}
	var err error
	switch {
	case known == nil:
		if err = f.readFooter(ctx, c.footer); err == nil && cached {
			c.cache.cache.Put(footerKey{key, f.limits}, f.Footer(), f.footer.MemoryBytes())
		}
	case known.footer.Size != object.Size() || known.version != f.version && known.version != "" && f.version != "":
		err = fmt.Errorf("the footer is of another version: %w", storage.ErrChanged)
	default:
		f.footer, f.schema = known.footer, known.schema
	}
	if err != nil {
		_ = object.Close() // nothing was written, and the first error is the one to report
		return nil, errs.InFile(err, f.name)
	}
	return f, nil
}

func (f *File) readFooter(ctx context.Context, o footer.Options) error {
	return scan.Guard(func() (err error) {
		if f.footer, err = footer.Read(fetch.Direct(ctx, f.object), f.object.Size(), o); err == nil {
			f.footer, f.schema, err = packed.Logical(f.footer, f.limits)
		}
		return err
	})
}

// detached returns a small remote file that has arrived whole as one that needs no closing, or else nil.
func (f *File) detached() *File {
	copied := *f
	if copied.object = fetch.Detach(f.object); copied.object == nil {
		return nil
	}
	return &copied
}
