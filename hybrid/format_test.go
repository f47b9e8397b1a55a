package hybrid_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/chevron/chevron/hybrid"
	"github.com/chevron/chevron/hybrid/pack"
	"github.com/chevron/chevron/internal/testing/testenv"
	"github.com/chevron/chevron/internal/testing/testfile"
)

// fixture returns a file of version 1. These are never written again: every release must read them.
func fixture(t testing.TB, name string) []byte {
	data, err := os.ReadFile(filepath.Join("testdata", "v1", name))
	require.NoError(t, err)
	return data
}

var (
	nestedSchema = schemaOf(mapField("ids", texts, arrow.ListOf(int64s)), arrow.Field{Name: "name", Type: texts, Nullable: true},
		mapField("scores", arrow.PrimitiveTypes.Int16, arrow.PrimitiveTypes.Float64))
	nestedRows = testfile.Series(50, func(i int) any {
		if i%9 == 4 {
			return []any{nil, nil, entries()}
		}
		ids := entries("clicks", []any{i, i + 1}, "seen on day "+string(rune('a'+i/3)), testfile.Series(i%3, func(k int) any { return k << 40 }))
		return []any{ids, strings.Repeat("é", i%4), entries(-7, float64(i)/4, 300, 0.5)}
	})
	nestedOptions = pack.Options{BatchRows: 20, RowGroupBytes: 1500, Maps: map[string][][]hybrid.Key{
		"ids": {{hybrid.StringKey("clicks"), hybrid.StringKey("absent")}}, "scores": {keys(300), keys(1)},
	}}
)

func TestVersion1StaysReadable(t *testing.T) {
	bothWays(t, fixture(t, "example.parquet"), exampleRows)
	bothWays(t, fixture(t, "nested.parquet"), nestedRows)
	r := response{fixture(t, "example.layout"), [][]byte{fixture(t, "example.message")}}
	same(t, column(entries(2, 20, 99, 990), entries(2, 21, 99, 991), entries(), nil), r.decode(t, "m[2]", "m[99]"))
}

// The script reads hybrid files by docs/hybrid-format.md alone, on top of pyarrow and of DuckDB.
func TestOtherReadersFollowTheFormat(t *testing.T) {
	python, r := testenv.Python(t), testfile.Seeded(1)
	large := schemaOf(mapField("floats", int32s, arrow.PrimitiveTypes.Float32), mapField("ids", texts, arrow.ListOf(int64s)), arrow.Field{Name: "text", Type: texts})
	largeRows := testfile.Series(3000, func(i int) any {
		floats, ids := entries(1, float32(r.IntN(4)), 2, r.Float32(), 3+i%5, float32(i)), []any{r.Int64N(1000), r.Int64(), i}
		return []any{floats, entries("a", ids[:1], "b", ids[2:], "c", ids[:i%4]), strings.Repeat("ab", r.IntN(9))}
	})
	for _, c := range []struct {
		s    *arrow.Schema
		rows []any
		o    pack.Options
	}{
		{nestedSchema, nestedRows, nestedOptions},
		{large, largeRows, pack.Options{Maps: map[string][][]hybrid.Key{"floats": {keys(1, 2)}, "ids": {{hybrid.StringKey("a")}, {hybrid.StringKey("b")}}}}},
	} {
		file := filepath.Join(t.TempDir(), "hybrid.parquet")
		require.NoError(t, os.WriteFile(file, packed(t, c.s, c.rows, c.o), 0o600))
		plain := testfile.FromArrow(testfile.Batch(c.s, c.rows)).Write(t)
		out, err := exec.CommandContext(t.Context(), python, filepath.Join("testdata", "read_hybrid.py"), file, plain).CombinedOutput()
		require.NoError(t, err, "%s", out)
	}
}

func TestGroupsFilesAsPeopleSaveThem(t *testing.T) {
	want := [][]hybrid.Key{keys(1, 2), {hybrid.StringKey("é\"\x1b")}}
	var written strings.Builder
	require.NoError(t, hybrid.WriteGroups(&written, want))
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(written.String())
	require.NoError(t, err)
	windows := "\uFEFF\r\n" + strings.ReplaceAll(written.String(), "\n", "\r\n\r\n")
	for _, text := range []string{written.String(), utf16, windows, strings.Replace(written.String(), "2", "2.0", 1)} {
		got, err := hybrid.ReadGroups(strings.NewReader(text))
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
	for text, message := range map[string]string{
		"{\"groups\": [\n[1, 2],\n]}": "line 3",
		`[[1, 2]]`:                    "expected lists of keys",
		`{"groups": [1, 2]}`:          "expected lists of keys",
		`{"group": []}`:               "expected lists of keys",
		`{"groups": [[1.5]]}`:         `not "1.5"`,
		`{"groups": [[null]]}`:        `not "null"`,
		"{\"groups\": [[\"\xe9\"]]}":  "not UTF-8",
		``:                            "line 1",
	} {
		_, err := hybrid.ReadGroups(strings.NewReader(text))
		assert.ErrorContains(t, err, message, text)
	}
}
