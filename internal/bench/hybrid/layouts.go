package main

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"math"
	"slices"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/klauspost/compress/zstd"

	"github.com/chevron/chevron/hybrid"
	"github.com/chevron/chevron/hybrid/pack"
	"github.com/chevron/chevron/hybrid/project"
	"github.com/chevron/chevron/internal/arrays/take"
	"github.com/chevron/chevron/internal/base/pool"
	"github.com/chevron/chevron/internal/format/codec"
	"github.com/chevron/chevron/thriftgen"
)

// layout is a stored table, its server and its client.
type layout interface {
	storedBytes() int
	// serve returns a response: a header, and the parts of each batch's message.
	serve(r request) (header []byte, messages [][][]byte, err error)
	// receive shows each batch of a response to use.
	receive(r request, header []byte, messages [][]byte, use func(arrow.RecordBatch)) error
}

// grouped is a hybrid file: with advised groups, with one key a group, or with none.
type grouped struct {
	file   []byte
	source *project.Source
}

func newGrouped(d *dataset, groups [][]hybrid.Key) (*grouped, error) {
	var file bytes.Buffer
	err := pack.Pack(&file, d.rows(), pack.Options{Maps: map[string][][]hybrid.Key{mapColumn: groups}, BatchRows: d.batchRows()})
	if err != nil {
		return nil, err
	}
	source, err := project.OpenBytes(file.Bytes())
	return &grouped{file.Bytes(), source}, err
}

func (g *grouped) storedBytes() int { return len(g.file) }

func (g *grouped) serve(r request) (header []byte, messages [][][]byte, err error) {
	p, err := g.source.Project(r.selectors...)
	if err != nil {
		return nil, nil, err
	}
	for batch, err := range p.Batches(context.Background(), 0, math.MaxInt64) {
		if err != nil {
			return nil, nil, err
		}
		messages = append(messages, batch.Pages)
	}
	return p.Layout(), messages, nil
}

func (*grouped) receive(r request, header []byte, messages [][]byte, use func(arrow.RecordBatch)) error {
	decoder, err := project.NewDecoder(header, project.DecoderOptions{Columns: r.selectors, ReuseBuffers: true})
	if err != nil {
		return err
	}
	for _, message := range messages {
		batch, err := decoder.Decode(message)
		if err != nil {
			return err
		}
		use(batch)
		batch.Release()
	}
	return nil
}

// regular is ordinary maps, stored and sent as Arrow IPC messages in zstd. It decompresses with the
// engine's pooled codec into recycled memory, and builds arrays there without a copy.
type regular struct {
	header  []byte
	batches [][]byte
	mem     *pool.Pool
	body    bytes.Buffer
}

// encoder has the level of the hybrid writer. Its frames have a checksum, as that writer's pages do.
var encoder = sync.OnceValue(func() *zstd.Encoder {
	e, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithAllLitEntropyCompression(true), zstd.WithSingleSegment(true))
	return e
})

func newRegular(d *dataset) (*regular, error) {
	m := &regular{header: schemaMessage(d.schema), mem: pool.New(nil, true)}
	for _, batch := range d.batches {
		message, err := m.encode(batch)
		if err != nil {
			return nil, err
		}
		m.batches = append(m.batches, slices.Concat(message...))
	}
	return m, nil
}

func schemaMessage(s *arrow.Schema) []byte {
	payload := ipc.GetSchemaPayload(s, memory.DefaultAllocator)
	return payload.Meta().Bytes()
}

// encode returns a message: the length of the IPC metadata, that metadata, and the compressed body.
func (m *regular) encode(batch arrow.RecordBatch) ([][]byte, error) {
	payload, err := ipc.GetRecordBatchPayload(batch)
	if err != nil {
		return nil, err
	}
	defer payload.Release()
	m.body.Reset()
	if err := payload.SerializeBody(&m.body); err != nil {
		return nil, err
	}
	meta := bytes.Clone(payload.Meta().Bytes())
	return [][]byte{arrow.GetBytes([]int64{int64(len(meta))}), meta, encoder().EncodeAll(m.body.Bytes(), nil)}, nil
}

func (m *regular) storedBytes() int { return len(m.header) + sizeOf(m.batches) }

func sizeOf(parts [][]byte) (size int) {
	for _, part := range parts {
		size += len(part)
	}
	return size
}

func (m *regular) serve(r request) (header []byte, messages [][][]byte, err error) {
	var sent *arrow.Schema
	var failure error
	err = m.receive(r, m.header, m.batches, func(stored arrow.RecordBatch) {
		kept := take.Keys(mapOf(stored).Data(), r.keys, m.mem)
		defer kept.Release()
		maps := array.NewMapData(kept)
		defer maps.Release()
		if sent == nil {
			sent = arrow.NewSchema([]arrow.Field{{Name: mapColumn, Type: maps.DataType(), Nullable: true}}, nil)
		}
		batch := array.NewRecordBatch(sent, []arrow.Array{maps}, stored.NumRows())
		defer batch.Release()
		message, err := m.encode(batch)
		messages, failure = append(messages, message), cmp.Or(failure, err)
	})
	if err = cmp.Or(err, failure); err != nil {
		return nil, nil, err
	}
	return schemaMessage(sent), messages, nil
}

func (m *regular) receive(_ request, header []byte, messages [][]byte, use func(arrow.RecordBatch)) error {
	stream, err := ipc.NewReaderFromMessageReader(&inflater{mem: m.mem, header: header, messages: messages})
	if err != nil {
		return err
	}
	defer stream.Release()
	for stream.Next() {
		use(stream.RecordBatch())
	}
	return stream.Err()
}

// inflater is an ipc.MessageReader of what encode wrote.
type inflater struct {
	mem      *pool.Pool
	header   []byte
	messages [][]byte
	current  *ipc.Message
}

func (f *inflater) Retain() {}

func (f *inflater) Release() {
	if f.current != nil {
		f.current.Release()
		f.current = nil
	}
}

func (f *inflater) Message() (*ipc.Message, error) {
	f.Release()
	if header := f.header; header != nil {
		f.header = nil
		return ipc.NewMessage(memory.NewBufferBytes(header), memory.NewBufferBytes(nil)), nil
	}
	if len(f.messages) == 0 {
		return nil, io.EOF
	}
	message := f.messages[0]
	f.messages = f.messages[1:]
	end := 8 + arrow.GetData[int64](message[:8])[0]
	var frame zstd.Header
	if err := frame.Decode(message[end:]); err != nil {
		return nil, err
	}
	body := f.mem.Finish(f.mem.Get(int(frame.FrameContentSize)))
	defer body.Release()
	f.current = ipc.NewMessage(memory.NewBufferBytes(message[8:end]), body)
	return f.current, codec.Decompress(thriftgen.CompressionCodec_ZSTD, body.Bytes(), message[end:])
}
