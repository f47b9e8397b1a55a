package storage_test

import (
	"bytes"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/chevron/chevron/internal/base/errs"
	"github.com/chevron/chevron/reader/storage"
)

func write(t *testing.T, name string, data []byte) string {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o700))
	require.NoError(t, os.WriteFile(name, data, 0o600))
	return name
}

func list(t *testing.T, s storage.Store, folder string, recursive bool) (found []string) {
	t.Helper()
	for e, err := range s.List(t.Context(), folder, recursive) {
		require.NoError(t, err)
		if e.Folder {
			e.Name += "/"
		}
		found = append(found, strings.TrimPrefix(e.Name, folder))
	}
	return found
}

func TestLocalSources(t *testing.T) {
	for _, size := range []int{0, 1000, 9 << 20} {
		data := noise(size)
		name := write(t, filepath.Join(t.TempDir(), "a b"), data)
		stream, err := storage.FromReader(bytes.NewBuffer(data))
		require.NoError(t, err)
		for _, o := range []storage.Object{
			stream,
			storage.FromBytes(data),
			open(t, storage.Default(), name),
			open(t, storage.Default(), "file://"+strings.ReplaceAll(name, " ", "%20")),
			open(t, storage.Default(), "file:"+strings.ReplaceAll(name, " ", "%20")),
			open(t, storage.FS(fstest.MapFS{"d/f": {Data: data}}), "d/f"),
		} {
			assert.True(t, o.Local())
			requireContent(t, data, o)
		}
		require.NoError(t, stream.Close())
	}
}

func TestStandardInput(t *testing.T) {
	r, w, err := os.Pipe()
	require.NoError(t, err)
	defer func(old *os.File) { os.Stdin = old }(os.Stdin)
	os.Stdin = r
	data := noise(200_000)
	go func() {
		_, err := w.Write(data)
		assert.NoError(t, err)
		assert.NoError(t, w.Close())
	}()
	requireContent(t, data, open(t, storage.Default(), "-"))
	assert.NoError(t, r.Close(), "it was left open")
}

func TestOpenErrors(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{dir, dir + "/absent"} {
		_, err := storage.Open(t.Context(), name)
		assert.ErrorIs(t, err, fs.ErrNotExist)
	}
	_, err := storage.Open(t.Context(), "s3://bucket/key")
	assert.ErrorIs(t, err, errs.ErrUnsupported)
	assert.ErrorContains(t, err, "reader/storage/s3")

	short := storage.FromReaderAt(strings.NewReader("abc"), 5)
	assert.ErrorIs(t, short.ReadAt(t.Context(), make([]byte, 5), 0), io.ErrUnexpectedEOF)
}

func TestListedVersionIsPinned(t *testing.T) {
	dir := t.TempDir()
	name := write(t, dir+"/f", []byte("old"))
	for e, err := range storage.Default().List(t.Context(), dir, true) {
		require.NoError(t, err)
		assert.Contains(t, open(t, storage.Default(), name).Version(), e.Version)
		require.NoError(t, os.Rename(write(t, dir+"/g", []byte("new")), name))
		_, err = storage.Default().Open(t.Context(), e)
		assert.ErrorIs(t, err, storage.ErrChanged)
		return
	}
	t.Fatal("nothing was listed")
}

func TestListFollowsLinksButNotInCircles(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"/root/a", "/root/d/b", "/root/_temporary/c", "/other/e"} {
		write(t, dir+name, []byte("x"))
	}
	require.NoError(t, os.Symlink("..", dir+"/root/d/up"))
	require.NoError(t, os.Symlink("../other", dir+"/root/link"))
	assert.Equal(t, []string{"/a", "/d/b", "/link/e"}, list(t, storage.Default(), dir+"/root", true))
	assert.Equal(t, []string{"/a", "/d/b", "/link/e"}, list(t, storage.Default(), "file:"+dir+"/root", true))
	assert.Equal(t, []string{"_temporary/", "a", "d/", "link/"}, list(t, storage.Default(), dir+"/root/", false))

	root, err := os.OpenRoot(dir + "/root")
	require.NoError(t, err)
	defer func() { assert.NoError(t, root.Close()) }()
	confined := storage.FS(root.FS())
	assert.Equal(t, []string{"a", "d/b", "link"}, list(t, confined, "", true))
	for _, name := range []string{"link/e", "../other/e", dir + "/other/e", "file://" + dir + "/other/e", "-"} {
		_, err := confined.Open(t.Context(), storage.Entry{Name: name})
		require.Error(t, err, name)
		assert.NotContains(t, err.Error(), dir)
	}
}
