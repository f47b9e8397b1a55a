package iceberg_test

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"

	tt "github.com/chevron/chevron/internal/testing/tabletest"
	"github.com/chevron/chevron/reader"
)

// rewriteAvro copies the records of each of a table's Avro files, with a changed schema and none of the header's notes.
func (b *builder) rewriteAvro(change func(schema object), options ...ocf.WriterOpt) {
	files, err := filepath.Glob(filepath.Join(b.Root, "metadata", "*.avro"))
	require.NoError(b.T, err)
	for _, name := range files {
		data, err := os.ReadFile(name)
		require.NoError(b.T, err)
		r, err := ocf.NewReader(bytes.NewReader(data))
		require.NoError(b.T, err)
		var schema object
		require.NoError(b.T, json.Unmarshal(r.Metadata()["avro.schema"], &schema))
		change(schema)
		text := string(tt.JSON(schema))
		var copied bytes.Buffer
		w, err := ocf.NewWriter(&copied, avro.MustParse(text), append(options, ocf.WithSchema(text))...)
		require.NoError(b.T, err)
		for record := (object{}); r.Decode(&record) == nil; record = (object{}) {
			require.NoError(b.T, w.Encode(record))
		}
		require.NoError(b.T, w.Close())
		b.Put("metadata/"+filepath.Base(name), copied.Bytes())
	}
}

func makeOptional(record object) {
	for _, f := range record["fields"].([]any) {
		f := f.(object)
		if inner, ok := f["type"].(object); ok && inner["type"] == "record" {
			makeOptional(inner)
		}
		if _, union := f["type"].([]any); !union {
			f["type"] = []any{"null", f["type"]}
			delete(f, "default")
		}
	}
}

func addOrdinal(record object) {
	for _, f := range record["fields"].([]any) {
		if f := f.(object); f["name"] == "data_file" {
			file := f["type"].(object)
			file["fields"] = append(file["fields"].([]any), object{"name": "file_ordinal", "type": "int", "default": 0, "field-id": 106})
		}
	}
}

func TestManifestsOfOtherWriters(t *testing.T) {
	for name, change := range map[string]func(object){
		"no notes in the header": func(object) {}, "every field optional": makeOptional, "a retired field": addOrdinal,
	} {
		t.Run(name, func(t *testing.T) {
			b := newTable(t, 2, idField, field(2, "shop", "long"))
			b.partitionBy(2, "identity")
			first := b.data(int64(7), longs(1, "id", 1, 2, 3))
			b.commit(first, b.data(int64(8), longs(1, "id", 2)), b.data(nil, longs(1, "id", 2)))
			b.commit(b.positions(int64(7), 0, first).Build(), b.equality(int64(7), []int{1}, longs(1, "id", 2)))
			b.commit(b.data(int64(7), longs(1, "id", 2)))
			b.rewriteAvro(change)
			assert.Equal(t, "[[3 7] [2 8] [2 <nil>] [2 7]]", tt.Text(t, tt.Open(t, b.Root)))
		})
	}
}

// renamedCodec compresses as one codec does, under the name of another.
type renamedCodec struct{ ocf.Codec }

func (renamedCodec) Name() string { return "xz" }

func TestAvroCodecs(t *testing.T) {
	b := newTable(t, 2, idField)
	b.commit(b.data(nil, longs(1, "id", 1)))
	for _, codec := range []ocf.Codec{ocf.SnappyCodec(), ocf.NopCloser(ocf.MustZstdCodec(nil, nil))} {
		b.rewriteAvro(func(object) {}, ocf.WithCodec(codec))
		assert.Equal(t, "[[1]]", tt.Text(t, tt.Open(t, b.Root)))
	}
	b.rewriteAvro(func(object) {}, ocf.WithCodec(renamedCodec{ocf.SnappyCodec()}))
	err := tt.Error(t, b.Root)
	require.ErrorIs(t, err, reader.ErrUnsupported)
	assert.ErrorContains(t, err, `the Avro codec "xz"`)
}
