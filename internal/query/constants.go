package query

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/chevron/chevron/internal/base/errs"
	"github.com/chevron/chevron/internal/base/names"
	"github.com/chevron/chevron/internal/format/schema"
	"github.com/chevron/chevron/internal/source"
	"github.com/chevron/chevron/internal/source/unify"
)

// constant is a column that has one value in all of a file's rows: a partition, or the file's name.
//
// A file that stores a partition's column gives its own values, since a path spells them with loss: Iceberg
// writes a space as a plus, and null as a word. Once any file is known to, paths no longer rule files out.
type constant struct {
	source.Partition // its Type is nil until one is found
	fileName         bool
	stored           bool
	marks            arrow.Metadata // of the table's field, such as that of a UUID

	// parsed has a value for each file, and misfits the files whose paths have none of the type.
	parsed  arrow.ArrayData
	misfits map[int]error
}

// values returns the value for each file. They are never a dictionary, whose codes might be too few.
func (c *constant) values() arrow.ArrayData {
	t := c.Type
	if coded, ok := t.(*arrow.DictionaryType); ok {
		t = coded.ValueType
	}
	if c.parsed == nil || !arrow.TypeEqual(c.parsed.DataType(), t) {
		c.parsed, c.misfits = source.ParseValues(c.Values, t, memory.DefaultAllocator)
	}
	return c.parsed
}

// untyped reports whether the column is text only because no path gives it a value.
func (c *constant) untyped() bool {
	return !c.stored && unify.IsText(c.Type) && c.values().NullN() == len(c.Values) && len(c.misfits) == 0
}

// tested is values for a filter, which may compare an untyped column with anything.
func (c *constant) tested() arrow.ArrayData {
	if c.untyped() {
		return array.NewNull(len(c.Values)).Data()
	}
	return c.values()
}

// misfit returns why a file's path gives no value, or nil.
func (c *constant) misfit(file int) error {
	c.values()
	if err := c.misfits[file]; err != nil {
		return fmt.Errorf("%w: the partition column %q: %w", unify.ErrConflict, c.Name, err)
	}
	return nil
}

// listConstants finds those that the query may mean. With fields matched by id, paths give no columns.
func (p *Plan) listConstants() {
	for _, partition := range p.source.Partitions {
		field, given := p.source.Field(partition.Name)
		if given {
			partition.Type = field.Type
		}
		if !p.ByID && p.mentions(partition.Name) && (given || p.source.Schema == nil) {
			p.constants = append(p.constants, &constant{Partition: partition, marks: field.Metadata})
		}
	}
	if p.FileNames == "" || p.constant(p.FileNames) != nil || !p.tests(p.FileNames) {
		return
	}
	c := &constant{Partition: source.Partition{Name: p.FileNames, Type: p.fileNameField().Type}, fileName: true}
	for _, name := range p.source.Names() {
		c.Values = append(c.Values, new(fileName(names.Redact(name))))
	}
	p.constants = append(p.constants, c)
}

func fileName(name string) string { return strings.ToValidUTF8(name, "\uFFFD") }

// constant returns the one of a name, or nil.
func (p *Plan) constant(name string) *constant {
	for _, c := range p.constants {
		if c.Name == name && (!c.fileName || p.added(name)) {
			return c
		}
	}
	return nil
}

// tests reports whether the filter names a top-level column.
func (p *Plan) tests(name string) bool {
	for column := range columnsOf(rootOf(p.Where)) {
		if schema.PathOf(column, func(whole string) bool { return whole == name })[0].Name == name {
			return true
		}
	}
	return false
}

func (p *Plan) testsStoredPartition() bool {
	return slices.ContainsFunc(p.constants, func(c *constant) bool { return c.stored && p.tests(c.Name) })
}

// typeTestedPartitions looks at the listing's first and last files before any is pruned, if the filter tests a partition.
// Unless they store it, it also looks where the paths may mislead, as far as one round of requests goes.
func (p *Plan) typeTestedPartitions(ctx context.Context) error {
	if !slices.ContainsFunc(p.constants, func(c *constant) bool { return p.tests(c.Name) }) {
		return nil
	}
	if err := p.typePartitions(ctx); err != nil {
		return err
	}
	for _, c := range p.constants {
		if c.stored || c.fileName || !unify.IsText(c.Type) {
			continue
		}
		doubtful := c.Doubtful()
		samples, err := p.source.Sample(ctx, doubtful[:min(len(doubtful), source.FilesAhead)])
		if err != nil {
			return err
		}
		if at := slices.IndexFunc(samples, c.storedIn); at >= 0 {
			c.stored, p.witnesses = true, append(p.witnesses, samples[at].Index)
		}
	}
	return nil
}

func (c *constant) storedIn(f source.Lease) bool { return f.Footer.Schema.Has(c.Name) }

// typePartitions learns from the listing's first and last files whether they store each partition, and what
// type their writer noted for it. The other files have no say, or the type would depend on the filter.
func (p *Plan) typePartitions(ctx context.Context) error {
	samples, err := p.source.Sample(ctx, p.ends())
	if err != nil {
		return err
	}
	var written []arrow.Metadata
	for _, f := range samples {
		written = append(written, f.Footer.Schema.Metadata())
	}
	for _, c := range p.constants {
		c.stored = c.stored || slices.ContainsFunc(samples, c.storedIn)
		if c.Type == nil {
			c.Type = c.FindType(written)
		}
	}
	return nil
}

// noteStored marks the constants that are among the files' columns, and reports whether one that has
// pruned files is new among them.
func (p *Plan) noteStored(fields []arrow.Field) (misled bool) {
	for _, c := range p.constants {
		if !c.stored && slices.ContainsFunc(fields, func(f arrow.Field) bool { return f.Name == c.Name }) {
			c.stored = true
			misled = misled || p.pruned > 0
		}
	}
	return misled
}

// withPartitions adds the partitions to the files' columns. One that they store keeps its place and its type.
func (p *Plan) withPartitions(ctx context.Context, fields []arrow.Field) ([]arrow.Field, error) {
	if slices.ContainsFunc(p.constants, func(c *constant) bool { return c.Type == nil }) {
		if err := p.typePartitions(ctx); err != nil {
			return nil, err
		}
	}
	for _, partition := range p.source.Partitions {
		c := p.constant(partition.Name)
		at := slices.IndexFunc(fields, func(f arrow.Field) bool { return f.Name == partition.Name })
		switch {
		case p.ByID || c == nil && at >= 0:
		case c == nil: // it is not mentioned
			fields = append(fields, arrow.Field{Name: partition.Name, Type: arrow.Null, Nullable: true})
		case at < 0:
			fields = append(fields, arrow.Field{Name: c.Name, Type: c.Type, Nullable: true})
			c.values()
			if len(c.misfits) > 0 {
				file := slices.Min(slices.Collect(maps.Keys(c.misfits)))
				return nil, errs.InFile(c.misfit(file), names.Redact(p.source.Files[file].Name))
			}
		case partition.Type != nil || fields[at].Type.ID() == arrow.NULL:
			fields[at] = arrow.Field{Name: c.Name, Type: c.Type, Nullable: true}
		default:
			c.Type, c.marks = fields[at].Type, fields[at].Metadata
		}
	}
	return fields, nil
}

// prune sets the files that remain: those whose constants let a row pass the filter.
func (p *Plan) prune() {
	w := p.newWhere(func(c *constant) bool { return !c.stored })
	p.remaining = slices.DeleteFunc(p.source.All(), func(file int) bool { return !w.mayPass(file) })
	p.pruned = len(p.source.Files) - len(p.remaining)
}

// pruneByStatistics does for a stored partition what its paths could not: it rules out files before they are opened.
func (p *Plan) pruneByStatistics() error {
	if p.NoPruning || !p.testsStoredPartition() {
		return nil
	}
	var remaining []int
	for _, file := range p.remaining {
		if f := p.source.Known(file); f != nil {
			read, err := p.read(f, file)
			if err != nil {
				return err
			}
			if read.RuledOut() {
				p.pruned++
				continue
			}
		}
		remaining = append(remaining, file)
	}
	p.remaining = remaining
	return nil
}
