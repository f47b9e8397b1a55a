package unify

import (
	"errors"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/chevron/chevron/internal/format/schema"
)

// Merger merges the schemas of one file after another. Their fields come from [Fields].
type Merger struct {
	Matching

	fields   []arrow.Field
	origins  [][]origin // for each of fields, the files that changed it
	metadata arrow.Metadata
	first    string // the first file
	started  bool
}

type origin struct {
	file  string
	field arrow.Field
}

// Add merges one file's columns. Those that are new go last.
func (m *Merger) Add(file string, fields []arrow.Field, metadata arrow.Metadata) error {
	taken := make([]bool, len(fields))
	for i, at := range m.Pair(m.fields, fields) {
		if at < 0 {
			m.fields[i].Nullable = true
			continue
		}
		taken[at] = true
		if same(m.fields[i], fields[at]) {
			continue
		}
		merged, err := m.merge(m.fields[i], fields[at])
		if err != nil {
			return m.conflict(m.origins[i], origin{file, fields[at]}, err)
		}
		if !same(merged, m.fields[i]) {
			m.fields[i], m.origins[i] = merged, append(m.origins[i], origin{file, fields[at]})
		}
	}
	for at, f := range fields {
		if !taken[at] {
			m.origins = append(m.origins, []origin{{file, f}})
			f.Nullable = f.Nullable || m.started
			m.fields = append(m.fields, f)
		}
	}
	if !m.started {
		m.metadata, m.first, m.started = metadata, file, true
		return nil
	}
	var err error
	if m.metadata, err = mergeDescriptions(m.metadata, metadata, fields); err != nil {
		return fmt.Errorf("%w: %s and %s: %w", ErrConflict, m.first, file, err)
	}
	return nil
}

// AddUnread merges the columns of a file that no row will come from, and so cannot fail: where they
// conflict, those of the other files stand. With before, its columns go first.
func (m *Merger) AddUnread(file string, fields []arrow.Field, metadata arrow.Metadata, before bool) {
	fields = slices.Clone(fields)
	for i, at := range m.Pair(m.fields, fields) {
		if at < 0 {
			continue
		}
		if _, err := m.merge(m.fields[i], fields[at]); err != nil {
			fields[at], metadata = m.fields[i], m.metadata
		}
	}
	if _, err := mergeDescriptions(m.metadata, metadata, fields); err != nil {
		metadata = m.metadata
	}
	if before && m.started {
		later := *m
		*m = Merger{Matching: m.Matching}
		_ = m.Add(file, fields, metadata) // the first
		file, fields, metadata = later.first, later.fields, later.metadata
	}
	_ = m.Add(file, fields, metadata) // what conflicts has been replaced
}

// Result returns the merged columns and metadata.
func (m *Merger) Result() ([]arrow.Field, arrow.Metadata) {
	fields := make([]arrow.Field, len(m.fields))
	for i, f := range m.fields {
		fields[i] = withoutInt96Marks(f)
	}
	return fields, m.metadata
}

var errTypes = errors.New("no type holds both")

// conflict names the first earlier file that cannot be merged with the new one.
func (m *Merger) conflict(earlier []origin, now origin, why error) error {
	other := earlier[len(earlier)-1]
	for _, o := range slices.Backward(earlier) {
		if _, err := m.merge(o.field, now.field); err != nil {
			other, why = o, err
		}
	}
	if !errors.Is(why, errTypes) {
		return fmt.Errorf("%w: column %q in %s and in %s: %w", ErrConflict, now.field.Name, other.file, now.file, why)
	}
	return fmt.Errorf("%w: column %q is %s in %s, and %s in %s", ErrConflict, now.field.Name, other.field.Type, other.file, now.field.Type, now.file)
}

// merge keeps the first field's name.
func (m Matching) merge(a, b arrow.Field) (merged arrow.Field, err error) {
	merged = arrow.Field{Name: a.Name, Nullable: a.Nullable || b.Nullable}
	if merged.Metadata, err = mergeAnnotations(a, b); err != nil {
		return merged, err
	}
	fields, others, places, nested := m.children(a.Type, b.Type)
	if !nested {
		if merged.Type = widen(withZoneOf(a, b), withZoneOf(b, a)); merged.Type == nil {
			return merged, errTypes
		}
		return withoutLostOrder(merged, a, b), nil
	}
	taken := make([]bool, len(others))
	for i, at := range places {
		if at < 0 {
			fields[i].Nullable = true
			continue
		}
		taken[at] = true
		if fields[i], err = m.merge(fields[i], others[at]); err != nil {
			return merged, err
		}
	}
	for at, f := range others {
		if !taken[at] {
			f.Nullable = true
			fields = append(fields, f)
		}
	}
	merged.Type = withChildren(sharedFlavour(a.Type, b.Type), fields)
	return merged, nil
}

// withChildren undoes children.
func withChildren(model arrow.DataType, fields []arrow.Field) arrow.DataType {
	if model.ID() == arrow.MAP {
		fields = []arrow.Field{{Type: arrow.StructOf(fields...)}}
	}
	return schema.WithFields(model, fields)
}

// sharedFlavour returns a model for two nested types of one kind.
func sharedFlavour(a, b arrow.DataType) arrow.DataType {
	switch x := a.(type) {
	case *arrow.MapType:
		if !x.KeysSorted {
			return a
		}
		return b
	case *arrow.FixedSizeListType:
		if y, ok := b.(*arrow.FixedSizeListType); ok && x.Len() == y.Len() {
			return a
		}
	default:
		if a.ID() == b.ID() {
			return a
		}
	}
	return arrow.ListOf(arrow.Null)
}
