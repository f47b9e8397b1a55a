package flight

import (
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/chevron/chevron/internal/testing/testfile"
	"github.com/chevron/chevron/reader"
	"github.com/chevron/chevron/reader/storage"
)

const manyFiles = 520

// drifting is a folder in which no endpoint could learn the schema from its own files. A late one
// widens a column and adds another, a late path makes a partition text, and one file stores a partition.
func drifting() map[string][]byte {
	files := map[string][]byte{}
	for i := range manyFiles {
		columns, code := []testfile.Column{testfile.Int32("id").With(2*i, 2*i+1)}, fmt.Sprint(i%3)
		switch i {
		case 300:
			columns = append(columns, testfile.String("city").With("New York", "Oslo"))
		case 510:
			columns, code = []testfile.Column{testfile.Int64("id").With(2*i, 2*i+1), testfile.String("late").With("a", "b")}, "x"
		}
		files[fmt.Sprintf("t/day=%03d/code=%s/city=New+York/f.parquet", i+100, code)] = testfile.File{Columns: columns}.Bytes()
	}
	return files
}

// counting counts what a store is asked.
type counting struct {
	storage.Store
	opens, listings atomic.Int64
}

func (c *counting) Open(ctx context.Context, file storage.Entry) (storage.Object, error) {
	c.opens.Add(1)
	return c.Store.Open(ctx, file)
}

func (c *counting) List(ctx context.Context, folder string, recursive bool) iter.Seq2[storage.Entry, error] {
	c.listings.Add(1)
	return c.Store.List(ctx, folder, recursive)
}

func counted(s *served) *counting {
	c := &counting{Store: s.service.root.store}
	s.service.root.store = c
	return c
}

func TestEndpointsOfManyFiles(t *testing.T) {
	s := serve(t, Options{}, drifting())
	asked := counted(s)

	t.Run("equal the whole scan", func(t *testing.T) {
		for text, endpoints := range map[string]int{
			`{"path": "t"}`: 3,
			`{"path": "t", "columns": ["code", "id"], "where": "day >= 200"}`:   2,
			`{"path": "t", "columns": ["late"], "where": "code = '1'"}`:         1,
			`{"path": "t", "where": "city = 'New York' OR day < 102"}`:          0,
			`{"path": "t/**/*.parquet", "partition_types": {"day": "string"}}`:  3,
			`{"path": "t", "partitions": false, "where": "id BETWEEN 3 AND 6"}`: 3,
		} {
			var request Request
			require.NoError(t, json.Unmarshal([]byte(text), &request))
			wantSchema, want := s.local(request)
			info, schema, rows := s.fetch(command(text))
			require.True(t, wantSchema.Equal(schema), text)
			require.NotEmpty(t, want)
			require.NoError(t, testfile.Diff(want, rows), text)
			if endpoints > 0 {
				require.Equal(t, endpoints, len(info.GetEndpoint()), text)
			}
			require.Equal(t, request.Partitions == nil && request.Columns == nil, schema.HasField("day"), text)
		}
	})

	info, err := s.plain.GetFlightInfo(t.Context(), command(`{"path": "t"}`))
	require.NoError(t, err)
	first := firstTicket(info)

	t.Run("open only their own files", func(t *testing.T) {
		asked.opens.Store(0)
		asked.listings.Store(0)
		_, want, err := s.get(first)
		require.NoError(t, err)
		require.Equal(t, []int64{partSplits, 0}, []int64{asked.opens.Load(), asked.listings.Load()})

		other := serveRoot(t, Options{}, s.dir) // which plans the request once
		asked := counted(other)
		for range 2 {
			asked.opens.Store(0)
			_, rows, err := other.get(first)
			require.NoError(t, err)
			require.NoError(t, testfile.Diff(want, rows))
		}
		require.EqualValues(t, partSplits, asked.opens.Load())
	})

	t.Run("reach nothing else when forged", func(t *testing.T) {
		writeFiles(t, filepath.Dir(s.dir), map[string][]byte{"secret.parquet": table(0, 1).Bytes()})
		require.NoError(t, os.Symlink("../secret.parquet", filepath.Join(s.dir, "link.parquet")))
		for _, path := range []string{"../secret.parquet", "t/../../secret.parquet", filepath.Join(filepath.Dir(s.dir), "secret.parquet"), "link.parquet"} {
			forged, err := parseTicket([]byte(first))
			require.NoError(t, err)
			forged.Split.More = []reader.Split{{Path: path, Length: 1 << 20}}
			_, _, err = s.get(string(encode(forged)))
			require.Equal(t, codes.NotFound, status.Code(err), path)
			forged.Path = path
			_, _, err = s.get(string(encode(forged)))
			require.Equal(t, codes.PermissionDenied, status.Code(err), path)
		}
	})

	t.Run("fit a small ticket", func(t *testing.T) {
		_, _, rows := serveRoot(t, Options{MaxTicketBytes: 2000}, s.dir).fetch(command(`{"path": "t"}`))
		require.Equal(t, 2*manyFiles, len(rows))
	})
}

func TestManyRowGroupsOfOneFileAreOneSplit(t *testing.T) {
	file := table(0, 2*manyEndpoints)
	file.GroupRows = 1
	info, _, rows := serve(t, Options{}, map[string][]byte{"f": file.Bytes()}).fetch(command(`{"path": "f"}`))
	require.NoError(t, testfile.Diff(file.Rows(), rows))
	require.Len(t, info.GetEndpoint(), 1)
	require.NotContains(t, firstTicket(info), "more")
}

// A page far past an even share of the memory, as pyarrow and DuckDB write them for long values.
func TestAnIdleServerGivesOneStreamAllItsMemory(t *testing.T) {
	values := testfile.Series(400, func(i int) any { return strings.Repeat(fmt.Sprintf("%05d", i), 4000) })
	file := testfile.File{Columns: []testfile.Column{testfile.String("s").With(values...)}, Layout: testfile.Layout{PageValues: len(values)}}
	_, rows, err := serve(t, Options{MemoryLimit: 32 << 20}, map[string][]byte{"f": file.Bytes()}).get(`{"path": "f"}`)
	require.NoError(t, err)
	require.NoError(t, testfile.Diff(file.Rows(), rows))
}
