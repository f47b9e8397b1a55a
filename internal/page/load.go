package page

import (
	"encoding/binary"
	"hash/crc32"

	"github.com/chevron/chevron/internal/codec"
	"github.com/chevron/chevron/internal/errs"
	"github.com/chevron/chevron/internal/pool"
	"github.com/chevron/chevron/thriftgen"
)

// Data is a page, ready to decode.
type Data struct {
	Block    *pool.Block // the caller releases it
	Rep, Def []byte      // runs with no length prefix; nil where the maximum level is 0

	// Values lie inside Block, end on a 64-byte boundary, and have 64 bytes of capacity after that.
	// PLAIN values that fill them are therefore aligned.
	Values []byte
}

// Load reads a page, verifies its checksum, decrypts and decompresses it, and splits off its levels.
func (s *Source) Load(p *Stored, mem *pool.Pool) (Data, error) {
	d, err := s.load(p, mem)
	if err == nil {
		err = s.splitLevels(&d, &p.Header)
	}
	if err != nil {
		d.Block.Release()
		return Data{}, errs.InPage(err, p.Ordinal)
	}
	return d, nil
}

// load leaves in Values all of the page but its V2 levels. Block may be set beside an error.
func (s *Source) load(p *Stored, mem *pool.Pool) (d Data, err error) {
	if err = s.checkLimits(&p.Header); err != nil {
		return d, err
	}
	// A body that came with its header is shared, so it serves only as a codec's input.
	body := p.body
	if body == nil || s.Cipher != nil {
		d.Block, body = endAligned(mem, p.CompressedSize)
		if p.body != nil {
			copy(body, p.body)
		} else if err = s.read(body, p.Offset+p.Size-int64(len(body))); err != nil {
			return d, err
		}
	}
	if body, err = s.open(p, body); err != nil {
		return d, err
	}
	levels := p.repBytes + p.defBytes
	if levels > len(body) {
		return d, errs.Corrupt("the levels take %d bytes of a page of %d", levels, len(body))
	}
	method, size, stored := s.compression(&p.Header, body, levels)
	if method == thriftgen.CompressionCodec_UNCOMPRESSED && d.Block != nil && s.Cipher == nil {
		d.Rep, d.Def, d.Values = body[:p.repBytes], body[p.repBytes:levels], stored
		return d, nil
	}
	if size < 0 {
		return d, errs.Corrupt("the levels take %d bytes of a page of %d", levels, p.UncompressedSize)
	}
	if err = codec.Check(method, size, len(stored)); err != nil {
		return d, err
	}
	defer d.Block.Release()
	block, out := endAligned(mem, levels+size)
	copy(out, body[:levels])
	d = Data{Block: block, Rep: out[:p.repBytes], Def: out[p.repBytes:levels], Values: out[levels:]}
	return d, codec.Decompress(method, d.Values, stored)
}

func (s *Source) checkLimits(h *Header) error {
	if size := max(h.CompressedSize, h.UncompressedSize); int64(size) > s.maxBytes() {
		return errs.Limit("a page of %d bytes is larger than Limits.PageBytes (%d)", size, s.maxBytes())
	}
	if s.MaxPageValues > 0 && h.NumValues > s.MaxPageValues {
		return errs.Limit("a page of %d values has more than Limits.PageValues (%d)", h.NumValues, s.MaxPageValues)
	}
	return nil
}

func endAligned(mem *pool.Pool, size int) (*pool.Block, []byte) {
	padding := -size & 63
	block := mem.Get(padding + size)
	return block, block.Bytes[padding:]
}

// open verifies and decrypts a stored body.
func (s *Source) open(p *Stored, body []byte) ([]byte, error) {
	if p.hasChecksum {
		if sum := crc32.ChecksumIEEE(body); sum != p.checksum {
			return nil, errs.Corrupt("checksum mismatch: the header says %08x and the page has %08x", p.checksum, sum)
		}
	}
	if s.Cipher == nil {
		return body, nil
	}
	return s.Cipher.Page(body, p.Ordinal)
}

// compression returns how the bytes after the V2 levels are really stored, their size once
// decompressed, and the end of body that holds them.
func (s *Source) compression(h *Header, body []byte, levels int) (_ thriftgen.CompressionCodec, size int, stored []byte) {
	size, stored = h.UncompressedSize-levels, body[levels:]
	// parquet-cpp before 2.0 cleared is_compressed on pages that it had compressed; their sizes tell.
	if s.Codec == thriftgen.CompressionCodec_UNCOMPRESSED || h.uncompressed && size == len(stored) {
		return thriftgen.CompressionCodec_UNCOMPRESSED, len(stored), stored
	}
	if s.Codec == thriftgen.CompressionCodec_SNAPPY && isOneLiteral(stored, size) {
		return thriftgen.CompressionCodec_UNCOMPRESSED, size, stored[len(stored)-size:]
	}
	return s.Codec, size, stored
}

// isOneLiteral reports whether a Snappy block's last size bytes are its whole output.
//
// A block is its output's length as a varint, then elements. A literal's tag has the low bits 00 and
// above them its length less one, or 60 to 63 for such a length in the next 1 to 4 bytes. If the first
// element is a literal of the output's length, and ends where the block does, there is no other.
func isOneLiteral(block []byte, size int) bool {
	if size <= 0 || len(block) <= size {
		return false
	}
	prefix := block[:len(block)-size]
	declared, n := binary.Uvarint(prefix)
	if n <= 0 || n > 5 || declared != uint64(size) || n == len(prefix) || prefix[n]&3 != 0 {
		return false
	}
	code, extra := int(prefix[n]>>2), prefix[n+1:]
	if code < 60 {
		return len(extra) == 0 && code+1 == size
	}
	var length [4]byte
	copy(length[:], extra)
	return len(extra) == code-59 && int64(binary.LittleEndian.Uint32(length[:]))+1 == int64(size)
}
