package footer

import (
	"bytes"
	"encoding/binary"
	"maps"
	"os"
	"testing"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/schema"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/chevron/chevron/internal/base/errs"
	"github.com/chevron/chevron/internal/format/crypt"
	"github.com/chevron/chevron/internal/testing/testenv"
	"github.com/chevron/chevron/internal/testing/testfile"
	"github.com/chevron/chevron/thriftgen"
)

var testKeys = map[string]string{
	"footer": "SECRET-footer-16",
	"column": "SECRET-column-of-24-byte",
	"bare":   "SECRET-of-a-column-without-an-id",
}

func keysOf(keys map[string]string) func([]byte) ([]byte, error) {
	return func(id []byte) ([]byte, error) { return []byte(keys[string(id)]), nil }
}

func keysWith(id, key string) func([]byte) ([]byte, error) {
	keys := maps.Clone(testKeys)
	keys[id] = key
	return keysOf(keys)
}

type encryptionCase struct {
	plainFooter, ctr, hidePrefix bool
	prefix                       string
}

// The leaves of writeEncrypted's file.
const (
	openLeaf = iota
	columnKeyLeaf
	footerKeyLeaf
	bareKeyLeaf
)

// writeEncrypted has arrow-go write two row groups, in which every column holds 1, 2, 3.
func writeEncrypted(t testing.TB, c encryptionCase) []byte {
	t.Helper()
	options := []parquet.EncryptOption{
		parquet.WithFooterKeyMetadata("footer"), parquet.WithAadPrefix(c.prefix),
		parquet.WithEncryptedColumns(parquet.ColumnPathToEncryptionPropsMap{
			"own":    parquet.NewColumnEncryptionProperties("own", parquet.WithKey(testKeys["column"]), parquet.WithKeyID("column")),
			"shared": parquet.NewColumnEncryptionProperties("shared"),
			"bare":   parquet.NewColumnEncryptionProperties("bare", parquet.WithKey(testKeys["bare"])),
		}),
	}
	if c.plainFooter {
		options = append(options, parquet.WithPlaintextFooter())
	}
	if c.ctr {
		options = append(options, parquet.WithAlg(parquet.AesCtr))
	}
	if c.hidePrefix {
		options = append(options, parquet.DisableAadPrefixStorage())
	}
	var fields schema.FieldList
	for _, name := range []string{"open", "own", "shared", "bare"} {
		fields = append(fields, schema.NewInt32Node(name, parquet.Repetitions.Required, -1))
	}
	var out bytes.Buffer
	w := file.NewParquetWriter(&out, schema.MustGroup(schema.NewGroupNode("root", parquet.Repetitions.Required, fields, -1)),
		file.WithWriterProps(parquet.NewWriterProperties(parquet.WithDictionaryDefault(false),
			parquet.WithEncryptionProperties(parquet.NewFileEncryptionProperties(testKeys["footer"], options...)))))
	for range 2 {
		group, err := w.AppendRowGroupChecked()
		require.NoError(t, err)
		for range fields {
			column, err := group.NextColumn()
			require.NoError(t, err)
			_, err = column.(*file.Int32ColumnChunkWriter).WriteBatch([]int32{1, 2, 3}, nil, nil)
			require.NoError(t, err)
		}
	}
	require.NoError(t, w.Close())
	return out.Bytes()
}

// decryptPages returns the bytes of each page of a chunk.
func decryptPages(file []byte, c *Chunk) (pages [][]byte, err error) {
	rest, ordinal := bytes.Clone(file[c.Start:c.End]), 0
	if c.Cipher.HasDictionary() {
		ordinal = -1
	}
	for ; len(rest) > 0; ordinal++ {
		for _, open := range []func([]byte, int) ([]byte, error){c.Cipher.PageHeader, c.Cipher.Page} {
			size := min(crypt.ModuleSize(rest), int64(len(rest)))
			plain, err := open(rest[:size], ordinal)
			if err != nil {
				return nil, err
			}
			pages, rest = append(pages, plain), rest[size:]
		}
	}
	return pages, nil
}

func TestEncryptedFilesDecrypt(t *testing.T) {
	for _, c := range []encryptionCase{{}, {ctr: true}, {plainFooter: true}, {prefix: "p"}, {prefix: "p", hidePrefix: true}, {prefix: "p", plainFooter: true}} {
		file := writeEncrypted(t, c)
		f, err := read(file, Options{Keys: keysOf(testKeys), AADPrefix: []byte(c.prefix)})
		require.NoError(t, err, "%+v", c)
		assert.Equal(t, Encryption{Algorithm: map[bool]string{false: "AES_GCM_V1", true: "AES_GCM_CTR_V1"}[c.ctr], FooterEncrypted: !c.plainFooter, FooterVerified: true}, f.Encryption)
		for i := range 16 { // each chunk twice
			chunk, err := f.Chunk(i/4%2, i%4)
			require.NoError(t, err, "%+v", c)
			details, err := chunk.Details()
			require.NoError(t, err)
			assert.Equal(t, []byte{3, 0, 0, 0}, details.Statistics.MaxValue)
			if i%4 == openLeaf {
				assert.True(t, chunk.Cipher == nil)
				continue
			}
			pages, err := decryptPages(file, chunk)
			require.NoError(t, err)
			require.Len(t, pages, 2)
			assert.Equal(t, []byte{1, 0, 0, 0, 2, 0, 0, 0, 3, 0, 0, 0}, pages[1])
		}
	}
}

func TestMissingAndWrongKeys(t *testing.T) {
	const wrong = "SECRET-but-wrong"
	right, signed, hidden := keysOf(testKeys), encryptionCase{plainFooter: true}, encryptionCase{prefix: "p", hidePrefix: true}
	for _, test := range []struct {
		want string
		file encryptionCase
		Options
	}{
		{`the footer is encrypted with key id "footer": no key was given`, encryptionCase{}, Options{}},
		{`cannot decrypt the footer: key id "footer" is wrong`, encryptionCase{}, Options{Keys: keysWith("footer", wrong)}},
		{"the key has 6 bytes", encryptionCase{}, Options{Keys: keysWith("footer", "SECRET")}},
		{`the column is encrypted with key id "column": no key`, encryptionCase{}, Options{Keys: keysWith("column", "")}},
		{"cannot decrypt the column metadata", encryptionCase{}, Options{Keys: keysWith("column", wrong)}},
		{"no key was given", signed, Options{}},
		{"signature does not match", signed, Options{Keys: keysWith("footer", wrong)}},
		{"disk on fire", signed, Options{Keys: func([]byte) ([]byte, error) { return nil, errDisk }}},
		{"signature", encryptionCase{plainFooter: true, prefix: "p"}, Options{AADPrefix: []byte("p")}},
		{"AAD prefix that it does not store", hidden, Options{Keys: right}},
		{"or the AAD prefix is wrong", hidden, Options{Keys: right, AADPrefix: []byte("q")}},
		{`AAD prefix is "p", not "q"`, encryptionCase{prefix: "p"}, Options{Keys: right, AADPrefix: []byte("q")}},
		{"not encrypted with one", encryptionCase{}, Options{Keys: right, AADPrefix: []byte("q")}},
	} {
		f, err := read(writeEncrypted(t, test.file), test.Options)
		if err == nil {
			_, err = f.Chunk(0, columnKeyLeaf)
		}
		require.ErrorIs(t, err, crypt.ErrKey, test.want)
		assert.ErrorContains(t, err, test.want)
		assert.NotContains(t, err.Error(), "SECRET")
	}
	_, err := read(frame(testfile.Thrift(sample(1, 1)), nil), Options{AADPrefix: []byte("p")})
	require.ErrorIs(t, err, crypt.ErrKey, "a plain file in place of an encrypted one")
}

func TestColumnsNeedOnlyTheirOwnKey(t *testing.T) {
	f, err := read(writeEncrypted(t, encryptionCase{plainFooter: true}), Options{Keys: keysWith("footer", "")})
	require.NoError(t, err)
	assert.False(t, f.Encryption.FooterVerified)
	for leaf, readable := range map[int]bool{openLeaf: true, columnKeyLeaf: true, footerKeyLeaf: false, bareKeyLeaf: true} {
		_, err := f.Chunk(1, leaf)
		assert.Equal(t, readable, err == nil, "leaf %d: %v", leaf, err)
	}
}

func TestEveryChangedByteIsNoticed(t *testing.T) {
	file := writeEncrypted(t, encryptionCase{})
	o := Options{Keys: keysOf(testKeys)}
	f, err := read(file, o)
	require.NoError(t, err)
	chunk, err := f.Chunk(0, columnKeyLeaf)
	require.NoError(t, err)
	for i := chunk.Start; i < chunk.End; i++ {
		file[i] ^= 1
		_, err = decryptPages(file, chunk)
		require.ErrorIs(t, err, errs.ErrCorrupt, "byte %d", i)
		file[i] ^= 1
	}
	other, err := f.Chunk(1, columnKeyLeaf)
	require.NoError(t, err)
	chunk.Cipher = other.Cipher
	_, err = decryptPages(file, chunk)
	require.ErrorIs(t, err, errs.ErrCorrupt, "pages of another row group")

	signed := writeEncrypted(t, encryptionCase{plainFooter: true})
	_, err = read(bytes.Replace(signed, []byte("root"), []byte("boot"), 1), o)
	require.ErrorContains(t, err, "signature does not match")
}

func TestEncryptedIndexesAndBloomFilters(t *testing.T) {
	file, err := os.ReadFile(testenv.Corpus(t, "parquet-testing/data/encrypt_columns_and_footer_bloom_filter.parquet.encrypted"))
	require.NoError(t, err)
	f, err := read(file, Options{Keys: keysOf(map[string]string{"kf": "0123456789012345", "kc1": "1234567890123450", "kc2": "1234567890123451"})})
	require.NoError(t, err)
	r, filters := bytes.NewReader(file), 0
	for leaf := range f.NumLeaves {
		c, err := f.Chunk(0, leaf)
		require.NoError(t, err)
		index, err := c.ReadColumnIndex(r)
		require.NoError(t, err)
		pages, err := c.ReadOffsetIndex(r)
		require.NoError(t, err)
		require.NotEmpty(t, pages)
		assert.Len(t, index.NullPages, len(pages))
		if c.Cipher == nil || c.Bloom.Offset == 0 {
			continue
		}
		filters++
		bits, err := c.ReadBloom(r)
		require.NoError(t, err)
		require.NotEmpty(t, bits)
		c.Bloom.Length = 0
		again, err := c.ReadBloom(r)
		require.NoError(t, err)
		assert.Equal(t, bits, again)

		damaged := bytes.Clone(file)
		damaged[c.Bloom.Offset+int64(binary.LittleEndian.Uint32(file[c.Bloom.Offset:]))+50] ^= 1
		_, err = c.ReadBloom(bytes.NewReader(damaged))
		require.ErrorContains(t, err, "Bloom filter fails authentication")
	}
	assert.Equal(t, 2, filters)
}

func TestUnknownAlgorithmIsUnsupported(t *testing.T) {
	_, err := crypt.NewKeyring(new(thriftgen.EncryptionAlgorithm), crypt.KeySources{Keys: keysOf(testKeys)}, nil).Key([]byte("footer"), "the footer")
	require.ErrorIs(t, err, errs.ErrUnsupported)
}
