package reader_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chevron/chevron/reader"
)

// BenchmarkSmallFiles shows what each file of a dataset costs.
func BenchmarkSmallFiles(b *testing.B) {
	dir, data := b.TempDir(), counting(1000, 0).Bytes()
	for i := range 1000 {
		folder := filepath.Join(dir, fmt.Sprint("day=", i/10), fmt.Sprint("shop=", i%10))
		require.NoError(b, os.MkdirAll(folder, 0o700))
		require.NoError(b, os.WriteFile(filepath.Join(folder, "f"), data, 0o600))
	}
	b.ReportAllocs()
	for b.Loop() {
		scan, err := datasetOf(b, []string{dir}).Scan(b.Context(), reader.ReuseBuffers())
		require.NoError(b, err)
		for scan.Next() {
		}
		require.NoError(b, scan.Err())
		scan.Release()
	}
}
