package storage

import (
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

func randomFile(t *testing.T, size int) (*os.File, []byte) {
	data, name := make([]byte, size), filepath.Join(t.TempDir(), "file")
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	require.NoError(t, os.WriteFile(name, data, 0o600))
	file, err := os.Open(name)
	require.NoError(t, err)
	t.Cleanup(func() { _ = file.Close() })
	return file, data
}

func TestCachedBytesAreReadWithoutWaiting(t *testing.T) {
	file, data := randomFile(t, 2*cachedPieceBytes+100)
	want := data[7:]
	if _, err := unix.Preadv2(int(file.Fd()), [][]byte{make([]byte, 1)}, 0, unix.RWF_NOWAIT); errors.Is(err, errors.ErrUnsupported) {
		want = data[:0] // not every file system has the flag
	}
	got := make([]byte, len(data))
	require.Equal(t, want, got[:readCached(file, got, 7)])

	require.NoError(t, file.Close())
	require.Zero(t, readCached(file, got, 0))
}

func TestARangeThatIsPartlyCachedIsReadWhole(t *testing.T) {
	file, data := randomFile(t, 6*cachedPieceBytes)
	object := FromReaderAt(file, int64(len(data)))
	require.NoError(t, file.Sync())
	for _, evictedFrom := range []int64{0, 4 * cachedPieceBytes} {
		require.NoError(t, unix.Fadvise(int(file.Fd()), evictedFrom, 0, unix.FADV_DONTNEED))
		got := make([]byte, len(data)-7)
		require.NoError(t, object.ReadAt(t.Context(), got, 7))
		require.Equal(t, data[7:], got)
	}
}
