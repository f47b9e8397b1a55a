package storage_test

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io/fs"
	"net/http"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/chevron/chevron/internal/testing/testenv"
	"github.com/chevron/chevron/internal/testing/testserver"
	"github.com/chevron/chevron/internal/testing/testserver/storetest"
	"github.com/chevron/chevron/reader/storage"
)

func TestWebHDFS(t *testing.T) {
	cluster := testserver.NewHDFS(t)
	t.Setenv("HADOOP_USER_NAME", testserver.Account)
	storetest.Bucket{Store: storage.Default(), URL: "webhdfs://" + cluster.Host + "/data/", Put: func(key string, data []byte) {
		cluster.Put("data/"+key, data)
	}}.Check(t)
}

func TestWebHDFSSignsIn(t *testing.T) {
	cluster := testserver.NewHDFS(t)
	cluster.Put("f", noise(10))
	t.Setenv("HADOOP_USER_NAME", "stranger")
	name := "webhdfs://" + cluster.Host + "/f"
	_, err := storage.Open(t.Context(), name)
	require.ErrorIs(t, err, fs.ErrPermission)
	require.ErrorContains(t, err, "AccessControlException: Permission denied: user=stranger")

	requireContent(t, noise(10), open(t, storage.Default(), "webhdfs://"+testserver.Account+"@"+cluster.Host+"/f"))
	t.Setenv("WEBHDFS_DELEGATION_TOKEN", testserver.Secret)
	requireContent(t, noise(10), open(t, storage.Default(), name))
}

func TestWebHDFSAddressesAndFaults(t *testing.T) {
	web := testserver.NewWeb(t)
	store := storage.WebHDFS(storage.WebHDFSOptions{HTTPOptions: storage.HTTPOptions{Client: web.Dialing(), Retries: quick}, Token: testserver.Secret})
	web.Always(func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		w.WriteHeader(http.StatusForbidden)
		fmt.Fprintf(w, `{"RemoteException": {"exception": "RetriableException", "message": %q}}`, r.Host+r.URL.EscapedPath())
	})
	for name, want := range map[string]string{
		"webhdfs://node.test/a b+c;d?e":  "node.test:9870/webhdfs/v1/a%20b%2Bc%3Bd%3Fe",
		"swebhdfs://node.test/k=a%2Fb/f": "node.test:9871/webhdfs/v1/k%3Da%252Fb/f",
	} {
		_, err := store.Open(t.Context(), storage.Entry{Name: name})
		require.ErrorContains(t, err, "after 3 attempts")
		require.ErrorContains(t, err, want)
	}
	web.Always(testserver.Reset)
	_, err := store.Open(t.Context(), storage.Entry{Name: "webhdfs://node.test/f"})
	require.ErrorContains(t, err, "after 3 attempts")
	require.NotContains(t, err.Error(), testserver.Secret)

	for _, name := range []string{"webhdfs:///f", "webhdfs://node.test:port/f", "webhdfs://me:SECRET@node.test/f"} {
		_, err := store.Open(t.Context(), storage.Entry{Name: name})
		require.ErrorContains(t, err, "not of the form")
	}
	_, err = storage.Open(t.Context(), "hdfs://node.test/f")
	require.ErrorContains(t, err, "use webhdfs://")
}

// No Hadoop runs here, so another client vouches for the server that these tests use.
func TestWebHDFSAgreesWithFsspec(t *testing.T) {
	python := testenv.Need(t, "CHEVRON_FSSPEC_PYTHON")
	cluster := testserver.NewHDFS(t)
	for i, name := range []string{"t/a", "t/city=a b+é/b", "t/k=1/deep/c", "other/d"} {
		cluster.Put(name, noise(1000<<(4*i)))
	}
	root := "webhdfs://" + testserver.Account + "@" + cluster.Host
	const script = `
import fsspec, hashlib, json, sys
fs, path = fsspec.core.url_to_fs(sys.argv[1])
fs.session.trust_env = False
print(json.dumps({name: hashlib.sha256(fs.cat_file(name, 100, fs.size(name) - 7)).hexdigest() for name in fs.find(path)}))`
	out, err := exec.CommandContext(t.Context(), python, "-c", script, root+"/t").CombinedOutput()
	require.NoError(t, err, "%s", out)
	var theirs map[string]string
	require.NoError(t, json.Unmarshal(out, &theirs), "%s", out)

	ours := map[string]string{}
	for e, err := range storage.Default().List(t.Context(), root+"/t", true) {
		require.NoError(t, err)
		middle := make([]byte, e.Size-107)
		require.NoError(t, open(t, storage.Default(), e.Name).ReadAt(t.Context(), middle, 100))
		ours[strings.TrimPrefix(e.Name, root)] = fmt.Sprintf("%x", sha256.Sum256(middle))
	}
	assert.Len(t, ours, 3)
	assert.Equal(t, theirs, ours)
}
