package source

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/chevron/chevron/internal/base/errs"
	"github.com/chevron/chevron/internal/base/names"
	"github.com/chevron/chevron/internal/io/fetch"
	"github.com/chevron/chevron/reader/storage"
)

// keptBytes bounds the files that are named one by one and stay open, with what has arrived of them.
const keptBytes = 32 << 20

// keeping is what a file costs to keep open. One on the disk holds a descriptor, of which there are few.
func keeping(name string, o storage.Object) int64 {
	if names.IsDisk(name) {
		return keptBytes / 64
	}
	return max(fetch.Held(o.Size(), o.Local()), 8<<10)
}

// File is a member of a dataset.
type File struct {
	storage.Entry
	// Object is set if the file stays open. A stream does, since it cannot be opened again.
	Object storage.Object
}

// Find returns the files that some names stand for, in the order of the names, and the deepest folder
// that holds all that was named. The caller closes the files that are open.
//
// A remote file that arrives whole but cannot stay open is first shown to arrived, unless that is nil.
// Several calls may run at once.
func Find(ctx context.Context, store storage.Store, given []string, arrived func(File)) (files []File, base string, err error) {
	if len(given) == 0 {
		return nil, "", errors.New("a dataset needs the name of a file, a folder or a glob")
	}
	found, bases := make([][]File, len(given)), make([]string, len(given))
	group, finding := errgroup.WithContext(ctx)
	var kept atomic.Int64
	group.SetLimit(fetch.Parallel)
	for i, name := range given {
		group.Go(func() (err error) {
			found[i], bases[i], err = find(finding, store, name, &kept, arrived)
			return errs.InFile(err, names.Redact(name))
		})
	}
	err = group.Wait()
	if files = slices.Concat(found...); err != nil {
		return nil, "", errors.Join(err, Close(files))
	}
	return files, CommonFolder(bases), nil
}

// Close closes the files that are open.
func Close(files []File) (err error) {
	for _, f := range files {
		if f.Object != nil {
			err = errors.Join(err, f.Object.Close())
		}
	}
	return err
}

func find(ctx context.Context, store storage.Store, name string, kept *atomic.Int64, arrived func(File)) ([]File, string, error) {
	if name == "" {
		return nil, "", errors.New("a file's name is empty")
	}
	// In a bucket, where asking costs a round trip, the name's look decides.
	if names.IsWeb(name) || names.Scheme(name) == "" || !strings.HasSuffix(name, "/") && !strings.Contains(name, "*") {
		o, err := store.Open(ctx, storage.Entry{Name: name})
		switch {
		case err == nil && o.Size() == 0 && names.Scheme(name) != "" && !names.IsWeb(name):
			_ = o.Close() // it stands for a folder
		case err == nil:
			f := File{Entry: storage.Entry{Name: name, Size: o.Size(), Version: o.Version()}}
			if kept.Add(keeping(name, o)) <= keptBytes || o.Version() == "" && o.Local() {
				f.Object = o
			} else {
				if arrived != nil && o.Local() && !names.IsDisk(name) {
					arrived(File{f.Entry, o})
				}
				err = o.Close()
			}
			return []File{f}, FolderOf(name), err
		case names.IsWeb(name) || !errors.Is(err, fs.ErrNotExist) && !strings.ContainsAny(name, "*?"):
			return nil, "", err
		}
	}
	entries, base, err := Expand(ctx, store, name)
	files := make([]File, len(entries))
	for i, e := range entries {
		files[i].Entry = e
	}
	return files, names.Join(base, ""), err
}
