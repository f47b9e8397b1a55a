package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/chevron/chevron/arrowbridge/flight"
	"github.com/chevron/chevron/internal/bench"
	"github.com/chevron/chevron/reader"
)

const (
	groupKeys     = 50
	requestStride = 2   // a request takes every other key
	requestSpan   = 400 // of the first keys
	requests      = 20
)

// serverCPU packs the features file, and asks for the same keys as encoded groups and as decoded maps.
func serverCPU(r *bench.Run, chevron, dir string) error {
	keys, err := keysOf(r.File("features"))
	if err != nil {
		return err
	}
	groups, err := json.Marshal(map[string]any{"groups": slices.Collect(slices.Chunk(keys, groupKeys))})
	if err != nil {
		return err
	}
	groupsFile := filepath.Join(dir, "groups.json")
	if err := errors.Join(os.WriteFile(groupsFile, groups, 0o600),
		command(chevron, "hybrid", "pack", r.File("features"), "--column", "features", "--groups", groupsFile, "-o", filepath.Join(dir, "f"))); err != nil {
		return err
	}
	request := flight.Request{Path: "f"}
	for i := 0; i < requestSpan; i += requestStride {
		request.Columns = append(request.Columns, fmt.Sprintf("features[%d]", keys[i]))
	}
	idle, err := withServer(chevron, dir, func(string) error { return nil })
	if err != nil {
		return err
	}
	bench.Heading("Hybrid maps over Flight", fmt.Sprintf("The server's CPU in milliseconds for %d of the %d keys of features, packed in groups of %d.",
		len(request.Columns), len(keys), groupKeys), "sent as", "server CPU")
	// A filter, even one that every row passes, makes the server decode.
	for _, mode := range [][2]string{{"encoded groups", ""}, {"decoded maps", "TRUE"}} {
		request.Where = mode[1]
		cpu, err := withServer(chevron, dir, func(address string) error { return ask(address, request) })
		if err != nil {
			return err
		}
		bench.Row(mode[0], bench.Ms((cpu-idle).Seconds()*1000/requests))
	}
	return nil
}

func ask(address string, request flight.Request) error {
	client, err := flight.Dial(address, flight.ClientOptions{ReuseBuffers: true})
	if err != nil {
		return err
	}
	for i := 0; i < requests && err == nil; i++ {
		var rows array.RecordReader
		if rows, err = client.Scan(context.Background(), request); err == nil {
			for more := true; more; {
				more = rows.Next()
			}
			err = rows.Err()
			rows.Release()
		}
	}
	return errors.Join(err, client.Close())
}

func keysOf(path string) ([]int32, error) {
	f, err := reader.Open(context.Background(), path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	var keys []int32
	for maps, err := range f.Arrays(context.Background(), "features") {
		if err != nil {
			return nil, err
		}
		keys = append(keys, maps.(*array.Map).Keys().(*array.Int32).Int32Values()...)
		slices.Sort(keys)
		keys = slices.Compact(keys)
	}
	return keys, nil
}
