//go:build !windows

package atomicfile

import (
	"path/filepath"

	"github.com/google/renameio/v2"
)

// newPendingFile creates a hidden file beside target, where datasets do not list it.
func newPendingFile(target string) (*renameio.PendingFile, error) {
	return renameio.NewPendingFile(target,
		renameio.WithTempDir(filepath.Dir(target)), renameio.WithPermissions(0o666), renameio.WithExistingPermissions())
}
