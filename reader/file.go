package reader

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/chevron/chevron/internal/errs"
	"github.com/chevron/chevron/internal/footer"
	"github.com/chevron/chevron/internal/limits"
	"github.com/chevron/chevron/internal/plan"
	"github.com/chevron/chevron/internal/predicate"
	"github.com/chevron/chevron/internal/scan"
	"github.com/chevron/chevron/internal/schema"
	"github.com/chevron/chevron/reader/storage"
)

// File is an open Parquet file. It is safe for concurrent scans.
type File struct {
	name   string
	object storage.Object
	footer *footer.File
	schema *schema.Schema
	limits limits.Limits
}

// Close releases the file. Batches that were read from it stay valid; scans still running fail.
func (f *File) Close() error { return f.object.Close() }

// NumRows returns the number of rows.
func (f *File) NumRows() int64 { return f.footer.NumRows }

// Schema returns the schema of a scan with no options.
func (f *File) Schema() (*arrow.Schema, error) {
	nodes, err := f.schema.Select(nil, schema.Options{})
	if err != nil {
		return nil, errs.InFile(err, f.name)
	}
	return f.schemaOf(nodes), nil
}

func (f *File) schemaOf(nodes []*schema.Node) *arrow.Schema {
	fields := make([]arrow.Field, len(nodes))
	for i, node := range nodes {
		fields[i] = node.Field
	}
	metadata := f.schema.Metadata()
	return arrow.NewSchema(fields, &metadata)
}

// Scan returns the file's rows, in order. It reads no page until the first call to Next, except to
// prove lists under [FixedLists]. The caller must Release the scan.
func (f *File) Scan(ctx context.Context, options ...ScanOption) (*Scan, error) {
	return newScan(ctx, f, options)
}

// query implements table.
func (f *File) query(ctx context.Context, c *scanConfig) (*query, error) {
	q := &query{limits: f.limits, window: c.window}
	p, err := f.plan(c)
	if err != nil {
		return nil, errs.InFile(err, f.name)
	}
	if !c.selective() {
		p.Rows, q.window = q.window.Clip(p.Rows), everything
	}
	if c.fixedLists {
		lengths, err := proveLists(ctx, p, c, f.limits)
		if err != nil {
			return nil, err
		}
		fixLists(p.Columns, lengths)
	}
	q.schema, q.files = f.schemaOf(p.Columns), scan.One(p)
	if c.unshred {
		q.schema, err = unshred(p, q.schema)
	}
	return q, errs.InFile(err, f.name)
}

// plan resolves the columns and the filter against the file.
func (f *File) plan(c *scanConfig) (*plan.File, error) {
	nodes, err := f.schema.Select(c.columns, c.layout)
	if err != nil {
		return nil, err
	}
	p := &plan.File{Name: f.name, Footer: f.footer, Object: f.object, Columns: nodes, Rows: plan.Whole(f.footer)}
	c.shape(p)
	if c.where == nil {
		return p, nil
	}
	root, err := predicate.Bind(c.where, func(path schema.Path) (arrow.Field, error) {
		top, err := f.schema.SelectPath(path, schema.Options{StringsAsBinary: c.layout.StringsAsBinary, Int96Unit: c.layout.Int96Unit})
		if err != nil {
			return arrow.Field{}, err
		}
		return top.Field, nil
	}, f.limits)
	if err != nil {
		return nil, err
	}
	p.Filter, err = plan.NewFilter(root, f.schema, c.layout)
	return p, err
}
