package flight

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
	arrowflight "github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/chevron/chevron/hybrid/project"
	"github.com/chevron/chevron/internal/base/errs"
)

// received is the rows of one DoGet: Arrow batches, or encoded groups.
type received struct {
	stream  arrowflight.DataStreamReader
	cancel  context.CancelFunc
	options ClientOptions
	columns []string
	refs    atomic.Int64

	peeked  *arrowflight.FlightData
	status  error // how the stream ended, unless it ended well
	plain   *arrowflight.Reader
	decoder *project.Decoder

	schema *arrow.Schema
	batch  arrow.RecordBatch
	ended  bool
	err    error
}

// Recv implements arrowflight.DataStreamReader.
func (r *received) Recv() (data *arrowflight.FlightData, err error) {
	if data, r.peeked = r.peeked, nil; data != nil {
		return data, nil
	}
	if data, err = r.stream.Recv(); err != nil && !errors.Is(err, io.EOF) {
		r.status = err
	}
	return data, err
}

// begin reads the first message, which gives the stream's kind and its schema.
func (r *received) begin() error {
	first, err := r.Recv()
	if err != nil {
		return err
	}
	if len(first.GetDataHeader()) == 0 {
		if _, err = r.decode(first); err == nil {
			r.schema = r.decoder.Schema()
		}
		return err
	}
	r.peeked = first
	if r.plain, err = arrowflight.NewRecordReader(r, ipc.WithAllocator(r.options.Allocator)); err == nil {
		r.schema = r.plain.Schema()
	}
	return err
}

// decode takes a message of encoded groups. It returns no batch for a layout.
func (r *received) decode(data *arrowflight.FlightData) (_ arrow.RecordBatch, err error) {
	switch label := data.GetAppMetadata(); {
	case len(label) == 1 && label[0] == layoutMessage:
		r.decoder, err = project.NewDecoder(data.GetDataBody(), project.DecoderOptions{
			Columns: r.columns, Allocator: r.options.Allocator, ReuseBuffers: r.options.ReuseBuffers,
		})
		if err == nil && r.schema != nil && !r.schema.Equal(r.decoder.Schema()) {
			err = errs.Corrupt("the server changed the schema in mid-stream")
		}
		return nil, err
	case len(label) > 1 && label[0] == batchMessage && r.decoder != nil:
		if rows, size := binary.Varint(label[1:]); size > 0 && rows >= 0 {
			return r.decoder.DecodeRows(data.GetDataBody(), 0, int(rows))
		}
	}
	return nil, errs.Corrupt("the server sent a message that is neither Arrow nor hybrid groups")
}

func (r *received) Next() bool {
	r.dropBatch()
	for r.batch == nil && !r.ended {
		var err error
		switch {
		case r.plain == nil:
			var data *arrowflight.FlightData
			if data, err = r.Recv(); err == nil {
				r.batch, err = r.decode(data)
			}
		case r.plain.Next():
			r.batch = r.plain.RecordBatch()
			r.batch.Retain()
		default:
			err = cmp.Or(r.status, r.plain.Err(), io.EOF)
		}
		r.ended = err != nil
		if err != io.EOF { //nolint:errorlint // only the stream's own end is no error
			r.err = err
		}
	}
	return r.batch != nil
}

func (r *received) dropBatch() {
	if r.batch != nil {
		r.batch.Release()
		r.batch = nil
	}
}

func (r *received) Schema() *arrow.Schema          { return r.schema }
func (r *received) RecordBatch() arrow.RecordBatch { return r.batch }
func (r *received) Record() arrow.RecordBatch      { return r.batch }
func (r *received) Err() error                     { return r.err }
func (r *received) Retain()                        { r.refs.Add(1) }

func (r *received) Release() {
	if r.refs.Add(-1) != 0 {
		return
	}
	r.cancel()
	r.dropBatch()
	r.ended = true
	if r.plain != nil {
		r.plain.Release()
	}
}
