// Package testenv finds what some tests need from outside the project.
package testenv

import (
	"os"
	"path/filepath"
	"testing"
)

// Need returns an environment variable. Without it the test skips, or fails when CHEVRON_CI is set.
func Need(t testing.TB, variable string) string {
	t.Helper()
	value := os.Getenv(variable)
	if value == "" && os.Getenv("CHEVRON_CI") != "" {
		t.Fatalf("%s is not set", variable)
	}
	if value == "" {
		t.Skipf("%s is not set", variable)
	}
	return value
}

// Corpus returns a path inside the folder of public test files.
func Corpus(t testing.TB, elements ...string) string {
	t.Helper()
	return filepath.Join(append([]string{Need(t, "CHEVRON_CORPUS")}, elements...)...)
}

// Python returns an interpreter that has pyarrow, Polars and DuckDB.
func Python(t testing.TB) string {
	t.Helper()
	return Need(t, "CHEVRON_PYTHON")
}
