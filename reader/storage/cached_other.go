//go:build !linux

package storage

import "os"

func readCached(*os.File, []byte, int64) int { return 0 }
