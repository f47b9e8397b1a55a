package reader

import (
	"context"
	"maps"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/chevron/chevron/internal/format/schema"
	"github.com/chevron/chevron/internal/io/fetch"
	"github.com/chevron/chevron/internal/source"
)

// datasetQuery resolves one scan's options against a dataset: first the files and the schema (this
// file), and then each file as its turn comes (dataset_scan.go).
type datasetQuery struct {
	*Dataset
	source.Matching
	c *scanConfig

	// mentioned has the top-level names that the scan may mean, or is nil for all. No other column is
	// looked at, so it cannot stop the scan.
	mentioned map[string]bool
	hive      []source.Partition
	hiveTypes []arrow.DataType
	where     *source.Where
	remaining []int   // the files that partitions leave
	loaded    []*File // by file: small remote ones that came whole with their footers

	stored   []arrow.Field // the mentioned columns that files store
	metadata arrow.Metadata
	table    *schema.Schema // all that can be selected
	paths    []schema.Path  // that the scan selects
	columns  []*schema.Node // that the scan returns
}

// resolve finds the files that remain, and the table that they make.
func (q *datasetQuery) resolve(ctx context.Context) (err error) {
	c := q.c
	if c.columns != nil && !c.byID {
		selectors := slices.Concat(c.columns, c.layout.Dictionaries)
		for selector := range c.layout.FixedLists {
			selectors = append(selectors, selector)
		}
		q.mentioned = source.Mentioned(selectors, c.where)
	}
	given := q.config.schema
	for _, p := range q.partitions {
		if !c.byID && given == nil {
			q.hive, q.hiveTypes = append(q.hive, p), append(q.hiveTypes, p.Infer())
		} else if !c.byID && given.HasField(p.Name) {
			q.hive, q.hiveTypes = append(q.hive, p), append(q.hiveTypes, given.Field(given.FieldIndices(p.Name)[0]).Type)
		}
	}
	if err := q.prune(); err != nil {
		return err
	}
	var fields []arrow.Field
	if given != nil {
		fields, q.metadata = given.Fields(), given.Metadata()
		err = source.CheckTypes(fields)
	} else {
		fields, err = q.merge(ctx)
	}
	for _, f := range fields {
		if q.mentions(f.Name) && q.partition(f.Name) < 0 {
			q.stored = append(q.stored, f)
		}
	}
	q.table = schema.FromArrow(fields, q.config.footer.Limits)
	return err
}

func (q *datasetQuery) mentions(name string) bool { return q.mentioned == nil || q.mentioned[name] }

// partition returns a column's place among the partitions, or -1.
func (q *datasetQuery) partition(name string) int {
	return slices.IndexFunc(q.hive, func(p source.Partition) bool { return p.Name == name })
}

func (q *datasetQuery) prune() (err error) {
	if q.where, err = source.NewWhere(q.c.where, q.hive, q.hiveTypes, q.config.footer.Limits); err != nil {
		return err
	}
	q.remaining = nil
	for file := range q.files {
		if q.where.May(file) {
			q.remaining = append(q.remaining, file)
		}
	}
	return nil
}

// merge returns the files' columns and the partitions. Files that store a partition's column too give
// it their type, and with another type the filter may leave other files.
func (q *datasetQuery) merge(ctx context.Context) ([]arrow.Field, error) {
	fields, err := q.mergeFiles(ctx)
	retyped := false
	for _, f := range fields {
		if at := q.partition(f.Name); at >= 0 && !arrow.TypeEqual(f.Type, q.hiveTypes[at]) && q.hive[at].Check(f.Type) == nil {
			q.hiveTypes[at], retyped = f.Type, true
		}
	}
	if before := q.remaining; retyped {
		if err = q.prune(); err == nil && !slices.Equal(before, q.remaining) {
			fields, err = q.mergeFiles(ctx)
		}
	}
	for i, p := range q.hive {
		field := arrow.Field{Name: p.Name, Type: q.hiveTypes[i], Nullable: true}
		if at := slices.IndexFunc(fields, func(f arrow.Field) bool { return f.Name == p.Name }); at >= 0 {
			fields[at] = field
		} else {
			fields = append(fields, field)
		}
	}
	return fields, err
}

// mergeFiles reads the footers of the files that remain, or of the first if none does. A scan that
// will read all of them takes small remote files whole, as far as an eighth of its memory goes.
func (q *datasetQuery) mergeFiles(ctx context.Context) ([]arrow.Field, error) {
	which := q.remaining
	if len(which) == 0 {
		which = []int{0}
	}
	whole, room := make([]bool, len(q.files)), q.c.memoryLimit/8
	for _, file := range q.remaining {
		if size := q.files[file].Size; q.readsThrough() && q.footers[file].Load() == nil && 0 < size && size <= min(fetch.SmallFile, room) {
			whole[file], room = true, room-size
		}
	}
	q.loaded = make([]*File, len(q.files))
	opener := q.ahead(which, filesAhead, q.c.memoryLimit, func(file int) reach {
		if whole[file] {
			return wholeIfSmall
		}
		return footerOnly
	}, nil)
	merger, others := source.Merger{Matching: q.Matching}, map[string]bool{}
	for f, err := range opener.All(ctx) {
		if err != nil {
			return nil, err
		}
		s, err := q.schemaOf(ctx, f.Value, others)
		if q.loaded[which[f.Index]] = f.Value.detached(); err == nil {
			err = merger.Add(f.Value.name, s.Fields())
		}
		if f.Done(); err != nil {
			return nil, err
		}
		if f.Index == 0 {
			q.metadata = s.Metadata()
		}
	}
	fields := merger.Fields
	for _, name := range slices.Sorted(maps.Keys(others)) { // only so that a mistyped name finds them
		fields = append(fields, arrow.Field{Name: name, Type: arrow.Null, Nullable: true})
	}
	return fields, nil
}

// readsThrough reports whether the scan is likely to read pages of every file that remains.
func (q *datasetQuery) readsThrough() bool {
	c := q.c
	return !c.describing && c.split == nil && (c.selective() || c.window.Take == everything.Take && (c.columns == nil || len(c.columns) > 0))
}

// fileConfig returns the part of the scan's config that applies to each file as it stands.
func (q *datasetQuery) fileConfig() *scanConfig {
	c := *q.c
	c.columns, c.fieldIDs, c.where, c.window, c.fixedLists = []string{}, nil, nil, everything, false
	c.rowNumbers, c.fileNames = "", ""
	c.layout.StringViews, c.layout.Dictionaries, c.layout.FixedLists = false, nil, nil
	return &c
}

// schemaOf returns a file's mentioned columns, whole. It adds the names of the others to a set, if given one.
func (q *datasetQuery) schemaOf(ctx context.Context, f *File, others map[string]bool) (*arrow.Schema, error) {
	c := q.fileConfig()
	c.split, c.choices, c.mode = nil, nil, nil
	if given := q.config.schema; q.mentioned == nil && (given == nil || q.ByID) {
		c.columns = nil
	} else {
		for _, name := range f.schema.Names() {
			if q.mentions(name) && (given == nil || given.HasField(name)) {
				c.columns = append(c.columns, name)
			} else if others != nil {
				others[name] = true
			}
		}
	}
	own, err := f.query(ctx, c)
	if err != nil {
		return nil, err
	}
	return own.schema, nil
}

// selectColumns resolves the scan's selectors, and checks its filter.
func (q *datasetQuery) selectColumns() error {
	selectors, err := q.c.selectors(q.table)
	if err != nil {
		return err
	}
	if q.columns, err = q.table.Select(selectors, q.c.layout); err != nil {
		return err
	}
	if selectors == nil {
		selectors = q.table.Names()
	}
	for _, selector := range selectors {
		path, _ := schema.ParseSelector(selector, q.table.Has) // Select has parsed it
		q.paths = append(q.paths, path)
	}
	_, err = q.c.bind(q.table, q.config.footer.Limits)
	return err
}
