package reader_test

import (
	"crypto/aes"
	"crypto/cipher"
	"encoding/base64"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/chevron/chevron/internal/testing/testenv"
	"github.com/chevron/chevron/internal/testing/testfile"
	"github.com/chevron/chevron/reader"
)

var masterKeys = map[string]string{"footers": "0123456789012345", "pay": "abcdefghijklmnopqrstuvwxyz012345"}

func masters(keys map[string]string) reader.OpenOption {
	return reader.Keys(func(id []byte) ([]byte, error) { return []byte(keys[string(id)]), nil })
}

func masterCipher(t *testing.T, id string) cipher.AEAD {
	block, err := aes.NewCipher([]byte(masterKeys[id]))
	assert.NoError(t, err)
	gcm, err := cipher.NewGCMWithRandomNonce(block)
	assert.NoError(t, err)
	return gcm
}

// writeWithKeyTools has pyarrow write a folder for each way to wrap, with this test as its key service.
func writeWithKeyTools(t *testing.T) (dir string) {
	python := testenv.Python(t)
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		id := strings.TrimPrefix(r.URL.Path, "/")
		key, err := io.ReadAll(r.Body)
		assert.NoError(t, err)
		_, err = io.WriteString(w, base64.StdEncoding.EncodeToString(masterCipher(t, id).Seal(nil, nil, key, []byte(id))))
		assert.NoError(t, err)
	}))
	defer service.Close()
	dir = t.TempDir()
	out, err := exec.CommandContext(t.Context(), python, filepath.Join("testdata", "write_wrapped.py"), dir, service.Listener.Addr().String()).CombinedOutput()
	require.NoError(t, err, "%s", out)
	return dir
}

func folderRows(t *testing.T, folder string, options ...reader.OpenOption) ([]any, error) {
	t.Helper()
	d, err := reader.OpenDataset(t.Context(), []string{folder}, options...)
	require.NoError(t, err)
	defer d.Close()
	scan, err := d.Scan(t.Context())
	if err != nil {
		return nil, err
	}
	defer scan.Release()
	return testfile.ReadAll(scan)
}

func TestFilesFromKeyTools(t *testing.T) {
	dir := writeWithKeyTools(t)
	want := testfile.Series(30, func(i int) any { return []any{i, 100 * i} })
	var calls atomic.Int64
	service := reader.KMS(func(id, wrapped string) ([]byte, error) {
		calls.Add(1)
		sealed, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(wrapped, "vault:"))
		assert.NoError(t, err)
		return masterCipher(t, id).Open(nil, nil, sealed, []byte(id))
	})

	for _, folder := range []string{"single", "double", "single-external", "double-external", "double-external-signed", "double-json"} {
		rows, err := folderRows(t, filepath.Join(dir, folder), masters(masterKeys))
		require.NoError(t, err, folder)
		require.NoError(t, testfile.Diff(want, rows), folder)

		for message, keys := range map[string]map[string]string{
			`the column is encrypted with master key "pay": no key was given`:    {"footers": masterKeys["footers"]},
			`master key "footers": it does not unwrap the file's key`:            {"footers": masterKeys["pay"]},
			`master key "footers": the key has 5 bytes, and AES takes 16, 24 or`: {"footers": "short"},
		} {
			_, err = folderRows(t, filepath.Join(dir, folder), masters(keys))
			require.ErrorIs(t, err, reader.ErrKey, folder)
			require.ErrorContains(t, err, message, folder)
		}
	}

	for folder, asked := range map[string]int{"single-vault": 6, "double-vault": 2, "double-external": 2} {
		rows, err := folderRows(t, filepath.Join(dir, folder), service)
		require.NoError(t, err, folder)
		require.NoError(t, testfile.Diff(want, rows), folder)
		assert.EqualValues(t, asked, calls.Swap(0), folder)
	}
	down := errors.New("the service is down")
	_, err := folderRows(t, filepath.Join(dir, "double"), reader.KMS(func(string, string) ([]byte, error) { return nil, down }))
	require.ErrorIs(t, err, down)
	_, err = folderRows(t, filepath.Join(dir, "double-external"))
	require.ErrorContains(t, err, `the footer is encrypted with master key "footers": no key was given`)

	signed := filepath.Join(dir, "double-external-signed", "0.parquet")
	m := openEncrypted(t, signed, masters(masterKeys)).Metadata()
	assert.Equal(t, reader.Encryption{Algorithm: "AES_GCM_V1", FooterVerified: true, MasterKey: "footers"}, m.Encryption)
	chunk, err := m.Chunk(0, 1)
	require.NoError(t, err)
	assert.Equal(t, "pay", chunk.MasterKey)

	require.NoError(t, os.Remove(filepath.Join(filepath.Dir(signed), "_KEY_MATERIAL_FOR_0.parquet.json")))
	f := openEncrypted(t, signed, masters(masterKeys))
	_, err = decryptRows(t, f, reader.Columns("id"))
	require.NoError(t, err, "a plain column needs no key material")
	_, err = decryptRows(t, f)
	require.ErrorIs(t, err, reader.ErrKey)
	require.ErrorContains(t, err, "_KEY_MATERIAL_FOR_0.parquet.json")
}
