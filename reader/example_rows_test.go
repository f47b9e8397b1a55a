package reader_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/chevron/chevron/reader"
	"github.com/chevron/chevron/reader/filter"
)

func ExampleRows() {
	ctx := context.Background()
	f, err := reader.Open(ctx, "../testdata/trips.parquet")
	if err != nil {
		log.Fatal(err)
	}
	defer f.Close()

	type Trip struct {
		City   string
		Fare   float64
		Start  time.Time `parquet:"started"`
		Driver struct{ Name string }
	}
	for trip, err := range reader.Rows[Trip](ctx, f, reader.Where(filter.Greater("fare", 45)), reader.Limit(2)) {
		if err != nil {
			fmt.Println(err)
			return
		}
		fmt.Println(trip.Start.Format(time.DateOnly), trip.City, trip.Fare, trip.Driver.Name)
	}
	// Output:
	// 2025-03-01 Accra 47.1 Bjørn
	// 2025-03-01 Oslo 45.1 Ama
}
