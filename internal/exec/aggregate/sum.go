package aggregate

import (
	"math/bits"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/chevron/chevron/internal/arrays/sortkey"
	"github.com/chevron/chevron/internal/base/pool"
	"github.com/chevron/chevron/internal/column/convert"
)

// counter counts the rows of each slot.
type counter []int64

func (c *counter) add(b *block) {
	counts := grown(*c, b.size)
	if *c = counts; b.single {
		counts[only] += int64(len(b.slots))
		return
	}
	if b.lanes == nil {
		for _, slot := range b.slots {
			counts[slot]++
		}
		return
	}
	var cells [laneCells]int64
	for _, lane := range b.lanes {
		cells[lane]++
	}
	fold(counts[:b.size], &cells)
}

// fold adds each slot's lanes to it.
func fold[T int64 | float64](sums []T, cells *[laneCells]T) {
	for i, cell := range cells[:laneCount*len(sums)] {
		sums[i/laneCount] += cell
	}
}

// exportWords is export for one word, the first of each state. Slots that values does not reach are left at 0.
func exportWords[T int64 | uint64 | float64](words []uint64, states []int, slots []uint32, values []T) {
	if len(values) == 0 {
		return
	}
	bits := pool.As[uint64](pool.BytesOf(values))
	for i, slot := range slots {
		if int(slot) < len(bits) {
			words[states[i]] = bits[slot]
		}
	}
}

// floatSum adds floats of any width as float64.
type floatSum struct {
	sortkey.Order
	at   int
	sums []float64
}

func (s *floatSum) add(b *block, d arrow.ArrayData) {
	s.sums = grown(s.sums, b.size)
	switch values := d.Buffers()[1].Bytes()[b.from*s.Width:]; s.Width {
	case 8:
		addFloats(s.sums, b, pool.As[float64](values))
	case 4:
		addFloats(s.sums, b, pool.As[float32](values))
	default:
		widened := pool.As[float32](pool.BytesOf(b.scratch))
		for i, half := range pool.As[uint16](values)[:len(b.slots)] {
			widened[i] = convert.Half(half)
		}
		addFloats(s.sums, b, widened)
	}
}

func addFloats[T float32 | float64](sums []float64, b *block, values []T) {
	if b.single {
		sums[only] += total(values[:len(b.slots)])
		return
	}
	if b.lanes == nil {
		for i, value := range values[:len(b.slots)] {
			sums[b.slots[i]] += float64(value)
		}
		return
	}
	var cells [laneCells]float64
	values = values[:len(b.lanes)]
	for i, lane := range b.lanes {
		cells[lane] += float64(values[i])
	}
	fold(sums[:b.size], &cells)
}

// total keeps four sums going at once.
func total[T float32 | float64](values []T) float64 {
	var a, b, c, d float64
	for ; len(values) >= 4; values = values[4:] {
		a, b, c, d = a+float64(values[0]), b+float64(values[1]), c+float64(values[2]), d+float64(values[3])
	}
	for _, value := range values {
		a += float64(value)
	}
	return a + b + c + d
}

func (s *floatSum) export(words []uint64, states []int, slots []uint32) {
	exportWords(words[s.at:], states, slots, s.sums)
}

func (s *floatSum) reset() { s.sums = s.sums[:0] }

func (s *floatSum) memory() int64 { return 8 * int64(len(s.sums)) }

// exactSum adds integers and decimals in two's complement, with one word more than they have. No
// count of rows can overflow that, so only the total decides whether a sum fits, and not the order.
type exactSum struct {
	sortkey.Order
	at   int
	span int // words in a slot, the least significant first
	sums []uint64
}

func (s *exactSum) add(b *block, d arrow.ArrayData) {
	if s.sums = grown(s.sums, b.size*s.span); s.Kind == sortkey.Wide {
		values := pool.As[uint64](d.Buffers()[1].Bytes()[b.from*s.Width:])
		for i, slot := range b.slots {
			addWords(s.slot(slot), values[i*(s.span-1):][:s.span-1])
		}
		return
	}
	var extension uint64
	if s.Kind == sortkey.Signed {
		extension = ^extension
	}
	values := s.Words(b.scratch, d, b.from)
	if b.single {
		var low, high, carry uint64
		for _, value := range values {
			low, carry = bits.Add64(low, value, 0)
			high, _ = bits.Add64(high, uint64(int64(value)>>63)&extension, carry)
		}
		addWords(s.slot(only), []uint64{low, high})
		return
	}
	if b.lanes == nil {
		addIntegers(pool.As[[2]uint64](pool.BytesOf(s.sums)), b.slots, values, extension)
		return
	}
	var cells [laneCells][2]uint64
	addIntegers(cells[:], b.lanes, values, extension)
	for i := range cells[:laneCount*b.size] {
		addWords(s.slot(uint32(i/laneCount)), cells[i][:])
	}
}

func addIntegers[T uint8 | uint32](sums [][2]uint64, slots []T, values []uint64, extension uint64) {
	for i, value := range values[:len(slots)] {
		sum := &sums[slots[i]]
		low, carry := bits.Add64(sum[0], value, 0)
		high, _ := bits.Add64(sum[1], uint64(int64(value)>>63)&extension, carry)
		sum[0], sum[1] = low, high
	}
}

func (s *exactSum) slot(i uint32) []uint64 { return s.sums[int(i)*s.span:][:s.span] }

// addWords adds a signed number that is as long as the sum, or one word shorter.
func addWords(sum, value []uint64) {
	var carry uint64
	for i, word := range value {
		sum[i], carry = bits.Add64(sum[i], word, carry)
	}
	if len(sum) > len(value) {
		sum[len(value)] += carry + uint64(int64(value[len(value)-1])>>63)
	}
}

func (s *exactSum) export(words []uint64, states []int, slots []uint32) {
	for i, slot := range slots {
		if int(slot)*s.span < len(s.sums) {
			copy(words[states[i]+s.at:], s.slot(slot))
		}
	}
}

func (s *exactSum) reset() { s.sums = s.sums[:0] }

func (s *exactSum) memory() int64 { return 8 * int64(len(s.sums)) }
