package calendar

import (
	"sync"

	"github.com/chevron/chevron/internal/format/footer"
)

// What Spark writes in a footer.
const (
	// SparkSchemaKey holds Spark's own schema of the file, as JSON.
	SparkSchemaKey = "org.apache.spark.sql.parquet.row.metadata"

	versionKey  = "org.apache.spark.version"
	dateTimeKey = "org.apache.spark.legacyDateTime"
	int96Key    = "org.apache.spark.legacyINT96"
	zoneKey     = "org.apache.spark.timeZone"
)

// Legacy says which of a file's values are in the legacy calendar. It is safe for concurrent use.
type Legacy struct {
	DateTime bool // dates, and instants in milliseconds or microseconds
	Int96    bool

	oldVersion bool
	zone       func() (*zone, error) // loaded only for a value before 1900
}

// Of returns nil for a file that has no value in the legacy calendar.
func Of(f *footer.File) *Legacy {
	has := func(key string) bool {
		_, ok := f.Value(key)
		return ok
	}
	l := &Legacy{DateTime: has(dateTimeKey), Int96: has(int96Key)}
	if version, ok := f.Value(versionKey); ok {
		spark := footer.ParseWriter("spark version " + string(version))
		l.oldVersion = spark.Versioned && spark.Before("spark", 3, 1, 0)
		l.DateTime = l.DateTime || l.oldVersion && spark.Major < 3
		l.Int96 = l.Int96 || l.oldVersion
	} else if has(SparkSchemaKey) && f.Writer.Versioned && f.Writer.Before("parquet-mr", 1, 11, 0) {
		l.DateTime, l.Int96 = true, true // every Spark from 3.0 on gives its version
	}
	if !l.DateTime && !l.Int96 {
		return nil
	}
	name, _ := f.Value(zoneKey)
	l.zone = sync.OnceValues(func() (*zone, error) { return loadZone(string(name)) })
	return l
}

// Declares reports whether a key of the file's metadata is one that declares the legacy calendar.
// Rebased values must not travel with it, or a file that is written from them would be rebased again.
func (l *Legacy) Declares(key string) bool {
	return l != nil && (key == dateTimeKey || key == int96Key || key == zoneKey || key == versionKey && l.oldVersion)
}
