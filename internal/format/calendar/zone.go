package calendar

import (
	"cmp"
	"regexp"
	"strconv"
	"time"

	"github.com/chevron/chevron/internal/base/errs"
)

// zone is a time zone until 1900. All its numbers are seconds.
type zone struct {
	standard int64    // the one offset that the legacy calendar gives it
	periods  []period // the offsets that it really had, latest first
}

type period struct{ start, offset int64 }

// rebase takes an instant before 1900.
func (z *zone) rebase(second int64) int64 {
	wall := second + z.standard
	day := floorDiv(wall, secondsPerDay)
	wall += (Day(day) - day) * secondsPerDay
	// A time that the wall showed twice is taken as the later, and one that it skipped has the offset before.
	last := len(z.periods) - 1
	for _, p := range z.periods[:last] {
		if wall-p.offset >= p.start {
			return wall - p.offset
		}
	}
	return wall - z.periods[last].offset
}

func loadZone(name string) (*zone, error) {
	location, err := locate(name)
	if err != nil {
		return nil, errs.Unsupported("Spark wrote timestamps before 1900 in the time zone %.60q, which this machine does not know: "+
			"install its time zone database, or import time/tzdata", name)
	}
	offsetAt := func(t time.Time) int64 {
		_, offset := t.Zone()
		return int64(offset)
	}
	const ruleYear = 2100 // past every listed change, so that the zone's last rule holds
	january := time.Date(ruleYear, time.January, 1, 0, 0, 0, 0, location)
	z := &zone{standard: min(offsetAt(january), offsetAt(january.AddDate(0, 6, 0)))}
	for at := time.Unix(SettledSecond, 0).In(location); ; {
		start, _ := at.ZoneBounds()
		z.periods = append(z.periods, period{start.Unix(), offsetAt(at)})
		if start.Year() <= 1 {
			return z, nil
		}
		at = start.Add(-time.Second)
	}
}

var (
	gmtOffset = regexp.MustCompile(`^GMT([+-])(\d\d?):?(\d\d)?$`)
	// Spark takes these for a session, but rebases through java.util.TimeZone, to which they mean GMT.
	takenForGMT = regexp.MustCompile(`^(Z?|Local|UT|(UTC?|GMT)?[+-].*)$`)
)

// locate finds a zone by Java's name for it. A file that names none is taken to be in UTC.
func locate(name string) (*time.Location, error) {
	if parts := gmtOffset.FindStringSubmatch(name); parts != nil {
		hours, _ := strconv.Atoi(parts[1] + parts[2])
		minutes, _ := strconv.Atoi(parts[1] + cmp.Or(parts[3], "0"))
		return time.FixedZone(name, 3600*hours+60*minutes), nil
	}
	if takenForGMT.MatchString(name) {
		return time.UTC, nil
	}
	return time.LoadLocation(cmp.Or(javaNames[name], name))
}

// javaNames are the abbreviations that Java accepts as zones.
var javaNames = map[string]string{
	"ACT": "Australia/Darwin", "AET": "Australia/Sydney", "AGT": "America/Argentina/Buenos_Aires", "ART": "Africa/Cairo",
	"AST": "America/Anchorage", "BET": "America/Sao_Paulo", "BST": "Asia/Dhaka", "CAT": "Africa/Harare",
	"CNT": "America/St_Johns", "CST": "America/Chicago", "CTT": "Asia/Shanghai", "EAT": "Africa/Addis_Ababa",
	"ECT": "Europe/Paris", "EST": "Etc/GMT+5", "GMT": "UTC", "HST": "Etc/GMT+10", "IET": "America/Indiana/Indianapolis", //nolint:misspell // a zone
	"IST": "Asia/Kolkata", "JST": "Asia/Tokyo", "MIT": "Pacific/Apia", "MST": "Etc/GMT+7", "NET": "Asia/Yerevan",
	"NST": "Pacific/Auckland", "PLT": "Asia/Karachi", "PNT": "America/Phoenix", "PRT": "America/Puerto_Rico",
	"PST": "America/Los_Angeles", "SST": "Pacific/Guadalcanal", "VST": "Asia/Ho_Chi_Minh", "Etc/UTC": "UTC",
}
