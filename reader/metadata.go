package reader

import (
	"bytes"
	"fmt"

	"github.com/chevron/chevron/internal/base/errs"
	"github.com/chevron/chevron/internal/format/describe"
	"github.com/chevron/chevron/internal/format/footer"
	"github.com/chevron/chevron/internal/format/schema"
	"github.com/chevron/chevron/thriftgen"
)

// Metadata is what a file's footer says, in Parquet's terms; [File.Schema] gives Arrow's. Types,
// codecs and encodings have the format's names. All text is the writer's, and may hold any bytes.
type Metadata struct {
	Size        int64              `json:"size"`
	FooterBytes int64              `json:"footer_bytes"`
	NumRows     int64              `json:"num_rows"` // the sum over the row groups
	Version     int                `json:"version"`
	CreatedBy   string             `json:"created_by"`
	Encryption  Encryption         `json:"encryption,omitzero"`
	KeyValues   []KeyValue         `json:"key_values"`
	Schema      []SchemaElement    `json:"schema"`  // depth first, without the root
	Columns     []ColumnMetadata   `json:"columns"` // the leaves of Schema
	RowGroups   []RowGroupMetadata `json:"row_groups"`

	name   string
	footer *footer.File
	schema *schema.Schema
}

// Encryption says how a file is protected.
type Encryption struct {
	Algorithm       string `json:"algorithm"` // empty if the file is not encrypted
	FooterEncrypted bool   `json:"footer_encrypted"`
	FooterVerified  bool   `json:"footer_verified"` // it was decrypted, or its signature was checked
	// MasterKey is the id of the master key for the footer, in a file from Spark's or pyarrow's key tools.
	MasterKey string `json:"master_key,omitempty"`
}

// A KeyValue is one entry of the writer's own metadata.
type KeyValue struct {
	Key   string `json:"key"`
	Value string `json:"value"`
}

// A SchemaElement is a group or a leaf of the Parquet schema.
type SchemaElement struct {
	Name       string `json:"name"`
	Depth      int    `json:"depth"`              // 0 for a top-level column
	Repetition string `json:"repetition"`         // REQUIRED, OPTIONAL or REPEATED
	Physical   string `json:"physical,omitempty"` // such as INT64; empty for a group
	Logical    string `json:"logical,omitempty"`  // such as DECIMAL(9, 2); else the converted type; else empty
	FieldID    *int32 `json:"field_id,omitempty"`
}

// ColumnMetadata describes a leaf, which has a chunk in every row group.
type ColumnMetadata struct {
	Path          string `json:"path"` // the names from the root, joined by dots
	Physical      string `json:"physical"`
	Logical       string `json:"logical,omitempty"`
	MaxDefinition int    `json:"max_definition"`
	MaxRepetition int    `json:"max_repetition"`
}

// RowGroupMetadata describes a row group. [Metadata.Chunk] gives its chunks.
type RowGroupMetadata struct {
	NumRows          int64     `json:"num_rows"`
	FirstRow         int64     `json:"first_row"`
	UncompressedSize int64     `json:"uncompressed_size"`
	SortedBy         []SortKey `json:"sorted_by,omitempty"`
}

// A SortKey is a column by which the writer says that a row group is sorted.
type SortKey struct {
	Path       string `json:"path"`
	Descending bool   `json:"descending"`
	NullsFirst bool   `json:"nulls_first"`
}

// ChunkMetadata describes one column in one row group. Sizes include page headers.
type ChunkMetadata struct {
	Codec            string     `json:"codec"`
	Encodings        []string   `json:"encodings"`
	NumValues        int64      `json:"num_values"` // nulls included
	Offset           int64      `json:"offset"`     // of the first page; 0 if there are no values
	CompressedSize   int64      `json:"compressed_size"`
	UncompressedSize int64      `json:"uncompressed_size"`
	Encrypted        bool       `json:"encrypted"`
	MasterKey        string     `json:"master_key,omitempty"` // as in Encryption
	HasColumnIndex   bool       `json:"has_column_index"`
	HasOffsetIndex   bool       `json:"has_offset_index"`
	HasBloomFilter   bool       `json:"has_bloom_filter"`
	KeyValues        []KeyValue `json:"key_values,omitempty"`
	Statistics       Statistics `json:"statistics"`
}

// Statistics are as the writer stored them, and nil where it stored none. Some writers store wrong
// ones; a scan uses only those it can trust.
type Statistics struct {
	Min           *Bound `json:"min,omitempty"`
	Max           *Bound `json:"max,omitempty"`
	Legacy        bool   `json:"legacy,omitempty"` // the bounds are the deprecated ones, chosen in signed order
	NullCount     *int64 `json:"null_count,omitempty"`
	DistinctCount *int64 `json:"distinct_count,omitempty"`
	NaNCount      *int64 `json:"nan_count,omitempty"`
}

// A Bound is a chunk's minimum or maximum.
type Bound struct {
	Text   string `json:"text"`   // the value, for people; binary is "0x" and hexadecimal digits
	Stored []byte `json:"stored"` // the bytes of the physical type
	Exact  bool   `json:"exact"`  // the writer says that the chunk holds this very value
}

// Metadata describes the file without reading it again. The result is the caller's own, and stays
// usable after Close.
func (f *File) Metadata() *Metadata {
	stored, storedSchema := f.stored()
	m := &Metadata{
		Size: stored.Size, FooterBytes: stored.FooterBytes, NumRows: stored.NumRows, Version: int(stored.Version),
		CreatedBy: stored.CreatedBy, Encryption: Encryption(stored.Encryption),
		KeyValues: []KeyValue{},
		Schema:    schemaElements(stored.Elements),
		Columns:   make([]ColumnMetadata, stored.NumLeaves),
		RowGroups: make([]RowGroupMetadata, len(stored.RowGroups)),
		name:      f.parquet.Name, footer: stored, schema: storedSchema,
	}
	for i, key := range stored.Keys() {
		m.KeyValues = append(m.KeyValues, KeyValue{key, string(stored.ValueAt(i))})
	}
	for i := range m.Columns {
		leaf := m.schema.Leaf(i)
		m.Columns[i] = ColumnMetadata{leaf.Path, describe.Physical(leaf.Element), describe.Annotation(leaf.Element), leaf.MaxDef, leaf.MaxRep}
	}
	for i, g := range stored.RowGroups {
		m.RowGroups[i] = RowGroupMetadata{g.NumRows, g.FirstRow, g.UncompressedSize, m.sortKeys(g.Sorting)}
	}
	return m
}

func schemaElements(stored []footer.Element) []SchemaElement {
	elements := make([]SchemaElement, 0, len(stored)-1)
	awaited := []int32{stored[0].NumChildren} // the children still to come, of each open group
	for _, e := range stored[1:] {
		for awaited[len(awaited)-1] == 0 {
			awaited = awaited[:len(awaited)-1]
		}
		element := SchemaElement{
			Name: e.Name, Depth: len(awaited) - 1, Repetition: describe.Enum(e.Repetition),
			Physical: describe.Physical(&e), Logical: describe.Annotation(&e),
		}
		if e.HasFieldID {
			element.FieldID = new(e.FieldID)
		}
		elements = append(elements, element)
		awaited[len(awaited)-1]--
		awaited = append(awaited, e.NumChildren)
	}
	return elements
}

// sortKeys stops at a column that does not exist, since each key holds only within those before it.
func (m *Metadata) sortKeys(stored []*thriftgen.SortingColumn) (keys []SortKey) {
	for _, s := range stored {
		if s.ColumnIdx < 0 || int(s.ColumnIdx) >= len(m.Columns) {
			break
		}
		keys = append(keys, SortKey{m.Columns[s.ColumnIdx].Path, s.Descending, s.NullsFirst})
	}
	return keys
}

// Chunk decodes the metadata of Columns[column] in RowGroups[group]. An encrypted chunk needs its
// key, and gives an [ErrKey] without it. Chunk is safe for concurrent use.
func (m *Metadata) Chunk(group, column int) (*ChunkMetadata, error) {
	groups, columns := len(m.footer.RowGroups), m.footer.NumLeaves
	if group < 0 || group >= groups || column < 0 || column >= columns {
		return nil, errs.InFile(fmt.Errorf("no chunk (%d, %d) in %d row groups of %d columns", group, column, groups, columns), m.name)
	}
	leaf := m.schema.Leaf(column)
	chunk, err := m.chunk(group, leaf)
	return chunk, errs.InFile(errs.InGroup(errs.InColumn(err, leaf.Path), group), m.name)
}

func (m *Metadata) chunk(group int, leaf *schema.Leaf) (*ChunkMetadata, error) {
	c, err := m.footer.Chunk(group, leaf.Index)
	if err != nil {
		return nil, err
	}
	details, err := c.Details()
	if err != nil {
		return nil, err
	}
	chunk := &ChunkMetadata{
		Codec: describe.Enum(c.Codec), Encodings: make([]string, len(details.Encodings)), NumValues: c.NumValues,
		Offset: c.Start, CompressedSize: details.TotalCompressedSize, UncompressedSize: c.UncompressedSize,
		Encrypted: c.Cipher != nil, HasColumnIndex: c.ColumnIndex.Offset > 0, HasOffsetIndex: c.OffsetIndex.Offset > 0,
		HasBloomFilter: c.Bloom.Offset > 0, MasterKey: c.MasterKey,
	}
	for i, encoding := range details.Encodings {
		chunk.Encodings[i] = describe.Enum(encoding)
	}
	for _, kv := range details.KeyValueMetadata {
		chunk.KeyValues = append(chunk.KeyValues, KeyValue{kv.Key, kv.GetValue()})
	}
	if details.Statistics != nil {
		chunk.Statistics = statistics(leaf, details.Statistics)
	}
	return chunk, nil
}

func statistics(leaf *schema.Leaf, s *thriftgen.Statistics) Statistics {
	bound := func(stored []byte, exact bool) *Bound {
		if stored == nil {
			return nil
		}
		return &Bound{describe.Bound(leaf, stored), bytes.Clone(stored), exact}
	}
	out := Statistics{
		Min: bound(s.MinValue, s.GetIsMinValueExact()), Max: bound(s.MaxValue, s.GetIsMaxValueExact()),
		NullCount: s.NullCount, DistinctCount: s.DistinctCount, NaNCount: s.NanCount,
	}
	if out.Min == nil && out.Max == nil {
		out.Min, out.Max, out.Legacy = bound(s.Min, false), bound(s.Max, false), s.Min != nil || s.Max != nil
	}
	return out
}
