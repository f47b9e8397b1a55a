package render

import (
	"bufio"
	"cmp"
	"encoding/csv"
	"io"
	"regexp"
	"strings"
	"unicode"

	"github.com/apache/arrow-go/v18/arrow/array"
)

// CSV writes a header and rows. A null is an empty field.
type CSV struct {
	// Verbatim leaves text as it is. Without it, what a spreadsheet would run gets a leading apostrophe.
	Verbatim bool
	// Terminal escapes control characters, unless Verbatim is set.
	Terminal bool
	// Guarded counts the apostrophes that Write has added.
	Guarded int
}

// Write writes all of rows to w.
func (c *CSV) Write(w io.Writer, rows array.RecordReader) error {
	buffered := bufio.NewWriterSize(w, bufferSize)
	out := csv.NewWriter(buffered)
	write := func(row []string) error {
		if len(row) == 1 && row[0] == "" { // a blank line would not be read as a row
			out.Flush()
			_, err := buffered.WriteString("\"\"\n")
			return err
		}
		return out.Write(row)
	}

	row := make([]string, rows.Schema().NumFields())
	for k := range row {
		row[k] = c.guard(rows.Schema().Field(k).Name)
	}
	if err := write(row); err != nil {
		return err
	}
	err := eachBatch(rows, func(b *batch) error {
		for i := range b.rows {
			if err := b.texts(row, i, ""); err != nil {
				return err
			}
			for k, column := range b.columns {
				if column.kind == kindText {
					row[k] = c.guard(row[k])
				}
			}
			if err := write(row); err != nil {
				return err
			}
		}
		return nil
	})
	out.Flush()
	return cmp.Or(err, buffered.Flush())
}

func (c *CSV) guard(text string) string {
	if c.Verbatim {
		return text
	}
	if isFormula(text) {
		c.Guarded++
		text = "'" + text
	}
	if c.Terminal {
		return Escape(text)
	}
	return text
}

var signedNumber = regexp.MustCompile(`^[+-]\d+(\.\d+)?([eE][+-]?\d+)?$`)

// isFormula reports whether a spreadsheet may run text. Some of them first trim it, and some take
// the full-width signs for the ASCII ones.
func isFormula(text string) bool {
	for _, r := range text {
		if !unicode.IsSpace(r) && !unicode.IsControl(r) {
			return strings.ContainsRune("=+-@＝＋－＠", r) && !signedNumber.MatchString(text)
		}
	}
	return false
}
