package column

import (
	"encoding/binary"
	"math/bits"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/chevron/chevron/detect"
	"github.com/chevron/chevron/internal/base/pool"
	"github.com/chevron/chevron/internal/column/decode"
	"github.com/chevron/chevron/internal/format/page"
	"github.com/chevron/chevron/internal/format/schema"
	"github.com/chevron/chevron/thriftgen"
)

// A hybrid batch is hundreds of small pages of one row each, where setting up a Chunk and a Reader
// costs more than decoding. The functions here skip both for a page that is proved simple: it is all
// of its source, every definition level is the highest, and only its first entry starts a row. Its
// values are then the row's, with nothing to assemble. For any other page, and for a damaged one,
// they report false, and Decode gives the answer or the error.

// simpleCounts are kept by each worker, as the scan's shared counters would be fought over.
type simpleCounts struct{ pages, read, decompressed, lists int64 }

// Report adds the pages that OneBinary and OneRow have read to the scan's counters.
func (w *Worker) Report() {
	s := &w.env.Stats
	s.Pages.Add(w.simple.pages)
	s.BytesRead.Add(w.simple.read)
	s.BytesDecompressed.Add(w.simple.decompressed)
	s.ListPagesProved.Add(w.simple.lists)
	w.simple = simpleCounts{}
}

// loadSimple returns the values of such a page, or those of an absent row: none, and a nil block.
func (w *Worker) loadSimple(leaf *schema.Leaf, s *page.Source, width int) (values decode.Page, ok bool) {
	s.MaxRep, s.MaxDef = leaf.MaxRep, leaf.MaxDef
	s.MaxPageBytes, s.MaxPageValues = w.env.Limits.PageBytes, min(w.env.Limits.PageValues, w.env.Limits.RowValues)
	stored, err := s.At(s.Start, s.End-s.Start, 0)
	if err != nil || w.env.NoDetection || stored.Size != s.End-s.Start || stored.NumValues == 0 {
		return values, false
	}
	n := stored.NumValues
	bytes := max(int64(stored.UncompressedSize), int64(n)*int64(width))
	if bytes > w.room/4 || leaf.MaxRep == 0 && n > 1 {
		return values, false
	}
	data, err := s.Load(stored, w.env.Mem)
	if err != nil {
		return values, false
	}
	levelBits := bits.Len(uint(leaf.MaxDef))
	absent := leaf.MaxDef > 0 && n == 1 && detect.Constant(data.Def, levelBits, 1, 0)
	ok = absent || leaf.MaxDef == 0 || detect.Constant(data.Def, levelBits, n, byte(leaf.MaxDef))
	if ok && leaf.MaxRep > 0 {
		first, period, proved := detect.Stride(data.Rep, 1, n, 0)
		ok = proved && first == 0 && period >= n
	}
	if ok {
		w.room -= bytes
		w.simple.pages++
		w.simple.read += stored.Size
		w.simple.decompressed += int64(stored.UncompressedSize)
	}
	if !ok || absent {
		data.Block.Release()
		return values, ok
	}
	return decode.Page{Encoding: stored.Encoding, Count: n, Data: data.Values, Block: data.Block}, true
}

// OneBinary reads the one value of a top-level binary leaf. The value, which is nil for a null, lies
// in a block that the caller releases.
func (w *Worker) OneBinary(leaf *schema.Leaf, s *page.Source) (value []byte, block *pool.Block, ok bool) {
	p, ok := w.loadSimple(leaf, s, 0)
	if p.Block == nil {
		return nil, nil, ok
	}
	if p.Encoding != thriftgen.Encoding_PLAIN || len(p.Data) < 4 || int64(binary.LittleEndian.Uint32(p.Data)) != int64(len(p.Data)-4) {
		p.Block.Release()
		return nil, nil, false
	}
	return p.Data[4:], p.Block, true
}

// OneRow reads the values in the one row of a leaf that is repeated at most once, if they are numbers
// that Arrow holds as Parquet does. It returns nil values for a row that is null at the top.
func (w *Worker) OneRow(node *schema.Node, s *page.Source, mem *pool.Pool) (values arrow.ArrayData, ok bool) {
	if node.Kind != schema.KindLeaf || node.Leaf.MaxRep > 1 {
		return nil, false
	}
	f, err := formatOf(node)
	if err != nil || f.convert != nil || f.strings || f.width < 2 {
		return nil, false
	}
	p, ok := w.loadSimple(node.Leaf, s, f.width)
	if p.Block == nil {
		return nil, ok
	}
	defer p.Block.Release()
	if decode.Coded(p.Encoding) {
		return nil, false
	}
	decoder, err := decode.New(f.Column, p, nil)
	if err != nil {
		return nil, false
	}
	block := p.Block
	if _, inPlace := decoder.(*decode.Plain); !inPlace || len(p.Data) != p.Count*f.width {
		block = mem.Get(p.Count * f.width)
		defer block.Release()
	}
	dense, err := decoder.Next(block.Bytes[:p.Count*f.width])
	if err != nil {
		return nil, false
	}
	if block != p.Block && &dense[0] != &block.Bytes[0] {
		dense = block.Bytes[:copy(block.Bytes, dense)]
	}
	if node.Leaf.MaxRep > 0 {
		w.simple.lists++
	}
	buffer := mem.Share(block, dense)
	defer buffer.Release()
	return array.NewData(node.Field.Type, p.Count, []*memory.Buffer{nil, buffer}, nil, 0, 0), true
}
