// Command icebergpeer times iceberg-go on a local table: icebergpeer METADATA RUNS [FIRST_KEY LAST_KEY].
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/io"
	"github.com/apache/iceberg-go/table"
)

func main() {
	runs := number(os.Args[2])
	var where iceberg.BooleanExpression = iceberg.AlwaysTrue{}
	if len(os.Args) > 4 {
		key := iceberg.Reference("l_orderkey")
		where = iceberg.NewAnd(iceberg.GreaterThanEqual(key, number(os.Args[3])), iceberg.LessThan(key, number(os.Args[4])))
	}
	var rows int64
	var times []float64
	for range 1 + runs {
		start := time.Now()
		var err error
		if rows, err = read(os.Args[1], where); err != nil {
			log.Fatal(err)
		}
		times = append(times, time.Since(start).Seconds()*1000)
	}
	times = times[1:] // the first warms up
	slices.Sort(times)
	fmt.Printf(`{"reader": "iceberg-go", "rows": %d, "ms": %f}`+"\n", rows, times[runs/2])
}

func number(text string) int64 {
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		log.Fatal(err)
	}
	return n
}

func read(metadata string, where iceberg.BooleanExpression) (int64, error) {
	ctx := context.Background()
	local := func(context.Context) (io.IO, error) { return io.LocalFS{}, nil }
	t, err := table.NewFromLocation(ctx, table.Identifier{"t"}, metadata, local, nil)
	if err != nil {
		return 0, err
	}
	result, err := t.Scan(table.WithRowFilter(where)).ToArrowTable(ctx)
	if err != nil {
		return 0, err
	}
	defer result.Release()
	return result.NumRows(), nil
}
