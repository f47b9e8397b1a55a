package write

import (
	"fmt"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// Records writes all of rows as a file. After an error, what it has written has no footer.
func Records(w io.Writer, rows array.RecordReader, o Options) error {
	schema := rows.Schema()
	f, err := NewFile(w, schema.Fields(), o)
	if err != nil {
		return err
	}
	defer f.compressing.Wait()
	f.widensIndices = true
	columns := make([]arrow.ArrayData, schema.NumFields())
	for rows.Next() {
		batch := rows.RecordBatch()
		if err := CheckSchema(batch, schema); err != nil {
			return err
		}
		for i, column := range batch.Columns() {
			columns[i] = column.Data()
		}
		if err := f.Append(columns, int(batch.NumRows())); err != nil {
			return err
		}
	}
	if err := rows.Err(); err != nil {
		return err
	}
	metadata, err := Metadata(arrow.NewSchema(f.widened(schema.Fields()), new(schema.Metadata())))
	if err != nil {
		return err
	}
	return f.Close(metadata)
}

// CheckSchema makes sure that a batch has the columns of a file's schema.
func CheckSchema(batch arrow.RecordBatch, schema *arrow.Schema) error {
	same := func(a, b arrow.Field) bool { return a.Name == b.Name && arrow.TypeEqual(a.Type, b.Type) }
	if batch.Schema() != schema && !slices.EqualFunc(batch.Schema().Fields(), schema.Fields(), same) {
		return fmt.Errorf("the batch's schema differs from the file's: %s", batch.Schema())
	}
	return nil
}
