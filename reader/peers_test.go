package reader_test

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/stretchr/testify/require"

	"github.com/chevron/chevron/internal/testing/testenv"
	"github.com/chevron/chevron/internal/testing/testfile"
)

// The peers change some types as they write, so the oracle is pyarrow's reading of each file.
func TestRandomFilesFromPythonWritersReadAsInPyarrow(t *testing.T) {
	python, folder := testenv.Python(t), t.TempDir()
	from, to := seedRange(t, "CHEVRON_SEEDS", 60)
	for seed := from; seed < to; seed++ {
		r := testfile.Seeded(seed)
		schema := testfile.RandomSchema(r, r.IntN(4), false)
		var stream bytes.Buffer
		w := ipc.NewWriter(&stream, ipc.WithSchema(schema))
		require.NoError(t, w.Write(testfile.Batch(schema, testfile.RandomFile(r, schema, randomRowCount(r)).Rows())))
		require.NoError(t, w.Close())
		require.NoError(t, os.WriteFile(filepath.Join(folder, fmt.Sprint(seed, ".arrows")), stream.Bytes(), 0o600))
	}
	output, err := exec.CommandContext(t.Context(), python, "testdata/rewrite.py", folder).CombinedOutput()
	require.NoError(t, err, "%s", output)
	for _, writer := range []string{"pyarrow", "polars", "duckdb"} {
		paths, err := filepath.Glob(filepath.Join(folder, "*-"+writer+".expect"))
		require.NoError(t, err)
		require.Greater(t, len(paths), (to-from)/3, "%s refused too many", writer)
		for i, path := range paths {
			t.Run(filepath.Base(path), func(t *testing.T) {
				schema, want := streamAtPath(t, path)
				f := fileAtPath(t, strings.TrimSuffix(path, ".expect")+".parquet")
				scanRows(t, f).is(t, want)
				randomRequest(testfile.Seeded(i), schema, len(want)).check(t, f, want)
			})
		}
	}
}
