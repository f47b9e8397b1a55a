// Package tabletest makes Delta and Iceberg tables for tests, and compares Chevron with their real writers.
package tabletest

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chevron/chevron/internal/testing/testfile"
	"github.com/chevron/chevron/reader"
	"github.com/chevron/chevron/reader/filter"
)

// Open opens a table until the test ends.
func Open(t testing.TB, name string, options ...reader.OpenOption) *reader.Dataset {
	t.Helper()
	d, err := reader.OpenDataset(t.Context(), []string{name}, options...)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, d.Close()) })
	return d
}

// Where parses a filter.
func Where(t testing.TB, text string) reader.ScanOption {
	t.Helper()
	condition, err := filter.Parse(text)
	require.NoError(t, err, text)
	return reader.Where(condition)
}

// Scan returns a scan's rows and its counters, or its error.
func Scan(t testing.TB, d *reader.Dataset, options ...reader.ScanOption) ([]any, reader.Stats, error) {
	scan, err := d.Scan(t.Context(), options...)
	if err != nil {
		return nil, reader.Stats{}, err
	}
	defer scan.Release()
	rows, err := testfile.ReadAll(scan)
	return rows, scan.Stats(), err
}

// Text returns a scan's rows as fmt prints them: "[[1 a] [2 <nil>]]".
func Text(t testing.TB, d *reader.Dataset, options ...reader.ScanOption) string {
	t.Helper()
	rows, _, err := Scan(t, d, options...)
	require.NoError(t, err)
	return fmt.Sprint(rows)
}

// Error returns why a table cannot be opened or read.
func Error(t testing.TB, name string, options ...reader.OpenOption) error {
	d, err := reader.OpenDataset(t.Context(), []string{name}, options...)
	if err == nil {
		defer d.Close()
		_, _, err = Scan(t, d)
	}
	return err
}

// Sorted puts rows in an order that depends only on their values.
func Sorted(rows []any) []any {
	byText := map[string][]any{}
	for _, row := range rows {
		text := fmt.Sprint(row)
		byText[text] = append(byText[text], row)
	}
	sorted := []any{}
	for _, text := range slices.Sorted(maps.Keys(byText)) {
		sorted = append(sorted, byText[text]...)
	}
	return sorted
}

// BySplits returns a table's rows as workers would read them: each split goes through JSON, and is scanned
// from nothing but its own file's name.
func BySplits(t testing.TB, d *reader.Dataset, options ...reader.ScanOption) []any {
	t.Helper()
	splits, err := d.Splits(t.Context(), 0, options...)
	require.NoError(t, err)
	all := []any{}
	for _, sent := range splits {
		text, err := json.Marshal(sent)
		require.NoError(t, err)
		var split reader.Split
		require.NoError(t, json.Unmarshal(text, &split))
		rows, _, err := Scan(t, Open(t, split.Path), append(slices.Clip(options), reader.InSplit(split))...)
		require.NoError(t, err)
		all = append(all, rows...)
	}
	return all
}
