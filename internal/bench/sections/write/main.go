// Command write times the Parquet writer against pyarrow's and arrow-go's, from batches in memory to a
// file's last byte, and compares the sizes.
package main

import (
	"context"
	"fmt"
	"io"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"github.com/chevron/chevron/arrowbridge"
	"github.com/chevron/chevron/internal/bench"
	"github.com/chevron/chevron/reader"
)

// mostBytes bounds how much of a table is written, which keeps the section short.
const mostBytes = 96 << 20

var arrowGoCodecs = map[arrowbridge.Compression]compress.Compression{
	arrowbridge.Zstd: compress.Codecs.Zstd, arrowbridge.Snappy: compress.Codecs.Snappy,
}

type outcome struct {
	Ms    float64
	Bytes int64
}

// Write counts bytes and drops them.
func (o *outcome) Write(p []byte) (int, error) {
	o.Bytes += int64(len(p))
	return len(p), nil
}

func main() {
	bench.Main(func(r *bench.Run) error {
		bench.Heading("Writing Parquet", "Milliseconds to write the first 96 MiB of each table. Chevron uses all cores, and the peers' writers use one.",
			"table", "codec", "Chevron", "pyarrow", "arrow-go", "pyarrow ÷", "target", "arrow-go ÷", "target", "size ÷ pyarrow's", "target")
		names := r.Names
		if len(names) == 0 {
			names = []string{"lineitem", "events", "orders", "vectors-768"}
		}
		for _, name := range names {
			batches, rows, err := load(r.File(name))
			if err != nil {
				return err
			}
			for _, codec := range []arrowbridge.Compression{arrowbridge.Zstd, arrowbridge.Snappy} {
				if err := measure(r, name, codec, batches, rows); err != nil {
					return fmt.Errorf("%s: %w", name, err)
				}
			}
		}
		return nil
	})
}

func load(path string) (batches []arrow.RecordBatch, rows int64, err error) {
	f, err := reader.Open(context.Background(), path)
	if err != nil {
		return nil, 0, err
	}
	defer f.Close()
	scan, err := f.Scan(context.Background())
	if err != nil {
		return nil, 0, err
	}
	defer scan.Release()
	for bytes := uint64(0); bytes < mostBytes && scan.Next(); {
		batch := scan.RecordBatch()
		batch.Retain()
		batches, rows = append(batches, batch), rows+batch.NumRows()
		for _, column := range batch.Columns() {
			bytes += column.Data().SizeInBytes()
		}
	}
	return batches, rows, scan.Err()
}

func measure(r *bench.Run, name string, codec arrowbridge.Compression, batches []arrow.RecordBatch, rows int64) error {
	var ours outcome
	runs := min(r.Runs, 3)
	chevron, err := bench.Time(runs, func() error {
		ours = outcome{}
		records, err := array.NewRecordReader(batches[0].Schema(), batches)
		if err != nil {
			return err
		}
		defer records.Release()
		return arrowbridge.WriteParquet(&ours, records, arrowbridge.Compress(codec))
	})
	if err != nil {
		return err
	}
	arrowGo, err := bench.Time(1, func() error { return byArrowGo(batches, codec) })
	if err != nil {
		return err
	}
	peers, err := bench.Lines[outcome](r.Script("sections/write/peer_write.py", r.File(name), rows, codec, runs))
	if err != nil {
		return err
	}
	pyarrow := peers[0]
	againstPyArrow, againstArrowGo := pyarrow.Ms/chevron[0], arrowGo[0]/chevron[0]
	size := math.Round(100*float64(ours.Bytes)/float64(pyarrow.Bytes)) / 100
	bench.Row(name, string(codec), bench.Ms(chevron[0]), bench.Ms(pyarrow.Ms), bench.Ms(arrowGo[0]),
		bench.Ratio(againstPyArrow), bench.AtLeast(againstPyArrow, 1), bench.Ratio(againstArrowGo), bench.AtLeast(againstArrowGo, 2),
		fmt.Sprintf("%.2f", size), bench.Bound("1.05", size <= 1.05))
	return nil
}

// byArrowGo writes with zstd's level 1, as the others do.
func byArrowGo(batches []arrow.RecordBatch, codec arrowbridge.Compression) error {
	properties := parquet.NewWriterProperties(
		parquet.WithCompression(arrowGoCodecs[codec]), parquet.WithCompressionLevel(1), parquet.WithMaxRowGroupLength(1<<20))
	w, err := pqarrow.NewFileWriter(batches[0].Schema(), io.Discard, properties, pqarrow.DefaultWriterProps())
	if err != nil {
		return err
	}
	for _, batch := range batches {
		if err := w.WriteBuffered(batch); err != nil {
			return err
		}
	}
	return w.Close()
}
