package recheck

import (
	"strconv"
	"strings"
)

const endMark = "-end:"

// OpenVersion returns the version of a local file that is open: its listed one, and a hash of its end,
// which tells it from a file of the same size and time.
func OpenVersion(listed string, endHash uint64) string {
	return listed + endMark + strconv.FormatUint(endHash, 16)
}

// Matches reports whether an open object's version is the wanted one, in that form or in a listing's.
// An empty version is unknown, and matches any.
func Matches(open, wanted string) bool {
	return open == "" || wanted == "" || open == wanted || strings.HasPrefix(open, wanted+endMark)
}
