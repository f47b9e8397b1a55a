package query

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/chevron/chevron/internal/base/names"
	"github.com/chevron/chevron/internal/source"
	"github.com/chevron/chevron/internal/source/table"
)

func ofTable(s Split) bool { return s.Table != table.Piece{} }

// followPieces binds a query that has a table's splits to the snapshot that they were cut from, whatever the
// source is: one of their files, or their table at any version.
func (p *Plan) followPieces() error {
	if p.source.IsFile() {
		return errors.New("the split is of a Delta or Iceberg table, whose deletes and partitions a File cannot apply: open its path with OpenDataset")
	}
	pieces := make([]table.Piece, len(p.Splits))
	for i, s := range p.Splits {
		if !ofTable(s) {
			return errors.New("some of the splits are of a table, and some are not")
		}
		pieces[i] = s.Table
	}
	places := p.narrowToOwn(pieces)
	if places == nil {
		snapshot, assembled, err := table.Assemble(pieces)
		if err != nil {
			return err
		}
		places = assembled
		if p.source.Table != nil {
			err = p.adoptForTable(snapshot)
		} else {
			err = p.adoptForFiles(snapshot)
		}
		if err != nil {
			return err
		}
	}
	p.splitsOf = map[int][]Split{}
	for i, s := range p.Splits {
		if p.source.Files[places[i]].Name != s.Path {
			return fmt.Errorf("the split's path %q is not that of its table's file", names.Redact(s.Path))
		}
		p.splitsOf[places[i]] = append(p.splitsOf[places[i]], s)
	}
	return nil
}

// narrowToOwn keeps only the files of some pieces, and returns those, if the source would make exactly these
// pieces. The deletes that it has loaded then serve the splits too. Otherwise it returns nil.
func (p *Plan) narrowToOwn(pieces []table.Piece) []int {
	t := p.source.Table
	if t == nil {
		return nil
	}
	files, own := make([]int, len(pieces)), t.Pieces()
	for i, piece := range pieces {
		var same bool
		if files[i], same = t.Find(piece, own); !same {
			return nil
		}
	}
	kept := slices.Compact(slices.Sorted(slices.Values(files)))
	p.source = p.source.Subset(kept)
	for i, file := range files {
		files[i], _ = slices.BinarySearch(kept, file)
	}
	return files
}

func (p *Plan) adoptForTable(snapshot *table.Snapshot) (err error) {
	if strings.TrimSuffix(snapshot.Root, "/") != strings.TrimSuffix(p.source.Table.Root, "/") {
		return fmt.Errorf("the split is of another table, %s: %w", names.Redact(snapshot.Root), fs.ErrNotExist)
	}
	o := p.source.Options
	o.Schema = p.source.Table.Chosen
	p.source, err = source.OfSnapshot(snapshot, o)
	return err
}

func (p *Plan) adoptForFiles(snapshot *table.Snapshot) (err error) {
	have := slices.Sorted(slices.Values(p.source.Names()))
	for _, f := range snapshot.Files {
		if _, found := slices.BinarySearch(have, f.Path); !found {
			return fmt.Errorf("the split's file %q is not in the dataset: %w", names.Redact(f.Path), fs.ErrNotExist)
		}
	}
	p.source, err = source.OfSnapshot(snapshot, p.source.Options)
	return err
}

// tileTable is Tile for a table. A file that fits in one split is not opened.
func (p *Plan) tileTable(ctx context.Context, targetBytes int64) ([]Split, error) {
	t := p.source.Table
	small := func(file int) bool {
		return p.Splits == nil && 0 < t.Files[file].Size && t.Files[file].Size <= targetBytes
	}
	all, pieceOf := p.remaining, t.Pieces()
	splits := make([]Split, 0, len(all))
	addSmallBefore := func(end int) {
		for ; len(all) > 0 && all[0] < end; all = all[1:] {
			if f := &t.Files[all[0]]; small(all[0]) && f.Rows != 0 {
				splits = append(splits, Split{Path: f.Path, Length: f.Size, Table: pieceOf(all[0])})
			}
		}
	}
	large := slices.DeleteFunc(slices.Clone(all), small)
	for f, err := range p.source.Each(ctx, p.ahead(large, func(int) source.Reach { return source.FooterOnly })) {
		if err != nil {
			return nil, err
		}
		f.Done()
		r, err := p.read(f.Parquet, f.Index)
		if err == nil {
			err = p.restrict(r, f.Parquet)
		}
		if err != nil {
			return nil, err
		}
		addSmallBefore(f.Index)
		piece := pieceOf(f.Index)
		for _, tile := range r.Tile(targetBytes, !p.NoPruning) {
			splits = append(splits, Split{Path: f.Path, Offset: tile.Offset, Length: tile.Length, Table: piece})
		}
	}
	addSmallBefore(len(t.Files))
	return splits, nil
}
