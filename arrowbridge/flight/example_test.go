package flight_test

import (
	"context"
	"fmt"
	"log/slog"

	arrowflight "github.com/apache/arrow-go/v18/arrow/flight"

	"github.com/chevron/chevron/arrowbridge/flight"
)

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func Example() {
	service, err := flight.NewService("../../testdata", flight.Options{Logger: slog.New(slog.DiscardHandler)})
	check(err)
	defer func() { check(service.Close()) }()
	server := arrowflight.NewServerWithMiddleware(nil, service.ServerOptions()...)
	server.RegisterFlightService(service)
	check(server.Init("127.0.0.1:0"))
	go func() { check(server.Serve()) }()
	defer server.Shutdown()

	client, err := flight.Dial("grpc://"+server.Addr().String(), flight.ClientOptions{})
	check(err)
	defer func() { check(client.Close()) }()
	rows, err := client.Scan(context.Background(), flight.Request{Path: "trips.parquet", Columns: []string{"id"}, Where: "id BETWEEN 7 AND 9"})
	check(err)
	defer rows.Release()
	for rows.Next() {
		fmt.Println(rows.RecordBatch().Column(0))
	}
	check(rows.Err())
	// Output: [7 8 9]
}
