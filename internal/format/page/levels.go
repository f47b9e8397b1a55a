package page

import (
	"encoding/binary"
	"math/bits"

	"github.com/chevron/chevron/internal/base/errs"
	"github.com/chevron/chevron/internal/base/pool"
	"github.com/chevron/chevron/thriftgen"
)

// splitLevels moves a V1 page's levels out of its values, and drops levels that a column cannot have.
func (s *Source) splitLevels(d *Data, h *Header) (err error) {
	v1 := h.Type == thriftgen.PageType_DATA_PAGE
	if s.MaxRep == 0 {
		d.Rep = nil
	} else if v1 {
		if d.Rep, d.Values, err = cutLevels(d.Values, "repetition", h.repEncoding, h.NumValues, s.MaxRep); err != nil {
			return err
		}
	}
	if s.MaxDef == 0 {
		d.Def = nil
	} else if v1 {
		d.Def, d.Values, err = cutLevels(d.Values, "definition", h.defEncoding, h.NumValues, s.MaxDef)
	}
	return err
}

func cutLevels(page []byte, kind string, encoding thriftgen.Encoding, n, maxLevel int) (runs, rest []byte, err error) {
	width := bits.Len(uint(maxLevel))
	var start, end int64
	switch {
	case n == 0 && len(page) == 0:
		return nil, page, nil
	case encoding == thriftgen.Encoding_BIT_PACKED:
		end = (int64(n)*int64(width) + 7) / 8
	case encoding != thriftgen.Encoding_RLE:
		return nil, nil, errs.Unsupported("%s levels in encoding %d (%s)", kind, int(encoding), encoding)
	case len(page) < 4:
		end = 4
	default:
		start, end = 4, 4+int64(binary.LittleEndian.Uint32(page))
	}
	if end > int64(len(page)) {
		return nil, nil, errs.Corrupt("the %s levels take %d bytes, and the page has %d left", kind, end, len(page))
	}
	if encoding == thriftgen.Encoding_BIT_PACKED {
		return repack(page[:end], n, width), page[end:], nil
	}
	return page[start:end], page[end:], nil
}

// repack rewrites BIT_PACKED levels, which fill each byte from its high bit, as one packed run.
func repack(packed []byte, n, width int) []byte {
	groups := (n + 7) / 8
	run := make([]byte, 0, binary.MaxVarintLen64+groups*width+pool.Slack)
	run = binary.AppendUvarint(run, uint64(groups)<<1|1)
	for g := range groups {
		var group [8]byte
		copy(group[:width], packed[g*width:])
		in, out := binary.BigEndian.Uint64(group[:]), uint64(0)
		for i := range 8 {
			out |= in << (i * width) >> (64 - width) << (i * width)
		}
		binary.LittleEndian.PutUint64(group[:], out)
		run = append(run, group[:width]...)
	}
	return run
}
