package reader_test

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chevron/chevron/internal/testing/testenv"
	"github.com/chevron/chevron/reader"
)

func TestWhatIsSpelledAsInDuckDBMeansTheSame(t *testing.T) {
	var queries []string
	var asks []func(*reader.File) outcome
	for _, where := range []string{
		"city ILIKE 'oslo'", "city ILIKE 'ÅR%'", "city NOT ILIKE '%S_'", "city ILIKE 'izmir'", "city ILIKE '%οσ'", "city ILIKE 'STRASSE'",
		"city ILIKE 'A!%B' ESCAPE '!'", "regexp_matches(city, 's.')", "NOT regexp_matches(city, '^[A-Z]\\w+$')", "regexp_matches(city, '')",
		"regexp_matches(city, 'år', 'i')", "regexp_matches(city, 'o.l')", "regexp_matches(city, 'o.l', 's')", "regexp_matches(city, '^lines', 'm')",
		"regexp_matches(city, 'a.b', 'l')", "list_contains(tags, 'b')", "NOT list_contains(tags, 'a')", "NOT list_contains(tags, NULL)",
		"small > price", "price = real", "NOT real <= small", "ts < day", "price BETWEEN real AND small",
	} {
		queries = append(queries, "SELECT id FROM t WHERE "+where+" ORDER BY id")
		asks = append(asks, func(f *reader.File) outcome { return scanRows(t, f, reader.Columns("id"), whereText(t, where)) })
	}
	const calls = "count(distinct city), count(DISTINCT(real)), min(id)"
	for _, unit := range strings.Fields("year quarter month week day hour minute second millisecond microsecond") {
		key := "date_trunc('" + unit + "', ts)"
		queries = append(queries, "SELECT "+key+", "+calls+" FROM t GROUP BY 1 ORDER BY 1")
		asks = append(asks, func(f *reader.File) outcome { return aggregateRows(t, f, []string{key}, calls) })

		ofDay := "date_trunc('" + unit + "', day)"
		queries = append(queries, "SELECT "+ofDay+"::DATE, count(*) FROM t GROUP BY 1 ORDER BY 1")
		asks = append(asks, func(f *reader.File) outcome { return aggregateRows(t, f, []string{ofDay}, "count(*)") })
	}
	for _, order := range []string{"city DESC, id", "real DESC, city, id DESC"} {
		queries = append(queries, "SELECT id FROM t ORDER BY "+order+" LIMIT 1400")
		asks = append(asks, func(f *reader.File) outcome {
			return scanRows(t, f, reader.Columns("id"), reader.OrderBy(strings.Split(order, ",")...), reader.Limit(1400))
		})
	}

	folder := t.TempDir()
	output, err := exec.CommandContext(t.Context(), testenv.Python(t), append([]string{"testdata/ask_duckdb.py", folder}, queries...)...).CombinedOutput()
	require.NoError(t, err, "%s", output)
	f := fileAtPath(t, filepath.Join(folder, "t.parquet"))
	for i, ask := range asks {
		_, want := streamAtPath(t, filepath.Join(folder, fmt.Sprint(i, ".arrows")))
		ask(f).is(t, want, queries[i])
	}
}
