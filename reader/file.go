package reader

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/chevron/chevron/internal/base/errs"
	"github.com/chevron/chevron/internal/base/limits"
	"github.com/chevron/chevron/internal/column/predicate"
	"github.com/chevron/chevron/internal/exec/scan"
	"github.com/chevron/chevron/internal/format/footer"
	"github.com/chevron/chevron/internal/format/schema"
	"github.com/chevron/chevron/internal/query/plan"
	"github.com/chevron/chevron/reader/storage"
)

// File is an open Parquet file. It is safe for concurrent scans.
type File struct {
	path    string // as it was opened
	name    string // fit to print
	version string
	object  storage.Object
	footer  *footer.File
	schema  *schema.Schema
	limits  limits.Limits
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
	metadata := f.schema.Metadata()
	return arrow.NewSchema(fieldsOf(nodes), &metadata)
}

func fieldsOf(nodes []*schema.Node) []arrow.Field {
	fields := make([]arrow.Field, len(nodes))
	for i, node := range nodes {
		fields[i] = node.Field
	}
	return fields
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
	if c.layout.Unshred {
		if q.schema, err = unshred(p, q.schema); err != nil {
			return nil, errs.InFile(err, f.name)
		}
	}
	c.addPositions(p, q.schema.NumFields())
	q.file = p
	q.schema, err = c.withPositions(q.schema)
	return q, err
}

// plan resolves the columns and the filter against the file.
func (f *File) plan(c *scanConfig) (*plan.File, error) {
	selectors, err := c.selectors(f.schema)
	if err != nil {
		return nil, err
	}
	nodes, err := f.schema.Select(selectors, c.layout)
	if err != nil {
		return nil, err
	}
	p := &plan.File{Name: f.name, Path: f.path, Footer: f.footer, Object: f.object, Columns: nodes, Rows: plan.Whole(f.footer)}
	c.shape(p)
	if err := f.restrict(p, c); err != nil || c.where == nil {
		return p, err
	}
	root, err := c.bind(f.schema, f.limits)
	if err != nil {
		return nil, err
	}
	p.Filter, err = plan.NewFilter(root, f.schema, c.layout)
	return p, err
}

// selectors returns those of Columns, and then those of FieldIDs.
func (c *scanConfig) selectors(s *schema.Schema) ([]string, error) {
	if len(c.fieldIDs) == 0 {
		return c.columns, nil
	}
	identified, err := s.SelectorsOf(c.fieldIDs)
	return slices.Concat(c.columns, identified), err
}

// bind checks the filter against a schema.
func (c *scanConfig) bind(s *schema.Schema, l limits.Limits) (*predicate.Node, error) {
	return predicate.Bind(c.where, func(path schema.Path) (arrow.Field, error) {
		top, err := s.SelectPath(path, schema.Options{StringsAsBinary: c.layout.StringsAsBinary, Int96Unit: c.layout.Int96Unit})
		if err != nil {
			return arrow.Field{}, err
		}
		return top.Field, nil
	}, l)
}
