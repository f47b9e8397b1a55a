package query

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/chevron/chevron/internal/arrays/variant"
	"github.com/chevron/chevron/internal/base/errs"
	"github.com/chevron/chevron/internal/format/schema"
	"github.com/chevron/chevron/internal/io/fetch"
	"github.com/chevron/chevron/internal/source"
	"github.com/chevron/chevron/internal/source/unify"
)

// scope is the table that a query's selectors and filter can name. It is one file's own columns, the schema that
// the source was given, or else the columns of the files merged, with the partitions after them.
type scope struct {
	names    *schema.Schema
	metadata arrow.Metadata
	// file is set if the table is one file as it stands. Nothing then needs to be conformed.
	file *source.Parquet

	// mentioned has the top-level names that the query may mean, or is nil for all. No other column is
	// looked at, so it cannot stop the query. fields are the table's columns of those names.
	mentioned map[string]bool
	fields    []arrow.Field
	constants []*constant
	witnesses []int // files that showed a partition to be stored, and so give its type

	loaded []*source.Parquet // by file: small remote ones that came whole with their footers
}

// resolveTable finds the table and the files that remain, and resolves the selectors and the filter.
func (p *Plan) resolveTable(ctx context.Context) (err error) {
	if p.settled != nil {
		return p.resolveSettled()
	}
	if p.file, err = p.source.Only(ctx, p.Operation == Describe); err != nil {
		return err
	}
	if p.file != nil {
		p.names, p.metadata = p.file.Footer.Schema, p.file.Footer.Schema.Metadata()
		p.listConstants()
		p.prune()
		return p.placeError(p.resolveNames())
	}
	p.findMentioned()
	p.listConstants()
	if err := p.typeTestedPartitions(ctx); err != nil {
		return err
	}
	if given := p.source.Schema; given != nil {
		if err := unify.CheckTypes(given.Fields()); err != nil {
			return err
		}
		p.setTable(given.Fields(), given.Metadata())
		p.prune()
		err = p.resolveNames()
	} else {
		err = p.mergeTable(ctx)
	}
	if err != nil {
		return err
	}
	return p.pruneByStatistics()
}

// placeError names the file in an error, if the table is one.
func (p *Plan) placeError(err error) error {
	if p.file == nil {
		return err
	}
	return errs.InFile(err, p.file.Name)
}

func (p *Plan) resolveNames() error {
	if err := p.selectColumns(); err != nil {
		return err
	}
	return p.resolveWhere()
}

func (p *Plan) setTable(fields []arrow.Field, metadata arrow.Metadata) {
	p.names, p.metadata = schema.FromArrow(fields, p.source.Limits), metadata
	p.fields = slices.DeleteFunc(slices.Clone(fields), func(f arrow.Field) bool { return !p.mentions(f.Name) })
}

func (p *Plan) findMentioned() {
	if p.Columns == nil || p.ByID {
		return
	}
	p.mentioned = map[string]bool{}
	mention := func(name string) bool {
		p.mentioned[name] = true
		return false
	}
	for _, selector := range slices.Concat(p.Columns, p.Layout.Dictionaries, slices.Collect(maps.Keys(p.Layout.FixedLists))) {
		if path, err := schema.ParseSelector(selector, mention); err == nil {
			mention(path[0].Name)
		}
	}
	for column := range columnsOf(rootOf(p.Where)) {
		mention(schema.PathOf(column, mention)[0].Name)
	}
}

func (p *Plan) mentions(name string) bool { return p.mentioned == nil || p.mentioned[name] }

// mergeTable merges the files that the filter leaves. So that the filter does not change the schema, it
// takes in the listing's first and last files too, and all the others if a name is in none of these.
func (p *Plan) mergeTable(ctx context.Context) error {
	beside, all := slices.Concat(p.ends(), p.witnesses), false
	for {
		p.names = nil
		p.prune()
		fields, metadata, err := p.mergeFiles(ctx, beside)
		if err != nil {
			return err
		}
		if p.noteStored(fields) { // its paths have pruned files that they do not speak for
			continue
		}
		if fields, err = p.dropLostOrders(ctx, fields); err != nil {
			return err
		}
		if fields, err = p.withPartitions(ctx, fields); err != nil {
			return err
		}
		p.setTable(fields, metadata)
		err = p.resolveNames()
		if !errors.Is(err, schema.ErrSelector) || all || p.pruned == 0 {
			return err
		}
		beside, all = p.source.All(), true
	}
}

// ends returns the first and the last of the source's files.
func (p *Plan) ends() []int { return slices.Compact([]int{0, len(p.source.Files) - 1}) }

// mergeFiles merges the mentioned columns of the files that remain, and as far as they agree those of some
// others. Columns that are not mentioned come last, with no type, only so that a mistyped name finds them.
func (p *Plan) mergeFiles(ctx context.Context, beside []int) ([]arrow.Field, arrow.Metadata, error) {
	merger, others := unify.Merger{Matching: p.match}, map[string]bool{}
	ahead := p.ahead(p.remaining, p.reachForMerging())
	ahead.Loaded = nil
	for f, err := range p.source.Each(ctx, ahead) {
		if err != nil {
			return nil, arrow.Metadata{}, err
		}
		if whole := f.Detached(); whole != nil {
			p.loaded[f.Index] = whole
		}
		f.Done()
		fields, err := p.fieldsOf(f.Parquet, others)
		if err == nil {
			err = merger.Add(unify.File{Name: f.Name, Fields: fields, Metadata: f.Footer.Schema.Metadata(), Blank: p.blankIn(f.Parquet)})
		}
		if err != nil {
			return nil, arrow.Metadata{}, err
		}
	}
	unread, err := p.source.Sample(ctx, slices.DeleteFunc(slices.Clone(beside), p.remains))
	if err != nil {
		return nil, arrow.Metadata{}, err
	}
	for _, f := range unread {
		if fields, err := p.fieldsOf(f.Parquet, others); err == nil {
			merger.AddUnread(unify.File{Name: f.Name, Fields: fields, Metadata: f.Footer.Schema.Metadata(), Blank: p.blankIn(f.Parquet)}, f.Index == 0)
		}
	}
	fields, metadata := merger.Result()
	for _, name := range slices.Sorted(maps.Keys(others)) {
		fields = append(fields, arrow.Field{Name: name, Type: arrow.Null, Nullable: true})
	}
	return fields, metadata, nil
}

func (p *Plan) remains(file int) bool {
	_, found := slices.BinarySearch(p.remaining, file)
	return found
}

// reachForMerging has a query that will read all of the files take small remote ones whole with their
// footers, as far as an eighth of its memory goes.
func (p *Plan) reachForMerging() func(file int) source.Reach {
	reach := map[int]source.Reach{}
	room := p.MemoryLimit / 8
	if p.loaded == nil {
		p.loaded = make([]*source.Parquet, len(p.source.Files))
	}
	for _, file := range p.remaining {
		f := &p.source.Files[file]
		switch {
		case p.Operation == Describe:
			reach[file] = source.Verified
		case p.readsThrough() && !p.testsStoredPartition() && p.source.Footer(file) == nil && 0 < f.Size && f.Size <= min(fetch.SmallFile, room):
			reach[file] = source.WholeIfSmall
			room -= f.Size
		}
	}
	return func(file int) source.Reach { return reach[file] }
}

// readsThrough reports whether the query is likely to read pages of every file that remains.
func (p *Plan) readsThrough() bool {
	if p.Operation == Describe || p.Operation == Tile || p.Splits != nil || len(p.OrderBy) > 0 && p.Operation != Aggregate {
		return false
	}
	return p.selective() || p.Window.Take == Everything.Take && (p.Columns == nil || len(p.Columns) > 0)
}

// fileLayout is the part of the query's layout that applies to each file of a dataset as it stands.
func (p *Plan) fileLayout() schema.Options {
	layout := p.Layout
	layout.StringViews, layout.Dictionaries, layout.FixedLists = false, nil, nil
	return layout
}

// columnsIn returns a file's mentioned columns, whole. It adds the names of the others to a set, if given one.
func (p *Plan) columnsIn(f *source.Parquet, others map[string]bool) ([]*schema.Node, error) {
	var selectors []string
	if given := p.source.Schema; p.mentioned != nil || given != nil && !p.ByID {
		selectors = []string{}
		for _, name := range f.Footer.Schema.Names() {
			if p.mentions(name) && (given == nil || given.HasField(name)) {
				selectors = append(selectors, name)
			} else if others != nil {
				others[name] = true
			}
		}
	}
	nodes, err := f.Footer.Schema.Select(selectors, p.fileLayout())
	return nodes, errs.InFile(err, f.Name)
}

// fieldsOf is columnsIn, in the form that is merged.
func (p *Plan) fieldsOf(f *source.Parquet, others map[string]bool) ([]arrow.Field, error) {
	nodes, err := p.columnsIn(f, others)
	if err != nil {
		return nil, err
	}
	return mergedForm(f, nodes, p.Layout.Unshred)
}

// mergedForm returns the fields of a file's columns as they are merged. With unshred, variants are whole.
func mergedForm(f *source.Parquet, nodes []*schema.Node, unshred bool) ([]arrow.Field, error) {
	fields := unify.Fields(nodes)
	for i := 0; unshred && i < len(nodes); i++ {
		whole, err := variant.NewPlan(nodes[i])
		if err != nil {
			return nil, errs.InFile(err, f.Name)
		}
		fields[i].Type = whole.Type(fields[i].Type)
	}
	return fields, nil
}
