// Package hybrid is the Hybrid FlatMap layout on Arrow arrays. It folds a map column into streams
// for disjoint groups of keys, and unfolds the streams of some groups into a map of chosen keys.
//
// With the groups {1, 2} and {3, 4}, these rows
//
//	{1:10, 2:20, 3:30}    null    {2:21, 9:90}
//
// fold into the streams below, whose bits are drawn lowest first.
//
//	row presence   101
//	               key presence   in-map   values
//	group {1, 2}   11             10 11    10 20 21
//	group {3, 4}   10             10       30
//	Default {9}    1              01       90
//
// The package knows no Parquet. Package pack writes the streams to a file, package reader reads
// such a file as the table it was, and package project serves its groups without decoding them.
package hybrid

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/chevron/chevron/internal/base/errs"
)

// Layout lists the keys of one map column. No key appears twice. Groups are numbered from zero,
// and Default's number is len(Groups).
type Layout struct {
	Groups  [][]Key // the configured groups, each in ascending order
	Default []Key   // every other key, in order of first sight
}

// Keys returns the keys of the group with the given number.
func (l Layout) Keys(group int) []Key {
	if group == len(l.Groups) {
		return l.Default
	}
	return l.Groups[group]
}

// Streams is one batch of one map column. Bit i of a stream is bit i%8 of its byte i/8.
type Streams struct {
	Rows        int
	RowPresence []byte         // a bit a row, 0 for a null map; nil if no map is null
	Groups      []GroupStreams // in ascending order of their numbers
}

// GroupStreams is one batch of one group. It is zero if the batch has none of the group's keys.
type GroupStreams struct {
	KeyPresence []byte          // a bit for each key of the group; Default's may end early
	InMap       []byte          // for each present key, a bit for each row that is not null
	Values      arrow.ArrayData // a value for each set bit of InMap
}

// Release releases the values of every group.
func (s Streams) Release() {
	for _, group := range s.Groups {
		if group.Values != nil {
			group.Values.Release()
		}
	}
}

// ReadGroups reads a groups file, which is JSON such as {"groups": [[1, 2], [3, 4]]}.
func ReadGroups(r io.Reader) ([][]Key, error) {
	text, err := io.ReadAll(transform.NewReader(r, unicode.BOMOverride(transform.Nop)))
	if err != nil {
		return nil, err
	}
	var file struct {
		Groups [][]Key `json:"groups"`
	}
	err = json.Unmarshal(text, &file)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return nil, fmt.Errorf("line %d: %w", 1+bytes.Count(text[:max(syntax.Offset-1, 0)], []byte("\n")), err)
	}
	if _, shape := errors.AsType[*json.UnmarshalTypeError](err); shape || err == nil && file.Groups == nil {
		return nil, errors.New(`expected lists of keys, as in {"groups": [[1, 2], [3, 4]]}`)
	}
	return file.Groups, err
}

// WriteGroups writes a groups file, one group a line.
func WriteGroups(w io.Writer, groups [][]Key) error {
	lines := make([][]byte, len(groups))
	for i, group := range groups {
		line, err := json.Marshal(group)
		if err != nil {
			return err
		}
		lines[i] = slices.Concat([]byte("\n  "), line)
	}
	_, err := fmt.Fprintf(w, "{\"groups\": [%s\n]}\n", bytes.Join(lines, []byte(",")))
	return err
}

func checkKeyType(t arrow.DataType) error {
	switch t.ID() {
	case arrow.INT8, arrow.INT16, arrow.INT32, arrow.INT64, arrow.STRING, arrow.LARGE_STRING, arrow.STRING_VIEW:
		return nil
	default:
		return errs.Unsupported("a hybrid map's keys are signed integers or strings, not %s", t)
	}
}
