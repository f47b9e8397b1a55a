package reader_test

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// The README's code is lines of the package's example, in their order, so it compiles and runs.
func TestReadmeShowsTheExample(t *testing.T) {
	readme, err := os.ReadFile("../README.md")
	require.NoError(t, err)
	source, err := os.ReadFile("example_test.go")
	require.NoError(t, err)
	block := regexp.MustCompile("(?s)```go\n(.*?)```").FindSubmatch(readme)
	require.NotNil(t, block)
	rest := strings.ReplaceAll(string(source), "../testdata", "testdata")
	for line := range strings.Lines(string(block[1])) {
		var found bool
		_, rest, found = strings.Cut(rest, strings.TrimSpace(line))
		require.True(t, found, line)
	}
}
