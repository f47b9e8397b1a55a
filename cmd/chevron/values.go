package main

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/pflag"

	"github.com/chevron/chevron/internal/format/schema"
)

// parsedFlag hands each use of a flag to a function. Its error makes the call a wrong one.
type parsedFlag struct {
	typeName string
	set      func(text string) error
}

func (f parsedFlag) Set(text string) error { return f.set(text) }
func (f parsedFlag) Type() string          { return f.typeName }
func (parsedFlag) String() string          { return "" }

// flagOf returns a flag that parses its text and passes the value to use.
func flagOf[T any](typeName string, parse func(string) (T, error), use func(T)) pflag.Value {
	return parsedFlag{typeName, func(text string) error {
		value, err := parse(text)
		if err == nil {
			use(value)
		}
		return err
	}}
}

// parseCount reads decimal digits only: pflag's integers take 010 for 8.
func parseCount[T int | int64](text string) (T, error) {
	n, err := strconv.ParseUint(strings.ReplaceAll(strings.TrimSpace(text), "_", ""), 10, 63)
	if err != nil {
		return 0, errors.New("want a whole number, 0 or more")
	}
	return T(n), nil
}

func parseBytes(text string) (int64, error) {
	n, err := humanize.ParseBytes(strings.TrimSpace(text))
	if err != nil || n == 0 || n > math.MaxInt64 || strings.Contains(text, ",") { // humanize takes 1,5 for 15
		return 0, errors.New("want a size such as 512MiB or 1.5GB")
	}
	return int64(n), nil
}

func parseSelectors(text string) ([]string, error) {
	selectors, err := schema.SplitSelectors(strings.TrimPrefix(text, "\ufeff"))
	if err == nil && len(selectors) == 0 {
		return nil, errors.New("want at least one column")
	}
	return selectors, err
}

// choice returns a flag that takes one of words, in any letter case.
func choice[T ~string](use func(T), words ...T) pflag.Value {
	listed := strings.ReplaceAll(strings.Trim(fmt.Sprint(words), "[]"), " ", "|")
	return flagOf(listed, func(text string) (T, error) {
		word := T(strings.ToLower(strings.TrimSpace(text)))
		if !slices.Contains(words, word) {
			return "", fmt.Errorf("want one of %s", listed)
		}
		return word, nil
	}, use)
}
