package reader_test

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/chevron/chevron/internal/testing/testenv"
	"github.com/chevron/chevron/internal/testing/testfile"
	"github.com/chevron/chevron/reader"
	"github.com/chevron/chevron/reader/filter"
)

// publicKeys gives the keys of parquet-testing's encrypted files.
func publicKeys(aes256 bool) reader.OpenOption {
	keys := map[string]string{"kf": "0123456789012345", "kc1": "1234567890123450", "kc2": "1234567890123451"}
	if aes256 {
		keys["kf"] = "01234567890123456789012345678901"
		for i := 1; i <= 8; i++ {
			keys[fmt.Sprint("kc", i)] = fmt.Sprint("1234567890123456789012345678901", i+1)
		}
	}
	return reader.Keys(func(id []byte) ([]byte, error) { return []byte(keys[string(id)]), nil })
}

func openEncrypted(t *testing.T, name string, options ...reader.OpenOption) *reader.File {
	t.Helper()
	f, err := reader.Open(t.Context(), name, options...)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, f.Close()) })
	return f
}

func decryptRows(t *testing.T, f *reader.File, options ...reader.ScanOption) ([]any, error) {
	t.Helper()
	scan, err := f.Scan(t.Context(), append(options, reader.Int96Unit(arrow.Microsecond))...)
	if err != nil {
		return nil, err
	}
	defer scan.Release()
	return testfile.ReadAll(scan)
}

// publicRow is row i of the public encrypted files, by the formulas of the program that wrote them.
func publicRow(i int) any {
	const julianEpoch, microsPerDay = 2440588, 86_400_000_000
	var text any
	if i%2 == 0 {
		text = fmt.Sprintf("parquet%03d", i)
	}
	return []any{
		i%2 == 0, i, []any{2 * i * 1e12, (2*i + 1) * 1e12}, (i+2-julianEpoch)*microsPerDay + ((i+1)<<32+i)/1000,
		float32(i) * 1.1, float64(i) * 1.1111111, text, strings.Repeat(string(rune(i)), 10),
	}
}

func TestPublicEncryptedFiles(t *testing.T) {
	read := 0
	for _, folder := range []string{".", "aes256"} {
		names, err := filepath.Glob(testenv.Corpus(t, "parquet-testing/data", folder, "*.encrypted"))
		require.NoError(t, err)
		for _, name := range names {
			base, options, want := filepath.Base(name), []reader.OpenOption{publicKeys(folder == "aes256")}, testfile.Series(50, publicRow)
			switch {
			case strings.Contains(base, "external_key_material"): // the public keys are its master keys
				want = testfile.Series(100, func(i int) any { return []any{i, fmt.Sprint(string(rune('a'+i%10)), i)} })
			case strings.Contains(base, "disable_aad_storage"):
				options = append(options, reader.AADPrefix([]byte("tester")))
			case strings.Contains(base, "bloom_filter"):
				want = testfile.Series(2000, func(i int) any { return []any{float64(i) + 0.5, float32(i) + 0.25, i, fmt.Sprint("name_", i)} })
			}
			f := openEncrypted(t, name, options...)
			got, err := decryptRows(t, f)
			require.NoError(t, err, name)
			require.NoError(t, testfile.Diff(want, got), name)
			assert.True(t, f.Metadata().Encryption.FooterVerified)
			read++
		}
	}
	assert.Equal(t, 13, read)
}

func TestPlainColumnsNeedNoKey(t *testing.T) {
	f := openEncrypted(t, testenv.Corpus(t, "parquet-testing/data/encrypt_columns_plaintext_footer.parquet.encrypted"))
	assert.Equal(t, reader.Encryption{Algorithm: "AES_GCM_V1"}, f.Metadata().Encryption)
	got, err := decryptRows(t, f, reader.Columns("int32_field"))
	require.NoError(t, err)
	require.NoError(t, testfile.Diff(testfile.Series(50, func(i int) any { return []any{i} }), got))

	_, inScan := decryptRows(t, f, reader.Columns("double_field"))
	_, inFilter := decryptRows(t, f, reader.Columns("int32_field"), reader.Where(filter.Equal("double_field", -1.0)))
	_, inMetadata := f.Metadata().Chunk(0, 5)
	for _, err := range []error{inScan, inFilter, inMetadata} {
		require.ErrorIs(t, err, reader.ErrKey)
		assert.ErrorContains(t, err, `.encrypted: row group 0: column "double_field": the column is encrypted with key id "kc1"`)
	}
}

func TestEncryptedBloomFilterPrunes(t *testing.T) {
	f := openEncrypted(t, testenv.Corpus(t, "parquet-testing/data/encrypt_columns_and_footer_bloom_filter.parquet.encrypted"), publicKeys(false))
	for value, want := range map[float64]int{700.5: 1, 700.75: 0} {
		scan, err := f.Scan(t.Context(), reader.Where(filter.Equal("double_field", value)))
		require.NoError(t, err)
		got, err := testfile.ReadAll(scan)
		require.NoError(t, err)
		assert.Len(t, got, want)
		assert.EqualValues(t, 1-want, scan.Stats().ByBloom.RowGroups)
		scan.Release()
	}
}

// encryptWithPyarrow writes files of many pages. Its key service wraps a key by leaving it as it is.
const encryptWithPyarrow = `
import base64, sys
import pyarrow as pa, pyarrow.parquet as pq, pyarrow.parquet.encryption as pe

class Service(pe.KmsClient):
    def __init__(self, config): super().__init__()
    def wrap_key(self, key, master): return base64.b64encode(key)

n = 6000
table = pa.table({"id": range(n), "text": [f"t{i % 7}" if i % 3 else None for i in range(n)], "list": [[i] * (i % 3) for i in range(n)]})
factory = pe.CryptoFactory(Service)
for name, algorithm, plain, version, index, codec in [
    ("gcm", "AES_GCM_V1", False, "1.0", True, "snappy"),
    ("ctr", "AES_GCM_CTR_V1", False, "2.0", True, "zstd"),
    ("signed", "AES_GCM_V1", True, "2.0", False, "none"),
]:
    config = pe.EncryptionConfiguration(footer_key="f", column_keys={"k": ["id", "text", "list.list.element"]},
        encryption_algorithm=algorithm, plaintext_footer=plain, double_wrapping=False)
    pq.write_table(table, f"{sys.argv[1]}/{name}", row_group_size=2500, max_rows_per_page=100, data_page_version=version,
        write_page_index=index, write_page_checksum=True, compression=codec,
        encryption_properties=factory.file_encryption_properties(pe.KmsConnectionConfig(), config))
`

func TestPyarrowEncryptedPagesAreSkipped(t *testing.T) {
	folder := t.TempDir()
	out, err := exec.CommandContext(t.Context(), testenv.Python(t), "-c", encryptWithPyarrow, folder).CombinedOutput()
	require.NoError(t, err, "%s", out)
	keys := reader.Keys(func(id []byte) ([]byte, error) {
		var material struct{ WrappedDEK []byte }
		err := json.Unmarshal(id, &material)
		return material.WrappedDEK, err
	})
	want := testfile.Series(6000, func(i int) any {
		row := []any{i, fmt.Sprint("t", i%7), testfile.Series(i%3, func(int) any { return i })}
		if i%3 == 0 {
			row[1] = nil
		}
		return row
	})
	for _, name := range []string{"gcm", "ctr", "signed"} {
		f := openEncrypted(t, filepath.Join(folder, name), keys)
		for _, test := range []struct {
			option reader.ScanOption
			want   []any
		}{
			{reader.BatchRows(333), want},
			{reader.Offset(3777), want[3777:]},
			{reader.Where(filter.Between("id", 3150, 3420)), want[3150:3421]},
		} {
			got, err := decryptRows(t, f, test.option)
			require.NoError(t, err, name)
			require.NoError(t, testfile.Diff(test.want, got), name)
		}
	}
}
