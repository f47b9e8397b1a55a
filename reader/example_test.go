package reader_test

import (
	"context"
	"fmt"
	"log"
	"math"

	"github.com/chevron/chevron/reader"
	"github.com/chevron/chevron/reader/filter"
)

func Example() {
	ctx := context.Background()
	f, err := reader.Open(ctx, "../testdata/trips.parquet")
	if err != nil {
		log.Fatal(err)
	}
	defer f.Close()

	scan, err := f.Scan(ctx, reader.Columns("id", "driver.name"), reader.Where(filter.Equal("city", "Oslo")), reader.Limit(2))
	if err != nil {
		log.Fatal(err)
	}
	defer scan.Release()
	for scan.Next() {
		fmt.Println(scan.RecordBatch().Columns())
	}
	if err := scan.Err(); err != nil {
		log.Fatal(err)
	}
	// Output: [[2 3] {["Dũng" "Bjørn"]}]
}

func ExampleFile_Arrays() {
	ctx := context.Background()
	f, err := reader.Open(ctx, "../testdata/trips.parquet")
	if err != nil {
		log.Fatal(err)
	}
	defer f.Close()

	for points, err := range f.Arrays(ctx, "dropoff", reader.Limit(2)) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(points.DataType().Name(), points)
	}
	// Output: fixed_size_list [[-12.09 -77.1] [59.92 10.66]]
}

// A nearest-neighbour search, with no allocation for a row.
func ExampleVectors() {
	ctx := context.Background()
	f, err := reader.Open(ctx, "../testdata/trips.parquet")
	if err != nil {
		log.Fatal(err)
	}
	defer f.Close()

	query := []float32{59.921, 10.661}
	row, nearest, least := 0, -1, float32(math.MaxFloat32)
	for point, err := range reader.Vectors[float32](f.Arrays(ctx, "dropoff", reader.ReuseBuffers())) {
		if err != nil {
			log.Fatal(err)
		}
		var distance float32
		for i, x := range point {
			distance += (x - query[i]) * (x - query[i])
		}
		if point != nil && distance < least {
			nearest, least = row, distance
		}
		row++
	}
	fmt.Println("the nearest is row", nearest)
	// Output: the nearest is row 1
}
