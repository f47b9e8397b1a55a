package reader

import (
	"context"
	"io/fs"
	"iter"
	"sync"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/chevron/chevron/internal/base/errs"
	"github.com/chevron/chevron/internal/base/names"
	"github.com/chevron/chevron/internal/io/fetch"
	"github.com/chevron/chevron/internal/source"
	"github.com/chevron/chevron/reader/storage"
)

// ErrConflict says that a column of a dataset has types that no one type can hold, or does not fit
// the schema that was given.
var ErrConflict = source.ErrConflict

// Dataset is many files as one table. It is the files and versions that were there when it was opened,
// and is safe for concurrent scans.
type Dataset struct {
	config     *openConfig
	files      []source.File
	footers    []atomic.Pointer[Footer] // of the files that have been opened
	partitions []source.Partition
}

// WithSchema gives a dataset its schema, so that no footer is read before its file's turn. A column
// that a file lacks is null, and one that the schema lacks is ignored. Partitions take its types.
func WithSchema(s *arrow.Schema) OpenOption { return func(c *openConfig) { c.schema = s } }

// PartitionBase makes the key=value folders below this one a dataset's partitions. By default that is
// the deepest folder that holds all that was named.
func PartitionBase(folder string) OpenOption { return func(c *openConfig) { c.base = &folder } }

// NoPartitions takes no column of a dataset from its files' paths.
func NoPartitions() OpenOption { return func(c *openConfig) { c.noPartitions = true } }

// OpenDataset finds the files that some paths or URLs stand for: files, folders at any depth, and
// globs. Each name's files are sorted, and those whose names begin with "." or "_" are left out.
// Hive partitions (year=2024/) become columns. It makes no request for a footer.
//
// A scan drops the files that its filter rules out by their partitions, and merges the schemas of the
// others by name: a column that a file lacks is null, and numbers widen without loss.
func OpenDataset(ctx context.Context, paths []string, options ...OpenOption) (*Dataset, error) {
	c := newOpenConfig(options)
	// A small file comes whole with the answer that gives its size. Its footer saves fetching it again for the schema.
	var early sync.Map
	files, base, err := source.Find(ctx, c.store, paths, func(member source.File) {
		if c.schema != nil || c.footer.Keys != nil {
			return
		}
		if f, err := newFile(ctx, member.Name, borrowed{member.Object}, c, nil, footerOnly); err == nil { // or the scan reports it
			early.Store(member.Entry, f.Footer())
		}
	})
	if err != nil {
		return nil, err
	}
	d := &Dataset{config: c, files: files, footers: make([]atomic.Pointer[Footer], len(files))}
	for i, member := range files {
		if footer, ok := early.Load(member.Entry); ok {
			d.footers[i].Store(footer.(*Footer))
		}
	}
	if c.base != nil {
		base = names.Join(*c.base, "")
	}
	if !c.noPartitions {
		d.partitions = source.Partitions(d.Files(), base)
	}
	return d, nil
}

// Close releases the dataset. Batches that were read from it stay valid.
func (d *Dataset) Close() error { return source.Close(d.files) }

// Files returns the names of the files, in the order of their rows.
func (d *Dataset) Files() []string {
	paths := make([]string, len(d.files))
	for i, f := range d.files {
		paths[i] = f.Name
	}
	return paths
}

// Schema returns the schema that a scan with these options would have.
func (d *Dataset) Schema(ctx context.Context, options ...ScanOption) (*arrow.Schema, error) {
	q, _, err := outline(ctx, d, options)
	if err != nil {
		return nil, err
	}
	return q.schema, nil
}

// NumRows returns the number of rows, from every footer.
func (d *Dataset) NumRows(ctx context.Context) (rows int64, err error) {
	all := make([]int, len(d.files))
	for i := range all {
		all[i] = i
	}
	for f, err := range d.ahead(all, filesAhead, defaultMemoryLimit, func(int) reach { return footerOnly }, nil).All(ctx) {
		if err != nil {
			return 0, err
		}
		rows += f.Value.NumRows()
		f.Done()
	}
	return rows, nil
}

// Scan returns the rows of the files, in order. It reads their footers first, unless the dataset was
// given its schema. The caller must Release the scan.
func (d *Dataset) Scan(ctx context.Context, options ...ScanOption) (*Scan, error) {
	return newScan(ctx, d, options)
}

// Arrays is [File.Arrays] for a dataset.
func (d *Dataset) Arrays(ctx context.Context, column string, options ...ScanOption) iter.Seq2[arrow.Array, error] {
	return arraysOf(ctx, d, column, options)
}

// Aggregate is [File.Aggregate] for a dataset.
func (d *Dataset) Aggregate(ctx context.Context, by []string, aggregates []Aggregate, options ...ScanOption) (*Scan, error) {
	return aggregateOf(ctx, d, by, aggregates, options)
}

// filesAhead is how many files are opened at once. Small remote files cost a round trip each, and little else.
const filesAhead = 2 * fetch.Parallel

// ahead opens some of the files in order. What they hold stays within an eighth of the memory limit.
// Those in loaded are in memory already, and are taken from there.
func (d *Dataset) ahead(which []int, parallel int, memoryLimit int64, reachOf func(file int) reach, loaded []*File) source.Ahead[*File] {
	return source.Ahead[*File]{
		Count: len(which), Parallel: parallel, Budget: memoryLimit / 8,
		Weight: func(i int) int64 {
			size := d.files[which[i]].Size
			if size == 0 { // unknown
				size = fetch.SmallFile
			}
			return fetch.Held(size, reachOf(which[i]) == wholeIfSmall)
		},
		Open: func(ctx context.Context, i int) (*File, error) {
			file := which[i]
			if loaded != nil && loaded[file] != nil {
				defer func() { loaded[file] = nil }()
				return loaded[file], nil
			}
			return d.open(ctx, file, reachOf(file))
		},
		Close: func(f *File) { _ = f.Close() }, // nothing was written
	}
}

func (d *Dataset) open(ctx context.Context, file int, r reach) (*File, error) {
	member, known := d.files[file], d.footers[file].Load()
	object := storage.Object(borrowed{member.Object})
	if r == footerOnly && known != nil {
		object = unopened{known}
	} else if member.Object == nil {
		var err error
		if object, err = d.config.store.Open(ctx, member.Entry); err != nil {
			return nil, errs.InFile(err, storage.Redact(member.Name))
		}
	}
	f, err := newFile(ctx, member.Name, object, d.config, known, r)
	if err == nil {
		d.footers[file].Store(f.Footer())
	}
	return f, err
}

// borrowed is an object that the dataset closes.
type borrowed struct{ storage.Object }

func (borrowed) Close() error { return nil }

// unopened stands for a file of which only the footer is wanted, and is known.
type unopened struct{ known *Footer }

func (u unopened) Size() int64                               { return u.known.footer.Size }
func (u unopened) Version() string                           { return u.known.version }
func (unopened) Local() bool                                 { return true }
func (unopened) ReadAt(context.Context, []byte, int64) error { return fs.ErrClosed }
func (unopened) Close() error                                { return nil }
