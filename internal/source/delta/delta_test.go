package delta_test

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	tt "github.com/chevron/chevron/internal/testing/tabletest"
	"github.com/chevron/chevron/internal/testing/testfile"
	"github.com/chevron/chevron/reader"
	"github.com/chevron/chevron/reader/storage"
)

type object = tt.Object

func ids(values ...int64) testfile.File {
	return testfile.File{Columns: []testfile.Column{testfile.Int64("id").With(testfile.Series(len(values), func(i int) any { return values[i] })...)}}
}

var idSchema = tt.Struct(tt.Field("id", "long"))

// counting returns a table in which version n adds the id n.
func counting(t *testing.T, versions int) *tt.Delta {
	d := tt.NewDelta(t, t.TempDir())
	d.Commit(tt.Protocol(), tt.Metadata(idSchema, nil), d.Add("0.parquet", ids(0)))
	for v := 1; v < versions; v++ {
		d.Commit(object{"commitInfo": object{"timestamp": 1000 * v}}, d.Add(fmt.Sprint(v, ".parquet"), ids(int64(v))))
	}
	return d
}

func remove(path string, more object) object {
	action := object{"path": path}
	for key, value := range more {
		action[key] = value
	}
	return object{"remove": action}
}

func TestReplay(t *testing.T) {
	d := counting(t, 2)
	first, second := d.Vector("first.bin", 0), d.Vector("second.bin", 0, 2)
	d.Commit(d.Add("a b%.parquet", ids(5, 6, 7), first, object{"path": "a%20b%25.parquet"}), remove("file://"+d.Root+"/0.parquet", nil))
	d.Commit(d.Add("a b%.parquet", ids(5, 6, 7), second, object{"path": "a%20b%25.parquet"}), remove("a%20b%25.parquet", first))
	d.Commit(remove("1.parquet", nil), object{"txn": object{"appId": "x"}}, object{"commitInfo": "anything"})
	d.Put("uncommitted.parquet", ids(99).Bytes())
	for version, want := range []string{"[[0]]", "[[0] [1]]", "[[1] [6] [7]]", "[[1] [6]]", "[[6]]"} {
		assert.Equal(t, want, tt.Text(t, tt.Open(t, d.Root, reader.TableVersion(int64(version)))))
	}
	assert.Equal(t, "[[6]]", tt.Text(t, tt.Open(t, "file://"+d.Root+"/")))

	d.Commit(remove("a%20b%25.parquet", second))
	empty := tt.Open(t, d.Root)
	assert.Equal(t, "[]", tt.Text(t, empty, reader.Columns("id"), tt.Where(t, "id > 1")))
	assert.Empty(t, tt.BySplits(t, empty))
}

func TestALongLogAndALargeCommit(t *testing.T) {
	d := counting(t, 150)
	d.Commit(object{"commitInfo": object{"note": strings.Repeat("x", 9<<20)}}, remove("70.parquet", nil))
	d.Commit(remove("149.parquet", nil))
	assert.Equal(t, "[[69] [71] [148]]", tt.Text(t, tt.Open(t, d.Root), tt.Where(t, "id IN (69, 70, 71, 148, 149)")))
}

// checkpoint returns a Parquet checkpoint of some actions.
func checkpoint(t *testing.T, actions ...any) []byte {
	field := func(name string, t arrow.DataType) arrow.Field {
		return arrow.Field{Name: name, Type: t, Nullable: true}
	}
	text, number := arrow.BinaryTypes.String, arrow.PrimitiveTypes.Int64
	bounds := arrow.StructOf(field("id", number))
	schema := arrow.NewSchema([]arrow.Field{
		field("add", arrow.StructOf(field("path", text), field("size", number), field("modificationTime", number),
			field("stats_parsed", arrow.StructOf(field("numRecords", number), field("minValues", bounds), field("maxValues", bounds))))),
		field("protocol", arrow.StructOf(field("minReaderVersion", arrow.PrimitiveTypes.Int32))),
		field("metaData", arrow.StructOf(field("schemaString", text), field("configuration", arrow.MapOf(text, text)))),
		field("sidecar", arrow.StructOf(field("path", text))),
	}, nil)
	batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema, strings.NewReader(string(tt.JSON(actions))))
	require.NoError(t, err)
	return testfile.FromArrow(batch).Bytes()
}

func TestCheckpoints(t *testing.T) {
	protocol := object{"protocol": object{"minReaderVersion": 1}}
	metadata := object{"metaData": object{
		"schemaString": string(tt.JSON(idSchema)), "configuration": []any{object{"key": "delta.checkpoint.writeStatsAsJson", "value": "false"}},
	}}
	add := func(id int) object {
		stats := object{"numRecords": 1, "minValues": object{"id": id}, "maxValues": object{"id": id}}
		return object{"add": object{"path": fmt.Sprint(id, ".parquet"), "size": len(ids(int64(id)).Bytes()), "modificationTime": id, "stats_parsed": stats}}
	}
	sidecar := func(path string) object { return object{"sidecar": object{"path": path}} }
	sidecars := func(d *tt.Delta) {
		d.Put("_delta_log/_sidecars/a.parquet", checkpoint(t, add(1)))
		d.Put("_delta_log/_sidecars/b.parquet", checkpoint(t, add(0)))
	}
	for name, write := range map[string]func(d *tt.Delta){
		"single": func(d *tt.Delta) {
			d.Put(tt.LogFile(1, "checkpoint.parquet"), checkpoint(t, add(1), protocol, metadata, add(0)))
		},
		"in parts": func(d *tt.Delta) {
			d.Put(tt.LogFile(1, "checkpoint.0000000001.0000000002.parquet"), checkpoint(t, add(0), protocol))
			d.Put(tt.LogFile(1, "checkpoint.0000000002.0000000002.parquet"), checkpoint(t, add(1), metadata))
		},
		"V2 in Parquet": func(d *tt.Delta) {
			sidecars(d)
			d.Put(tt.LogFile(1, "checkpoint.80a083e8.parquet"), checkpoint(t, protocol, metadata, sidecar("a.parquet"), sidecar("s3://old/_delta_log/_sidecars/b.parquet")))
		},
		"V2 in JSON": func(d *tt.Delta) {
			sidecars(d)
			d.Put(tt.LogFile(1, "checkpoint.80a083e8.json"),
				tt.JSON(protocol, tt.Metadata(idSchema, nil, "delta.checkpoint.writeStatsAsJson=false"), sidecar("a.parquet"), sidecar("b.parquet")))
		},
	} {
		t.Run(name, func(t *testing.T) {
			d := counting(t, 3)
			write(d)
			d.Put(tt.LogFile(2, "checkpoint.0000000001.0000000002.parquet"), checkpoint(t, protocol, metadata)) // never finished
			d.Put(tt.LogFile(2, "checkpoint.parquet"), nil)
			d.Remove(tt.LogFile(0, "json"))
			table := tt.Open(t, d.Root)
			assert.Equal(t, "[[0] [1] [2]]", tt.Text(t, table))
			_, stats, err := tt.Scan(t, table, tt.Where(t, "id = 1"))
			require.NoError(t, err)
			assert.EqualValues(t, 1, stats.FilesPruned, "by the checkpoint's parsed statistics")
			assert.ErrorContains(t, tt.Error(t, d.Root, reader.TableVersion(0)), tt.LogFile(0, "json"))
		})
	}
}

func TestRefusals(t *testing.T) {
	for want, damage := range map[string]func(d *tt.Delta){
		`reader feature "catalogManaged"`:  func(d *tt.Delta) { d.Commit(tt.Protocol("timestampNtz", "catalogManaged")) },
		"reader version 4":                 func(d *tt.Delta) { d.Commit(object{"protocol": object{"minReaderVersion": 4}}) },
		tt.LogFile(1, "json"):              func(d *tt.Delta) { d.Remove(tt.LogFile(1, "json")) },
		"1.parquet":                        func(d *tt.Delta) { d.Remove("1.parquet") },
		"2.json: corrupt file: action 1":   func(d *tt.Delta) { d.Put(tt.LogFile(2, "json"), []byte(`{"add": {"path": "x`)) },
		"3.json: corrupt file: the commit": func(d *tt.Delta) { d.Commit() },
		`has the type "interval"`:          func(d *tt.Delta) { d.Commit(tt.Metadata(tt.Struct(tt.Field("id", "interval")), nil)) },
		"from long to integer": func(d *tt.Delta) {
			d.Commit(tt.Metadata(tt.Struct(tt.Field("id", "integer", object{"delta.typeChanges": []any{object{"fromType": "long", "toType": "integer"}}})), nil))
		},
		`partition value "x"`: func(d *tt.Delta) {
			d.Commit(tt.Metadata(idSchema, []string{"id"}), d.Add("p.parquet", ids(1), object{"partitionValues": object{"id": "x"}}))
		},
		"the table says 5": func(d *tt.Delta) { d.Commit(d.Add("1.parquet", ids(1), object{"stats": `{"numRecords": 5}`})) },
		"deletes row 7":    func(d *tt.Delta) { d.Commit(d.Add("1.parquet", ids(1), d.Vector("v.bin", 7))) },
		"v.bin":            func(d *tt.Delta) { d.Commit(d.Add("1.parquet", ids(1), d.Vector("v.bin", 0))); d.Remove("v.bin") },
		"checksum": func(d *tt.Delta) {
			d.Commit(d.Add("1.parquet", ids(1), d.Vector("v.bin", 0)))
			framed := tt.Framed(tt.Bitmap(0))
			framed[len(framed)-5] ^= 1
			d.Put("v.bin", append([]byte{1}, framed...))
		},
		"outside its own storage": func(d *tt.Delta) { d.Commit(object{"add": object{"path": "http://127.0.0.1:1/x.parquet", "size": 1}}) },
	} {
		d := counting(t, 3)
		damage(d)
		assert.ErrorContains(t, tt.Error(t, d.Root), want)
	}
	d := counting(t, 2)
	assert.ErrorIs(t, tt.Error(t, d.Root, reader.TableVersion(2)), fs.ErrNotExist)
	assert.ErrorContains(t, tt.Error(t, d.Root, reader.TableVersion(0), reader.AsOf(time.Now())), "AsOf")
	assert.ErrorContains(t, tt.Error(t, d.Root+"/0.parquet", reader.TableVersion(0)), "TableVersion")
	assert.ErrorContains(t, tt.Error(t, d.Root, reader.NoPartitions()), "NoPartitions")
	_, err := reader.OpenDataset(t.Context(), []string{d.Root, d.Root + "/0.parquet"})
	assert.ErrorContains(t, err, "alone")
	orders := tt.Orders(t, t.TempDir())
	assert.ErrorContains(t, tt.Error(t, orders.Root+"/aa"), filepath.Base(orders.Root)+"/")
}

func TestTheProtocolsOwnVectors(t *testing.T) {
	d := tt.NewDelta(t, t.TempDir())
	thirty := testfile.File{Columns: []testfile.Column{testfile.Int64("id").With(testfile.Series(30, func(i int) any { return int64(i) })...)}}
	inline := object{"storageType": "i", "pathOrInlineDv": "wi5b=000010000siXQKl0rr91000f55c8Xg0@@D72lkbi5=-{L", "sizeInBytes": 40, "cardinality": 6}
	d.Commit(tt.Protocol("deletionVectors"), tt.Metadata(idSchema, nil), d.Add("a.parquet", thirty, object{"deletionVector": inline}))
	some := tt.Where(t, "id IN (2, 3, 4, 5, 7, 11, 18, 28, 29)")
	assert.Equal(t, "[[2] [5] [28]]", tt.Text(t, tt.Open(t, d.Root), some))

	bitmap := tt.Bitmap(2, 28)
	d.Put("ab/deletion_vector_d2c639aa-8816-431a-aaf6-d3fe2512ff61.bin", append([]byte{1, 0, 0, 0}, tt.Framed(bitmap)...))
	inFile := object{"storageType": "u", "pathOrInlineDv": "ab^-aqEH.-t@S}K{vb[*k^", "offset": 4, "sizeInBytes": len(bitmap), "cardinality": 2}
	d.Commit(d.Add("a.parquet", thirty, object{"deletionVector": inFile}))
	assert.Equal(t, "[[3] [4] [5] [7] [11] [18] [29]]", tt.Text(t, tt.Open(t, d.Root), some))
}

func TestTimeTravel(t *testing.T) {
	d := counting(t, 4)
	versionAt := func(ms int64) int64 { return tt.Open(t, d.Root, reader.AsOf(time.UnixMilli(ms))).Table().Version }
	assert.EqualValues(t, 2, versionAt(2999), "a copied table goes by the times in its commits")
	for version, ms := range []int64{10_000, 20_000, 40_000, 30_000} {
		require.NoError(t, os.Chtimes(filepath.Join(d.Root, tt.LogFile(version, "json")), time.Time{}, time.UnixMilli(ms)))
	}
	assert.Equal(t, []int64{0, 1, 1, 3}, []int64{versionAt(19_999), versionAt(20_000), versionAt(35_000), versionAt(40_000)})
	assert.EqualValues(t, 1, versionAt(tt.Open(t, d.Root, reader.TableVersion(1)).Table().Time.UnixMilli()), "a version's own time finds it")
	assert.ErrorContains(t, tt.Error(t, d.Root, reader.AsOf(time.UnixMilli(999))), "keeps no version")

	stamp := func(ms int) object { return object{"commitInfo": object{"inCommitTimestamp": ms, "timestamp": 1}} }
	d.Commit(stamp(50_000), tt.Metadata(idSchema, nil, "delta.enableInCommitTimestamps=true", "delta.inCommitTimestampEnablementVersion=4"))
	d.Commit(stamp(60_000))
	assert.Equal(t, []int64{3, 4, 5}, []int64{versionAt(49_999), versionAt(59_999), versionAt(60_000)})
}

func FuzzCommit(f *testing.F) {
	orders := tt.Orders(f, f.TempDir())
	files := fstest.MapFS{}
	for _, name := range []string{tt.LogFile(0, "json"), tt.LogFile(1, "json"), "aa/north.parquet", "bb/south.parquet", "vector.bin"} {
		data, err := os.ReadFile(filepath.Join(orders.Root, name))
		require.NoError(f, err)
		files["t/"+name] = &fstest.MapFile{Data: data}
	}
	last := files["t/"+tt.LogFile(1, "json")]
	for _, commit := range tt.Misvalued(slices.Concat(files["t/"+tt.LogFile(0, "json")].Data, last.Data)) {
		f.Add(commit)
	}
	f.Fuzz(func(t *testing.T, commit []byte) {
		last.Data = commit
		d, err := reader.OpenDataset(t.Context(), []string{"t"}, reader.Storage(storage.FS(files)))
		if err == nil {
			_, _, err = tt.Scan(t, d, tt.Where(t, "id > 1 AND region != 'x'"))
			assert.NotErrorIs(t, err, testfile.ErrInvalid)
		}
	})
}

func TestInlineVectorWithAShortLastWord(t *testing.T) {
	const head = "^Bg9^0rr910000000000iXQKl0rr91000005c8Xg" // of any bitmap of one small row, which takes two more bytes
	for tail, want := range map[string]string{"##031": "[[10] [12]]", "##062": "[[10] [11]]", "0rr91": "[[10] [12]]", "##999": "", "#####": ""} {
		d := tt.NewDelta(t, t.TempDir())
		inline := object{"storageType": "i", "pathOrInlineDv": head + tail, "sizeInBytes": 34, "cardinality": 1}
		d.Commit(tt.Protocol("deletionVectors"), tt.Metadata(idSchema, nil), d.Add("a.parquet", ids(10, 11, 12), object{"deletionVector": inline}))
		if want == "" {
			assert.ErrorContains(t, tt.Error(t, d.Root), "Z85", tail)
		} else {
			assert.Equal(t, want, tt.Text(t, tt.Open(t, d.Root)), tail)
		}
	}
}

func TestATableWithOtherFormatsMetadata(t *testing.T) {
	d := tt.NewDelta(t, t.TempDir())
	d.Commit(tt.Protocol(), tt.Metadata(idSchema, nil, "delta.universalFormat.enabledFormats=hudi,iceberg"), d.Add("a.parquet", ids(1)))
	for _, other := range []string{".hoodie/hoodie.properties", ".hoodie_partition_metadata", "metadata/v1.metadata.json"} {
		d.Put(other, []byte("{}"))
		assert.Equal(t, "[[1]]", tt.Text(t, tt.Open(t, d.Root)), other)
	}
}
