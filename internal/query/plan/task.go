package plan

import (
	"cmp"

	"github.com/chevron/chevron/internal/column"
	"github.com/chevron/chevron/internal/format/footer"
)

// Sizes that the planner aims at, in decoded bytes unless named otherwise. Batches and tasks are small
// enough to stay in cache from the page to the consumer, and large enough to repay their handover.
const (
	DefaultBatchRows = 65536

	batchBytes     = 4 << 20
	columnBytes    = 32 << 10 // of each column in a batch, however many there are
	edgeBytes      = 64 << 10 // of the largest column, before a batch may end at its page's end
	taskBytes      = 1 << 20
	selectiveRows  = 128 << 10 // in a task that is filtered, so that what passes makes a batch
	selectiveBytes = 16 << 20
	maxTaskBytes   = 64 << 20 // past which a task ends inside a page
)

// Sizes are a group's batches and tasks, in rows.
type Sizes struct {
	BatchRows int
	// BulkRows is the most whole batches that may be decoded at once, for when pages are dropped after each use.
	BulkRows int
	edgeRows int64 // 0 if batches ignore pages
	taskRows int64
	maxRows  int64 // of a task
	stepRows int64 // tasks are a multiple of this
}

// size sets the group's sizes from the bytes that its rows will take, and returns its largest chunk.
func (p *Planner) size(g *Group, metas []*footer.Chunk) (largest int) {
	var total, most, stored float64
	for i, meta := range metas {
		bytes := max(float64(meta.UncompressedSize), float64(meta.NumValues)*float64(g.chunks[i].ValueWidth()))
		if total += bytes; float64(meta.UncompressedSize) > stored {
			largest, most, stored = i, bytes, float64(meta.UncompressedSize)
		}
	}
	rowsOf := func(bytes int64, groupBytes float64) int64 {
		return int64(max(min(float64(bytes)*float64(g.rows)/max(groupBytes, 1), 1<<24), 1))
	}
	asked, roomy := int64(cmp.Or(g.File.BatchRows, p.BatchRows)), rowsOf(p.BatchBytes*3/4, total)
	s := Sizes{taskRows: rowsOf(min(taskBytes, p.BatchBytes), total), maxRows: rowsOf(maxTaskBytes, total), stepRows: 1}
	if asked > 0 {
		s.stepRows = min(asked, roomy)
		s.BatchRows = int(s.stepRows)
	} else {
		s.BatchRows = int(min(DefaultBatchRows, roomy, rowsOf(max(batchBytes, columnBytes*int64(len(metas))), total)))
		s.edgeRows = rowsOf(edgeBytes, most)
		s.taskRows = max(s.taskRows, min(int64(s.BatchRows), rowsOf(columnBytes*int64(len(metas)), total)))
	}
	s.BulkRows = int(roomy) / s.BatchRows * s.BatchRows
	if g.File.PageBatches {
		s.edgeRows, s.stepRows, s.BulkRows = 1, 1, s.BatchRows
	}
	if g.Selective() {
		s.taskRows = max(s.taskRows, min(selectiveRows, rowsOf(min(selectiveBytes, p.BatchBytes), total)))
	}
	g.Sizes = s
	return largest
}

// Task is rows of one group, which one worker decodes.
type Task struct {
	Group    *Group
	From, To int64
	// Pages has the pages of each leaf of the file's columns, and then of the group's terms.
	// Whoever runs the task releases them.
	Pages []column.Pages
}

// BatchEnd returns where at most n unfiltered rows that start at a row end: with a page, if one ends in reach.
func (t *Task) BatchEnd(from int64, n int) int64 {
	g := t.Group
	end := min(t.To, from+int64(n))
	if g.edgeRows == 0 || len(t.Pages) == 0 {
		return end
	}
	return t.Pages[g.lead].Edge(from+g.edgeRows, end)
}

// Bytes is the size of the task's largest page in each leaf: about what a worker holds at once.
func (t *Task) Bytes() (total int64) {
	for _, pages := range t.Pages {
		total += pages.Largest()
	}
	return total
}

// Cut returns the group's next task. Or it returns a page that must be counted first, looking that
// many pages ahead for one that nobody else is counting. With neither, the group is all cut.
func (g *Group) Cut(ahead int) (task *Task, uncounted *column.Page, err error) {
	if len(g.spans) == 0 {
		return nil, nil, nil
	}
	from, end := g.spans[0].From, g.spans[0].To
	covered := func(c *column.Chunk, to int64) (ok bool) {
		if ok, err = c.Cover(from, to); !ok && err == nil {
			uncounted = c.Uncounted(ahead)
		}
		return ok && err == nil
	}
	to := from + min(end-from, g.taskRows)
	if len(g.slots) > 0 {
		lead := g.slots[g.lead]
		if !covered(lead, to) {
			return nil, uncounted, g.Place(err)
		}
		_, edge := lead.Edges(to - 1)
		if g.File.WholePages {
			from, _ = lead.Edges(from)
			to, end = edge, max(end, edge)
		} else {
			to = min(edge, from+max(g.maxRows, g.taskRows))
		}
	}
	to = from + min(end-from, (to-from+g.stepRows-1)/g.stepRows*g.stepRows)
	for ; g.covered < len(g.chunks); g.covered++ {
		if !covered(g.chunks[g.covered], to) {
			return nil, uncounted, g.Place(err)
		}
	}
	g.covered = 0
	task = &Task{Group: g, From: from, To: to, Pages: make([]column.Pages, len(g.slots))}
	for i, c := range g.slots {
		task.Pages[i] = c.Take(to)
	}
	for _, c := range g.chunks {
		c.Pass(to)
	}
	for len(g.spans) > 0 && g.spans[0].To <= to {
		g.spans = g.spans[1:]
	}
	if len(g.spans) > 0 {
		g.spans[0].From = max(g.spans[0].From, to)
	}
	return task, nil, nil
}
