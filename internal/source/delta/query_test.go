package delta_test

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	tt "github.com/chevron/chevron/internal/testing/tabletest"
	"github.com/chevron/chevron/internal/testing/testfile"
	"github.com/chevron/chevron/reader"
)

const liveOrders = "[[0 north] [2 north] [3 north] [5 north] [6 south] [7 south] [8 south] [9 south]]"

func aggregate(t *testing.T, d *reader.Dataset, by []string, text string, options ...reader.ScanOption) (string, reader.Stats) {
	aggregates, err := reader.ParseAggregates(text)
	require.NoError(t, err)
	groups, err := d.Aggregate(t.Context(), by, aggregates, options...)
	require.NoError(t, err)
	defer groups.Release()
	rows, err := testfile.ReadAll(groups)
	require.NoError(t, err)
	return fmt.Sprint(rows), groups.Stats()
}

func TestQueriesSeeOnlyLiveRows(t *testing.T) {
	orders := tt.Orders(t, t.TempDir())
	d := tt.Open(t, orders.Root)
	id := reader.Columns("id")
	assert.Equal(t, liveOrders, tt.Text(t, d, reader.StringViews(), reader.Dictionaries("region")))
	assert.Equal(t, "[[3] [5] [6]]", tt.Text(t, d, id, reader.Offset(2), reader.Limit(3)))
	assert.Equal(t, "[[7]]", tt.Text(t, d, id, reader.Offset(5), reader.Limit(1)))
	assert.Equal(t, "[[2 2]]", tt.Text(t, d, id, reader.RowNumbers("n"), tt.Where(t, "n IN (1, 2) AND region < 'p'")))
	assert.Equal(t, "[[5] [3]]", tt.Text(t, d, id, reader.OrderBy("region", "id DESC"), reader.Limit(2)))
	assert.Equal(t, "[[6 south]]", tt.Text(t, d, reader.OrderBy("region DESC", "id"), reader.Limit(1)))

	got, _ := aggregate(t, d, []string{"region"}, "sum(id)")
	assert.Equal(t, "[[north 10] [south 30]]", got)
	got, _ = aggregate(t, d, nil, "min(region), max(region), min(id)", tt.Where(t, "id > 0"))
	assert.Equal(t, "[[north south 2]]", got)
	got, stats := aggregate(t, d, nil, "count(*)")
	assert.Equal(t, "[[8]]", got)
	assert.Zero(t, stats.Pages)

	region := arrow.NewSchema([]arrow.Field{{Name: "region", Type: arrow.BinaryTypes.String}}, nil)
	assert.Equal(t, "[[north]]", tt.Text(t, tt.Open(t, orders.Root, reader.WithSchema(region)), reader.Limit(1)))
	other := arrow.NewSchema([]arrow.Field{{Name: "col-1", Type: arrow.PrimitiveTypes.Int64}}, nil)
	assert.ErrorIs(t, tt.Error(t, orders.Root, reader.WithSchema(other)), reader.ErrConflict)
}

// The engine can test the filter, but not the bound that sorting adds to it.
func TestOrderByAColumnThatWasWidened(t *testing.T) {
	d := tt.NewDelta(t, t.TempDir())
	actions := []any{tt.Protocol("typeWidening"), tt.Metadata(tt.Struct(tt.Field("v", "timestamp_ntz"), tt.Field("id", "long")), nil)}
	for i := range 3 {
		file := column(t, arrow.FixedWidthTypes.Date32, fmt.Sprintf("[0, %d]", 3-i))
		file.Columns = append(file.Columns, testfile.Int64("id").With(int64(0), int64(i+1)))
		actions = append(actions, d.Add(fmt.Sprint(i, ".parquet"), file))
	}
	d.Commit(actions...)
	assert.Equal(t, "[[3]]", tt.Text(t, tt.Open(t, d.Root), reader.Columns("id"), tt.Where(t, "id > 0"), reader.OrderBy("v"), reader.Limit(1)))
}

func TestSplitsStayOnTheirSnapshot(t *testing.T) {
	orders := tt.Orders(t, t.TempDir())
	before := tt.Open(t, orders.Root)
	splits, err := before.Splits(t.Context(), 0)
	require.NoError(t, err)
	require.Len(t, splits, 4)
	orders.Commit(remove("bb/south.parquet", nil), tt.Metadata(idSchema, nil))

	after := tt.Open(t, orders.Root)
	all := []reader.ScanOption{reader.InSplit(splits[3]), reader.InSplit(splits[0]), reader.InSplit(splits[2]), reader.InSplit(splits[1])}
	assert.Equal(t, liveOrders, tt.Text(t, before))
	assert.Equal(t, liveOrders, tt.Text(t, before, all...))
	assert.Equal(t, liveOrders, tt.Text(t, after, all...))
	assert.Equal(t, "[[5 north]]", tt.Text(t, after, reader.InSplit(splits[1]), reader.OrderBy("id DESC"), reader.Limit(1)))
	assert.Equal(t, "[[0 north] [2 north] [3 north] [5 north]]", tt.Text(t, before, reader.InSplit(reader.Split{Path: splits[0].Path, Length: 1 << 20})))

	f, err := reader.Open(t.Context(), splits[0].Path)
	require.NoError(t, err)
	defer f.Close()
	_, err = f.Scan(t.Context(), reader.InSplit(splits[0]))
	assert.ErrorContains(t, err, "OpenDataset")
	_, _, err = tt.Scan(t, tt.Open(t, splits[3].Path), reader.InSplit(splits[0]))
	assert.ErrorIs(t, err, fs.ErrNotExist)
	_, _, err = tt.Scan(t, counted(t), reader.InSplit(splits[0]))
	assert.ErrorContains(t, err, "another table")
	later, err := tt.Open(t, orders.Root, reader.TableVersion(0)).Splits(t.Context(), 0)
	require.NoError(t, err)
	_, _, err = tt.Scan(t, before, reader.InSplit(splits[0]), reader.InSplit(later[3]))
	assert.ErrorContains(t, err, "one snapshot")

	orders.Remove("vector.bin")
	_, _, err = tt.Scan(t, tt.Open(t, splits[0].Path), reader.InSplit(splits[0]))
	assert.ErrorContains(t, err, "vector.bin")
	orders.Remove("aa/north.parquet")
	whole, err := before.Splits(t.Context(), 1<<20, tt.Where(t, "id < 3"))
	require.NoError(t, err, "a file that fits in one split is not opened")
	assert.Len(t, whole, 1)
}

func counted(t *testing.T) *reader.Dataset { return tt.Open(t, counting(t, 1).Root) }

// The worker follows the recipe for any dataset's splits, and the table's log is gone by then.
func TestSplitsInAnotherProcess(t *testing.T) {
	if text := os.Getenv("CHEVRON_TEST_SPLITS"); text != "" {
		var job struct {
			Root   string
			Splits []reader.Split
		}
		require.NoError(t, json.Unmarshal([]byte(text), &job))
		schema := arrow.NewSchema([]arrow.Field{{Name: "id", Type: arrow.PrimitiveTypes.Int64}, {Name: "region", Type: arrow.BinaryTypes.String}}, nil)
		for _, split := range job.Splits {
			part := tt.Open(t, split.Path, reader.WithSchema(schema), reader.PartitionBase(job.Root))
			fmt.Print(tt.Text(t, part, reader.InSplit(split), tt.Where(t, "region = 'north'")))
		}
		return
	}
	orders := tt.Orders(t, t.TempDir())
	splits, err := tt.Open(t, orders.Root).Splits(t.Context(), 0, tt.Where(t, "region = 'north'"))
	require.NoError(t, err)
	require.NoError(t, os.RemoveAll(orders.Root+"/_delta_log"))
	worker := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	worker.Env = append(os.Environ(), "CHEVRON_TEST_SPLITS="+string(tt.JSON(object{"Root": orders.Root, "Splits": splits})))
	out, err := worker.CombinedOutput()
	require.NoError(t, err, "%s", out)
	assert.Equal(t, "[[0 north] [2 north]][[3 north] [5 north]]", strings.TrimSuffix(string(out), "PASS\n"))
}
