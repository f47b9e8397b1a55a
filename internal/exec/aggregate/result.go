package aggregate

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/chevron/chevron/internal/arrays/sortkey"
	"github.com/chevron/chevron/internal/base/parallel"
	"github.com/chevron/chevron/internal/base/pool"
)

// Result is the groups, in ascending order of their keys, with NaN and then null last.
type Result struct {
	plan   *Plan
	config Config
	groups stream
	ahead  record // taken from groups, and not yet used

	words []uint64 // the records of the batch being built
	spans []place
}

// place is where a record, and its state, start among others.
type place struct{ start, state int }

// gather copies the next groups, at most n and about maxBytes of them, and counts their distinct values.
func (r *Result) gather(n int, maxBytes int64) (err error) {
	r.words, r.spans = r.words[:0], r.spans[:0]
	for ; ; r.ahead = nil {
		if r.ahead == nil {
			if r.ahead, err = r.groups.next(); r.ahead == nil {
				return err
			}
		}
		state := r.ahead.state()
		if len(state) == 0 {
			last := r.spans[len(r.spans)-1]
			tag := binary.BigEndian.Uint32(r.ahead.key()[record(r.words[last.start:]).keyLen()-tagBytes:])
			r.words[last.state+r.plan.groupings[tag].countAt]++
			continue
		}
		if len(r.spans) == n || len(r.spans) > 0 && 8*int64(len(r.words)+len(r.ahead)) > maxBytes {
			return nil
		}
		r.spans = append(r.spans, place{len(r.words), len(r.words) + len(r.ahead) - len(state)})
		r.words = append(r.words, r.ahead...)
	}
}

// Skip passes over at most n groups.
func (r *Result) Skip(n int64) error {
	for ; n > 0; n -= int64(len(r.spans)) {
		if err := r.gather(int(min(n, blockRows)), 1<<20); err != nil || len(r.spans) == 0 {
			return err
		}
	}
	return nil
}

// Next returns the next groups: at most maxRows, and as many as make about maxBytes. At the end there
// are none. A sum that does not fit its type is an error.
func (r *Result) Next(maxRows int, maxBytes int64) (columns []arrow.ArrayData, rows int, err error) {
	if err := r.gather(maxRows, min(maxBytes, 1<<28)); err != nil || len(r.spans) == 0 {
		return nil, 0, err
	}
	keys := len(r.plan.groupings[0].keys)
	columns, failures := make([]arrow.ArrayData, r.plan.Schema.NumFields()), make([]error, 1+len(r.plan.outputs))
	parallel.Each(min(r.config.Workers, 1+len(r.spans)/blockRows), len(failures), func(job int) {
		if job == 0 {
			r.buildKeys(columns[:keys])
			return
		}
		i := keys + job - 1
		columns[i], failures[job] = r.buildOutput(&r.plan.outputs[job-1], r.plan.Schema.Field(i).Type)
	})
	if err := cmp.Or(failures...); err != nil {
		for _, d := range columns {
			d.Release()
		}
		return nil, 0, err
	}
	return columns, len(r.spans), nil
}

func (r *Result) buildKeys(columns []arrow.ArrayData) {
	var spare sortkey.Spare
	read := make([]int, len(r.spans)) // bytes of each key, by the columns so far
	for i, input := range r.plan.groupings[0].keys {
		column := sortkey.Column{Order: r.plan.inputs[input].Order}
		columns[i] = sortkey.Build(column.Type, len(read), func(row int) []byte {
			key := record(r.words[r.spans[row].start:]).key()
			value, rest := column.Cut(key[read[row]:], &spare)
			read[row] = len(key) - len(rest)
			return value
		}, r.config.Mem)
	}
}

func (r *Result) buildOutput(out *output, t arrow.DataType) (d arrow.ArrayData, err error) {
	value := r.plan.valueOf(out)
	d = sortkey.Build(t, len(r.spans), func(row int) []byte { return value(r.words[r.spans[row].state:]) }, r.config.Mem)
	if out.Func != Sum || out.input.Kind == sortkey.Float {
		return d, nil
	}
	for _, span := range r.spans {
		if !out.sum(r.words[span.state:]).fits(t) {
			return d, fmt.Errorf("the sum of column %q overflows %s", out.Column, t)
		}
	}
	return d, nil
}

func (out *output) sum(state []uint64) long { return state[out.at:][:sumWords(out.input.Order)] }

// valueOf returns a function from a state to an output's bytes in Arrow, or nil for null. A number may
// come with more bytes than it needs. They last until the next call.
func (p *Plan) valueOf(out *output) func(state []uint64) []byte {
	if out.input == nil || out.Distinct {
		return func(state []uint64) []byte { return pool.BytesOf(state[out.at:][:1]) }
	}
	var (
		in      = out.input
		spare   [8]byte
		scratch [32]byte
	)
	word := func(w uint64) []byte { return binary.LittleEndian.AppendUint64(spare[:0], w) }
	return func(state []uint64) []byte {
		count := state[0] - state[in.nullsAt]
		switch isFloat := in.Kind == sortkey.Float; {
		case out.Func == Count:
			return word(count)
		case count == 0:
			return nil
		case out.Func == Sum:
			return pool.BytesOf(state[out.at:])
		case out.Func == Mean && isFloat:
			return word(math.Float64bits(math.Float64frombits(state[out.at]) / float64(count)))
		case out.Func == Mean:
			return word(math.Float64bits(out.sum(state).mean(int64(count), scaleOf(in.Type))))
		case in.Kind >= sortkey.Wide:
			text, rest := cutText(state[p.layout.words:])
			for range out.at {
				text, rest = cutText(rest)
			}
			return in.Unsortable(text, &scratch)
		case isFloat && state[out.at] == 0: // every value is NaN
			return nil
		}
		return in.Value(state[out.at]^inversion(out.Func), &spare)
	}
}
