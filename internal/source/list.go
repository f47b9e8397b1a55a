// Package source makes one table of many files: it finds them, reads Hive partitions from their
// paths, merges their schemas, and conforms each file's arrays to the result.
package source

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/sync/errgroup"

	"github.com/chevron/chevron/internal/base/names"
	"github.com/chevron/chevron/reader/storage"
)

// manyFolders is the count of matching folders from which one recursive listing of their parent
// is likely to be cheaper than a listing of each.
const manyFolders = 32

// IsGlob reports whether a name has wildcards. A web address never has.
func IsGlob(name string) bool { return strings.ContainsAny(name, "*?[{") && !names.IsWeb(name) }

// Expand returns the data files in a folder, or those that a glob matches, sorted by name. A glob that
// matches a folder takes all of it. base is the folder, or the glob's part before any wildcard.
func Expand(ctx context.Context, store storage.Store, name string) (files []storage.Entry, base string, err error) {
	g := globber{ctx, store, make(chan struct{}, manyFolders)}
	base = name
	// A bucket lists a folder that is not there as empty, so the name is tried as it stands first
	// only where that is plausible: brackets and braces do occur in names, and stars hardly ever.
	if !strings.Contains(name, "*") {
		files, err = g.everything(name, func([]string) bool { return true })
	}
	if IsGlob(name) && len(files) == 0 {
		cut := strings.LastIndex(name[:strings.IndexAny(name, "*?[{")], "/") + 1
		base = name[:cut]
		pattern := strings.FieldsFunc(name[cut:], func(r rune) bool { return r == '/' })
		switch {
		case strings.HasSuffix(base, "://"):
			return nil, "", errors.New("a bucket's name cannot have wildcards")
		case slices.ContainsFunc(pattern, func(part string) bool { return !doublestar.ValidatePattern(part) }):
			return nil, "", fmt.Errorf("%w, and as a glob it is malformed", fs.ErrNotExist)
		}
		if files, err = g.match(base, pattern); err == nil && len(files) == 0 {
			err = fmt.Errorf("no file matches: %w", fs.ErrNotExist)
		}
	}
	if err == nil && len(files) == 0 {
		err = fmt.Errorf("no such file, and no data files in a folder of that name: %w", fs.ErrNotExist)
	}
	slices.SortFunc(files, func(a, b storage.Entry) int { return strings.Compare(a.Name, b.Name) })
	return files, base, err
}

type globber struct {
	ctx      context.Context
	store    storage.Store
	listings chan struct{} // bounds those under way
}

// list returns the entries of a folder whose path from it, in parts, is accepted.
func (g globber) list(folder string, recursive bool, accept func(parts []string) bool) ([]storage.Entry, error) {
	g.listings <- struct{}{}
	defer func() { <-g.listings }()
	var entries []storage.Entry
	for e, err := range g.store.List(g.ctx, folder, recursive) {
		if err != nil {
			return nil, err
		}
		// An object of no bytes is a folder's marker, or the empty bucket of a Hive table.
		empty := !e.Folder && e.Size == 0 && e.Version != ""
		if !empty && accept(strings.Split(strings.TrimPrefix(e.Name, names.Join(folder, "")), "/")) {
			entries = append(entries, e)
		}
	}
	return entries, nil
}

func (g globber) everything(folder string, accept func(parts []string) bool) ([]storage.Entry, error) {
	return g.list(folder, true, func(parts []string) bool { return !slices.ContainsFunc(parts, names.Hidden) && accept(parts) })
}

// match returns the files under a folder that a pattern matches.
func (g globber) match(folder string, pattern []string) ([]storage.Entry, error) {
	whole := func(parts []string) bool { return matchesStart(pattern, parts) }
	if len(pattern) == 0 || pattern[0] == "**" {
		return g.everything(folder, whole)
	}
	siblings := 0
	entries, err := g.list(folder, false, func(parts []string) bool {
		siblings++
		return matchesStart(pattern[:1], parts) && (!names.Hidden(parts[0]) || names.Hidden(pattern[0]))
	})
	var folders, files []storage.Entry
	for _, e := range entries {
		if e.Folder {
			folders = append(folders, e)
		} else if len(pattern) == 1 {
			files = append(files, e)
		}
	}
	if len(folders) >= manyFolders && len(folders) > siblings/2 && !slices.ContainsFunc(pattern, names.Hidden) {
		return g.everything(folder, whole)
	}
	found := make([][]storage.Entry, len(folders))
	var group errgroup.Group
	group.SetLimit(manyFolders)
	for i, inner := range folders {
		group.Go(func() (err error) {
			found[i], err = g.match(inner.Name, pattern[1:])
			return err
		})
	}
	err = errors.Join(err, group.Wait())
	return append(files, slices.Concat(found...)...), err
}

// matchesStart reports whether a pattern matches a path, or a folder above it.
func matchesStart(pattern, parts []string) bool {
	glob := strings.Join(pattern, "/")
	for n := len(parts); n > 0; n-- {
		if doublestar.MatchUnvalidated(glob, strings.Join(parts[:n], "/")) {
			return true
		}
	}
	return len(pattern) == 0
}
