package take_test

import (
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/require"

	"github.com/chevron/chevron/internal/arrays/take"
	"github.com/chevron/chevron/internal/base/pool"
	"github.com/chevron/chevron/internal/testing/testfile"
)

func TestRepeatEqualsItsRowOverAndOver(t *testing.T) {
	r, allocator := testfile.Seeded(1), memory.NewCheckedAllocator(memory.DefaultAllocator)
	mem := pool.New(allocator, false)
	for range 200 {
		schema := testfile.RandomSchema(r, 0, true)
		field := schema.Field(0)
		value := testfile.RandomValues(r, field, 1)[0]
		one := testfile.Batch(arrow.NewSchema([]arrow.Field{field}, nil), []any{[]any{value}}).Column(0)
		n := testfile.Pick(r, 0, 1, 3, 100)
		data := take.Repeat(one.Data(), n, mem)
		repeated := array.MakeFromData(data)
		require.NoError(t, testfile.ValidateArray(field, repeated))
		require.NoError(t, testfile.Diff(testfile.Series(n, func(int) any { return testfile.Values(one)[0] }), testfile.Values(repeated)), "%s", field.Type)
		repeated.Release()
		data.Release()
	}
	mem.Close()
	allocator.AssertSize(t, 0)
}

func TestRepeatGathersNoFlatValue(t *testing.T) {
	one := testfile.Batch(arrow.NewSchema([]arrow.Field{{Type: arrow.PrimitiveTypes.Int8}}, nil), []any{[]any{int64(7)}}).Column(0)
	allocator := memory.NewCheckedAllocator(memory.DefaultAllocator)
	const rows = 1 << 16
	take.Repeat(one.Data(), rows, pool.New(allocator, false))
	require.Less(t, allocator.CurrentAlloc(), 4*rows, "no indices were made")
}
