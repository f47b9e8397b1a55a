package aggregate

import (
	"math"
	"math/big"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/chevron/chevron/internal/arrays/sortkey"
	"github.com/chevron/chevron/internal/base/pool"
)

// sumType returns nil for a type that cannot be added up.
func sumType(o sortkey.Order) arrow.DataType {
	switch id := o.Type.ID(); {
	case id == arrow.DECIMAL256:
		return &arrow.Decimal256Type{Precision: 76, Scale: scaleOf(o.Type)}
	case arrow.IsDecimal(id):
		return &arrow.Decimal128Type{Precision: 38, Scale: scaleOf(o.Type)}
	case id == arrow.DURATION:
		return o.Type
	case arrow.IsSignedInteger(id), o.Kind == sortkey.Nothing:
		return arrow.PrimitiveTypes.Int64
	case o.Kind == sortkey.Unsigned, o.Kind == sortkey.Boolean:
		return arrow.PrimitiveTypes.Uint64
	case o.Kind == sortkey.Float:
		return arrow.PrimitiveTypes.Float64
	}
	return nil
}

func scaleOf(t arrow.DataType) int32 {
	if decimal, ok := t.(arrow.DecimalType); ok {
		return decimal.GetScale()
	}
	return 0
}

// long is an exact sum in two's complement, with the least significant word first.
type long []uint64

// sumWords is the length of a long that adds up values of a type.
func sumWords(o sortkey.Order) int { return max(o.Width/8, 1) + 1 }

// small returns the sum, and whether an int64 holds it.
func (l long) small() (int64, bool) {
	sum := int64(l[0])
	return sum, !slices.ContainsFunc(l[1:], func(word uint64) bool { return int64(word) != sum>>63 })
}

func (l long) big() *big.Int {
	bytes := slices.Clone(pool.BytesOf(l))
	slices.Reverse(bytes)
	sum := new(big.Int).SetBytes(bytes)
	if bytes[0] >= 0x80 {
		sum.Sub(sum, new(big.Int).Lsh(big.NewInt(1), uint(8*len(bytes))))
	}
	return sum
}

// fits reports whether the type of the result holds the sum.
func (l long) fits(result arrow.DataType) bool {
	if _, ok := l.small(); ok {
		return true
	}
	if decimal, ok := result.(arrow.DecimalType); ok {
		return l.big().CmpAbs(powerOfTen(decimal.GetPrecision())) < 0
	}
	return result.ID() == arrow.UINT64 && l[1] == 0
}

// mean divides a sum of values of a decimal scale by their count, and rounds only the result.
func (l long) mean(count int64, scale int32) float64 {
	divisor := float64(count) * math.Pow10(int(scale))
	if sum, ok := l.small(); ok && math.Abs(float64(sum)) < 1<<53 && divisor < 1<<53 {
		return float64(sum) / divisor
	}
	exact := powerOfTen(scale)
	mean, _ := new(big.Rat).SetFrac(l.big(), exact.Mul(exact, big.NewInt(count))).Float64()
	return mean
}

func powerOfTen(n int32) *big.Int { return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil) }
