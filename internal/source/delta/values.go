package delta

import (
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/chevron/chevron/internal/base/errs"
	"github.com/chevron/chevron/internal/source/table"
)

// constants gives a file's partition values their types. The empty string is null.
func (c *columns) constants(values map[string]string) ([]table.Constant, error) {
	constants := make([]table.Constant, len(c.partitions))
	for i, f := range c.partitions {
		constants[i].Column = f.Name
		text, ok := values[c.logName(f)]
		for name, other := range values {
			if !ok && strings.EqualFold(name, c.logName(f)) {
				text = other
			}
		}
		if text == "" {
			continue
		}
		if constants[i].Value = parseValue(text, f.Primitive()); constants[i].Value == nil {
			return nil, errs.Corrupt("the partition value %q is not of the type of %q, %s", text, f.Name, f.Type)
		}
	}
	return constants, nil
}

// parseValue returns nil for text that is not exactly of the type.
func parseValue(text string, t arrow.DataType) *table.Value {
	switch t := t.(type) {
	case *arrow.StringType, *arrow.BinaryType:
		return &table.Value{Bytes: []byte(text)}
	case *arrow.Date32Type:
		if day, err := time.Parse(dateLayout, text); err == nil {
			return table.Integer(t, day.Unix()/(24*60*60))
		}
	case *arrow.TimestampType:
		if at, _, ok := parseTime(text); ok {
			return table.Integer(t, at.UnixMicro())
		}
	}
	return table.ParseNumber(t, text)
}

// dateLayout takes months and days with and without a leading zero.
const dateLayout = "2006-1-2"

// parseTime takes a time without a zone to be in UTC. A date alone is from before its column was widened.
func parseTime(text string) (t time.Time, zoned, ok bool) {
	text = strings.Replace(text, "T", " ", 1)
	for i, layout := range []string{dateLayout + " 15:04:05Z07:00", dateLayout + " 15:04:05", dateLayout} {
		if t, err := time.Parse(layout, text); err == nil {
			return t, i == 0, true
		}
	}
	return t, false, false
}
