// Package peer writes test files through arrow-go's Parquet package. It is apart from
// testfile because importing it is slow, and registers Arrow's extension types.
package peer

import (
	"bytes"
	"math/rand/v2"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"github.com/chevron/chevron/internal/testing/testfile"
)

// Write returns a file of the batch, with no ARROW:schema.
func Write(batch arrow.RecordBatch, properties ...parquet.WriterProperty) ([]byte, error) {
	var file bytes.Buffer
	w, err := pqarrow.NewFileWriter(batch.Schema(), &file, parquet.NewWriterProperties(properties...), pqarrow.DefaultWriterProps())
	if err != nil {
		return nil, err
	}
	if err = w.Write(batch); err != nil {
		return nil, err
	}
	err = w.Close()
	return file.Bytes(), err
}

// RandomProperties picks a codec, a page version, and sizes small enough for many pages.
func RandomProperties(r *rand.Rand) []parquet.WriterProperty {
	codecs := compress.Codecs
	return []parquet.WriterProperty{
		parquet.WithCompression(testfile.Pick(r, codecs.Uncompressed, codecs.Snappy, codecs.Zstd, codecs.Lz4Raw)),
		parquet.WithDataPageVersion(testfile.Pick(r, parquet.DataPageV1, parquet.DataPageV2)),
		parquet.WithDictionaryDefault(testfile.OneIn(r, 2)),
		parquet.WithDictionaryPageSizeLimit(testfile.Pick[int64](r, 100, 1<<20)),
		parquet.WithDataPageSize(testfile.Pick[int64](r, 50, 500, 1<<20)),
		parquet.WithBatchSize(testfile.Pick[int64](r, 7, 64, 1024)),
		parquet.WithMaxRowGroupLength(testfile.Pick[int64](r, 100, 1<<20)),
		parquet.WithPageIndexEnabled(testfile.OneIn(r, 2)),
		parquet.WithStoreDecimalAsInteger(testfile.OneIn(r, 2)),
	}
}
