package source

import (
	"fmt"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/chevron/chevron/internal/base/names"
)

// nullMarker is Hive's name for a null partition value.
const nullMarker = "__HIVE_DEFAULT_PARTITION__"

// FolderOf returns the folder that holds a file, with its last slash.
func FolderOf(name string) string {
	if names.IsWeb(name) {
		name = name[:strings.IndexAny(name+"?", "?#")]
	}
	return name[:strings.LastIndexFunc(name, isSeparator)+1]
}

func isSeparator(r rune) bool { return r == '/' || r == os.PathSeparator }

// CommonFolder returns the deepest folder that holds all of some folders, whose names end in a slash.
func CommonFolder(folders []string) string {
	common := folders[0]
	for _, folder := range folders {
		for !strings.HasPrefix(folder, common) {
			common = FolderOf(common[:len(common)-1])
		}
	}
	return common
}

// Partition is a column whose values are in the files' paths.
type Partition struct {
	Name   string
	Values []*string // one for each file; nil is null
}

// Partitions reads the key=value folders of each file's path below base. Keys come in the order in
// which they first appear. Where a path repeats a key, the deepest wins.
func Partitions(files []string, base string) []Partition {
	var partitions []Partition
	places := map[string]int{}
	for i, name := range files {
		below, _ := strings.CutPrefix(FolderOf(name), base)
		for _, part := range strings.FieldsFunc(below, isSeparator) {
			if names.IsWeb(name) || names.Scheme(name) == "file" {
				part = unescape(part) // the URL's own escapes
			}
			key, value, ok := strings.Cut(part, "=")
			if !ok || key == "" {
				continue
			}
			key = strings.ToValidUTF8(unescape(key), "\uFFFD")
			if _, seen := places[key]; !seen {
				places[key] = len(partitions)
				partitions = append(partitions, Partition{key, make([]*string, len(files))})
			}
			values := partitions[places[key]].Values
			if values[i] = nil; value != nullMarker {
				values[i] = new(unescape(value))
			}
		}
	}
	return partitions
}

var escapePattern = regexp.MustCompile(`%[0-9A-Fa-f]{2}`)

// unescape keeps a percent sign that starts no escape, and a plus, as Hive does.
func unescape(text string) string {
	return escapePattern.ReplaceAllStringFunc(text, func(escape string) string {
		plain, _ := url.PathUnescape(escape) // it matched the pattern
		return plain
	})
}

// inferred are the types that a partition may be found to have, each with the look of its values.
// A leading zero makes a code, such as a postal one, except in two digits: a month, a day or an hour.
var inferred = []struct {
	typ  arrow.DataType
	look *regexp.Regexp
}{
	{arrow.PrimitiveTypes.Int64, regexp.MustCompile(`^(0\d?|-?[1-9]\d*)$`)},
	{arrow.PrimitiveTypes.Float64, regexp.MustCompile(`^-?(0|[1-9]\d{0,14})(\.(0|\d{0,16}[1-9])([eE][-+]?\d+)?)?$`)},
	{arrow.FixedWidthTypes.Boolean, regexp.MustCompile(`^(true|false|True|False)$`)},
	{arrow.FixedWidthTypes.Date32, regexp.MustCompile(`^\d{4}-\d\d-\d\d$`)},
	{&arrow.TimestampType{Unit: arrow.Microsecond}, regexp.MustCompile(`^\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d(\.\d{1,6}0{0,3})?$`)},
	{arrow.BinaryTypes.String, regexp.MustCompile(``)},
}

// Infer returns the first type that all of the values have.
func (p Partition) Infer() arrow.DataType {
	if !slices.ContainsFunc(p.Values, func(v *string) bool { return v != nil }) {
		return arrow.BinaryTypes.String
	}
	for _, candidate := range inferred {
		if !slices.ContainsFunc(p.Values, func(v *string) bool { return v != nil && !candidate.look.MatchString(*v) }) && p.Check(candidate.typ) == nil {
			return candidate.typ
		}
	}
	return arrow.BinaryTypes.Binary
}

// Check reports why a value is not of a type.
func (p Partition) Check(t arrow.DataType) error {
	data, err := p.Array(t, 0, len(p.Values), memory.DefaultAllocator)
	if err == nil {
		data.Release()
	}
	return err
}

// Array returns the values of the files from from up to to.
func (p Partition) Array(t arrow.DataType, from, to int, mem memory.Allocator) (arrow.ArrayData, error) {
	data, err := textArray(p.Values[from:to], t, mem)
	if err != nil {
		return nil, fmt.Errorf("the partition column %q: %w", p.Name, err)
	}
	return data, nil
}
