//go:build cgo

package main

import (
	"bytes"
	"context"
	"errors"

	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/chevron/chevron/internal/source"
	"github.com/chevron/chevron/reader"
	"github.com/chevron/chevron/reader/storage"
)

// cut is the answer of chevron_splits.
type cut struct {
	Common layout `json:"common"`
	Parts  []part `json:"parts"`
}

type part struct {
	Path  string       `json:"path"` // empty, to replace the request's
	Paths []string     `json:"paths"`
	Split reader.Split `json:"split"`
}

func (r *request) splits(ctx context.Context, targetBytes int64) (*cut, error) {
	if r.Limit != nil || r.Offset != 0 {
		return nil, requestError{errors.New("a scan with a limit or an offset cannot be split: they count from its first row")}
	}
	if flightURL.MatchString(r.Paths[0]) {
		return nil, requestError{errors.New("a Flight scan cannot be split")}
	}
	d, options, err := r.dataset(ctx)
	if err != nil {
		return nil, err
	}
	defer d.Close()
	splits, err := d.Splits(ctx, targetBytes, options...)
	if err != nil {
		return nil, requestError{err}
	}
	c := &cut{Common: r.layout, Parts: []part{}}
	if len(d.Files()) > 1 {
		if c.Common, err = r.learnLayout(ctx, d); err != nil {
			return nil, err
		}
	}
	for _, split := range splits {
		p := part{Paths: r.Paths, Split: split}
		if c.Common.Schema != nil && c.Common.PartitionBase != nil {
			p.Paths = []string{split.Path}
		}
		c.Parts = append(c.Parts, p)
	}
	return c, nil
}

// learnLayout returns what lets a part be read from its file alone. Without it, each part would list the
// dataset and read every footer.
func (r *request) learnLayout(ctx context.Context, d *reader.Dataset) (layout, error) {
	l := r.layout
	whole := request{Where: r.Where, Int96Unit: r.Int96Unit, Unshred: r.Unshred, StringsAsBinary: r.StringsAsBinary}
	options, err := whole.scanOptions()
	if err != nil {
		return l, err
	}
	schema, err := d.Schema(ctx, options...)
	if errors.Is(err, reader.ErrConflict) || errors.Is(err, reader.ErrUnsupported) {
		return l, nil // in a column that the scan does not read
	} else if err != nil {
		return l, err
	}
	var stream bytes.Buffer
	if err := ipc.NewWriter(&stream, ipc.WithSchema(schema)).Close(); err != nil {
		return l, err
	}
	if l.Schema = stream.Bytes(); l.PartitionBase != nil {
		return l, nil
	}
	found, err := source.Find(ctx, storage.Default(), r.Paths, nil)
	l.PartitionBase = &found.Base
	return l, errors.Join(err, source.Close(found.Files))
}
