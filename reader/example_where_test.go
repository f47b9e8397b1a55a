package reader_test

import (
	"context"
	"fmt"
	"log"

	"github.com/chevron/chevron/reader"
	"github.com/chevron/chevron/reader/filter"
)

func ExampleWhere() {
	ctx := context.Background()
	f, err := reader.Open(ctx, "../testdata/trips.parquet")
	if err != nil {
		log.Fatal(err)
	}
	defer f.Close()

	where, err := filter.Parse("fare > 20 AND city IN ('Oslo', 'Lima') AND features[7] IS NOT NULL")
	if err != nil {
		log.Fatal(err)
	}
	scan, err := f.Scan(ctx, reader.Columns("id"), reader.Where(where), reader.Limit(5))
	if err != nil {
		log.Fatal(err)
	}
	defer scan.Release()
	for scan.Next() {
		fmt.Println(scan.RecordBatch().Column(0))
	}
	if err := scan.Err(); err != nil {
		log.Fatal(err)
	}
	// Output: [12 43 53 54 60]
}

func ExampleFile_Aggregate() {
	ctx := context.Background()
	f, err := reader.Open(ctx, "../testdata/trips.parquet")
	if err != nil {
		log.Fatal(err)
	}
	defer f.Close()

	groups, err := f.Aggregate(ctx, []string{"city"},
		[]reader.Aggregate{reader.CountRows(), reader.Max("driver.rating").As("best")},
		reader.Where(filter.Greater("fare", 20)))
	if err != nil {
		log.Fatal(err)
	}
	defer groups.Release()
	for groups.Next() {
		for i, column := range groups.RecordBatch().Columns() {
			fmt.Println(groups.Schema().Field(i).Name, column)
		}
	}
	if err := groups.Err(); err != nil {
		log.Fatal(err)
	}
	// Output:
	// city ["Accra" "Hanoi" "Lima" "Oslo"]
	// count(*) [27 30 32 22]
	// best [4.9 4.9 4.9 4.9]
}
