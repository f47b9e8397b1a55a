package take

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/chevron/chevron/internal/base/pool"
)

// Decoded returns the value of each row of a dictionary array. Any other array is returned itself, retained.
func Decoded(d arrow.ArrayData, mem *pool.Pool) arrow.ArrayData {
	if d.DataType().ID() != arrow.DICTIONARY {
		d.Retain()
		return d
	}
	coded := array.NewDictionaryData(d)
	defer coded.Release()
	block := mem.Get(4 * d.Len())
	defer block.Release()
	at := pool.As[int32](block.Bytes)
	if codes, ok := coded.Indices().(*array.Int32); ok {
		copy(at, codes.Int32Values())
	} else {
		for i := range at {
			at[i] = int32(coded.GetValueIndex(i))
		}
	}
	for i := 0; d.NullN() > 0 && i < len(at); i++ {
		if coded.IsNull(i) {
			at[i] = -1
		}
	}
	return Indices(d.Dictionary(), at, mem)
}
