package packed

import (
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/chevron/chevron/hybrid"
	"github.com/chevron/chevron/internal/base/errs"
	"github.com/chevron/chevron/internal/format/schema"
)

// FindMap returns the position and type of a top-level column that can be folded.
func FindMap(s *arrow.Schema, name string) (int, *arrow.MapType, error) {
	found := s.FieldIndices(name)
	if len(found) > 1 {
		return 0, nil, fmt.Errorf("several columns are named %q", name)
	}
	if len(found) == 0 {
		var maps []string
		for _, field := range s.Fields() {
			if field.Type.ID() == arrow.MAP {
				maps = append(maps, field.Name)
			}
		}
		if maps == nil {
			return 0, nil, fmt.Errorf("unknown column %q; the table has no top-level map", name)
		}
		return 0, nil, fmt.Errorf("unknown column %q; did you mean %q?", name, schema.Nearest(name, maps))
	}
	t, ok := s.Field(found[0]).Type.(*arrow.MapType)
	if !ok {
		return 0, nil, fmt.Errorf("column %q is not a map: its type is %s", name, s.Field(found[0]).Type)
	}
	_, err := hybrid.IntKey(0).As(t.KeyType())
	return found[0], t, errs.InColumn(err, name)
}
