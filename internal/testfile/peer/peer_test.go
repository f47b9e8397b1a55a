package peer_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chevron/chevron/internal/testfile"
	"github.com/chevron/chevron/internal/testfile/peer"
	"github.com/chevron/chevron/thriftgen"
)

// The test writer is only an oracle if a reader that is not ours agrees with it.
func TestArrowGoReadsWhatTestfileWrites(t *testing.T) {
	for seed := range 200 {
		r := testfile.Seeded(seed)
		f := testfile.RandomFile(r, testfile.RandomSchema(r, 2, false), 1+r.IntN(200))
		f.ArrowSchema = nil
		f.LayoutOf = func(_ string, physical thriftgen.Type) testfile.Layout {
			l := testfile.RandomLayout(r, physical)
			l.BitPackedLevels, l.UnpaddedRuns, l.WideDeltas, l.EmptyPages = false, false, false, false
			if l.Codec == thriftgen.CompressionCodec_LZ4 {
				l.Codec = thriftgen.CompressionCodec_LZ4_RAW
			}
			return l
		}
		rows, err := peer.Read(f.Bytes())
		require.NoError(t, err, "seed %d", seed)
		require.NoError(t, testfile.Diff(f.Rows(), rows), "seed %d", seed)
	}
}

func TestBatchAndRowsAreInverse(t *testing.T) {
	for seed := range 200 {
		r := testfile.Seeded(seed)
		f := testfile.RandomFile(r, testfile.RandomSchema(r, 3, true), 20)
		batch := testfile.Batch(f.ArrowSchema, f.Rows())
		require.NoError(t, testfile.Diff(f.Rows(), testfile.Rows(batch)), "seed %d", seed)
		batch.Release()
	}
}
