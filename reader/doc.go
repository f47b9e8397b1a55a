// Package reader reads Parquet files into Arrow arrays.
//
// [Open] a file, then range over its [Rows] as Go structs, or [File.Scan] it for Arrow batches:
//
//	f, err := reader.Open(ctx, "trips.parquet")
//	...
//	defer f.Close()
//	scan, err := f.Scan(ctx, reader.Columns("id", "driver.name"))
//	...
//	defer scan.Release()
//	for scan.Next() {
//		use(scan.RecordBatch())
//	}
//	err = scan.Err()
//
// An error names the file, row group, column and page, as far as they are known, and an [Error] has them. It wraps
// [ErrCorrupt], [ErrUnsupported] or [ErrLimit] if the file is the cause, and otherwise the error of
// the storage or the context. No input makes the package panic.
package reader

import "github.com/chevron/chevron/internal/base/errs"

// Error is a failure in a file, and its place. Get it with [errors.As]. Its fields are:
//
//	File           string // without any secret that its URL has; empty if unknown
//	RowGroup       int    // -1 if unknown
//	Column         string // the dotted path; empty if unknown
//	Page           int    // the data page's ordinal in its column chunk; -1 if unknown
//	DictionaryPage bool
//	Err            error  // the cause
type Error = errs.Error

var (
	// ErrCorrupt says that a file is not Parquet, or is damaged.
	ErrCorrupt = errs.ErrCorrupt
	// ErrUnsupported says that a file uses a feature that Chevron or Arrow lacks.
	ErrUnsupported = errs.ErrUnsupported
	// ErrLimit says that a file or a request is past [MemoryLimit] or one of the [Limits].
	ErrLimit = errs.ErrLimit
)
