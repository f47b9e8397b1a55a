package column

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/chevron/chevron/internal/base/pool"
	"github.com/chevron/chevron/internal/column/decode"
	"github.com/chevron/chevron/internal/column/levels"
	"github.com/chevron/chevron/kernels"
)

// readLeaf turns a leaf's gathered values into its array.
func (r *Reader) readLeaf(rows Rows) (arrow.ArrayData, error) {
	l, field := r.leaf, &r.node.Field
	defer l.clear()
	l.sparse = (rows.Sparse || rows.Keep != nil) && !r.mode.Transient
	l.wantOffsets = hasOffsets(field.Type) && !r.mode.Codes
	var err error
	if l.small != nil {
		err = l.gatherSmall(r.node, rows)
	} else {
		l.checksLast = l.wantOffsets
		err = l.gather(rows)
		l.checksLast = false
	}
	if err != nil {
		return nil, err
	}
	v := r.validity()
	defer v.Block.Release()
	if field.Type.ID() == arrow.NULL {
		return array.NewData(field.Type, v.Slots, []*memory.Buffer{nil}, nil, v.Slots, 0), nil
	}
	if l.chunk.format.width == 0 { // a FIXED_LEN_BYTE_ARRAY of length 0
		return newData(field.Type, v, field.Nullable, []*memory.Buffer{nil, r.mem.Finish(r.mem.Get(0))}, nil, r.mem), nil
	}
	if l.joined.count+l.values.len() != v.Slots-v.Nulls {
		return nil, r.errShape()
	}
	if err := r.w.charge(int64(v.Nulls) * int64(l.chunk.format.width)); err != nil {
		return nil, err
	}
	dictionaryType, asked := field.Type.(*arrow.DictionaryType)
	if !asked && r.mode.Codes && l.coded && l.dictionary != nil && r.w.mayPin() {
		dictionaryType = &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int32, ValueType: field.Type}
	}
	if dictionaryType != nil {
		return r.codedArray(dictionaryType, v)
	}
	if hasOffsets(field.Type) {
		buffers, err := r.withOffsets(field.Type, v, rows)
		if err != nil {
			return nil, err
		}
		data := newData(field.Type, v, field.Nullable, buffers, nil, r.mem)
		if l.dictionary != nil {
			if err := l.dictionary.dictionary.checkText(); err != nil {
				data.Release()
				return nil, err
			}
		}
		return data, nil
	}
	l.nullFree, l.oneEntry = v.Nulls == 0, l.hasOneEntry()
	if l.shareConstant(v) {
		return newData(field.Type, v, field.Nullable, l.values.buffers(field.Type, l.heap, r.mem), nil, r.mem), nil
	}
	if err := l.spread(v); err != nil {
		return nil, err
	}
	if l.chunk.format.strings {
		if err := l.chargeStrings(false); err != nil {
			return nil, err
		}
	}
	if l.values.borrowed {
		r.w.env.Stats.ZeroCopyBuffers.Add(1)
	}
	return newData(field.Type, v, field.Nullable, l.values.buffers(field.Type, l.heap, r.mem), nil, r.mem), nil
}

// codedArray returns a dictionary array: on the chunk's own dictionary if every value came from it
// and the index type can reach all of it, and otherwise on one made for the batch.
func (r *Reader) codedArray(t *arrow.DictionaryType, v levels.Validity) (arrow.ArrayData, error) {
	l, indexWidth := r.leaf, t.IndexType.(arrow.FixedWidthDataType).Bytes()
	reach := 1 << min(8*indexWidth-1, 32)
	if arrow.IsUnsignedInteger(t.IndexType.ID()) {
		reach *= 2
	}
	if l.coded && l.dictionary == nil && r.w.mayPin() {
		// Nulls need no dictionary, but its entries may be a column's categories.
		if d, err := l.loadDictionary(); err == nil && d.size == 0 {
			l.clear()
		}
	}
	var d *dictionary
	if l.coded && l.dictionary != nil && l.dictionary.dictionary.size <= reach && r.w.mayPin() {
		d = l.dictionary.dictionary
	} else {
		if err := l.lookUpCodes(); err != nil {
			return nil, err
		}
		if l.chunk.format.strings {
			if err := l.chargeStrings(true); err != nil {
				return nil, err
			}
		}
		d = encode(&l.values, &l.chunk.format, l.heap, r.mem)
		defer d.release()
		if d.size > reach {
			return nil, r.w.overflow("one row has more distinct values than the %s indices of its dictionary can name", t.IndexType)
		}
	}
	l.values.spread(v, r.mem)
	indices := r.mem.Share(l.values.block, l.values.bytes)
	if indexWidth != decode.CodeWidth {
		indices.Release()
		indices = r.mem.Finish(resize(pool.As[uint32](l.values.bytes), indexWidth, r.mem))
	}
	data, entries := newData(t, v, r.node.Field.Nullable, []*memory.Buffer{nil, indices}, nil, r.mem), d.array(t.ValueType, r.mem)
	defer entries.Release()
	data.SetDictionary(entries)
	return data, nil
}

// resize copies codes to integers of another width, which they fit.
func resize(codes []uint32, width int, mem *pool.Pool) *pool.Block {
	block := mem.Get(len(codes) * width)
	if width > decode.CodeWidth {
		kernels.Widen(pool.As[int64](block.Bytes), pool.As[int32](pool.BytesOf(codes)))
	} else {
		kernels.Narrow(block.Bytes, codes, width)
	}
	return block
}
