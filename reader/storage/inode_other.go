//go:build !unix

package storage

import "io/fs"

func inode(fs.FileInfo) uint64 { return 0 }
