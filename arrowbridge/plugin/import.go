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
	"syscall"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/cdata"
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
// cdata's own reader would do, but for its schemas, which lose the order of a dictionary.
type importedRows struct{ pulled }

func (*importedRows) Retain()                     {}
func (r *importedRows) Record() arrow.RecordBatch { return r.batch }

func importRows(ctx context.Context, stream *C.struct_ArrowArrayStream) (*importedRows, error) {
	var described cSchema
	if code := C.get_schema(stream, &described); code != 0 {
		return nil, failureOf(stream, code)
	}
	markOrdered(&described)
	schema, err := cdata.ImportCArrowSchema((*cdata.CArrowSchema)(unsafe.Pointer(&described)))
	if err != nil {
		return nil, requestError{err}
	}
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

// markOrdered copies each field's flag of order to its dictionary, where cdata looks for it.
func markOrdered(s *cSchema) {
	if s.dictionary != nil {
		s.dictionary.flags |= s.flags & C.ARROW_FLAG_DICTIONARY_ORDERED
	}
	for _, child := range unsafe.Slice(s.children, s.n_children) {
		markOrdered(child)
	}
}
