package delta

import (
	"context"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"time"

	"github.com/chevron/chevron/internal/base/errs"
	"github.com/chevron/chevron/reader/storage"
)

// versionAt returns the last version that was committed at or before a time.
//
// A commit's time is its in-commit timestamp from the version that turned those on, and its file's
// modification time before that. Copying a table renews every file, so for a time before them all, and in a
// store that tells no times, the time that the writer noted in the commit decides.
func (l *log) versionAt(ctx context.Context, t time.Time, newest *state) (int64, error) {
	versions, target := l.readable(), t.UnixMilli()
	var stamped []int64
	if settings := newest.metadata.Configuration; settings["delta.enableInCommitTimestamps"] == "true" {
		since, _ := strconv.ParseInt(settings["delta.inCommitTimestampEnablementVersion"], 10, 64) // absent: from the start
		at, _ := slices.BinarySearch(versions, since)
		versions, stamped = versions[:at], versions[at:]
	}
	if version, found, err := l.search(ctx, stamped, target, func(c commitInfo) int64 { return c.inCommitTimestamp }); found || err != nil {
		return version, err
	}
	if version, found, err := l.byModification(ctx, versions, target); found || err != nil {
		return version, err
	}
	if version, found, err := l.search(ctx, versions, target, func(c commitInfo) int64 { return c.timestamp }); found || err != nil {
		return version, err
	}
	return 0, fmt.Errorf("the Delta table keeps no version from %s or earlier: %w", t.UTC().Format(time.RFC3339Nano), fs.ErrNotExist)
}

// byModification takes a commit to be no earlier than the one before it, whatever the clocks said. S3 tells
// only whole seconds, so within the target's second the time that the writer noted has a say.
func (l *log) byModification(ctx context.Context, versions []int64, target int64) (version int64, found bool, err error) {
	for _, v := range versions {
		modified := l.commits[v].Modified
		if modified.IsZero() || modified.UnixMilli() > target {
			break
		}
		if second := modified.UnixMilli(); modified.Nanosecond() == 0 && target < second+1000 {
			info, err := l.commitInfo(ctx, v)
			if err != nil {
				return 0, false, err
			}
			if target < info.timestamp && info.timestamp < second+1000 {
				break
			}
		}
		version, found = v, true
	}
	return version, found, nil
}

func (l *log) commitInfo(ctx context.Context, version int64) (info commitInfo, err error) {
	err = l.eachAction(ctx, []storage.Entry{l.commits[version]}, func(a *action) error {
		if a.CommitInfo != nil {
			info = *a.CommitInfo
		}
		return nil
	})
	return info, err
}

// search bisects versions by a time in their commitInfo. A commit without it counts as too late.
func (l *log) search(ctx context.Context, versions []int64, target int64, timeOf func(commitInfo) int64) (version int64, found bool, err error) {
	untimed := int64(-1) // the version after the answer, if it has no time
	for len(versions) > 0 {
		middle := len(versions) / 2
		info, err := l.commitInfo(ctx, versions[middle])
		switch committed := timeOf(info); {
		case err != nil:
			return 0, false, err
		case committed == 0:
			untimed, versions = versions[middle], versions[:middle]
		case committed > target:
			untimed, versions = -1, versions[:middle]
		default:
			version, found, versions = versions[middle], true, versions[middle+1:]
		}
	}
	if found && untimed >= 0 {
		return 0, false, errs.Unsupported("version %d of the Delta table does not say when it was committed, so choose a version by its number", untimed)
	}
	return version, found, nil
}
