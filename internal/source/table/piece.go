package table

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/chevron/chevron/internal/base/errs"
)

// Piece is all that the rows of one of a table's files depend on. Another process reads them from it without
// the table's metadata, and without the format's package. Both parts are JSON.
type Piece struct {
	// Snapshot is the table's version and schema. All of its pieces share this one string.
	Snapshot string `json:"snapshot"`
	// File is the file's size, partition values and deletes.
	File string `json:"file"`
}

// pieceFormat changes when a piece gains something that an older reader must not ignore.
const pieceFormat = 1

type snapshotPart struct {
	Piece int `json:"piece"`
	*Snapshot
}

// Pieces returns a function that makes the piece of a file.
func (s *Snapshot) Pieces() func(file int) Piece {
	text, _ := json.Marshal(snapshotPart{pieceFormat, s}) // plain data
	shared := string(text)
	return func(file int) Piece {
		f := s.Files[file]
		if f.Deletes != nil {
			deletes := *f.Deletes
			deletes.Equalities = make([]*Equality, len(f.Deletes.Equalities))
			for i, e := range f.Deletes.Equalities {
				deletes.Equalities[i] = e.After(deletes.Sequence)
			}
			f.Deletes = &deletes
		}
		text, _ := json.Marshal(f)
		return Piece{Snapshot: shared, File: string(text)}
	}
}

// Find returns which of the snapshot's files a piece is of, if it is exactly what pieces makes of that file.
func (s *Snapshot) Find(p Piece, pieces func(int) Piece) (int, bool) {
	var part struct{ Place int }
	if err := json.Unmarshal([]byte(p.File), &part); err != nil {
		return 0, false
	}
	file, found := slices.BinarySearchFunc(s.Files, File{Place: part.Place}, byPlace)
	return file, found && pieces(file) == p
}

func byPlace(a, b File) int { return cmp.Compare(a.Place, b.Place) }

// Assemble returns the snapshot of just the files of some pieces, and which of them each piece is of.
func Assemble(pieces []Piece) (*Snapshot, []int, error) {
	head := snapshotPart{Snapshot: &Snapshot{}}
	if err := json.Unmarshal([]byte(pieces[0].Snapshot), &head); err != nil {
		return nil, nil, fmt.Errorf("the split's table is damaged: %w", err)
	}
	if head.Piece != pieceFormat {
		return nil, nil, errs.Unsupported("the split's table is in format %d, and this release reads format %d", head.Piece, pieceFormat)
	}
	parts := make([]File, len(pieces))
	for i, p := range pieces {
		if p.Snapshot != pieces[0].Snapshot {
			return nil, nil, errors.New("the splits are not all of one snapshot of one table")
		}
		if err := json.Unmarshal([]byte(p.File), &parts[i]); err != nil {
			return nil, nil, fmt.Errorf("the split's table is damaged: %w", err)
		}
		if !parts[i].Deletes.complete() {
			return nil, nil, errors.New("the split's table is damaged: a delete is incomplete")
		}
	}
	head.Files = slices.CompactFunc(slices.SortedFunc(slices.Values(parts), byPlace), func(a, b File) bool { return a.Place == b.Place })
	places := make([]int, len(parts))
	for i, part := range parts {
		places[i], _ = slices.BinarySearchFunc(head.Files, part, byPlace)
	}
	return head.Snapshot, places, nil
}

func (d *Deletes) complete() bool {
	return d == nil || !slices.Contains(d.Own, nil) && !slices.Contains(d.Shared, nil) &&
		!slices.ContainsFunc(d.Equalities, func(e *Equality) bool { return e == nil || len(e.Key.Fields) == 0 })
}
