package pool

import (
	"testing"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/require"
)

func TestBlocksAreAlignedAndHaveSlack(t *testing.T) {
	for n := 0; n < 1<<22; n = n*9/8 + 1 {
		b := New(nil, true).Get(n)
		require.Len(t, b.Bytes, n)
		require.GreaterOrEqual(t, cap(b.Bytes), n+Slack)
		require.Zero(t, uintptr(unsafe.Pointer(unsafe.SliceData(b.Bytes)))%64)
		b.Release()
	}
}

func TestShownBlocksAreRecycledOnlyOnRequest(t *testing.T) {
	for _, reuse := range []bool{false, true} {
		mem := memory.NewCheckedAllocator(memory.NewGoAllocator())
		p := New(mem, reuse)
		first := p.Get(1000)
		p.Finish(first).Release()
		second := p.Get(1000)
		require.Equal(t, reuse, first == second)

		kept := p.Finish(second)
		p.Close()
		require.Positive(t, mem.CurrentAlloc())
		kept.Release()
		mem.AssertSize(t, 0)
	}
}
