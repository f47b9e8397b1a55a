package source

import (
	"context"
	"sync/atomic"

	"github.com/chevron/chevron/internal/base/names"
	"github.com/chevron/chevron/reader/storage"
)

// Subset returns the source of some of the files, with their partition values and without their footers.
// Files that stay open are still this source's to close.
func (s *Source) Subset(files []int) *Source {
	subset := &Source{Options: s.Options, Files: pick(s.Files, files), footers: make([]atomic.Pointer[Footer], len(files))}
	for _, partition := range s.Partitions {
		partition.Values = pick(partition.Values, files)
		subset.Partitions = append(subset.Partitions, partition)
	}
	if s.Table != nil {
		t, snapshot := *s.Table, *s.Table.Snapshot
		snapshot.Files = pick(snapshot.Files, files)
		t.Snapshot, subset.Table = &snapshot, &t
	}
	return subset
}

func pick[T any](all []T, places []int) []T {
	picked := make([]T, len(places))
	for i, place := range places {
		picked[i] = all[place]
	}
	return picked
}

// RefuseInsideTable returns an error if a path or URL is a folder that a table's writer made inside the table.
// A store that is confined to such a folder could not tell.
func RefuseInsideTable(ctx context.Context, folder string) error {
	l := &lister{ctx: ctx, store: storage.Default(), tables: map[string]TableFormat{}}
	return l.refuseTableAbove(names.Join(folder, ""))
}
