//go:build unix

package storage

import (
	"cmp"
	"io/fs"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// inode tells a file from one that was renamed over it within one tick of the clock.
func inode(info fs.FileInfo) uint64 {
	if stat, ok := info.Sys().(*syscall.Stat_t); ok {
		return stat.Ino
	}
	return 0
}

// stampOf runs for every batch, so it avoids the allocations of File.Stat.
func stampOf(f *os.File) (stamp, error) {
	raw, err := f.SyscallConn()
	if err != nil {
		return stamp{}, err
	}
	var result struct {
		unix.Stat_t
		err error
	}
	err = raw.Control(func(fd uintptr) { result.err = unix.Fstat(int(fd), &result.Stat_t) })
	return stamp{size: result.Size, written: result.Mtim.Nano(), touched: result.Ctim.Nano()}, cmp.Or(err, result.err)
}
