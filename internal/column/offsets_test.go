package column

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/stretchr/testify/require"

	"github.com/chevron/chevron/internal/base/limits"
	"github.com/chevron/chevron/internal/base/pool"
	"github.com/chevron/chevron/internal/format/footer"
	"github.com/chevron/chevron/internal/format/page"
	"github.com/chevron/chevron/internal/format/schema"
	"github.com/chevron/chevron/internal/testing/testfile"
	"github.com/chevron/chevron/thriftgen"
)

func TestStringsTakeTheirShortcutToOffsets(t *testing.T) {
	values := testfile.Series(500, func(i int) any {
		if i%5 == 0 {
			return nil
		}
		return fmt.Sprint("a string of some length, ", i%13)
	})
	for encoding, want := range map[thriftgen.Encoding][3]int64{
		thriftgen.Encoding_PLAIN:                   {0, 0, 1},
		thriftgen.Encoding_RLE_DICTIONARY:          {1, 0, 0},
		thriftgen.Encoding_DELTA_LENGTH_BYTE_ARRAY: {0, 1, 0},
		thriftgen.Encoding_DELTA_BYTE_ARRAY:        {0, 1, 0},
	} {
		file := bytes.NewReader(testfile.File{
			Columns: []testfile.Column{testfile.String("s").Optional().With(values...)}, Layout: testfile.Layout{Encoding: encoding},
		}.Bytes())
		env := &Env{Mem: pool.New(nil, true), Limits: limits.Limits{}.OrDefault(), MemoryLimit: 1 << 20}
		meta, err := footer.Read(file, file.Size(), footer.Options{})
		require.NoError(t, err)
		chunk, err := meta.Chunk(0, 0)
		require.NoError(t, err)
		s, err := schema.New(meta, env.Limits)
		require.NoError(t, err)
		nodes, err := s.Select(nil, schema.Options{})
		require.NoError(t, err)

		w := NewWorker(env)
		w.BeginLast()
		data, err := w.Decode(nodes[0], func(*schema.Leaf) Stored {
			return Stored{Rows: 500, Source: page.Source{R: file, Start: chunk.Start, End: chunk.End}}
		}, AllRows(0, 500))
		require.NoError(t, err)
		require.NoError(t, testfile.Diff(values, testfile.Values(array.MakeFromData(data))), encoding)
		require.Equal(t, want, [3]int64{env.Stats.StringsFromCodes.Load(), env.Stats.ZeroCopyBuffers.Load(), env.Stats.StringsJoined.Load()}, encoding)
	}
}
