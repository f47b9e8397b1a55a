package query

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/chevron/chevron/internal/format/schema"
	"github.com/chevron/chevron/internal/source"
	"github.com/chevron/chevron/internal/source/unify"
)

// A Chooser picks paths from a table's columns, or says which it misses. It may rely on the columns' names
// and nesting, and not on the types of their leaves.
type Chooser func(columns []arrow.Field) ([]schema.Path, error)

// ChooseColumns sets the query's columns to those that a chooser picks. It shows the chooser the first and
// last files, and all of them only if it misses a column. Columns that it does not pick cannot fail it.
func (q *Query) ChooseColumns(ctx context.Context, s *source.Source, choose Chooser) error {
	var missing error
	for _, files := range [][]int{slices.Compact([]int{0, len(s.Files) - 1}), s.All()} {
		columns, err := q.outline(ctx, s, files)
		if columns == nil {
			return err // if no file can be read, the scan says why
		}
		var paths []schema.Path
		if paths, missing = choose(columns); missing == nil {
			names := schema.FromArrow(columns, s.Limits)
			for _, path := range paths {
				q.Columns = append(q.Columns, names.Selector(path))
			}
			break
		}
	}
	return missing
}

// outline returns the columns that can be selected from some of a source's files, or nil if none can be read.
func (q *Query) outline(ctx context.Context, s *source.Source, files []int) ([]arrow.Field, error) {
	columns := []arrow.Field{}
	add := func(name string) {
		if name != "" && !slices.ContainsFunc(columns, func(f arrow.Field) bool { return f.Name == name }) {
			columns = append(columns, arrow.Field{Name: name, Type: arrow.Null})
		}
	}
	if s.Schema != nil {
		columns = append(columns, s.Schema.Fields()...)
	} else {
		samples, err := s.Sample(ctx, files)
		if len(samples) == 0 {
			return nil, err
		}
		var merger unify.Merger
		for _, f := range samples {
			nodes, err := f.Footer.Schema.Select(nil, schema.Options{Describe: true})
			if err != nil {
				return nil, err
			}
			merger.AddUnread(unify.File{Name: f.Name, Fields: fieldsOf(nodes), Blank: q.blankIn(f.Parquet)}, false)
		}
		merged, _ := merger.Result()
		columns = append(columns, merged...)
		for _, partition := range s.Partitions {
			add(partition.Name)
		}
	}
	add(q.RowNumbers)
	add(q.FileNames)
	return columns, nil
}
