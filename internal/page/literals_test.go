package page

import (
	"bytes"
	"encoding/binary"
	"testing"

	oracle "github.com/klauspost/compress/snappy"
	"github.com/stretchr/testify/require"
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
