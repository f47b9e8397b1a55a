package errs

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
)

// Error is a failure and its place. Each stage adds the part of the place that it knows.
type Error struct {
	File           string // without any secret that its URL has; empty if unknown
	RowGroup       int    // -1 if unknown
	Column         string // the dotted path; empty if unknown
	Page           int    // the data page's ordinal in its chunk; -1 if unknown
	DictionaryPage bool
	Err            error

	// shown has the words for each part of the place, but for those that Err's own text has.
	shown [4]string
}

// Unwrap returns the cause.
func (e *Error) Unwrap() error { return e.Err }

func (e *Error) Error() string {
	var text strings.Builder
	for _, part := range e.shown {
		if part != "" {
			text.WriteString(part + ": ")
		}
	}
	return text.String() + e.Err.Error()
}

// The parts of a place, in the order in which they are shown.
const (
	filePart = iota
	groupPart
	columnPart
	pagePart
)

// place returns a copy of err with one part of its place set, unless a deeper stage has set it.
func place(err error, part int, words string, set func(*Error)) error {
	e := Error{RowGroup: -1, Page: -1, Err: err}
	if inner, ok := errors.AsType[*Error](err); ok {
		e = *inner
		if error(inner) != err { //nolint:errorlint // a wrapper's text stays, and has the inner place in it
			e.Err, e.shown = err, [4]string{}
		}
	}
	if e.shown[part] == "" {
		e.shown[part] = words
		set(&e)
	}
	return &e
}

// InFile names the file. Like the other In functions, it returns nil for nil.
func InFile(err error, name string) error {
	if err == nil {
		return nil
	}
	return place(err, filePart, name, func(e *Error) { e.File = cmp.Or(e.File, name) })
}

// InGroup names the row group.
func InGroup(err error, group int) error {
	if err == nil {
		return nil
	}
	return place(err, groupPart, fmt.Sprintf("row group %d", group), func(e *Error) { e.RowGroup = group })
}

// InColumn names the column.
func InColumn(err error, path string) error {
	if err == nil {
		return nil
	}
	return place(err, columnPart, fmt.Sprintf("column %q", path), func(e *Error) { e.Column = path })
}

// InPage names a data page by its ordinal in the chunk, or the dictionary page by -1.
func InPage(err error, ordinal int) error {
	switch {
	case err == nil:
		return nil
	case ordinal < 0:
		return place(err, pagePart, "dictionary page", func(e *Error) { e.DictionaryPage = true })
	}
	return place(err, pagePart, fmt.Sprintf("page %d", ordinal), func(e *Error) { e.Page = ordinal })
}
