package main

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	ice "github.com/apache/iceberg-go"

	"github.com/chevron/chevron/internal/bench"
	"github.com/chevron/chevron/reader"
	"github.com/chevron/chevron/reader/filter"
)

// The tables that are planned have only metadata: files of 1 MB with statistics for every column.
const (
	planColumns  = 16
	filesAtATime = 1000 // in a commit, a manifest and a partition
	planLimitKiB = 256 << 10
)

func planning(r *bench.Run) error {
	bench.Heading("Tables: planning", fmt.Sprintf("Opening a table of %d columns, pruning it by statistics, and making a split of every file.", planColumns),
		"table", "files", "ms", "µs a file", "peak MiB", "target")
	sizes := []int{10_000, 100_000}
	if r.Small {
		sizes = []int{filesAtATime}
	}
	for _, kind := range []string{"delta-commits", "delta-checkpoint", "iceberg"} {
		for _, files := range sizes {
			root := filepath.Join(r.Dir, "tables", fmt.Sprintf("%s-%d-files", kind, files))
			if err := makeMetadata(kind, root, files); err != nil {
				return err
			}
			results, err := bench.Lines[bench.Result](exec.Command(os.Args[0], "-plan", root))
			if err != nil {
				return err
			}
			got := results[0]
			if got.Rows != int64(files) {
				return fmt.Errorf("%s: %d splits of %d files", root, got.Rows, files)
			}
			bench.Row(kind, fmt.Sprint(files), bench.Ms(got.Ms), bench.Ms(1000*got.Ms/float64(files)), fmt.Sprint(got.PeakKiB>>10),
				bench.Bound("256 MiB", got.PeakKiB < planLimitKiB))
		}
	}
	return nil
}

// planOne runs in a process of its own, so that the peak is its own.
func planOne(root string) error {
	ctx, start := context.Background(), time.Now()
	d, err := reader.OpenDataset(ctx, []string{root})
	if err != nil {
		return err
	}
	defer d.Close()
	splits, err := d.Splits(ctx, 128<<20, reader.Where(filter.GreaterOrEqual("c9", 0)))
	if err != nil {
		return err
	}
	ms := time.Since(start).Seconds() * 1000
	peak, err := bench.PeakKiB()
	return errors.Join(err, json.NewEncoder(os.Stdout).Encode(bench.Result{Rows: int64(len(splits)), Ms: ms, PeakKiB: peak}))
}

// makeMetadata writes a table under another name first, so that one that is there is whole.
func makeMetadata(kind, root string, files int) (err error) {
	if _, err := os.Stat(root); err == nil {
		return nil
	}
	pending := root + ".pending"
	if err := os.RemoveAll(pending); err != nil {
		return err
	}
	put := func(path string, data []byte) error {
		name := filepath.Join(pending, path)
		return errors.Join(os.MkdirAll(filepath.Dir(name), 0o777), os.WriteFile(name, data, 0o666))
	}
	r := rand.New(rand.NewPCG(1, 1))
	if kind == "iceberg" {
		err = writeManifests(put, r, files)
	} else {
		err = writeCommits(put, r, files)
	}
	if err == nil && kind == "delta-checkpoint" {
		_, err = bench.Lines[string](python("delta", "checkpoint", "delta", pending))
	}
	if err != nil {
		return err
	}
	return os.Rename(pending, root)
}

func dataPath(r *rand.Rand, partition int) string {
	return fmt.Sprintf("c0=%d/part-00000-%016x%016x-c000.snappy.parquet", partition, r.Uint64(), r.Uint64())
}

func writeCommits(put func(string, []byte) error, r *rand.Rand, files int) error {
	each := func(from int, format string, value func() any) string {
		var parts []string
		for c := from; c < planColumns; c++ {
			parts = append(parts, fmt.Sprintf(format, c, value()))
		}
		return strings.Join(parts, ",")
	}
	schema := `{"type":"struct","fields":[` + each(0, `{"name":"c%d","type":%q,"nullable":true,"metadata":{}}`, func() any { return "long" }) + `]}`
	text := fmt.Appendf(nil, `{"protocol":{"minReaderVersion":1,"minWriterVersion":2}}
{"metaData":{"id":"t","format":{"provider":"parquet","options":{}},"schemaString":%q,"partitionColumns":["c0"],"configuration":{}}}
`, schema)
	for version := range files / filesAtATime {
		for range filesAtATime {
			stats := fmt.Sprintf(`{"numRecords":10000,"minValues":{%s},"maxValues":{%s},"nullCount":{%s}}`,
				each(1, `"c%d":%d`, func() any { return r.IntN(1e6) }), each(1, `"c%d":%d`, func() any { return 1e6 + r.IntN(1e9) }), each(1, `"c%d":%d`, func() any { return 0 }))
			text = fmt.Appendf(text, `{"add":{"path":%q,"partitionValues":{"c0":"%d"},"size":1000000,"modificationTime":%[2]d,"dataChange":true,"stats":%q}}`+"\n",
				dataPath(r, version), version, stats)
		}
		if err := put(fmt.Sprintf("_delta_log/%020d.json", version), text); err != nil {
			return err
		}
		text = text[:0]
	}
	return nil
}

func writeManifests(put func(string, []byte) error, r *rand.Rand, files int) error {
	const location = "s3://lake/db/table"
	fields := make([]ice.NestedField, planColumns)
	for c := range fields {
		fields[c] = ice.NestedField{ID: c + 1, Name: fmt.Sprint("c", c), Type: ice.PrimitiveTypes.Int64}
	}
	schema, id := ice.NewSchema(0, fields...), int64(1)
	spec := ice.NewPartitionSpec(ice.PartitionField{SourceIDs: []int{1}, FieldID: 1000, Name: "c0", Transform: ice.IdentityTransform{}})
	var manifests []ice.ManifestFile
	for partition := range files / filesAtATime {
		entries := make([]ice.ManifestEntry, filesAtATime)
		for i := range entries {
			f, err := ice.NewDataFileBuilder(spec, ice.EntryContentData, location+"/data/"+dataPath(r, partition), ice.ParquetFile,
				map[int]any{1000: int64(partition)}, nil, nil, 10_000, 1e6)
			if err != nil {
				return err
			}
			values, nulls, lows, highs := map[int]int64{}, map[int]int64{}, map[int][]byte{}, map[int][]byte{}
			for _, field := range fields {
				values[field.ID], nulls[field.ID] = 10_000, 0
				lows[field.ID] = binary.LittleEndian.AppendUint64(nil, r.Uint64N(1e6))
				highs[field.ID] = binary.LittleEndian.AppendUint64(nil, 1e6+r.Uint64N(1e9))
			}
			f.ColumnSizes(values).ValueCounts(values).NullValueCounts(nulls).LowerBoundValues(lows).UpperBoundValues(highs)
			entries[i] = ice.NewManifestEntry(ice.EntryStatusADDED, &id, nil, nil, f.Build())
		}
		var data bytes.Buffer
		path := fmt.Sprintf("metadata/%d.avro", partition)
		manifest, err := ice.WriteManifest(location+"/"+path, &data, 2, spec, schema, id, entries)
		if err = errors.Join(err, put(path, data.Bytes())); err != nil {
			return err
		}
		manifests = append(manifests, manifest)
	}
	var list bytes.Buffer
	listed := ice.WriteManifestList(2, &list, id, nil, &id, 0, manifests)
	metadata, err := json.Marshal(map[string]any{
		"format-version": 2, "location": location, "schemas": []any{schema}, "partition-specs": []any{spec}, "current-snapshot-id": id,
		"snapshots": []any{map[string]any{"snapshot-id": id, "manifest-list": location + "/metadata/list.avro"}},
	})
	return errors.Join(listed, err, put("metadata/list.avro", list.Bytes()), put("metadata/v1.metadata.json", metadata))
}
