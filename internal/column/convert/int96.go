package convert

import (
	"encoding/binary"
	"math"
	"math/big"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/chevron/chevron/internal/base/errs"
	"github.com/chevron/chevron/internal/base/pool"
)

const (
	unixJulianDay = 2440588
	nanosPerDay   = 86400e9
)

// int96 converts 8 bytes of nanoseconds within a day, and 4 of the Julian day.
func int96(unit arrow.TimeUnit) Func {
	nanosPerUnit := int64(unit.Multiplier())
	perDay := nanosPerDay / nanosPerUnit
	safeDays := (1<<63-1)/perDay - 1
	return func(dst, src []byte) (err error) {
		out := pool.As[int64](dst)[:len(src)/12]
		for i := range out {
			value := src[12*i:][:12]
			nanos := int64(binary.LittleEndian.Uint64(value))
			days := int64(int32(binary.LittleEndian.Uint32(value[8:]))) - unixJulianDay
			if uint64(nanos) >= nanosPerDay || days > safeDays || days < -safeDays {
				if out[i], err = distantInt96(days, nanos, unit); err != nil {
					return err
				}
				continue
			}
			switch unit { // division by a constant is a multiplication
			case arrow.Nanosecond:
			case arrow.Microsecond:
				nanos /= 1e3
			default:
				nanos /= nanosPerUnit
			}
			out[i] = days*perDay + nanos
		}
		return nil
	}
}

// distantInt96 converts a value near or past the unit's range, or with a time outside its day.
func distantInt96(days, nanos int64, unit arrow.TimeUnit) (int64, error) {
	total := new(big.Int).Mul(big.NewInt(days), big.NewInt(nanosPerDay))
	total.Add(total, big.NewInt(nanos))
	// Spark adds the Julian epoch to its 64-bit microseconds, which wraps in the last 6,700 years
	// of their range. The result lies below that range, where nothing else can, so it is undone.
	if total.Cmp(leastMicrosecond) < 0 && nanos <= 0 && total.Cmp(leastWrapped) >= 0 {
		total.Add(total, microsecondWrap)
	}
	if total.Div(total, big.NewInt(int64(unit.Multiplier()))); !total.IsInt64() {
		return 0, errs.Unsupported("an INT96 timestamp near the year %d does not fit in 64 bits of %s; choose a coarser unit with Int96Unit (--int96-unit)",
			1970+days*400/146097, unit)
	}
	return total.Int64(), nil
}

// In nanoseconds since 1970.
var (
	leastMicrosecond = new(big.Int).Mul(big.NewInt(math.MinInt64), big.NewInt(1e3))
	leastWrapped     = new(big.Int).Sub(leastMicrosecond, new(big.Int).Mul(big.NewInt(unixJulianDay), big.NewInt(nanosPerDay)))
	microsecondWrap  = new(big.Int).Lsh(big.NewInt(1e3), 64)
)
