package pool

import (
	"runtime"
	"runtime/debug"
	"testing"
	"time"
	"unsafe"
	"weak"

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

func TestShownBlocksComeBackOnlyOnceNothingPointsIntoThem(t *testing.T) {
	const size = 3 * maxSmall
	p := New(nil, false)
	show := func() (address uintptr, last []byte) {
		buffer := p.Finish(p.Zeroed(size))
		defer buffer.Release()
		return uintptr(unsafe.Pointer(&buffer.Bytes()[0])), buffer.Bytes()[size-1:]
	}
	_, kept := show()
	dropped, _ := show()
	class, _ := classOf(size + Slack)
	require.Eventually(t, func() bool {
		runtime.GC()
		b := heap.pop(class, policy{})
		return b != nil && uintptr(unsafe.Pointer(&b.whole[0])) == dropped
	}, 5*time.Second, time.Millisecond)
	runtime.GC()
	for range 10 {
		p.Get(size).Bytes[size-1] = 1
	}
	require.Zero(t, kept[0])
}

func TestIdleBlocksMakeWayForSizesInUse(t *testing.T) {
	mem := memory.NewCheckedAllocator(memory.NewGoAllocator())
	p := New(mem, true).View(Size(4000) + Size(1000) - 1)
	p.Get(4000).Release()
	wanted := p.Get(1000)
	wanted.Release()
	require.Equal(t, Size(1000), mem.CurrentAlloc())
	require.Same(t, wanted, p.Get(1000))
}

func TestALargerBlockServesWhileTheExcessInUseIsSmall(t *testing.T) {
	const large = 1 << 20
	p := New(memory.NewCheckedAllocator(memory.NewGoAllocator()), true).View(4 << 20)
	defer p.Close()
	getAfterLarge := func(size, want int) *Block {
		p.Get(large - Slack).Release()
		b := p.Get(size - Slack)
		require.Equal(t, want, cap(b.Bytes))
		return b
	}
	getAfterLarge(large/4, large/4)
	first := getAfterLarge(large/2, large)
	getAfterLarge(large/2, large)
	getAfterLarge(large/2, large)
	getAfterLarge(large/2, large/2)
	first.Release()
	getAfterLarge(large/2, large)
}

func TestEachClassHasItsSize(t *testing.T) {
	for n := 1; n <= maxRecycled; n += n/9 + 1 {
		class, size := classOf(n)
		require.Equal(t, size, sizeOf(class))
	}
}

func TestAViewGetsItsOwnBlocksBack(t *testing.T) {
	p := New(memory.NewCheckedAllocator(memory.NewGoAllocator()), true)
	one, other := p.View(1<<20), p.View(1<<20)
	own, others := one.Get(1000), other.Get(1000)
	own.Release()
	others.Release()
	require.Same(t, own, one.Get(1000))
	require.Same(t, others, one.Get(1000))
}

func TestBlocksTooLargeToKeepServeAgainUntilTheyAreCollected(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	use := func(p *Pool, n int) *byte {
		buffer := p.Finish(p.Get(n))
		defer buffer.Release()
		return &buffer.Bytes()[0]
	}
	reusing, keeping := New(nil, true).View(0), New(nil, false).View(0)
	for _, size := range []int{2*minDiscarded + 1000, maxRecycled + 1000} {
		first := use(reusing, size)
		require.Same(t, first, use(reusing, size))
		require.Same(t, first, use(keeping, size-100))
		require.NotSame(t, first, use(keeping, size), "the caller may still be reading it")
	}
	gone := weak.Make(use(reusing, maxRecycled))
	runtime.GC()
	require.Nil(t, gone.Value())
}

func TestAWrongReferenceCountPanics(t *testing.T) {
	p := New(memory.NewCheckedAllocator(memory.NewGoAllocator()), true)
	first, second := p.Get(10), p.Get(10)
	first.Release()
	second.Release()
	require.Panics(t, first.Release)
	require.Panics(t, second.Retain)
}

func TestPoisonOverwritesAReleasedBlockUnlessACallerHasSeenIt(t *testing.T) {
	defer Poison.Store(Poison.Swap(true))
	for reuse, want := range map[bool]byte{true: releasedPoison, false: 0} {
		p := New(nil, reuse)
		buffer := p.Finish(p.Zeroed(100))
		kept := buffer.Bytes()
		buffer.Release()
		require.Equal(t, want, kept[99])
	}
}

func TestOnlyNewLargeBlocksCountAsGrowth(t *testing.T) {
	calls := 0
	s := &store{onGrowth: func(int) { calls++ }}
	defer s.close()
	var blocks []*Block
	for range 8 {
		b := s.get(growthStep/4, policy{view: 1})
		b.maxIdle = usualIdleBytes
		blocks = append(blocks, b)
	}
	require.Equal(t, 2, calls)
	for _, b := range blocks {
		s.put(b)
	}
	for range blocks {
		s.get(growthStep/4, policy{view: 1})
	}
	for range 2 * growthStep / maxSmall {
		s.get(maxSmall, policy{view: 1})
	}
	require.Equal(t, 2, calls)
}
