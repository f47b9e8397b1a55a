package reader

import (
	"github.com/chevron/chevron/internal/query"
)

// FieldIDs returns the fields that have these Parquet ids, at any depth, as [Columns] does for names.
// In a dataset it also matches the files' fields by id, so that they may have been renamed, and takes
// no column from a path. With no ids it only does that.
func FieldIDs(ids ...int32) ScanOption {
	return func(c *scanConfig) { c.ByID, c.FieldIDs = true, append(c.FieldIDs, ids...) }
}

// RowNumbers adds an int64 column with each row's position in its file, from 0. Selectors, filters
// and aggregates can name it, unless a stored column has that name.
func RowNumbers(column string) ScanOption { return func(c *scanConfig) { c.RowNumbers = column } }

// FileNames adds a last column with the name of each row's file, without any secret that its URL has.
// It can be named as that of [RowNumbers] can, and a filter on it rules files out before they are opened.
func FileNames(column string) ScanOption { return func(c *scanConfig) { c.FileNames = column } }

// KeepRows scans only the rows at the positions that the function gives for each file, in any order. It is
// called once for each file that is scanned, by one goroutine at a time. Pages far from them are not read.
func KeepRows(positions func(file string) ([]int64, error)) ScanOption {
	return func(c *scanConfig) { c.Choices = append(c.Choices, query.RowChoice{Positions: positions, Keep: true}) }
}

// DropRows is like [KeepRows], but leaves those rows out: it applies deletion vectors and position deletes.
func DropRows(positions func(file string) ([]int64, error)) ScanOption {
	return func(c *scanConfig) { c.Choices = append(c.Choices, query.RowChoice{Positions: positions, Keep: false}) }
}
