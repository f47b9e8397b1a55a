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
	"github.com/chevron/chevron/internal/testing/testfile/oracle"
	"github.com/chevron/chevron/reader"
)

// fixture returns a sample of a format. These are never written again: every release must read them.
func fixture(t testing.TB, name string) []byte {
	data, err := os.ReadFile(filepath.Join("testdata", name))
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

func TestEveryVersionStaysReadable(t *testing.T) {
	for _, version := range []string{"v1/", "v2/"} {
		bothWays(t, fixture(t, version+"example.parquet"), exampleRows)
		bothWays(t, fixture(t, version+"nested.parquet"), nestedRows)
		r := response{fixture(t, version+"example.layout"), [][]byte{fixture(t, version+"example.message")}}
		same(t, column(entries(2, 20, 99, 990), entries(2, 21, 99, 991), entries(), nil), r.decode(t, "m[2]", "m[99]"))
	}
}

// A client of the first release must be able to read what is sent from a file of that release.
func TestResponsesFromFormat1AreUnchanged(t *testing.T) {
	r := serve(t, fixture(t, "v1/example.parquet"), "m[2]", "m[99]")
	assert.EqualValues(t, 1, r.layout[0])
	assert.Equal(t, fixture(t, "v1/example.message"), r.messages[0])
}

func TestRandomFiltersInBothFormats(t *testing.T) {
	source := fixture(t, "../../testdata/trips.parquet")
	s, err := open(t, source).Schema()
	require.NoError(t, err)
	rows, o := scanned(t, source), grouped("features", keys(1, 2), keys(3, 7))
	o.BatchRows, o.RowGroupBytes, o.BloomFilters = 64, 20_000, []string{"id", "city"}
	for _, file := range [][]byte{fixture(t, "v1/trips.parquet"), packed(t, s, rows, o)} {
		for seed := range map[bool]int{true: 8, false: 60}[testing.Short()] {
			r := testfile.Seeded(seed)
			condition := oracle.RandomFilter(r, s, rows)
			same(t, condition.Apply(rows), scanned(t, file, where(t, condition.Text), reader.BatchRows(testfile.Pick(r, 0, 10, 150))), condition.Text)
		}
	}
}

func TestACopyByOtherWritersIsRefusedUnlessItHasOnlyPlainColumns(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "hybrid.parquet"), wide(t, 1000), 0o600))
	out, err := exec.CommandContext(t.Context(), testenv.Python(t), filepath.Join("testdata", "rewrite.py"), dir).CombinedOutput()
	require.NoError(t, err, "%s", out)
	copyOf := func(name string) []byte {
		data, err := os.ReadFile(filepath.Join(dir, name+".parquet"))
		require.NoError(t, err)
		return data
	}
	for _, name := range []string{"pyarrow", "sorted", "duckdb", "polars", "duckdb-bare", "polars-bare"} {
		refusedWith(t, copyOf(name), "another tool has rewritten this hybrid file")
	}
	same(t, testfile.Series(1000, func(i int) any { return []any{i} }), scanned(t, copyOf("ids")))
}

// The script reads hybrid files by docs/internals/hybrid-format.md alone, on top of pyarrow, DuckDB and Polars,
// and has each filter the plain columns.
func TestPyarrowDuckDBAndPolarsFollowTheFormat(t *testing.T) {
	python, r := testenv.Python(t), testfile.Seeded(1)
	large := schemaOf(mapField("floats", int32s, arrow.PrimitiveTypes.Float32), mapField("ids", texts, arrow.ListOf(int64s)), arrow.Field{Name: "text", Type: texts},
		arrow.Field{Name: "at", Type: &arrow.TimestampType{Unit: arrow.Microsecond, TimeZone: "Europe/Oslo"}}, mapField("jumps", int32s, int32s))
	largeRows := testfile.Series(3000, func(i int) any {
		floats, ids := entries(1, float32(r.IntN(4)), 2, r.Float32(), 3+i%5, float32(i)), []any{r.Int64N(1000), r.Int64(), i}
		return []any{floats, entries("a", ids[:1], "b", ids[2:], "c", ids[:i%4], "d", []any{int64(i%50) - int64(i/90)<<40}), strings.Repeat("ab", r.IntN(9)), int64(i) << 30,
			entries(1, i%50-i/90<<24)}
	})
	for _, c := range []struct {
		s    *arrow.Schema
		rows []any
		o    pack.Options
	}{
		{nestedSchema, nestedRows, nestedOptions},
		{large, largeRows, pack.Options{Maps: map[string][][]hybrid.Key{"jumps": nil, "floats": {keys(1, 2)}, "ids": {{hybrid.StringKey("a")}, {hybrid.StringKey("d")}, {hybrid.StringKey("b")}}}}},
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
