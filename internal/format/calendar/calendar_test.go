package calendar

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/chevron/chevron/internal/base/errs"
)

// TestDayKeepsTheDate walks the Julian calendar back from its last day, to before the common era.
func TestDayKeepsTheDate(t *testing.T) {
	year, month, day := 1582, time.October, 4
	for stored := int64(FirstGregorianDay - 1); year > -500; stored-- {
		if want := time.Date(year, month, day, 0, 0, 0, 0, time.UTC).Unix() / secondsPerDay; Day(stored) != want {
			require.Equal(t, want, Day(stored), "%d-%d-%d", year, month, day)
		}
		if day--; day > 0 {
			continue
		}
		if month--; month == 0 {
			year, month = year-1, time.December
		}
		day = time.Date(2001, month+1, 0, 0, 0, 0, 0, time.UTC).Day()
		if month == time.February && year%4 == 0 {
			day = 29
		}
	}
	assert.EqualValues(t, FirstGregorianDay, Day(FirstGregorianDay))
	assert.Greater(t, Day(math.MinInt32), int64(math.MinInt32))
}

func inZone(name string) *Legacy {
	return &Legacy{zone: func() (*zone, error) { return loadZone(name) }}
}

// The shifts are those of Spark 4.0's own table, on both sides of a change.
func TestInstantsMoveAsInSpark(t *testing.T) {
	for _, c := range []struct {
		zone                  string
		change, before, after int64
	}{
		{"", -12219292800, -864000, 0},
		{"+05:30", -59006448000, 172800, 86400},
		{"GMT-08:00", -12219264000, -864000, 0},
		{"PST", -12219264000, -864422, -422},
		{"America/Los_Angeles", -2717640000, -422, 0},
		{"America/Juneau", -3225223588, -86539, -139},
		{"Asia/Kolkata", -3155695330, -1400, 530},
		{"Europe/Paris", firstModernSecond, 3039, 0},
	} {
		values := []int64{c.change*1e6 - 1, c.change * 1e6}
		require.NoError(t, inZone(c.zone).Instants(values, 1e6))
		assert.Equal(t, []int64{(c.change+c.before)*1e6 - 1, (c.change + c.after) * 1e6}, values, c.zone)
	}
}

func TestInstantsThatCannotBeRebased(t *testing.T) {
	require.NoError(t, inZone("Mars/Olympus").Instants([]int64{0, firstModernSecond}, 1))
	require.ErrorContains(t, inZone("Mars/Olympus").Instants([]int64{firstModernSecond - 1}, 1), "Mars/Olympus")
	require.ErrorIs(t, inZone("America/Los_Angeles").Instants([]int64{math.MinInt64}, 1e9), errs.ErrUnsupported)
}
