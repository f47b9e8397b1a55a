// Package manual finds the examples in the README and in docs, so that tests can run them.
package manual

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"
)

// Block is a fenced block of code, and the page that it is on.
type Block struct{ Page, Code string }

// Blocks returns the blocks of one language. root is the project's.
func Blocks(t *testing.T, root, language string) (blocks []Block) {
	t.Helper()
	pages, err := filepath.Glob(filepath.Join(root, "docs", "*.md"))
	require.NoError(t, err)
	fenced := regexp.MustCompile("(?s)```" + language + "\n(.*?)```")
	for _, page := range append(pages, filepath.Join(root, "README.md")) {
		text, err := os.ReadFile(page)
		require.NoError(t, err)
		for _, match := range fenced.FindAllSubmatch(text, -1) {
			blocks = append(blocks, Block{filepath.Base(page), string(match[1])})
		}
	}
	require.NotEmpty(t, blocks)
	return blocks
}

// Scratch returns a new folder that has a copy of the project's testdata, for examples that write files.
func Scratch(t *testing.T, root string) string {
	t.Helper()
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(filepath.Join(dir, "testdata"), os.DirFS(filepath.Join(root, "testdata"))))
	return dir
}
