//go:build unix

package storage

import (
	"io/fs"
	"syscall"
)

// inode tells a file from one that was renamed over it within one tick of the clock.
func inode(info fs.FileInfo) uint64 {
	if stat, ok := info.Sys().(*syscall.Stat_t); ok {
		return stat.Ino
	}
	return 0
}
