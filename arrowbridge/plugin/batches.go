//go:build cgo

package main

import (
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/chevron/chevron/internal/arrays/take"
	"github.com/chevron/chevron/reader/storage"
)

// batches is what a stream needs of an array.RecordReader.
type batches interface {
	Schema() *arrow.Schema
	Next() bool
	RecordBatch() arrow.RecordBatch
	Err() error
	Release()
}

// pulled is batches that a function makes. next hands over its reference, and gives nil at the end.
type pulled struct {
	schema *arrow.Schema
	next   func() (arrow.RecordBatch, error)
	stop   func()

	batch arrow.RecordBatch
	err   error
}

func (p *pulled) Schema() *arrow.Schema          { return p.schema }
func (p *pulled) RecordBatch() arrow.RecordBatch { return p.batch }
func (p *pulled) Err() error                     { return p.err }

func (p *pulled) Next() bool {
	p.drop()
	if p.err == nil {
		p.batch, p.err = p.next()
	}
	return p.batch != nil
}

func (p *pulled) drop() {
	if p.batch != nil {
		p.batch.Release()
		p.batch = nil
	}
}

func (p *pulled) Release() {
	p.drop()
	p.stop()
}

// regroup cuts and joins batches, so that each has n rows but for the last.
func regroup(in batches, n int64) batches {
	var current arrow.RecordBatch // in's, of which used rows are gone
	var used int64
	next := func() (arrow.RecordBatch, error) {
		var parts []arrow.RecordBatch
		defer func() { releaseAll(parts) }()
		for missing := n; missing > 0; {
			if current == nil || used == current.NumRows() {
				if current, used = nil, 0; !in.Next() {
					break
				}
				current = in.RecordBatch()
				continue
			}
			rows := min(missing, current.NumRows()-used)
			parts = append(parts, current.NewSlice(used, used+rows))
			used, missing = used+rows, missing-rows
		}
		if len(parts) == 0 || current == nil && in.Err() != nil {
			return nil, in.Err()
		}
		return join(parts)
	}
	return &pulled{schema: in.Schema(), next: next, stop: in.Release}
}

func releaseAll(parts []arrow.RecordBatch) {
	for _, part := range parts {
		part.Release()
	}
}

// join returns one or more batches as one.
func join(parts []arrow.RecordBatch) (arrow.RecordBatch, error) {
	if len(parts) == 1 {
		parts[0].Retain()
		return parts[0], nil
	}
	var rows int64
	for _, part := range parts {
		rows += part.NumRows()
	}
	return build(parts[0].Schema(), rows, func(column int) (arrow.ArrayData, error) {
		pieces := make([]arrow.ArrayData, len(parts))
		for i, part := range parts {
			pieces[i] = part.Column(column).Data()
		}
		return take.Concat(pieces, scratch)
	})
}

// build makes a batch of the references that column hands over.
func build(schema *arrow.Schema, rows int64, column func(int) (arrow.ArrayData, error)) (arrow.RecordBatch, error) {
	columns := make([]arrow.Array, schema.NumFields())
	for i := range columns {
		data, err := column(i)
		if err != nil {
			return nil, fmt.Errorf("column %q: %w", schema.Field(i).Name, err)
		}
		columns[i] = array.MakeFromData(data)
		data.Release()
		defer columns[i].Release()
	}
	return array.NewRecordBatch(schema, columns, rows), nil
}

// checkTypes guards a consumer, which reads the buffers of every batch by the schema that it was first given.
func checkTypes(got, promised *arrow.Schema) error {
	if !arrow.TypeEqual(arrow.StructOf(got.Fields()...), arrow.StructOf(promised.Fields()...)) {
		return fmt.Errorf("the schema is no longer the same: %w", storage.ErrChanged)
	}
	return nil
}

// weigh returns about how many bytes a batch's first rows hold. It looks only at their values, so the
// sum over some rows is the same however they were cut into batches.
func weigh(batch arrow.RecordBatch, rows int) int64 {
	bytes := 4 * int64(rows) // a row's place in a permutation
	for _, column := range batch.Columns() {
		bytes += weighRange(column, 0, rows)
	}
	return bytes
}

func weighRange(column arrow.Array, from, to int) (bytes int64) {
	const offsetBytes = 8
	if from == to {
		return 0
	}
	switch a := column.(type) {
	case array.ExtensionArray:
		return weighRange(a.Storage(), from, to)
	case *array.Struct:
		for i := range a.NumField() {
			bytes += weighRange(a.Field(i), from, to)
		}
		return bytes
	case array.ListLike:
		first, _ := a.ValueOffsets(from)
		_, end := a.ValueOffsets(to - 1)
		return offsetBytes*int64(to-from) + weighRange(a.ListValues(), int(first), int(max(first, end)))
	case interface{ ValueLen(int) int }:
		for i := from; i < to; i++ {
			bytes += offsetBytes + int64(a.ValueLen(i))
		}
		return bytes
	}
	if fixed, ok := column.DataType().(arrow.FixedWidthDataType); ok {
		return int64(to-from) * int64(max(fixed.BitWidth()/8, 1))
	}
	return 0
}
