package packed

import (
	"encoding/base64"
	"hash"
	"hash/fnv"
	"math"
	"sort"

	"github.com/chevron/chevron/hybrid"
	"github.com/chevron/chevron/internal/base/errs"
	"github.com/chevron/chevron/internal/base/limits"
	"github.com/chevron/chevron/internal/format/footer"
	"github.com/chevron/chevron/thriftgen"
)

// FooterKey marks a hybrid file.
const FooterKey = "chevron.hybrid"

// DefaultBatchRows is the size of a batch unless the writer is told another.
const DefaultBatchRows = 1024

// MaxBatchRows bounds a batch, whose rows cost memory even when it has no streams at all.
const MaxBatchRows = 1 << 24

// Run is consecutive batches that have the same number of rows and the same key lists.
type Run struct {
	Batches, Rows int
	DefaultKeys   []int // for each map, how many keys Default had
}

// FooterValue returns the value of FooterKey.
func FooterValue(logical []byte, maps []Map, runs []Run) string {
	out := appendCounts(appendTable(nil, logical, maps), len(runs))
	for _, run := range runs {
		out = appendCounts(appendCounts(out, run.Batches, run.Rows), run.DefaultKeys...)
	}
	return base64.StdEncoding.EncodeToString(out)
}

// File is a hybrid file's table and batches. It is immutable.
type File struct {
	*Table
	Stored  *footer.File
	NumRows int64 // logical
	runs    []placedRun
}

type placedRun struct {
	firstBatch, firstRow int64
	rows                 int
	layoutID             int64
}

// Open describes a hybrid file. It returns nil for any other.
func Open(stored *footer.File, l limits.Limits) (*File, error) {
	value, ok := stored.Value(FooterKey)
	if !ok {
		return nil, nil
	}
	data, err := base64.StdEncoding.AppendDecode(nil, value)
	if err != nil {
		return nil, errs.Corrupt("the footer's %s is not base64", FooterKey)
	}
	c := &cursor{data: string(data)}
	f := &File{Stored: stored}
	if f.Table, err = readTable(c, l); err != nil {
		return nil, err
	}
	batches := f.readRuns(c)
	if err := c.end(); err != nil {
		return nil, err
	}
	if batches != stored.NumRows {
		return nil, changed("the layout describes %d batches and the file has %d", batches, stored.NumRows)
	}
	if err := f.checkElements(); err != nil {
		return nil, err
	}
	return f, nil
}

// changed reports a file that does not match its layout.
func changed(format string, args ...any) error {
	return errs.Corrupt(format+"; a tool that does not know hybrid files may have merged or rewritten this one", args...)
}

func (f *File) readRuns(c *cursor) (batches int64) {
	ids := NewLayoutIDs(f.Maps)
	seen := make([]int, len(f.Maps))
	for range c.count("runs") {
		count, rows := c.number("a run's length", math.MaxInt32), c.number("a batch's rows", MaxBatchRows)
		for i, m := range f.Maps {
			before := seen[i]
			if seen[i] = c.number("the number of Default keys", len(m.Default)); seen[i] < before {
				c.fail("has Default lose keys")
			}
		}
		if count == 0 || rows == 0 || f.NumRows > math.MaxInt64/2 {
			c.fail("has a run of %d batches of %d rows", count, rows)
		}
		if c.err != nil {
			break
		}
		f.runs = append(f.runs, placedRun{batches, f.NumRows, rows, ids.Next(f.Maps, seen)})
		batches += int64(count)
		f.NumRows += int64(count) * int64(rows)
	}
	return batches
}

// checkElements compares the stored schema with the one that the layout implies, so that stored
// leaves can be found by arithmetic on logical ones.
func (f *File) checkElements() error {
	const required, optional = thriftgen.FieldRepetitionType_REQUIRED, thriftgen.FieldRepetitionType_OPTIONAL
	stored, ok := f.Stored.Elements[1:], true
	expect := func(t thriftgen.Type, repetition thriftgen.FieldRepetitionType, children, length int32) {
		if ok = ok && len(stored) > 0; ok {
			e := &stored[0]
			ok = e.Repetition == repetition && e.NumChildren == children && (children > 0 || e.Type == t) &&
				(t != thriftgen.Type_FIXED_LEN_BYTE_ARRAY || e.TypeLength == length)
			stored = stored[1:]
		}
	}
	expectList := func(elements []footer.Element) {
		expect(-1, required, 1, 0)
		expect(-1, thriftgen.FieldRepetitionType_REPEATED, 1, 0)
		for _, e := range elements {
			expect(e.Type, e.Repetition, e.NumChildren, e.TypeLength)
		}
	}
	expect(thriftgen.Type_INT32, required, 0, 0)
	expect(thriftgen.Type_INT64, required, 0, 0)
	for _, col := range f.columns {
		logical := f.Footer.Elements[col.element:col.end]
		if col.hybrid == nil {
			expectList(logical)
		} else {
			expect(-1, required, int32(len(col.hybrid.Groups)+2), 0)
			expect(thriftgen.Type_BYTE_ARRAY, optional, 0, 0)
			for range len(col.hybrid.Groups) + 1 {
				expect(-1, optional, 3, 0)
				expect(thriftgen.Type_BYTE_ARRAY, required, 0, 0)
				expect(thriftgen.Type_BYTE_ARRAY, required, 0, 0)
				expectList(logical[3:]) // after the map, its entries and its key
			}
		}
		if !ok {
			return errs.InColumn(changed("the stored schema is not the one that the layout describes"), col.name)
		}
	}
	if !ok || len(stored) > 0 {
		return changed("the file has columns that its layout does not describe")
	}
	return nil
}

func (f *File) runOf(batch int64) *placedRun {
	return &f.runs[sort.Search(len(f.runs), func(i int) bool { return f.runs[i].firstBatch > batch })-1]
}

// FirstRow returns the logical row at which a batch starts. One past the last batch gives NumRows.
func (f *File) FirstRow(batch int64) int64 {
	if batch >= f.Stored.NumRows {
		return f.NumRows
	}
	run := f.runOf(batch)
	return run.firstRow + (batch-run.firstBatch)*int64(run.rows)
}

// Batches returns the range of batches that hold a range of logical rows.
func (f *File) Batches(fromRow, toRow int64) (from, to int64) {
	fromRow, toRow = max(fromRow, 0), min(toRow, f.NumRows)
	if fromRow >= toRow {
		return 0, 0
	}
	batchOf := func(row int64) int64 {
		run := f.runs[sort.Search(len(f.runs), func(i int) bool { return f.runs[i].firstRow > row })-1]
		return run.firstBatch + (row-run.firstRow)/int64(run.rows)
	}
	return batchOf(fromRow), batchOf(toRow-1) + 1
}

// CheckBatch compares what a batch says of itself with what the footer says.
func (f *File) CheckBatch(batch int64, rows int32, layoutID int64) error {
	switch run := f.runOf(batch); {
	case layoutID != run.layoutID:
		return changed("batch %d was written with other key lists than the footer's, as its layout_id shows", batch)
	case int(rows) != run.rows:
		return changed("batch %d has %d rows and the footer gives it %d", batch, rows, run.rows)
	}
	return nil
}

// LayoutIDs computes layout_id for one batch after another.
type LayoutIDs struct {
	sums   []hash.Hash64
	hashed []int // Default keys
	buffer []byte
}

// NewLayoutIDs hashes the configured groups.
func NewLayoutIDs(maps []Map) *LayoutIDs {
	ids := &LayoutIDs{hashed: make([]int, len(maps))}
	for _, m := range maps {
		sum := fnv.New64a()
		ids.add(sum, nil, m.Column, len(m.Groups))
		for _, group := range m.Groups {
			ids.add(sum, group, len(group))
		}
		ids.sums = append(ids.sums, sum)
	}
	return ids
}

func (ids *LayoutIDs) add(sum hash.Hash64, keys []hybrid.Key, counts ...int) {
	ids.buffer = appendCounts(ids.buffer[:0], counts...)
	for _, key := range keys {
		ids.buffer = appendKey(ids.buffer, key)
	}
	_, _ = sum.Write(ids.buffer)
}

// Next returns the id of a batch for which each map's Default had the given number of keys.
func (ids *LayoutIDs) Next(maps []Map, defaultKeys []int) (id int64) {
	for i, sum := range ids.sums {
		ids.add(sum, maps[i].Default[ids.hashed[i]:defaultKeys[i]])
		ids.hashed[i] = defaultKeys[i]
		id ^= int64(sum.Sum64())
	}
	return id
}
