// Package errs holds the sentinel errors, and the type that says where in a file an error arose.
package errs

import (
	"errors"
	"fmt"
	"strings"
)

// The kinds of failure that a file can cause.
var (
	ErrCorrupt     = errors.New("corrupt file")
	ErrUnsupported = errors.New("unsupported")
	ErrLimit       = errors.New("limit exceeded")
)

// Corrupt returns an ErrCorrupt with its cause.
func Corrupt(format string, args ...any) error { return wrap(ErrCorrupt, format, args...) }

// Unsupported returns an ErrUnsupported that names the feature.
func Unsupported(format string, args ...any) error { return wrap(ErrUnsupported, format, args...) }

// Limit returns an ErrLimit. The message names the limit.
func Limit(format string, args ...any) error { return wrap(ErrLimit, format, args...) }

func wrap(kind error, format string, args ...any) error {
	return fmt.Errorf("%w: %w", kind, fmt.Errorf(format, args...))
}

// placed is an error and its place. Each stage adds the part of the place that it knows.
type placed struct {
	file, group, column, page string
	cause                     error
}

func (e *placed) Unwrap() error { return e.cause }

func (e *placed) Error() string {
	var text strings.Builder
	for _, part := range [...]string{e.file, e.group, e.column, e.page} {
		if part != "" {
			text.WriteString(part + ": ")
		}
	}
	return text.String() + e.cause.Error()
}

// place returns a copy of err with one part of its place set, unless a deeper stage has set it.
func place(err error, part func(*placed) *string, format string, args ...any) error {
	if err == nil {
		return nil
	}
	e := placed{cause: err}
	if inner, ok := err.(*placed); ok { //nolint:errorlint // a wrapped place keeps its wrapper's text
		e = *inner
	}
	if text := part(&e); *text == "" {
		*text = fmt.Sprintf(format, args...)
	}
	return &e
}

// InFile names the file. Like the other In functions, it returns nil for nil.
func InFile(err error, name string) error {
	return place(err, func(e *placed) *string { return &e.file }, "%s", name)
}

// InGroup names the row group.
func InGroup(err error, group int) error {
	return place(err, func(e *placed) *string { return &e.group }, "row group %d", group)
}

// InColumn names the column.
func InColumn(err error, path string) error {
	return place(err, func(e *placed) *string { return &e.column }, "column %q", path)
}

// InPage names a data page by its ordinal in the chunk, or the dictionary page by -1.
func InPage(err error, ordinal int) error {
	part := func(e *placed) *string { return &e.page }
	if ordinal < 0 {
		return place(err, part, "dictionary page")
	}
	return place(err, part, "page %d", ordinal)
}
