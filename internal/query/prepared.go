package query

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/chevron/chevron/internal/base/names"
	"github.com/chevron/chevron/internal/source"
)

// Prepared is a scan that has been bound to all of a source once, so that it can be bound to a few of its
// splits at the cost of those alone. It is immutable.
type Prepared struct {
	Schema *arrow.Schema

	query  Query
	source *source.Source
	places map[string]int // of the files, by name; nil if the table is one file as it stands
}

// settled is all that a plan learns from files other than the one that it is reading.
type settled struct {
	fields    []arrow.Field
	metadata  arrow.Metadata
	constants map[string]constant // with only their types and marks, and whether they are stored
}

// Prepare binds a scan to a source. The result holds none of the source's footers.
func Prepare(ctx context.Context, s *source.Source, q Query) (*Prepared, error) {
	if q.Window != Everything || len(q.OrderBy) > 0 || q.Splits != nil || q.FixedLists {
		return nil, errors.New("Limit, Offset, OrderBy, InSplit and FixedLists do not apply to Prepare: each would mean something else in each split") //nolint:staticcheck // they are names
	}
	p, err := Bind(ctx, s, q)
	if err != nil {
		return nil, err
	}
	prepared := &Prepared{Schema: p.Schema, query: q, source: s}
	prepared.query.Operation = Scan
	if p.file != nil {
		return prepared, nil
	}
	if s.Table == nil { // whose own schema settles all
		prepared.query.settled = &settled{fields: p.fields, metadata: p.metadata, constants: map[string]constant{}}
		for _, c := range p.constants {
			prepared.query.settled.constants[c.Name] = constant{Partition: source.Partition{Type: c.Type}, stored: c.stored, marks: c.marks}
		}
	}
	prepared.source, prepared.places = s.Subset(s.All()), map[string]int{}
	for file, name := range slices.Backward(s.Names()) {
		prepared.places[name] = file
	}
	return prepared, nil
}

// Narrow returns the source of just the files of some splits, and the query for their rows.
func (p *Prepared) Narrow(splits []Split) (*source.Source, Query, error) {
	q := p.query
	q.Splits = splits
	if len(splits) == 0 {
		return nil, q, errors.New("a prepared scan needs a split")
	}
	if p.places == nil || slices.ContainsFunc(splits, ofTable) { // a table's splits find their own files
		return p.source, q, nil
	}
	files := map[int]bool{}
	for _, s := range splits {
		file, ok := p.places[s.Path]
		if !ok {
			return nil, q, fmt.Errorf("the split's file %q is not in the dataset: %w", names.Redact(s.Path), fs.ErrNotExist)
		}
		files[file] = true
	}
	return p.source.Subset(slices.Sorted(maps.Keys(files))), q, nil
}

// Bytes estimates the memory that it holds.
func (p *Prepared) Bytes() int64 {
	const perFile, perPartitionValue, perField, perTableFile = 250, 50, 500, 500
	total := perField * p.Schema.NumFields()
	for _, f := range p.source.Files {
		total += perFile + len(f.Name) + perPartitionValue*len(p.source.Partitions)
	}
	if p.source.Table != nil {
		total += perTableFile * len(p.source.Files)
	}
	return int64(total)
}

// resolveSettled is resolveTable for a query that Prepare has bound before.
func (p *Plan) resolveSettled() error {
	p.findMentioned()
	p.listConstants()
	for _, c := range p.constants {
		known := p.settled.constants[c.Name]
		c.Type, c.stored, c.marks = known.Type, known.stored, known.marks
	}
	p.setTable(p.settled.fields, p.settled.metadata)
	p.prune()
	return p.resolveNames()
}
