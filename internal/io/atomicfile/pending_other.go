//go:build !linux

package atomicfile

func newPendingFile(target string) (pendingFile, error) { return newHiddenFile(target) }
