package table

import (
	"context"
	"encoding/binary"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// Equality is the equality delete files that have the same key and apply to the same partitions. Each of
// their rows deletes the earlier rows with its key. Nulls equal each other, and so do NaNs.
type Equality struct {
	// Key is the fields to compare, inside the structs that hold them. Some may have left the table's schema.
	Key   Schema         `json:"key"`
	Files []EqualityFile `json:"files"` // by ascending Sequence

	latest kept[map[string]int64] // for each key, the last sequence number that deletes it
}

// EqualityFile is a Parquet file of deleted keys.
type EqualityFile struct {
	Path     string `json:"path"`
	Size     int64  `json:"size"`
	Sequence int64  `json:"sequence"`
}

// After returns the part that applies to a data file with a sequence number.
func (e *Equality) After(sequence int64) *Equality {
	later := slices.DeleteFunc(slices.Clone(e.Files), func(f EqualityFile) bool { return f.Sequence <= sequence })
	return &Equality{Key: e.Key, Files: later}
}

func (e *Equality) load(ctx context.Context, r Reader) (map[string]int64, error) {
	latest := map[string]int64{}
	key := Schema{Match: e.Key.Match, Fields: inDeleteFile(e.Key.Fields)}
	for _, f := range e.Files {
		for batch, err := range r.Rows(ctx, File{Path: f.Path, Size: f.Size, Rows: UnknownRows}, key) {
			if err != nil {
				return nil, err
			}
			eachKey(batch.Columns(), func(_ int, key []byte) { latest[string(key)] = f.Sequence })
		}
	}
	return latest, nil
}

// inDeleteFile returns a key's fields as a delete file must have them: with no defaults, and by their names
// if it has no ids.
func inDeleteFile(fields []Field) []Field {
	fields = slices.Clone(fields)
	for i := range fields {
		fields[i].Default, fields[i].Fields = nil, inDeleteFile(fields[i].Fields)
		fields[i].Present = true
		fields[i].Stored = append(slices.Clip(fields[i].Stored), fields[i].Name)
	}
	return fields
}

// Matcher loads the deleted keys. It returns a function that finds the deleted rows in a batch of the
// Key's columns, from a data file with a sequence number.
func (e *Equality) Matcher(ctx context.Context, r Reader, sequence int64) (func(keys []arrow.Array, deleted func(row int)), error) {
	latest, err := e.latest.get(func() (map[string]int64, error) { return e.load(ctx, r) })
	return func(keys []arrow.Array, deleted func(row int)) {
		eachKey(keys, func(row int, key []byte) {
			if at, ok := latest[string(key)]; ok && at > sequence {
				deleted(row)
			}
		})
	}, err
}

// eachKey spells each row as bytes that are equal only for equal rows.
func eachKey(columns []arrow.Array, visit func(row int, key []byte)) {
	var spellers []speller
	for _, column := range columns {
		spellers = appendSpellers(spellers, column, nil)
	}
	var key []byte
	for row := range columns[0].Len() {
		key = key[:0]
		for _, s := range spellers {
			if slices.ContainsFunc(s.along, func(a arrow.Array) bool { return a.IsNull(row) }) {
				key = append(key, 0)
			} else {
				key = s.value(append(key, 1), row)
			}
		}
		visit(row, key)
	}
}

// speller spells a primitive field, which is null where it or a struct around it is.
type speller struct {
	along []arrow.Array
	value func(key []byte, row int) []byte
}

func appendSpellers(spellers []speller, column arrow.Array, above []arrow.Array) []speller {
	s := speller{along: append(slices.Clip(above), column)}
	switch a := column.(type) {
	case *array.Struct:
		for i := range a.NumField() {
			spellers = appendSpellers(spellers, a.Field(i), s.along)
		}
		return spellers
	case *array.String:
		s.value = func(key []byte, row int) []byte { return appendSized(key, a.Value(row)) }
	case *array.Binary:
		s.value = func(key []byte, row int) []byte { return appendSized(key, a.ValueString(row)) }
	case *array.Boolean:
		s.value = func(key []byte, row int) []byte { return append(key, Boolean(a.Value(row)).Bytes...) }
	case *array.Float32:
		s.value = func(key []byte, row int) []byte { return appendFloat(key, float64(a.Value(row))) }
	case *array.Float64:
		s.value = func(key []byte, row int) []byte { return appendFloat(key, a.Value(row)) }
	default:
		fixed, ok := a.DataType().(arrow.FixedWidthDataType)
		if !ok || a.Len() == 0 { // a column of nulls: no other type can be a key
			return spellers
		}
		width := fixed.BitWidth() / 8
		values := a.Data().Buffers()[1].Bytes()[a.Data().Offset()*width:]
		s.value = func(key []byte, row int) []byte { return append(key, values[row*width:][:width]...) }
	}
	return append(spellers, s)
}

func appendSized(key []byte, value string) []byte {
	return append(binary.AppendUvarint(key, uint64(len(value))), value...)
}

func appendFloat(key []byte, x float64) []byte {
	if math.IsNaN(x) {
		x = math.NaN()
	}
	return binary.LittleEndian.AppendUint64(key, math.Float64bits(x))
}
