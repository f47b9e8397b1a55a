package source

import (
	"io/fs"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"

	"github.com/chevron/chevron/reader/storage"
)

func TestAnEmptyObjectIsCalledEmpty(t *testing.T) {
	bucket := storage.FS(fstest.MapFS{"s3:/bucket/empty": {}})
	_, err := Find(t.Context(), bucket, []string{"s3://bucket/empty"}, nil)
	require.ErrorContains(t, err, "the object is empty")
	require.ErrorIs(t, err, fs.ErrNotExist)
}
