package reader

import (
	"context"
	"errors"
	"fmt"

	"github.com/chevron/chevron/internal/query/plan"
	"github.com/chevron/chevron/reader/storage"
)

// Split is a part of a file: the row groups that begin in a range of its bytes. Any ranges that tile
// a file cover each of its rows once, so an engine may also make splits without reading the footer.
// A Split is plain data, to be sent to another process as JSON and scanned there with [InSplit].
type Split struct {
	// Path is the file's name as it was opened or listed, with the query of a signed URL.
	Path string `json:"path"`
	// Version, unless empty, is the only version of the file that may be scanned.
	Version string `json:"version,omitempty"`
	Offset  int64  `json:"offset"`
	Length  int64  `json:"length"`
}

// InSplit scans only the rows of a split. A dataset must have the split's file, and keeps its schema.
func InSplit(s Split) ScanOption {
	return func(c *scanConfig) {
		if c.split = &s; s.Offset < 0 || s.Length < 0 {
			c.err = errors.Join(c.err, fmt.Errorf("InSplit: the offset %d and the length %d must not be negative", s.Offset, s.Length))
		}
	}
}

// Splits cuts the file, in order, into runs of row groups that take about targetBytes each, or into single
// row groups for 0. Given a filter, it leaves out row groups that statistics rule out, where they would
// begin or end a split.
func (f *File) Splits(ctx context.Context, targetBytes int64, options ...ScanOption) ([]Split, error) {
	return splitsOf(ctx, f, targetBytes, options)
}

// Splits is [File.Splits] for each file that the filter's tests of partitions leave.
func (d *Dataset) Splits(ctx context.Context, targetBytes int64, options ...ScanOption) ([]Split, error) {
	return splitsOf(ctx, d, targetBytes, options)
}

func splitsOf(ctx context.Context, t table, targetBytes int64, options []ScanOption) (splits []Split, err error) {
	q, c, err := outline(ctx, t, append(options[:len(options):len(options)], func(c *scanConfig) { c.window, c.fixedLists = everything, false }))
	if err != nil {
		return nil, err
	}
	for p, err := range q.files(ctx) {
		if err != nil {
			return nil, err
		}
		for _, r := range p.Tile(targetBytes, !c.noPruning) {
			splits = append(splits, Split{Path: p.Path, Version: p.Object.Version(), Offset: r.Offset, Length: r.Length})
		}
		if p.Done != nil {
			p.Done()
		}
	}
	return splits, nil
}

// restrict narrows a planned file to the config's split, and to the rows to keep or drop.
func (f *File) restrict(p *plan.File, c *scanConfig) error {
	if s := c.split; s != nil {
		if s.Version != "" && f.version != "" && s.Version != f.version {
			return fmt.Errorf("the split is of another version: %w", storage.ErrChanged)
		}
		p.Rows = plan.Within(f.footer, s.Offset, s.Length)
	}
	for _, choice := range c.choices {
		positions, err := choice.positions(f.path)
		if err == nil {
			err = p.Choose(positions, choice.keep)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
