package remote

import (
	"fmt"
	"strings"

	"github.com/chevron/chevron/internal/base/names"
)

// Split returns the bucket and the key of scheme://bucket/key. The key is taken as it stands.
func Split(name string) (bucket, key string, err error) {
	_, rest, _ := strings.Cut(name, "://")
	bucket, key, _ = strings.Cut(rest, "/")
	if bucket == "" || strings.ContainsAny(bucket, ":?# ") {
		return "", "", fmt.Errorf("the URL is not of the form %s://bucket/key", names.Scheme(name))
	}
	return bucket, key, nil
}

// Folder is the part of a bucket that a listing covers.
type Folder struct {
	Bucket    string
	Prefix    string // of the keys: empty, or ending in a slash
	Delimiter string // empty in a recursive listing
	name      string
}

// NewFolder takes apart a folder's URL.
func NewFolder(name string, recursive bool) (Folder, error) {
	bucket, key, err := Split(name)
	f := Folder{Bucket: bucket, Prefix: names.Join(key, ""), name: name}
	if !recursive {
		f.Delimiter = "/"
	}
	return f, err
}

// Name returns the URL of a key or common prefix in the folder. It is false for the empty objects
// that consoles make to stand for folders, whose keys end in a slash.
func (f Folder) Name(key string, isPrefix bool) (string, bool) {
	rest, inside := strings.CutPrefix(key, f.Prefix)
	rest, slash := strings.CutSuffix(rest, "/")
	return names.Join(f.name, rest), inside && rest != "" && slash == isPrefix
}
