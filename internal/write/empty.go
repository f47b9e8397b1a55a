package write

import (
	"bytes"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/chevron/chevron/internal/format/footer"
	tg "github.com/chevron/chevron/thriftgen"
)

// Empty returns a file with no rows, whose Parquet schema is elements and whose Arrow schema is hint.
// Its footer has more entries besides.
func Empty(elements []footer.Element, hint *arrow.Schema, more []*tg.KeyValue) ([]byte, error) {
	var out bytes.Buffer
	f := start(&out, 0)
	for i, e := range elements {
		s := &tg.SchemaElement{Name: e.Name, LogicalType: e.Logical}
		if i > 0 {
			s.RepetitionType = &e.Repetition
		}
		if e.NumChildren > 0 || i == 0 {
			s.NumChildren = &e.NumChildren
		} else {
			s.Type = &e.Type
		}
		if e.Type == tg.Type_FIXED_LEN_BYTE_ARRAY {
			s.TypeLength = &e.TypeLength
		}
		if e.Converted >= 0 {
			s.ConvertedType = &e.Converted
		}
		if e.Precision > 0 {
			s.Precision, s.Scale = &e.Precision, &e.Scale
		}
		if e.HasFieldID {
			s.FieldID = &e.FieldID
		}
		f.meta.Schema = append(f.meta.Schema, s)
	}
	metadata, err := Metadata(hint)
	if err == nil {
		err = f.Close(append(metadata, more...))
	}
	return out.Bytes(), err
}
