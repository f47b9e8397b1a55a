package render

import (
	"bufio"
	"cmp"
	"io"

	"github.com/apache/arrow-go/v18/arrow/array"
)

const bufferSize = 64 << 10

// JSONLines writes an object for each row, and loses nothing of any value.
func JSONLines(w io.Writer, rows array.RecordReader) error {
	out := bufio.NewWriterSize(w, bufferSize)
	var line []byte
	err := eachBatch(rows, func(b *batch) error {
		appendRow := object(rows.Schema().Fields(), b.columns)
		for i := range b.rows {
			if line = append(appendRow(line[:0], i), '\n'); b.err != nil {
				return b.err
			}
			if _, err := out.Write(line); err != nil {
				return err
			}
		}
		return nil
	})
	return cmp.Or(err, out.Flush())
}
