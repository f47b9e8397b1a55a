package iceberg

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/chevron/chevron/internal/base/names"
	"github.com/chevron/chevron/internal/source/table"
	"github.com/chevron/chevron/reader/storage"
)

var (
	metadataSuffix = regexp.MustCompile(`(\.gz)?\.metadata\.json(\.gz)?$`)
	// A file named vN is a commit, since taking that name is how its writer commits. One named NNNNN-uuid
	// is only an attempt, until a catalog points to it.
	committedStem = regexp.MustCompile(`^v(\d{1,18})$`)
	attemptStem   = regexp.MustCompile(`^(\d{1,18})-`)
)

func isMetadataFile(name string) bool { return metadataSuffix.MatchString(name) }

func numberIn(pattern *regexp.Regexp, stem string) int64 {
	match := pattern.FindStringSubmatch(stem)
	if match == nil {
		return -1
	}
	n, _ := strconv.ParseInt(match[1], 10, 64) // the pattern bounds it
	return n
}

// currentMetadata finds the metadata file of a table's last commit.
func currentMetadata(ctx context.Context, r table.Reader, root string) (storage.Entry, error) {
	byStem, committed := map[string]storage.Entry{}, map[int64]storage.Entry{}
	hint := ""
	for e, err := range r.Store.List(ctx, names.Join(root, "metadata/"), false) {
		if err != nil {
			return e, err
		}
		base := e.Name[strings.LastIndex(e.Name, "/")+1:]
		if base == "version-hint.text" {
			text, err := r.Bytes(ctx, storage.Entry{Name: e.Name}) // a writer may have replaced it since
			if err != nil {
				return e, err
			}
			hint = metadataSuffix.ReplaceAllString(strings.TrimSpace(string(text)), "")
		} else if stem := metadataSuffix.ReplaceAllString(base, ""); stem != base {
			byStem[stem] = e
			committed[numberIn(committedStem, stem)] = e
		}
	}
	delete(committed, -1)
	version := numberIn(committedStem, "v"+strings.TrimPrefix(hint, "v"))
	if _, listed := committed[version]; !listed {
		if e, ok := hinted(byStem, hint, version); ok {
			return e, nil
		}
		if len(committed) == 0 {
			return storage.Entry{}, undecided(byStem)
		}
		version = slices.Max(slices.Collect(maps.Keys(committed))) // the hint is absent, half written or outdated
	}
	for committed[version+1].Name != "" {
		version++
	}
	return committed[version], nil
}

// hinted returns the file that a hint names, or the only attempt that has its number.
func hinted(byStem map[string]storage.Entry, hint string, number int64) (storage.Entry, bool) {
	var matches []storage.Entry
	for stem, e := range byStem {
		if stem == hint || stem == "v"+hint || number >= 0 && numberIn(attemptStem, stem) == number {
			matches = append(matches, e)
		}
	}
	if len(matches) != 1 {
		return storage.Entry{}, false
	}
	return matches[0], true
}

// undecided names the files with the highest number.
func undecided(byStem map[string]storage.Entry) error {
	if len(byStem) == 0 {
		return fmt.Errorf("the Iceberg table's metadata folder holds no metadata.json: %w", fs.ErrNotExist)
	}
	stems := slices.SortedFunc(maps.Keys(byStem), func(a, b string) int {
		return cmp.Or(cmp.Compare(numberIn(attemptStem, b), numberIn(attemptStem, a)), strings.Compare(a, b))
	})
	var newest []string
	for _, stem := range stems[:min(len(stems), 5)] {
		if numberIn(attemptStem, stem) == numberIn(attemptStem, stems[0]) {
			newest = append(newest, names.Redact(byStem[stem].Name))
		}
	}
	return fmt.Errorf("only this Iceberg table's catalog knows which commit succeeded: name the table in its catalog, or name a metadata file, of which the newest: %s", strings.Join(newest, " or "))
}
