package reader

import (
	"context"
	"fmt"
	"iter"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/chevron/chevron/internal/arrays/take"
	"github.com/chevron/chevron/internal/base/pool"
	"github.com/chevron/chevron/internal/format/schema"
	"github.com/chevron/chevron/internal/query/plan"
)

// KeysAsStruct returns each top-level map whose keys [Columns] chooses as a struct, with a field for
// each key in the order asked: m[7] and m[2] give m the fields "7" and "2". A field is null where
// the map lacks its key, and the struct is null where the map is.
func KeysAsStruct() ScanOption { return func(c *scanConfig) { c.keysAsStruct = true } }

// chosenKeys returns the keys that the selectors choose from each column. A column that one of them
// takes with all its keys has none.
func chosenKeys(selectors []string, s *arrow.Schema) (map[string][]any, error) {
	chosen, seen, whole := map[string][]any{}, map[[2]any]bool{}, map[string]bool{}
	for _, selector := range selectors {
		path, err := schema.ParseSelector(selector, s.HasField)
		if err != nil {
			return nil, err
		}
		name := path[0].Name
		if len(path) == 1 || path[1].Key == nil || whole[name] {
			whole[name], chosen[name] = true, nil
		} else if key := path[1].Key; !seen[[2]any{name, key}] {
			seen[[2]any{name, key}], chosen[name] = true, append(chosen[name], key)
		}
	}
	return chosen, nil
}

// spreadKeys applies KeysAsStruct to a query.
func (q *query) spreadKeys(selectors []string) error {
	chosen, err := chosenKeys(selectors, q.schema)
	if err != nil {
		return err
	}
	fields, keys := q.schema.Fields(), make([][]any, q.schema.NumFields())
	for i, field := range fields {
		m, ok := field.Type.(*arrow.MapType)
		if !ok || chosen[field.Name] == nil {
			continue
		}
		keys[i] = chosen[field.Name]
		parts := make([]arrow.Field, len(keys[i]))
		for k, key := range keys[i] {
			parts[k] = m.ItemField()
			parts[k].Name, parts[k].Nullable = fmt.Sprint(key), true
		}
		fields[i].Type = arrow.StructOf(parts...)
	}
	spread := func(b plan.Batch, mem *pool.Pool) plan.Batch {
		b.Columns = slices.Clone(b.Columns)
		for i, maps := range b.Columns {
			if keys[i] != nil {
				b.Columns[i] = take.Fields(maps, keys[i], fields[i].Type.(*arrow.StructType), mem)
				maps.Release()
			}
		}
		return b
	}
	files := q.files
	q.schema, q.files = arrow.NewSchema(fields, new(q.schema.Metadata())), func(ctx context.Context) iter.Seq2[*plan.File, error] {
		return func(yield func(*plan.File, error) bool) {
			files(ctx)(func(f *plan.File, err error) bool {
				if err == nil {
					thenApply(f, spread)
				}
				return yield(f, err)
			})
		}
	}
	return nil
}

// thenApply adds a last step to a file's Finish.
func thenApply(f *plan.File, step func(plan.Batch, *pool.Pool) plan.Batch) {
	before := f.Finish
	f.Finish = func(b plan.Batch, mem *pool.Pool, emit func(plan.Batch) error) error {
		last := func(b plan.Batch) error { return emit(step(b, mem)) }
		if before == nil {
			return last(b)
		}
		return before(b, mem, last)
	}
}
