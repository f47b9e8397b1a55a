package pool

import (
	"runtime"
	"runtime/debug"
	"testing"

	"github.com/stretchr/testify/require"
)

const streamedBlocks, streamedBlockBytes = 400, 1<<20 - Slack

// stream shows blocks one after another, as a scan does. It returns the collections that were asked for meanwhile.
func stream(t *testing.T, see func(shown []byte)) (collections int) {
	t.Cleanup(Drain)
	Drain()
	runtime.GC()
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	p := New(nil, false).View(usualIdleBytes)
	for range streamedBlocks {
		buffer := p.Finish(p.Get(streamedBlockBytes))
		see(buffer.Bytes())
		buffer.Release()
	}
	runtime.ReadMemStats(&after)
	return int(after.NumForcedGC - before.NumForcedGC)
}

// rareCollections leaves only the store to start them.
func rareCollections(t *testing.T, percent int) {
	before := debug.SetGCPercent(percent)
	t.Cleanup(func() { debug.SetGCPercent(before) })
}

func TestAStreamIsCollectedBeforeItsHeapGrows(t *testing.T) {
	rareCollections(t, 100_000)
	require.InDelta(t, 5, stream(t, func([]byte) {}), 3)
}

func TestWhatACallerKeepsOfAStreamStaysAndStopsTheCollections(t *testing.T) {
	rareCollections(t, 100_000)
	var kept [][]byte
	collections := stream(t, func(shown []byte) {
		shown[0] = byte(len(kept))
		kept = append(kept, shown[:1])
	})
	require.LessOrEqual(t, collections, 2)
	for i, first := range kept {
		require.Equal(t, byte(i), first[0])
	}
}

func TestNoCollectionIsAskedForWhereItIsOffOrDear(t *testing.T) {
	rareCollections(t, -1)
	require.Zero(t, stream(t, func([]byte) {}))

	rareCollections(t, 100_000)
	pointers := make([]*int, 2<<20)
	require.Zero(t, stream(t, func([]byte) {}))
	runtime.KeepAlive(pointers)
}
