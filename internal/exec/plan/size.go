package plan

import (
	"cmp"
	"unsafe"

	"github.com/chevron/chevron/internal/column"
	"github.com/chevron/chevron/internal/format/footer"
)

// Sizes that the planner aims at, in decoded bytes unless named otherwise. Batches and tasks are small
// enough to stay in cache from the page to the consumer, and large enough to repay their handover.
const (
	DefaultBatchRows = 65536

	batchBytes     = 4 << 20
	edgeBytes      = 64 << 10 // of the largest column, before a batch may end at its page's end
	taskBytes      = 1 << 20
	selectiveRows  = 128 << 10 // in a task that is filtered, so that what passes makes a batch
	selectiveBytes = 8 << 20
	stripeBytes    = 12 << 20 // the most that is decoded before any of it is handed over
	maxTaskBytes   = 64 << 20 // past which a task ends inside a page even of a column that is most of the work

	// In a wide table, all that describes a column has left the cache by its next turn, so each array costs
	// microseconds whatever its size. These are the bytes of each column in a task.
	columnBytes      = 256 << 10
	leastColumnBytes = 32 << 10 // where a file is too small to give every worker some

	tasksPerWorker = 4
	minShareBytes  = 3 << 20 // below which a page is not split for the sake of more tasks
	leafBytes      = 1 << 10 // the structs that read a leaf, and those of its array
	arrayBytes     = 512     // the structs of an array, and the padding of its buffers
	leastBatches   = 4       // that a task may have, however many arrays they are
)

// Sizes are a group's batches and tasks, in rows.
type Sizes struct {
	BatchRows int
	// StripeRows is the most rows whose batches are built side by side, a column at a time.
	StripeRows int

	rowBytes  float64
	edgeRows  int64 // 0 if batches ignore pages
	taskRows  int64
	maxRows   int64 // of a task
	wholeRows int64 // of a task that is all of its group, and so shares no page
	unitRows  int64 // tasks are a multiple of this
}

// size sets the group's sizes from the bytes that its rows will take, and returns its largest chunk.
func (p *Planner) size(g *Group, metas []footer.Chunk) (largest int) {
	var total, most, stored float64
	for i := range metas {
		meta := &metas[i]
		bytes := max(float64(meta.UncompressedSize), float64(meta.NumValues)*float64(g.chunks[i].ValueWidth()))
		total += bytes
		if float64(meta.UncompressedSize) > stored {
			largest, most, stored = i, bytes, float64(meta.UncompressedSize)
		}
	}
	for _, f := range g.folded {
		total += float64(f.Decoded)
	}
	total += float64(g.File.AddedRowBytes) * float64(g.rows)
	rowsOf := func(bytes int64, groupBytes float64) int64 {
		return int64(max(min(float64(bytes)*float64(g.rows)/max(groupBytes, 1), 1<<24), 1))
	}
	// A stripe aims at a quarter of the memory that it may take, so a wrong guess seldom makes it start again.
	within := func(bytes int64) int64 { return rowsOf(min(bytes, p.Env.MemoryLimit/16), total) }
	asked, fitting := int64(cmp.Or(g.File.BatchRows, p.BatchRows)), within(p.BatchBytes/4*3)
	workers, columns := int64(max(p.Workers, 1)), int64(len(metas))
	wideRows := max(min(within(columnBytes*columns), g.File.Footer.NumRows/(2*workers)), within(leastColumnBytes*columns))

	s := Sizes{rowBytes: total / float64(max(g.rows, 1)), taskRows: within(taskBytes), unitRows: 1}
	if asked > 0 {
		s.unitRows = min(asked, fitting)
		s.BatchRows = int(s.unitRows)
	} else {
		s.BatchRows = int(min(DefaultBatchRows, fitting, max(within(batchBytes), wideRows)))
		switch {
		case stored <= total/2 || g.Selective():
		case g.chunks[largest].MayShareEach(int64(stored), columns):
			s.BatchRows = 1
		case g.chunks[largest].MayJoinInPlace(int64(stored)):
			s.BatchRows = int(min(fitting, DefaultBatchRows)) // Batches still end where pages do.
		}
		s.edgeRows = rowsOf(edgeBytes, most)
		s.taskRows = max(s.taskRows, min(int64(s.BatchRows), wideRows))
	}
	if g.File.PageBatches {
		s.edgeRows, s.unitRows = 1, 1
	}
	s.StripeRows = max(s.BatchRows, int(within(stripeBytes)), int(wideRows))

	// A task takes a whole page of a column that is most of the work, so that workers decompress different
	// pages. Otherwise it is a batch or two, and they share out the columns' pages.
	s.maxRows = max(int64(s.BatchRows), within(2*batchBytes), wideRows)
	if stored > total/2 {
		s.maxRows = max(s.maxRows, rowsOf(maxTaskBytes, total))
	}
	share := max(g.File.Footer.NumRows/(tasksPerWorker*workers), rowsOf(minShareBytes, total), wideRows)
	if g.Selective() {
		s.taskRows = max(s.taskRows, min(selectiveRows, within(selectiveBytes), share))
		s.maxRows = max(s.maxRows, int64(s.StripeRows))
	}
	s.maxRows = max(min(s.maxRows, share), s.taskRows)
	s.wholeRows = min(rowsOf(maxTaskBytes, total), share)
	s.boundArrays(columns, p.Env.MemoryLimit)
	g.Sizes = s
	if g.folded != nil {
		p.sizeFolded(g, fitting, asked)
	}
	return largest
}

// boundArrays shortens tasks and stripes that would be very many arrays. In batches of a few rows, those take far more
// memory and time than their values.
func (s *Sizes) boundArrays(columns, memoryLimit int64) {
	arrays := min(stripeBytes, memoryLimit/4) / arrayBytes
	most := int64(s.BatchRows) * max(arrays/max(columns, 1), leastBatches)
	s.StripeRows = int(min(int64(s.StripeRows), most))
	s.taskRows, s.maxRows, s.wholeRows = min(s.taskRows, most), min(s.maxRows, most), min(s.wholeRows, most)
}

// Footprint is about the memory that a planned group takes before any page of it is read.
func (g *Group) Footprint() int64 { return int64(unsafe.Sizeof(column.Chunk{})) * int64(len(g.chunks)) }
