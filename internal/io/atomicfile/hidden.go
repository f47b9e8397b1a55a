//go:build !windows

package atomicfile

import (
	"path/filepath"

	"github.com/google/renameio/v2"
)

// newHiddenFile creates a hidden file beside target, where datasets do not list it.
func newHiddenFile(target string) (pendingFile, error) {
	return renameio.NewPendingFile(target,
		renameio.WithTempDir(filepath.Dir(target)), renameio.WithPermissions(0o666), renameio.WithExistingPermissions())
}
