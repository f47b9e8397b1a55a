//go:build cgo

package main

// #include "private.h"
//
// static int get_schema(struct ArrowArrayStream *s, struct ArrowSchema *out) { return s->get_schema(s, out); }
// static int get_next(struct ArrowArrayStream *s, struct ArrowArray *out) { return s->get_next(s, out); }
// static const char *get_last_error(struct ArrowArrayStream *s) { return s->get_last_error(s); }
import "C"

import (
	"context"
	"fmt"
	"slices"
	"syscall"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/cdata"

	"github.com/chevron/chevron/internal/format/schema"
)

// streamError is the failure of a C stream that is being read. It keeps that stream's code.
type streamError struct {
	code    syscall.Errno
	message string
}

func (e streamError) Error() string { return "reading the data: " + e.message }

func failureOf(stream *C.struct_ArrowArrayStream, code C.int) error {
	return streamError{syscall.Errno(code), C.GoString(C.get_last_error(stream))}
}

// importedRows is a C stream as an array.RecordReader with one owner. The stream stays its caller's.
//
// cdata's own reader would do, but for its schemas, which lose the order of a dictionary, and all but
// the types of a map's keys and values: that they are UUIDs, for example.
type importedRows struct{ pulled }

func (*importedRows) Retain()                     {}
func (r *importedRows) Record() arrow.RecordBatch { return r.batch }

func importRows(ctx context.Context, stream *C.struct_ArrowArrayStream) (*importedRows, error) {
	root, err := importField(stream, nil)
	if err != nil {
		return nil, err
	}
	columns, ok := root.Type.(*arrow.StructType)
	if !ok {
		return nil, requestError{fmt.Errorf("the data is a column of %s, not a table", root.Type)}
	}
	schema := arrow.NewSchema(columns.Fields(), &root.Metadata)
	next := func() (arrow.RecordBatch, error) {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		var rows cArray
		if code := C.get_next(stream, &rows); code != 0 {
			return nil, failureOf(stream, code)
		}
		if rows.release == nil {
			return nil, nil
		}
		return cdata.ImportCRecordBatchWithSchema((*cdata.CArrowArray)(unsafe.Pointer(&rows)), schema)
	}
	return &importedRows{pulled{schema: schema, next: next, stop: func() {}}}, nil
}

// importField returns a part of a stream's schema. The path has the number of a child for each level.
func importField(stream *C.struct_ArrowArrayStream, path []int) (arrow.Field, error) {
	var root cSchema
	if code := C.get_schema(stream, &root); code != 0 {
		return arrow.Field{}, failureOf(stream, code)
	}
	defer cdata.ReleaseCArrowSchema((*cdata.CArrowSchema)(unsafe.Pointer(&root)))
	part := &root
	for _, i := range path {
		part = unsafe.Slice(part.children, part.n_children)[i]
	}
	markOrdered(part)
	field, err := cdata.ImportCArrowField((*cdata.CArrowSchema)(unsafe.Pointer(part)))
	if err != nil {
		return field, requestError{fmt.Errorf("a column has a type that Arrow lacks, such as Polars's Int128: %w", err)}
	}
	return importMaps(stream, path, field)
}

// importMaps imports the entries of each map in a field again, by themselves, which keeps all about them.
func importMaps(stream *C.struct_ArrowArrayStream, path []int, field arrow.Field) (_ arrow.Field, err error) {
	nested, ok := field.Type.(arrow.NestedType)
	if !ok || nested.ID() == arrow.EXTENSION {
		return field, nil
	}
	children := nested.Fields()
	for i := range children {
		if below := append(slices.Clip(path), i); nested.ID() == arrow.MAP {
			children[i], err = importField(stream, below)
		} else {
			children[i], err = importMaps(stream, below, children[i])
		}
		if err != nil {
			return field, err
		}
	}
	if _, union := nested.(arrow.UnionType); !union && nested.ID() != arrow.RUN_END_ENCODED { // Parquet has neither
		field.Type = schema.WithFields(nested, children)
	}
	return field, nil
}

// markOrdered copies each field's flag of order to its dictionary, where cdata looks for it.
func markOrdered(s *cSchema) {
	if s.dictionary != nil {
		s.dictionary.flags |= s.flags & C.ARROW_FLAG_DICTIONARY_ORDERED
	}
	for _, child := range unsafe.Slice(s.children, s.n_children) {
		markOrdered(child)
	}
}
