//go:build arm64 || purego

package reader_test

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chevron/chevron/internal/testing/testenv"
)

// CI builds the command for its own CPU, and holds it to pyarrow. This holds the other kernels to that command.
func TestPublicFilesReadAsOnTheFirstTarget(t *testing.T) {
	command, exported := testenv.Need(t, "CHEVRON_BIN"), t.TempDir()
	paths, err := filepath.Glob(publicPath(t, "*.parquet"))
	require.NoError(t, err)
	require.Greater(t, len(paths), 60)
	for _, path := range paths {
		if strings.Contains(path, "large_string_map") || strings.Contains(path, "corrupt-checksum") {
			continue
		}
		t.Run(filepath.Base(path), func(t *testing.T) {
			stream := filepath.Join(exported, filepath.Base(path)+".arrows")
			output, err := exec.CommandContext(t.Context(), command, "export", path, "-o", stream).CombinedOutput()
			require.NoError(t, err, "%s", output)
			_, want := streamAtPath(t, stream)
			scanRows(t, fileAtPath(t, path)).is(t, want)
		})
	}
}
