package startup

import (
	"runtime/metrics"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func gcPercent() uint64 {
	sample := []metrics.Sample{{Name: "/gc/gogc:percent"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

func TestTheLastingSettingComes(t *testing.T) {
	oursToSet = true
	for _, percent := range []uint64{51, 52} {
		require.NotEqual(t, percent, gcPercent())
		Settle(int(percent))
		require.Eventually(t, func() bool { return gcPercent() == percent }, time.Minute, time.Millisecond)
	}
}

func TestAGrowingHeapHasHeadroomUntilItStops(t *testing.T) {
	const headroom, lasting = 256 << 20, 53
	oursToSet = true
	Settle(lasting)
	require.Eventually(t, func() bool { // a stalled test may miss the pause
		Growing(headroom)
		goal := []metrics.Sample{{Name: "/gc/heap/goal:bytes"}}
		metrics.Read(goal)
		return headroom/2 < goal[0].Value.Uint64() && goal[0].Value.Uint64() < 2*headroom
	}, time.Minute, time.Millisecond)
	require.Eventually(t, func() bool { return gcPercent() == lasting }, time.Minute, time.Millisecond)

	Growing(1 << 20)
	require.EqualValues(t, lasting, gcPercent())
}
