package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os/exec"
	"path/filepath"
	"strings"

	arrowflight "github.com/apache/arrow-go/v18/arrow/flight"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/chevron/chevron/internal/bench"
)

// served times a server at its defaults on the files of make_served.py.
func served(r *bench.Run, chevron, root string) error {
	_, err := withServer(chevron, root, func(address string) error {
		client, err := arrowflight.NewClientWithMiddleware(strings.TrimPrefix(address, "grpc://"), nil, nil,
			grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(math.MaxInt32)))
		if err != nil {
			return err
		}
		defer client.Close()
		return errors.Join(largePages(r, client, chevron, root), manyFiles(r, client))
	})
	return err
}

func largePages(r *bench.Run, client arrowflight.Client, chevron, root string) error {
	bench.Heading("Large pages over Flight", "Milliseconds to move all rows to another process: by `export` through a pipe, and by one DoGet.",
		"file", "export", "DoGet", "ratio", "target")
	for _, name := range []string{"images", "texts"} {
		export := func() error {
			cmd := exec.CommandContext(context.Background(), chevron, "export", filepath.Join(root, name+".parquet"), "-o", "-")
			cmd.Stdout = io.Discard
			return cmd.Run()
		}
		ticket := &arrowflight.Ticket{Ticket: fmt.Appendf(nil, `{"path": "%s.parquet"}`, name)}
		ms, err := bench.Time(r.Runs, export, func() error { return receive(client, ticket) })
		if err != nil {
			return err
		}
		bench.Row(name, bench.Ms(ms[0]), bench.Ms(ms[1]), bench.Ratio(ms[0]/ms[1]), bench.AtLeast(ms[0]/ms[1], 1))
	}
	return nil
}

func manyFiles(r *bench.Run, client arrowflight.Client) error {
	bench.Heading("Many files over Flight", "Milliseconds for a folder of small files. The first endpoint has as many files in either.",
		"files", "endpoints", "GetFlightInfo", "first DoGet", "every DoGet")
	for _, folder := range []string{"500", "5000"} {
		var info *arrowflight.FlightInfo
		describe := func() (err error) {
			info, err = client.GetFlightInfo(context.Background(), &arrowflight.FlightDescriptor{Type: arrowflight.DescriptorPATH, Path: []string{folder}})
			return err
		}
		if err := describe(); err != nil {
			return err
		}
		first := func() error { return receive(client, info.GetEndpoint()[0].GetTicket()) }
		every := func() (err error) {
			for _, endpoint := range info.GetEndpoint() {
				err = errors.Join(err, receive(client, endpoint.GetTicket()))
			}
			return err
		}
		ms, err := bench.Time(r.Runs, describe, first, every)
		if err != nil {
			return err
		}
		bench.Row(folder, fmt.Sprint(len(info.GetEndpoint())), bench.Ms(ms[0]), bench.Ms(ms[1]), bench.Ms(ms[2]))
	}
	return nil
}

// receive takes a stream's messages, and like the other end of the pipe does nothing with them.
func receive(client arrowflight.Client, ticket *arrowflight.Ticket) error {
	stream, err := client.DoGet(context.Background(), ticket)
	for err == nil {
		_, err = stream.Recv()
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}
