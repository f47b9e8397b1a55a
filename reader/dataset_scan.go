package reader

import (
	"context"
	"fmt"
	"io/fs"
	"iter"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/chevron/chevron/internal/base/errs"
	"github.com/chevron/chevron/internal/column"
	"github.com/chevron/chevron/internal/query/plan"
	"github.com/chevron/chevron/internal/source"
	"github.com/chevron/chevron/reader/storage"
)

// tinyFile is the size up to which a file whose footer is known is still read in one piece.
const tinyFile = 1 << 20

// query implements table.
func (d *Dataset) query(ctx context.Context, c *scanConfig) (*query, error) {
	if c.split != nil && !slices.ContainsFunc(d.files, func(f source.File) bool { return f.Name == c.split.Path }) {
		return nil, fmt.Errorf("the split's file %q is not in the dataset: %w", storage.Redact(c.split.Path), fs.ErrNotExist)
	}
	if len(d.files) == 1 && d.files[0].Object != nil && len(d.partitions) == 0 && d.config.schema == nil {
		f, err := d.open(ctx, 0, wholeIfSmall) // borrowed, so there is nothing to close
		if err != nil {
			return nil, err
		}
		return f.query(ctx, c)
	}
	q := &datasetQuery{Dataset: d, Matching: source.Matching{ByID: c.byID}, c: c}
	if err := q.resolve(ctx); err != nil {
		return nil, err
	}
	if err := q.selectColumns(); err != nil {
		return nil, err
	}
	c.filesPruned = len(d.files) - len(q.remaining)
	if c.fixedLists {
		if err := q.fixLists(ctx); err != nil {
			return nil, err
		}
	}
	if c.split != nil { // only now, so that all of a scan's splits have one schema
		at := slices.IndexFunc(q.remaining, func(file int) bool { return d.files[file].Name == c.split.Path })
		q.remaining = q.remaining[max(at, 0) : at+1]
	}
	window := q.skipFiles()
	s, err := c.withPositions(arrow.NewSchema(fieldsOf(q.columns), &q.metadata))
	return &query{schema: s, files: q.planned(window), limits: d.config.footer.Limits, window: window}, err
}

// skipFiles drops the files that are known to lie before the offset, and returns what is left of the window.
func (q *datasetQuery) skipFiles() plan.Window {
	w := q.c.window
	for w.Skip > 0 && len(q.remaining) > 0 && !q.c.selective() && q.c.split == nil {
		known := q.footers[q.remaining[0]].Load()
		if known == nil || known.footer.NumRows > w.Skip {
			break
		}
		w.Skip, q.remaining = w.Skip-known.footer.NumRows, q.remaining[1:]
	}
	return w
}

// planned yields the files that remain. If no row is dropped, it stops at the end of the window.
func (q *datasetQuery) planned(w plan.Window) func(context.Context) iter.Seq2[*plan.File, error] {
	parallel, wanted := filesAhead, everything
	if !q.c.selective() && w.Take < math.MaxInt64-w.Skip {
		parallel, wanted.Take = 4, w.Skip+w.Take
	}
	opener := q.ahead(q.remaining, parallel, q.c.memoryLimit, func(file int) reach {
		if q.readsThrough() && (q.footers[file].Load() == nil || q.files[file].Size <= tinyFile) {
			return wholeIfSmall
		}
		return tail
	}, q.loaded)
	return func(ctx context.Context) iter.Seq2[*plan.File, error] {
		return func(yield func(*plan.File, error) bool) {
			for f, err := range opener.All(ctx) {
				var p *plan.File
				if err == nil {
					if p, err = q.plan(ctx, f.Value, q.remaining[f.Index]); err != nil {
						f.Done()
					}
				}
				if err != nil {
					yield(nil, err)
					return
				}
				p.Rows, p.Done = wanted.Clip(p.Rows), f.Done
				if !yield(p, nil) || wanted.Take == 0 {
					return
				}
			}
		}
	}
}

// translate returns the scan's config in a file's own names.
func (q *datasetQuery) translate(ctx context.Context, f *File, file int) (*scanConfig, error) {
	s, err := q.schemaOf(ctx, f, nil)
	if err != nil {
		return nil, err
	}
	view, err := source.NewView(q.Matching, q.table, q.stored, s.Fields())
	if err != nil {
		return nil, errs.InFile(err, f.name)
	}
	c := q.fileConfig()
	for _, path := range view.Paths(q.paths) {
		c.columns = append(c.columns, f.schema.Selector(path))
	}
	c.where, err = q.where.For(file, view, f.limits)
	return c, errs.InFile(err, f.name)
}

// plan plans one file, so that its batches have the scan's columns.
func (q *datasetQuery) plan(ctx context.Context, f *File, file int) (*plan.File, error) {
	c, err := q.translate(ctx, f, file)
	if err != nil {
		return nil, err
	}
	own, err := f.query(ctx, c)
	if err != nil {
		return nil, err
	}
	p, want, have := own.file, fieldsOf(q.columns), own.schema.Fields()
	var r source.Recipe
	for i, at := range q.Pair(want, have) {
		if k := q.partition(want[i].Name); k >= 0 {
			value := q.hive[k].Values[file]
			if r.Constant(value, want[i].Type, c.allocator); value == nil {
				err = source.Absent(want[i])
			}
		} else if at < 0 {
			r.Nulls(want[i].Type)
			err = source.Absent(want[i])
		} else {
			r.Column(at, q.conform(p, at, want[i], have[at]))
		}
		if err != nil {
			return nil, errs.InFile(err, f.name)
		}
	}
	r.Install(p, c.batchRows, c.batchBytes)
	q.c.addPositions(p, len(want))
	return p, nil
}

// conform has a file's column decoded as nearly as can be to want, and returns the step that does the rest.
func (q *datasetQuery) conform(p *plan.File, at int, want, have arrow.Field) source.Step {
	node := p.Columns[at]
	q.Adapt(node, want.Type)
	if have.Type = node.Field.Type; q.c.layout.Unshred {
		have.Type = wholeType(node)
	}
	step := q.Conform(want, have)
	if step != nil && p.Modes != nil {
		p.Modes[at] = column.Mode{Transient: p.Modes[at].Transient} // a step needs the declared layout
	}
	return step
}

// fixLists fixes the lists that have one length in every file that remains.
func (q *datasetQuery) fixLists(ctx context.Context) error {
	lengths := map[string]int{}
	opener := q.ahead(q.remaining, filesAhead, q.c.memoryLimit, func(int) reach { return tail }, slices.Clone(q.loaded))
	for f, err := range opener.All(ctx) {
		if err != nil {
			return err
		}
		proved, err := q.prove(ctx, f.Value, q.remaining[f.Index])
		if f.Done(); err != nil {
			return err
		}
		for key, length := range proved {
			if lengths[key] != 0 && lengths[key] != length {
				length = ragged
			}
			lengths[key] = length
		}
	}
	fixLists(q.columns, lengths)
	return nil
}

func (q *datasetQuery) prove(ctx context.Context, f *File, file int) (map[string]int, error) {
	c, err := q.translate(ctx, f, file)
	if err != nil {
		return nil, err
	}
	c.split, c.choices, c.mode = nil, nil, nil
	own, err := f.query(ctx, c)
	if err != nil {
		return nil, err
	}
	p := own.file
	for i, at := range q.Pair(fieldsOf(q.columns), fieldsOf(p.Columns)) {
		if at >= 0 {
			q.Rename(p.Columns[at], q.columns[i].Field) // lengths go by the dataset's names
		}
	}
	return proveLists(ctx, p, c, f.limits)
}
