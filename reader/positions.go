package reader

import (
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/chevron/chevron/internal/query/plan"
	"github.com/chevron/chevron/internal/source"
)

// FieldIDs returns the fields that have these Parquet ids, at any depth, as [Columns] does for names.
// In a dataset it also matches the files' fields by id, so that they may have been renamed, and takes
// no column from a path. With no ids it only does that.
func FieldIDs(ids ...int32) ScanOption {
	return func(c *scanConfig) { c.byID, c.fieldIDs = true, append(c.fieldIDs, ids...) }
}

// RowNumbers adds an int64 column with each row's position in its file, from 0.
func RowNumbers(column string) ScanOption { return func(c *scanConfig) { c.rowNumbers = column } }

// FileNames adds a last column with the name of each row's file, without any secret that its URL has.
func FileNames(column string) ScanOption { return func(c *scanConfig) { c.fileNames = column } }

// KeepRows scans only the rows at the positions that the function gives for each file, in any order. It is
// called once for each file that is scanned, by one goroutine at a time. Pages far from them are not read.
func KeepRows(positions func(file string) ([]int64, error)) ScanOption {
	return func(c *scanConfig) { c.choices = append(c.choices, rowChoice{positions, true}) }
}

// DropRows is like [KeepRows], but leaves those rows out: it applies deletion vectors and position deletes.
func DropRows(positions func(file string) ([]int64, error)) ScanOption {
	return func(c *scanConfig) { c.choices = append(c.choices, rowChoice{positions, false}) }
}

type rowChoice struct {
	positions func(file string) ([]int64, error)
	keep      bool
}

// withPositions returns a schema with the columns of RowNumbers and FileNames at its end.
func (c *scanConfig) withPositions(s *arrow.Schema) (*arrow.Schema, error) {
	if c.rowNumbers == "" && c.fileNames == "" {
		return s, nil
	}
	fields, metadata := s.Fields(), s.Metadata()
	for _, added := range []arrow.Field{{Name: c.rowNumbers, Type: arrow.PrimitiveTypes.Int64}, {Name: c.fileNames, Type: arrow.BinaryTypes.String}} {
		if added.Name == "" {
			continue
		}
		if slices.ContainsFunc(fields, func(f arrow.Field) bool { return f.Name == added.Name }) {
			return nil, fmt.Errorf("cannot add the column %q: the scan has one of that name", added.Name)
		}
		fields = append(fields, added)
	}
	return arrow.NewSchema(fields, &metadata), nil
}

// addPositions makes the batches of a file, which have n columns, end with those of withPositions.
func (c *scanConfig) addPositions(p *plan.File, n int) {
	if c.rowNumbers == "" && c.fileNames == "" {
		return
	}
	var r source.Recipe
	for i := range n {
		r.Column(i, nil)
	}
	if c.rowNumbers != "" {
		r.RowNumbers()
	}
	if c.fileNames != "" {
		r.FileName(p.Name, c.allocator)
	}
	r.Install(p, c.batchRows, c.batchBytes)
}
