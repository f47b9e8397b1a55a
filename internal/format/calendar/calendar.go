// Package calendar moves dates and instants from the calendar of Spark before 3.0 to Arrow's.
//
// That Spark counted as java.util.GregorianCalendar does, and later ones can be told to. Days before
// 1582-10-15 are Julian, and until 1900 every zone has its present standard offset. Arrow's calendar is
// Gregorian throughout, and its zones have their history. To rebase a value is to keep what the clock
// and the calendar on the wall showed, and to count that anew.
package calendar

import (
	"math"

	"github.com/chevron/chevron/internal/base/errs"
)

const (
	secondsPerDay = 86400

	// FirstGregorianDay is 1582-10-15. Days from then on keep their number, and no other day gets one of theirs.
	FirstGregorianDay = -141427

	// firstModernSecond is 1900-01-01 in UTC. Instants from then on stay as they are.
	firstModernSecond = -2208988800
	// SettledSecond is late enough that no earlier instant moves up to it: offsets differ by under two days.
	SettledSecond = firstModernSecond + 2*secondsPerDay
)

// Day rebases a count of days since 1970. It never reverses the order of two days. A leap day that
// only the Julian calendar has becomes the first of March.
func Day(day int64) int64 {
	if day >= FirstGregorianDay {
		return day
	}
	// In years that start in March, the two calendars differ only in where each year starts.
	const julianYearZero, gregorianYearZero = -719470, -719468
	sinceZero := day - julianYearZero
	year := floorDiv(4*sinceZero+3, 1461)
	leapDaysDropped := floorDiv(year, 100) - floorDiv(year, 400)
	return gregorianYearZero + sinceZero - leapDaysDropped
}

// Instants rebases, in place, counts of some unit since 1970. It may reverse the order of two that lie
// within two days of each other.
func (l *Legacy) Instants(values []int64, perSecond int64) error {
	modern := firstModernSecond * perSecond // nanoseconds reach 1677, so this fits
	for i, value := range values {
		if value >= modern {
			continue
		}
		zone, err := l.zone()
		if err != nil {
			return err
		}
		second := floorDiv(value, perSecond)
		shift := zone.rebase(second) - second
		if shift > math.MaxInt64/perSecond || shift < 0 && value < math.MinInt64-shift*perSecond {
			return errs.Unsupported("a timestamp of Spark's legacy calendar does not fit in 64 bits once it is rebased")
		}
		values[i] += shift * perSecond
	}
	return nil
}

func floorDiv(a, b int64) int64 {
	if a%b < 0 {
		return a/b - 1
	}
	return a / b
}
