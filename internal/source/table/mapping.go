package table

import (
	"errors"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/chevron/chevron/internal/base/errs"
	"github.com/chevron/chevron/internal/format/schema"
)

// Mapping finds a table's fields in its files. It works on the fields of Schema.Arrow, and on any
// selection from them.
type Mapping struct {
	match Match
	byID  map[int32]*Field
	named bool // whether any field has a stored name
}

// NewMapping returns the mapping of a schema.
func NewMapping(s Schema) *Mapping {
	m := &Mapping{match: s.Match, byID: s.Identified()}
	for _, f := range m.byID {
		m.named = m.named || len(f.Stored) > 0
	}
	return m
}

func (m *Mapping) field(f arrow.Field) *Field {
	if id, ok := schema.FieldID(f); ok {
		return m.byID[id]
	}
	return nil
}

// Pair returns, for each of the table's fields, its place among a file's fields, or -1.
func (m *Mapping) Pair(want, have []arrow.Field) []int {
	byName, byID := make(map[string]int, len(have)), map[int32]int{}
	for at, f := range slices.Backward(have) {
		if id, ok := schema.FieldID(f); ok && m.match == ByID {
			byID[id] = at
		} else {
			byName[f.Name] = at
		}
	}
	places := make([]int, len(want))
	for i, f := range want {
		own := m.field(f)
		if own == nil { // the table maps no names, or this is a part of a variant
			places[i] = placeByName(f.Name, byName, have)
			continue
		}
		at, found := byID[*own.ID]
		for _, name := range own.Stored {
			if !found {
				at, found = byName[name]
			}
		}
		if places[i] = -1; found {
			places[i] = at
		}
	}
	return places
}

func placeByName(name string, byName map[string]int, have []arrow.Field) int {
	if at, ok := byName[name]; ok {
		return at
	}
	return slices.IndexFunc(have, func(f arrow.Field) bool { return strings.EqualFold(f.Name, name) })
}

// Check returns why a file with these columns cannot be one of the table's, or nil.
func (m *Mapping) Check(want, have []arrow.Field) error {
	identified := slices.ContainsFunc(have, func(f arrow.Field) bool {
		_, ok := schema.FieldID(f)
		return ok
	})
	if m.match == ByID && !m.named && !identified && len(have) > 0 { // it would read as rows of nulls
		return errors.New("the file has no field ids, and the table has no name mapping for such files")
	}
	for i, at := range m.Pair(want, have) {
		if own := m.field(want[i]); at < 0 && own != nil && own.Present {
			return errs.Corrupt("the delete file lacks the key %q", own.Name)
		}
	}
	return nil
}

// Default returns a field's value in files that lack it.
func (m *Mapping) Default(f arrow.Field) *Value {
	if own := m.field(f); own != nil {
		return own.Default
	}
	return nil
}
