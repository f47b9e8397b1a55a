package delta

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/chevron/chevron/internal/base/errs"
	"github.com/chevron/chevron/internal/base/names"
	"github.com/chevron/chevron/internal/source/table"
	"github.com/chevron/chevron/reader/storage"
)

func leaf(name, typ string) table.Field { return table.Field{Name: name, Type: typ} }

func group(name string, fields ...table.Field) table.Field {
	return table.Field{Name: name, Type: table.Struct, Fields: fields}
}

func textList(name string) table.Field {
	return table.Field{Name: name, Type: table.List, Fields: []table.Field{leaf("element", "string")}}
}

func textMap(name string) table.Field {
	return table.Field{Name: name, Type: table.Map, Fields: []table.Field{{Name: "key", Type: "string", Required: true}, leaf("value", "string")}}
}

// The columns to read of a Parquet checkpoint. The functions below take their fields by position.
// Remove actions are not among them: in a checkpoint they are only tombstones.
var (
	headerColumns = []table.Field{
		group("protocol", leaf("minReaderVersion", "long"), textList("readerFeatures")),
		group("metaData", group("format", leaf("provider", "string")), leaf("schemaString", "string"), textList("partitionColumns"), textMap("configuration")),
		group("sidecar", leaf("path", "string"), leaf("sizeInBytes", "long")),
	}
	addFields = []table.Field{
		leaf("path", "string"), textMap("partitionValues"), leaf("size", "long"), leaf("modificationTime", "long"), leaf("stats", "string"),
		group("deletionVector", leaf("storageType", "string"), leaf("pathOrInlineDv", "string"), leaf("offset", "long"), leaf("sizeInBytes", "long"), leaf("cardinality", "long")),
	}
)

// cell is one row of an array. Its strings are copies, and null reads as the zero value.
type cell struct {
	column arrow.Array
	row    int
}

func (c cell) present() bool     { return c.column.IsValid(c.row) }
func (c cell) field(at int) cell { return cell{c.column.(*array.Struct).Field(at), c.row} }

func (c cell) text() string {
	if !c.present() {
		return ""
	}
	return strings.Clone(c.column.(*array.String).Value(c.row))
}

func (c cell) number() int64 {
	if !c.present() {
		return 0
	}
	return c.column.(*array.Int64).Value(c.row)
}

func (c cell) list() (texts []string) {
	list := c.column.(*array.List)
	for at, end := list.ValueOffsets(c.row); at < end && c.present(); at++ {
		texts = append(texts, cell{list.ListValues(), int(at)}.text())
	}
	return texts
}

func (c cell) pairs() map[string]string {
	m, pairs := c.column.(*array.Map), map[string]string{}
	for at, end := m.ValueOffsets(c.row); at < end && c.present(); at++ {
		pairs[cell{m.Keys(), int(at)}.text()] = cell{m.Items(), int(at)}.text()
	}
	return pairs
}

func headerAction(batch arrow.RecordBatch, row int) (a action) {
	if c := (cell{batch.Column(0), row}); c.present() {
		a.Protocol = &protocol{MinReaderVersion: c.field(0).number(), ReaderFeatures: c.field(1).list()}
	}
	if c := (cell{batch.Column(1), row}); c.present() {
		a.Metadata = &metadata{SchemaString: c.field(1).text(), PartitionColumns: c.field(2).list(), Configuration: c.field(3).pairs()}
		a.Metadata.Format.Provider = c.field(0).field(0).text()
	}
	if c := (cell{batch.Column(2), row}); c.present() {
		a.Sidecar = &sidecar{Path: c.field(0).text(), SizeInBytes: c.field(1).number()}
	}
	return a
}

func addAction(batch arrow.RecordBatch, row int) action {
	c := cell{batch.Column(0), row}
	if !c.present() {
		return action{}
	}
	add := &fileAction{
		Path: c.field(0).text(), PartitionValues: c.field(1).pairs(), Size: c.field(2).number(),
		ModificationTime: c.field(3).number(), Stats: c.field(4).text(),
	}
	if v := c.field(5); v.present() {
		add.DeletionVector = &vector{StorageType: v.field(0).text(), PathOrInlineDv: v.field(1).text(), SizeInBytes: v.field(3).number(), Cardinality: v.field(4).number()}
		if v.field(2).present() {
			add.DeletionVector.Offset = new(v.field(2).number())
		}
	}
	if add.Stats == "" && c.column.(*array.Struct).NumField() > len(addFields) {
		add.Stats = string(appendJSON(nil, c.field(len(addFields))))
	}
	return action{Add: add}
}

func (l *log) eachRow(ctx context.Context, file storage.Entry, columns []table.Field, convert func(arrow.RecordBatch, int) action, visit func(*action) error) error {
	for batch, err := range l.Rows(ctx, table.File{Path: file.Name, Size: file.Size, Rows: table.UnknownRows}, table.Schema{Match: table.ByName, Fields: columns}) {
		if err != nil {
			return err
		}
		var a action
		for row := range int(batch.NumRows()) {
			a = convert(batch, row)
			if err := visit(&a); err != nil {
				return errs.InFile(err, names.Redact(file.Name))
			}
		}
	}
	return nil
}

// loadCheckpoint reads the protocol and the metadata first, since they say what else the checkpoint holds,
// and then the files, from the checkpoint's parts and its sidecars.
func (s *state) loadCheckpoint(ctx context.Context, parts []storage.Entry) error {
	var lists []storage.Entry
	visit := func(a *action) error {
		if a.Sidecar != nil {
			// A sidecar is always in the table's own folder, wherever the table was when this was written.
			name := table.Inside(s.folder(), "_sidecars/"+path.Base(unescape(a.Sidecar.Path)))
			lists = append(lists, storage.Entry{Name: name, Size: a.Sidecar.SizeInBytes})
		}
		a.Remove = nil
		return s.apply(a)
	}
	for _, part := range parts {
		var err error
		if strings.HasSuffix(part.Name, ".json") {
			err = s.eachAction(ctx, []storage.Entry{part}, visit)
		} else {
			lists = append(lists, part)
			err = s.eachRow(ctx, part, headerColumns, headerAction, visit)
		}
		if err != nil {
			return err
		}
	}
	if s.protocol == nil || s.metadata == nil {
		return errs.InFile(errs.Corrupt("the checkpoint lacks the table's protocol or its metadata"), names.Redact(parts[0].Name))
	}
	fields := addFields
	if s.metadata.Configuration["delta.checkpoint.writeStatsAsJson"] == "false" {
		if c, err := newColumns(s.metadata, s.protocol); err == nil { // or the snapshot reports it
			fields = append(slices.Clip(fields), c.parsedStats())
		}
	}
	for _, list := range lists {
		if err := s.eachRow(ctx, list, []table.Field{group("add", fields...)}, addAction, s.apply); err != nil {
			return err
		}
	}
	return nil
}
