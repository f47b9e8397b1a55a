package source

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/chevron/chevron/internal/base/errs"
	"github.com/chevron/chevron/internal/base/names"
	"github.com/chevron/chevron/reader/storage"
)

// keyMaterial returns what reads the file in which key tools keep a Parquet file's wrapped keys, or nil
// for a file without a name. It is called, if at all, while the footer is read.
func (o *Options) keyMaterial(ctx context.Context, path string) func() ([]byte, error) {
	if path == "" || path == "-" {
		return nil
	}
	return func() ([]byte, error) {
		end := len(path)
		if query := strings.IndexAny(path, "?#"); query >= 0 && names.IsWeb(path) {
			end = query
		}
		start := strings.LastIndexAny(path[:end], "/"+string(filepath.Separator)) + 1
		base := "_KEY_MATERIAL_FOR_" + path[start:end] + ".json"
		text, err := o.readWhole(ctx, path[:start]+base+path[end:])
		if err != nil {
			return nil, fmt.Errorf("%s: %w", base, err)
		}
		return text, nil
	}
}

func (o *Options) readWhole(ctx context.Context, name string) ([]byte, error) {
	object, err := o.Store.Open(ctx, storage.Entry{Name: name})
	if err != nil {
		return nil, err
	}
	defer object.Close()
	if object.Size() > o.Limits.FooterBytes {
		return nil, errs.Limit("it has %d bytes, and Limits.FooterBytes is %d", object.Size(), o.Limits.FooterBytes)
	}
	text := make([]byte, object.Size())
	return text, object.ReadAt(ctx, text, 0)
}
