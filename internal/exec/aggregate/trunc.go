package aggregate

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/chevron/chevron/internal/arrays/sortkey"
	"github.com/chevron/chevron/internal/base/pool"
)

const day = 24 * time.Hour

// period is a length of time, or else of months.
type period struct {
	length time.Duration
	months int
}

var periods = map[string]period{
	"microsecond": {length: time.Microsecond}, "millisecond": {length: time.Millisecond}, "second": {length: time.Second},
	"minute": {length: time.Minute}, "hour": {length: time.Hour}, "day": {length: day}, "week": {length: 7 * day},
	"month": {months: 1}, "quarter": {months: 3}, "year": {months: 12},
}

// truncation is date_trunc: it moves each date or timestamp back to the start of its period, by the
// clocks of the column's own zone. Weeks start on Monday.
type truncation struct {
	period
	sortkey.Order
	tick time.Duration
	zone *time.Location
}

func newTruncation(unit string, in *input) (*truncation, error) {
	p, ok := periods[strings.TrimSuffix(strings.ToLower(unit), "s")]
	if !ok {
		return nil, fmt.Errorf("date_trunc has no unit %q: they are year, quarter, month, week, day, hour, minute, second, millisecond and microsecond", unit)
	}
	t := &truncation{period: p, Order: in.Order, zone: time.UTC}
	switch typ := in.Type.(type) {
	case *arrow.NullType, *arrow.Date32Type:
		t.tick = day
	case *arrow.Date64Type:
		t.tick = time.Millisecond
	case *arrow.TimestampType:
		zone, err := typ.GetZone()
		if err != nil {
			return nil, fmt.Errorf("column %q: %w", in.Name, err)
		}
		t.tick, t.zone = typ.Unit.Multiplier(), zone
	default:
		return nil, fmt.Errorf("date_trunc takes a date or a timestamp, and column %q is of type %s", in.Name, in.Type)
	}
	return t, nil
}

// apply returns the starts of an array's values. It reports false if the type cannot hold one.
func (t *truncation) apply(d arrow.ArrayData, mem *pool.Pool) (arrow.ArrayData, bool) {
	if d.NullN() == d.Len() || t.months == 0 && t.length <= t.tick {
		d.Retain()
		return d, true
	}
	block := mem.Get(8 * d.Len())
	words := pool.As[uint64](block.Bytes)
	copy(words, t.Words(words, d, 0))
	sortkey.EachNull(d, 0, d.Len(), func(i int) { words[i] = 0 })
	ticks, narrow := pool.As[int64](block.Bytes), pool.As[int32](block.Bytes)
	fits := t.moveBack(ticks)
	for i := 0; t.Width == 4 && i < len(ticks); i++ {
		fits = fits && ticks[i] >= math.MinInt32
		narrow[i] = int32(ticks[i])
	}
	values := mem.Finish(block)
	defer values.Release()
	return array.NewData(d.DataType(), d.Len(), []*memory.Buffer{d.Buffers()[0], values}, nil, d.NullN(), 0), fits
}

// moveBack replaces each value with its start, and reports false if one has wrapped round for being too early.
// A calendar is slow, and the values of a batch share few days, so the starts of recent ones are remembered.
func (t *truncation) moveBack(ticks []int64) (fits bool) {
	var recent [4096]struct{ step, start int64 }
	perStep := int64(1) // ticks that are sure to have one start
	switch {
	case t.zone == time.UTC && t.months > 0:
		perStep = int64(day / t.tick)
	case t.months > 0 || t.length >= time.Second:
		perStep = max(int64(time.Second/t.tick), 1)
	}
	recent[0].step = 1 // so that each cell holds a step that is not its own
	fits = true
	for i, value := range ticks {
		step := value / perStep
		if step*perStep > value {
			step--
		}
		cell := &recent[uint64(step)%uint64(len(recent))]
		if cell.step != step {
			cell.step, cell.start = step, t.start(value)
		}
		ticks[i], fits = cell.start, fits && cell.start <= value
	}
	return fits
}

func floorMod(n, by int64) int64 {
	n %= by
	return n + by&(n>>63)
}

func (t *truncation) start(ticks int64) int64 {
	if t.months == 0 && t.zone == time.UTC {
		length, monday := int64(t.length/t.tick), int64(4*day/t.tick) // 1970 began on a Thursday
		return ticks - floorMod(ticks%length-monday, length)
	}
	perSecond := int64(time.Second / t.tick)
	if t.tick == day {
		return t.firstMoment(time.Unix(ticks*86400, 0).UTC()).Unix() / 86400
	}
	moment := time.Unix((ticks-floorMod(ticks, perSecond))/perSecond, 0).In(t.zone)
	if t.months == 0 && t.length < day {
		_, offset := moment.Zone()
		length := int64(t.length / t.tick)
		return ticks - floorMod(ticks%length+int64(offset)*perSecond, length)
	}
	return t.firstMoment(moment).Unix() * perSecond
}

// firstMoment serves periods of whole days.
func (t *truncation) firstMoment(moment time.Time) time.Time {
	year, month, date := moment.Date()
	if t.months > 0 {
		month, date = month-(month-1)%time.Month(t.months), 1
	} else if t.length > day {
		date -= (int(moment.Weekday()) + 6) % 7
	}
	first := time.Date(year, month, date, 0, 0, 0, 0, t.zone)
	if t.zone == time.UTC {
		return first
	}
	// Where clocks change at midnight, that may never come, or come twice.
	if first.Hour() > 12 {
		_, first = first.ZoneBounds()
	} else if before := first.Add(-time.Second); before.Day() == first.Day() {
		change, _ := first.ZoneBounds()
		_, old := change.Add(-time.Second).Zone()
		_, now := first.Zone()
		first = first.Add(time.Duration(now-old) * time.Second)
	}
	return first
}
