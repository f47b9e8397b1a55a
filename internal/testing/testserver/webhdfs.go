package testserver

import (
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
)

// HDFS is a name node and a data node that answer GETFILESTATUS, LISTSTATUS and OPEN as the WebHDFS
// REST documentation describes them. It admits the user Account, and the delegation token Secret.
type HDFS struct {
	Host string // of the name node

	dataNode string
	mu       sync.Mutex
	files    map[string]hdfsFile // by absolute path
	lastID   int
}

type hdfsFile struct {
	data []byte
	id   int
}

// NewHDFS starts servers that last as long as the test.
func NewHDFS(t testing.TB) *HDFS {
	s := &HDFS{files: map[string]hdfsFile{}}
	nameNode, dataNode := httptest.NewServer(s), httptest.NewServer(s)
	t.Cleanup(nameNode.Close)
	t.Cleanup(dataNode.Close)
	s.Host, s.dataNode = nameNode.Listener.Addr().String(), dataNode.Listener.Addr().String()
	return s
}

// Put adds or replaces the file at a path that has no leading slash.
func (s *HDFS) Put(path string, data []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lastID++
	s.files["/"+path] = hdfsFile{data, s.lastID}
}

func (s *HDFS) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	files := maps.Clone(s.files)
	s.mu.Unlock()
	query := r.URL.Query()
	path, api := strings.CutPrefix(strings.TrimSuffix(r.URL.Path, "/"), "/webhdfs/v1")
	file, isFile := files[path]
	children := childrenOf(files, path)
	switch operation := query.Get("op"); {
	case !api:
		http.NotFound(w, r)
	case query.Get("user.name") != Account && query.Get("delegation") != Secret:
		throw(w, http.StatusForbidden, "AccessControlException", "Permission denied: user="+query.Get("user.name"))
	case !isFile && (len(children) == 0 || operation == "OPEN"):
		throw(w, http.StatusNotFound, "FileNotFoundException", "File does not exist: "+path)
	case operation == "GETFILESTATUS":
		reply(w, http.StatusOK, object{"FileStatus": statusOf(files, path, "")})
	case operation == "LISTSTATUS":
		var all []object
		for _, child := range children {
			all = append(all, statusOf(files, path+"/"+child, child))
		}
		if isFile {
			all = []object{statusOf(files, path, "")}
		}
		reply(w, http.StatusOK, object{"FileStatuses": object{"FileStatus": all}})
	case operation != "OPEN":
		throw(w, http.StatusBadRequest, "IllegalArgumentException", "Invalid value for webhdfs parameter \"op\"")
	case r.Host != s.dataNode:
		w.Header().Set("Location", "http://"+s.dataNode+r.URL.RequestURI())
		w.WriteHeader(http.StatusTemporaryRedirect)
	default:
		offset, _ := strconv.Atoi(query.Get("offset"))
		data := file.data[min(offset, len(file.data)):]
		if length, err := strconv.Atoi(query.Get("length")); err == nil {
			data = data[:min(length, len(data))]
		}
		w.Header().Set("Content-Type", "application/octet-stream")
		w.Header().Set("Content-Length", strconv.Itoa(len(data)))
		_, _ = w.Write(data)
	}
}

func childrenOf(files map[string]hdfsFile, folder string) (children []string) {
	for name := range files {
		if rest, inside := strings.CutPrefix(name, folder+"/"); inside {
			child, _, _ := strings.Cut(rest, "/")
			children = append(children, child)
		}
	}
	slices.Sort(children)
	return slices.Compact(children)
}

type object = map[string]any

func statusOf(files map[string]hdfsFile, path, suffix string) object {
	file, isFile := files[path]
	kind := "DIRECTORY"
	if isFile {
		kind = "FILE"
	}
	return object{
		"type": kind, "pathSuffix": suffix, "length": len(file.data), "fileId": file.id, "modificationTime": int64(1.7e12),
		"accessTime": 0, "blockSize": 128 << 20, "owner": Account, "group": "users", "permission": "644", "replication": 1,
	}
}

func throw(w http.ResponseWriter, status int, exception, message string) {
	reply(w, status, object{"RemoteException": object{"exception": exception, "message": message}})
}

func reply(w http.ResponseWriter, status int, body object) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}
