package footer

import (
	"slices"
	"strconv"
	"strings"
)

// A Writer is the program that wrote a file.
type Writer struct {
	Name                string // in lower case: "parquet-mr", "parquet-cpp-arrow", "polars", "duckdb", "arrow-go"...
	Major, Minor, Patch int
	Versioned           bool
}

// ParseWriter reads a created_by of the form "NAME version 1.2.3 (build HASH)". Any part may be
// missing, and other text is all name.
func ParseWriter(createdBy string) Writer {
	text, _, _ := strings.Cut(strings.ToLower(createdBy), "(")
	name, version, _ := strings.Cut(text, " version")
	w := Writer{Name: strings.TrimSpace(name)}
	version = strings.TrimLeft(version, " v")
	for _, part := range [...]*int{&w.Major, &w.Minor, &w.Patch} {
		rest := strings.TrimLeft(version, "0123456789")
		number, err := strconv.Atoi(version[:len(version)-len(rest)])
		if err != nil {
			break
		}
		*part, w.Versioned = number, true
		version = strings.TrimPrefix(rest, ".")
	}
	// arrow-go signs as parquet-go with Arrow's version, which was 5 when it first wrote Parquet.
	if w.Name == "parquet-go" && w.Major >= 5 {
		w.Name = "arrow-go"
	}
	return w
}

// Before reports whether the writer has this name, in any case, and an earlier version or none.
func (w Writer) Before(name string, major, minor, patch int) bool {
	return strings.EqualFold(w.Name, name) &&
		(!w.Versioned || slices.Compare([]int{w.Major, w.Minor, w.Patch}, []int{major, minor, patch}) < 0)
}
