package source

import (
	"context"
	"fmt"
	"iter"
	"strings"
	"sync/atomic"
	"testing"
	"testing/fstest"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/chevron/chevron/internal/base/names"
	"github.com/chevron/chevron/reader/storage"
)

func TestInfer(t *testing.T) {
	for values, want := range map[string]string{
		"1 -20 07": "int64", "007": "utf8", "1 2.5": "float64", "1.10 1.1": "utf8", "1e3": "utf8", "nan": "utf8", "+1": "utf8",
		"99999999999999999999": "utf8", "true False": "bool", "2024-02-29": "date32", "2023-02-29": "utf8",
		"2024-01-01T10:00:00.5": "timestamp[us]", nullMarker: "utf8", "%FF": "binary", "(null)": "utf8",
		"99999999999999.9999": "utf8", "0.10000000000000001 -0.30000000000000004 1.5e-7 0.0 100": "float64", "1.0e-400": "utf8",
		"03 11": "int64", "01 1": "utf8", "1 1.0": "utf8", "0 -0": "utf8", "true True": "utf8", "2024-01-01T10:00:00 2024-01-01%2010:00:00": "utf8",
		"2024-01-01T10:00Z 2024-01-01T10:00:00.000000000+0100 2024-01-01%2010:00:00.5-03:30 2024-01-01T10:00:00+02": "timestamp[us, tz=UTC]",
		"2024-01-01T10:00:00Z 2024-01-01T11:00:00+01:00":                                                            "utf8", "2024-01-01T10:00:00Z 2024-01-01T11:00:00": "utf8",
	} {
		var files []string
		for value := range strings.FieldsSeq(values) {
			files = append(files, "t/k="+value+"/f")
		}
		partitions, _ := Partitions(files, "t/")
		assert.Equal(t, want, partitions[0].FindType(nil).String(), values)
	}
}

func TestPartitionsOfWebAddresses(t *testing.T) {
	found, _ := Partitions([]string{"https://host/k%3Da%252Fb/f?sig=x/y=1/z"}, "https://host/")
	assert.Equal(t, []Partition{{Name: "k", Values: []*string{new("a/b")}}}, found)
}

type countedListings struct {
	storage.Store
	count atomic.Int64
}

func (s *countedListings) List(ctx context.Context, folder string, recursive bool) iter.Seq2[storage.Entry, error] {
	s.count.Add(1)
	return s.Store.List(ctx, folder, recursive)
}

func TestGlobOverManyFoldersListsOnce(t *testing.T) {
	fsys := fstest.MapFS{}
	for i := range 100 {
		for _, name := range []string{"a.pq", "b.csv", "_c.pq", "deeper/d.pq"} {
			fsys[fmt.Sprintf("t/%02d/%s", i, name)] = &fstest.MapFile{Data: []byte("x")}
		}
	}
	for glob, want := range map[string][2]int{"t/*/*.pq": {100, 2}, "t/1*/*.pq": {10, 11}} {
		store := &countedListings{Store: storage.FS(fsys)}
		found, err := Expand(t.Context(), store, glob)
		require.NoError(t, err)
		assert.Equal(t, "t/", found.Base)
		assert.Equal(t, want, [2]int{len(found.Files), int(store.count.Load())})
	}
}

func FuzzNames(f *testing.F) {
	for _, seed := range []string{"t/a=1/b=%2F/f", "https://u:p@h/k=2024-01-01/f?x=1", "s3://b/{a,b}/**", "file:///=/%", "k=1.5e400/f"} {
		f.Add(seed, "t/a=2/f")
	}
	f.Fuzz(func(t *testing.T, a, b string) {
		assert.LessOrEqual(t, len(names.Redact(a)), len(a))
		base := CommonFolder([]string{FolderOf(a), FolderOf(b)})
		require.True(t, strings.HasPrefix(a, base) && strings.HasPrefix(b, base))
		partitions, _ := Partitions([]string{a, b}, base)
		for _, p := range partitions {
			_, misfits := ParseValues(p.Values, p.FindType([]arrow.Metadata{arrow.MetadataFrom(map[string]string{"pandas": b})}), memory.DefaultAllocator)
			require.Empty(t, misfits)
		}
	})
}
