package unify

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/chevron/chevron/internal/format/schema"
)

// View is how one file's columns stand to the dataset's.
type View struct {
	Matching
	want, have []arrow.Field
	places     []int
	byName     map[string]int // the first of want with each name
}

// NewView pairs off the columns that a scan mentions, and checks their types. A blank column
// whose type does not fit counts as absent.
func NewView(m Matching, want, have []arrow.Field, blank Blank) (*View, error) {
	v := &View{m, want, have, m.Pair(want, have), make(map[string]int, len(want))}
	for i, at := range slices.Backward(v.places) {
		v.byName[want[i].Name] = i
		if at < 0 {
			continue
		}
		if err := m.Check(want[i], have[at]); err != nil {
			if !blank.is(have[at].Name) {
				return nil, err
			}
			v.places[i] = -1
		}
	}
	return v, nil
}

// Locate follows a path of the dataset as far as the file has it. It returns that much in the file's
// names, and both types at its end.
func (v *View) Locate(path schema.Path) (own schema.Path, want, have arrow.DataType) {
	top, ok := v.byName[path[0].Name]
	if !ok || v.places[top] < 0 {
		return nil, nil, nil
	}
	own, want, have = schema.Path{{Name: v.have[v.places[top]].Name}}, v.want[top].Type, v.have[v.places[top]].Type
	for len(own) < len(path) {
		step := path[len(own)]
		wanted, had, places, nested := v.children(want, have)
		i := len(wanted) - 1 // a list's element, or a map's value
		if want.ID() == arrow.STRUCT {
			i = slices.IndexFunc(wanted, func(f arrow.Field) bool { return f.Name == step.Name })
		}
		switch {
		case !nested || i < 0 || places[i] < 0:
			return own, want, have
		case want.ID() == arrow.STRUCT:
			own = append(own, schema.Step{Name: had[places[i]].Name})
		case step.Key != nil:
			own = append(own, step)
		}
		want, have = wanted[i].Type, had[places[i]].Type
	}
	return own, want, have
}

// Paths returns what to read of the file for some paths of the dataset. For a field that the file lacks,
// that is the struct around it, whose nulls are needed, unless another path passes through that.
func (v *View) Paths(paths []schema.Path) (own []schema.Path) {
	var partial []schema.Path
	for _, path := range paths {
		if found, _, _ := v.Locate(path); len(found) == len(path) {
			own = append(own, found)
		} else if len(found) > 0 {
			partial = append(partial, found)
		}
	}
	slices.SortStableFunc(partial, func(a, b schema.Path) int { return len(b) - len(a) })
	for _, p := range partial {
		if !slices.ContainsFunc(own, func(o schema.Path) bool { return len(o) >= len(p) && slices.Equal(o[:len(p)], p) }) {
			own = append(own, p)
		}
	}
	return own
}
