package pool

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

func TestPrefaultGivesABlockItsPagesAndLeavesItsNeighboursAlone(t *testing.T) {
	page := os.Getpagesize()
	mapped, err := unix.Mmap(-1, 0, 5*hugePageBytes, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	require.NoError(t, err)
	defer func() { require.NoError(t, unix.Munmap(mapped)) }()
	from, to := page+100, 3*hugePageBytes+100
	mapped[from-1] = 1
	mapped[to] = 2
	populates := unix.Madvise(mapped[:page], unix.MADV_POPULATE_WRITE) == nil // since Linux 5.14

	prefault(mapped[from:to])
	require.Equal(t, []byte{1, 2}, []byte{mapped[from-1], mapped[to]})
	for at := 2 * page; at+page <= to && populates; at += page {
		require.True(t, isResident(mapped[at:][:page]))
	}
}

func TestHugePagesAreAskedForOnlyWhileTheyPay(t *testing.T) {
	var b backoff
	for range fastPerSlow {
		b.record(slowHugePage / 10)
	}
	b.record(slowHugePage)
	require.Zero(t, b.skip)

	b.record(slowHugePage / 10)
	b.record(slowHugePage)
	require.Equal(t, skipped, b.skip)
	for range skipped {
		require.False(t, b.shouldTry())
	}
	require.Equal(t, hugePagesOnRequest(), b.shouldTry())
}
