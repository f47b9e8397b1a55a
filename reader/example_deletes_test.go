package reader_test

import (
	"context"
	"fmt"
	"log"
	"testing/fstest"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/chevron/chevron/internal/testing/testfile"
	"github.com/chevron/chevron/reader"
	"github.com/chevron/chevron/reader/storage"
)

// An Iceberg position-delete file lists the rows to leave out, by file and position.
func ExampleDropRows() {
	ctx := context.Background()
	table := reader.Storage(storage.FS(fstest.MapFS{
		"data/a.parquet": {Data: parquetOf(testfile.String("city").With("Oslo", "Lima", "Pune"))},
		"data/b.parquet": {Data: parquetOf(testfile.String("city").With("Kobe", "Graz"))},
		"deletes.parquet": {Data: parquetOf(
			testfile.String("file_path").With("data/a.parquet", "data/b.parquet"), testfile.Int64("pos").With(1, 0))},
	}))

	deletes, err := reader.Open(ctx, "deletes.parquet", table)
	if err != nil {
		log.Panic(err)
	}
	defer deletes.Close()
	listed, err := deletes.Scan(ctx, reader.Columns("file_path", "pos"))
	if err != nil {
		log.Panic(err)
	}
	defer listed.Release()
	deleted := map[string][]int64{}
	for listed.Next() {
		files, positions := listed.RecordBatch().Column(0).(*array.String), listed.RecordBatch().Column(1).(*array.Int64)
		for i := range files.Len() {
			deleted[files.Value(i)] = append(deleted[files.Value(i)], positions.Value(i))
		}
	}
	if err := listed.Err(); err != nil {
		log.Panic(err)
	}

	data, err := reader.OpenDataset(ctx, []string{"data"}, table)
	if err != nil {
		log.Panic(err)
	}
	defer data.Close()
	scan, err := data.Scan(ctx, reader.RowNumbers("pos"), reader.FileNames("file"),
		reader.DropRows(func(file string) ([]int64, error) { return deleted[file], nil }))
	if err != nil {
		log.Panic(err)
	}
	defer scan.Release()
	for scan.Next() {
		fmt.Println(scan.RecordBatch().Columns())
	}
	if err := scan.Err(); err != nil {
		log.Panic(err)
	}
	// Output:
	// [["Oslo" "Pune" "Graz"] [0 2 1] ["data/a.parquet" "data/a.parquet" "data/b.parquet"]]
}
