package storage

import (
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// cachedPieceBytes bounds one call, since the collector cannot stop a goroutine that is in it.
const cachedPieceBytes = 1 << 20

// readCached copies as much of the start of a range as the page cache has, and returns that length. The caller reads
// the rest in the ordinary way, which also reports any error.
//
// With RWF_NOWAIT the kernel never waits for a device, so the goroutine may keep its processor. Go takes that from an
// ordinary read that lasts some tens of microseconds, and each such loss costs thread switches and an idle core.
func readCached(file *os.File, p []byte, off int64) (n int) {
	raw, err := file.SyscallConn()
	if err != nil {
		return 0
	}
	_ = raw.Control(func(fd uintptr) {
		for n < len(p) {
			piece := unix.Iovec{Base: &p[n]}
			piece.SetLen(min(len(p)-n, cachedPieceBytes))
			at := uint64(off) + uint64(n)
			got, _, errno := unix.RawSyscall6(unix.SYS_PREADV2, fd, uintptr(unsafe.Pointer(&piece)), 1, uintptr(at), uintptr(at>>32), unix.RWF_NOWAIT)
			if errno != 0 || got == 0 {
				return
			}
			n += int(got)
		}
	})
	return n
}
