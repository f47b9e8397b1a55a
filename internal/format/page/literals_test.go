package page

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/memory"
	oracle "github.com/klauspost/compress/snappy"
	"github.com/stretchr/testify/require"

	"github.com/chevron/chevron/internal/base/pool"
	"github.com/chevron/chevron/thriftgen"
)

func literalBlock(lengths ...int) []byte {
	var elements []byte
	total := 0
	for _, n := range lengths {
		elements = binary.LittleEndian.AppendUint16(append(elements, 61<<2), uint16(n-1))
		for range n {
			total++
			elements = append(elements, byte(total%251))
		}
	}
	return append(binary.AppendUvarint(nil, uint64(total)), elements...)
}

func TestLiteralsJoinWhereTheyLie(t *testing.T) {
	block := literalBlock(65536, 65536, 1, 300)
	want, err := oracle.Decode(nil, block)
	require.NoError(t, err)
	got := joinLiterals(block, len(want))
	require.Equal(t, want, got)
	require.Same(t, &block[varintSize(len(want))+usualTag], &got[0])
}

func FuzzJoinLiterals(f *testing.F) {
	f.Add(literalBlock(70, 3, 9))
	f.Add(append(literalBlock(70, 3), 1, 1))
	f.Fuzz(func(t *testing.T, block []byte) {
		size, err := oracle.DecodedLen(block)
		if err != nil || size > 1<<20 {
			return
		}
		changed := bytes.Clone(block)
		if got := joinLiterals(changed, size); got == nil {
			require.Equal(t, block, changed)
		} else {
			want, err := oracle.DecodeStrict(nil, block)
			require.NoError(t, err)
			require.Equal(t, want, got)
		}
	})
}

// headedBlock is a page whose first fragments compress a little, and whose tail does not.
func headedBlock(fragments, tail int) (block, page []byte) {
	page = make([]byte, fragments*fragment+tail)
	_, _ = rand.NewChaCha8([32]byte{}).Read(page)
	block = binary.AppendUvarint(nil, uint64(len(page)))
	for part := range slices.Chunk(page, fragment) {
		if fragments--; fragments >= 0 {
			clear(part[:5000])
		}
		block = append(block, elementsOf(oracle.Encode(nil, part), len(part))...)
	}
	return block, page
}

func TestATailOfLiteralsExpandsInItsOwnBlock(t *testing.T) {
	for _, last := range []int{1, 60, 61, 256, 257, fragment - 1, fragment} {
		for head, inPlace := range map[int]bool{1: true, 3: true, 12: false} {
			block, want := headedBlock(head, 9*fragment+last)
			source := Source{R: bytes.NewReader(block), Codec: thriftgen.CompressionCodec_SNAPPY}
			stored := Stored{Size: int64(len(block)), Header: Header{CompressedSize: len(block), UncompressedSize: len(want)}}
			mem := memory.NewCheckedAllocator(memory.NewGoAllocator())
			data, err := source.Load(&stored, pool.New(mem, false))
			require.NoError(t, err)
			require.True(t, bytes.Equal(want, data.Values))
			require.Equal(t, inPlace, mem.CurrentAlloc() < 2*len(block), "a head of %d, a last literal of %d", head, last)
		}
	}
}

// The levels of lists of one value save less than the literals' tags add.
func TestAPageThatGrewExpandsInItsOwnBlock(t *testing.T) {
	_, want := headedBlock(0, 9*fragment)
	clear(want[:16])
	block := binary.AppendUvarint(nil, uint64(len(want)))
	block = append(block, 0, 0, 14<<2|2, 1, 0, 61<<2, 0xef, 0xff) // a zero, 15 copies of it, and the rest of the fragment
	block = append(block, want[16:fragment]...)
	for part := range slices.Chunk(want[fragment:], fragment) {
		block = append(append(block, 61<<2, 0xff, 0xff), part...)
	}
	require.Greater(t, len(block), len(want))
	source := Source{R: bytes.NewReader(block), Codec: thriftgen.CompressionCodec_SNAPPY}
	stored := Stored{Size: int64(len(block)), Header: Header{CompressedSize: len(block), UncompressedSize: len(want)}}
	mem := memory.NewCheckedAllocator(memory.NewGoAllocator())
	data, err := source.Load(&stored, pool.New(mem, false))
	require.NoError(t, err)
	require.True(t, bytes.Equal(want, data.Values))
	require.Less(t, mem.CurrentAlloc(), 2*len(block))
}

func TestATagInsideALiteralIsNoTail(t *testing.T) {
	block := literalBlock(fragment, fragment, 1000, fragment-2000, 1000)
	for _, fromEnd := range []int{1, 2} {
		copy(block[len(block)-fromEnd*(fragment+usualTag):], "\xf4\xff\xff")
	}
	size, err := oracle.DecodedLen(block)
	require.NoError(t, err)
	changed := bytes.Clone(block)
	require.False(t, expandInPlace(changed[len(changed)-size:], changed, pool.New(nil, false)))
	require.True(t, bytes.Equal(block, changed))
}

func FuzzExpandInPlace(f *testing.F) {
	valid, page := headedBlock(1, 2*fragment+100)
	f.Add(uint32(0), []byte{})
	f.Add(uint32(len(valid)-103), []byte{0, 1})
	f.Fuzz(func(t *testing.T, at uint32, damage []byte) {
		block := bytes.Clone(valid)
		copy(block[int(at)%len(block):], damage)
		out := append(make([]byte, len(page)-len(block)), block...)
		if changed := out[len(out)-len(block):]; !expandInPlace(out, changed, pool.New(nil, false)) {
			require.True(t, bytes.Equal(block, changed))
			return
		}
		want, err := oracle.Decode(nil, block)
		require.NoError(t, err)
		require.True(t, bytes.Equal(want, out))
	})
}
