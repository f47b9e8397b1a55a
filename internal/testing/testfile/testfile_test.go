package testfile_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/require"

	"github.com/chevron/chevron/internal/testing/testenv"
	"github.com/chevron/chevron/internal/testing/testfile"
	"github.com/chevron/chevron/thriftgen"
)

const convertWithPyarrow = `
import sys, pyarrow as pa, pyarrow.parquet as pq
for path in sys.argv[1:]:
    print(path)
    table = pq.ParquetFile(path, page_checksum_verification=True).read()
    with pa.ipc.new_stream(path + ".arrows", table.schema) as out:
        out.write_table(table)
`

// The writer is an oracle only if a reader that is not ours agrees with it.
func TestPyarrowReadsWhatIsWritten(t *testing.T) {
	python, dir := testenv.Python(t), t.TempDir()
	arguments, want := []string{"-c", convertWithPyarrow}, map[string][]any{}
	for seed := range 200 {
		r := testfile.Seeded(seed)
		f := testfile.RandomFile(r, testfile.RandomSchema(r, 3, false), 1+r.IntN(200))
		f.LayoutOf = func(_ string, physical thriftgen.Type) testfile.Layout {
			l := testfile.RandomLayout(r, physical)
			l.BitPackedLevels, l.UnpaddedRuns, l.WideDeltas, l.EmptyPages = false, false, false, false // beyond pyarrow
			return l
		}
		path := filepath.Join(dir, fmt.Sprint("seed", seed))
		require.NoError(t, os.WriteFile(path, f.Bytes(), 0o600))
		arguments, want[path] = append(arguments, path), f.Rows()
	}
	output, err := exec.CommandContext(t.Context(), python, arguments...).CombinedOutput()
	require.NoError(t, err, "%s", output[max(len(output)-1000, 0):])
	for path, rows := range want {
		file, err := os.Open(path + ".arrows")
		require.NoError(t, err)
		stream, err := ipc.NewReader(file)
		require.NoError(t, err)
		var got []any
		for stream.Next() {
			got = append(got, testfile.Rows(stream.RecordBatch())...)
		}
		require.NoError(t, testfile.Diff(rows, got), path)
		require.NoError(t, file.Close())
	}
}

func TestBatchAndRowsAreInverse(t *testing.T) {
	for seed := range 200 {
		r := testfile.Seeded(seed)
		f := testfile.RandomFile(r, testfile.RandomSchema(r, 3, true), 20)
		batch := testfile.Batch(f.ArrowSchema, f.Rows())
		require.NoError(t, testfile.Diff(f.Rows(), testfile.Rows(batch)), "seed %d", seed)
	}
}

func TestDiffNamesThePlace(t *testing.T) {
	require.EqualError(t, testfile.Diff([]any{1, []any{"a"}}, []any{int64(1), []any{nil}}),
		`[1][0] want string "a", got <nil> <nil>`)
	require.Error(t, testfile.Diff([]any{}, nil))
	require.Error(t, testfile.Diff([]any{1}, []any{1, 2}))
}

func TestValidateArrayFindsWhatArrowAccepts(t *testing.T) {
	field := arrow.Field{Type: arrow.PrimitiveTypes.Int8, Nullable: true}
	build := func(validity byte, values ...byte) arrow.Array {
		buffers := []*memory.Buffer{memory.NewBufferBytes([]byte{validity}), memory.NewBufferBytes(values)}
		return array.MakeFromData(array.NewData(field.Type, 2, buffers, nil, 1, 0))
	}
	good := build(0b01, 7, 0)
	require.NoError(t, testfile.ValidateArray(field, good))
	require.ErrorContains(t, testfile.ValidateArray(field, build(0b01, 7, 0xA5)), "holds a5")
	require.ErrorContains(t, testfile.ValidateArray(field, build(0b101, 7, 0)), "past its 2")
	require.ErrorContains(t, testfile.ValidateArray(field, array.NewSlice(good, 1, 2)), "offset")
	require.ErrorContains(t, testfile.ValidateArray(arrow.Field{Type: field.Type}, good), "not nullable")
}
