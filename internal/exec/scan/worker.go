package scan

import (
	"errors"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/chevron/chevron/internal/arrays/take"
	"github.com/chevron/chevron/internal/column"
	"github.com/chevron/chevron/internal/column/levels"
	"github.com/chevron/chevron/internal/query/plan"
)

// windowRows bounds the rows that are filtered at a time.
const windowRows = 256 << 10

// worker cuts tasks and decodes them.
type worker struct {
	scan *Scan
	id   int

	columns *column.Worker
	file    *plan.File
	readers []*column.Reader
	filter  evaluator
	part    levels.Bits
}

func (w *worker) run() {
	s := w.scan
	w.columns = column.NewWorker(s.Env)
	defer w.closeReaders()
	for s.queue.awaitRoom() {
		j, uncounted := s.cut()
		var err error
		switch {
		case uncounted != nil:
			if err = Guard(func() error { uncounted.Count(); return nil }); err != nil {
				uncounted.Fail(err)
			}
			j.users.leave()
		case j.Task != nil:
			err = j.Group.Place(Guard(func() error { return w.decode(j) }))
			j.users.leave()
			if s.queue.finish(j.slot, err); err != nil {
				return
			}
		default:
			return
		}
	}
}

func (w *worker) closeReaders() {
	for _, r := range w.readers {
		r.Close()
	}
	w.readers = nil
	w.filter.close()
}

// begin gives the task's pages to the readers of its file.
func (w *worker) begin(t *plan.Task) {
	if file := t.Group.File; w.file != file {
		w.closeReaders()
		w.file, w.filter = file, evaluator{columns: w.columns, mem: w.scan.Env.Mem.Recycling()}
		for i, node := range file.Columns {
			var mode column.Mode
			if file.Modes != nil {
				mode = file.Modes[i]
			}
			w.readers = append(w.readers, w.columns.NewReader(node, mode, w.scan.Env.Mem))
		}
	}
	pages := t.Pages
	for _, r := range w.readers {
		pages = r.Start(pages)
	}
	w.filter.start(t.Group, pages)
}

func (w *worker) decode(j job) error {
	w.begin(j.Task)
	defer func() {
		for _, r := range w.readers {
			r.Finish()
		}
		w.filter.finish()
	}()
	if err := w.scan.queue.admit(j.slot, j.Bytes()); err != nil {
		return err
	}
	if !j.Group.Selective() {
		return w.fitting(j, int(j.To-j.From), func(at, most int) (int, error) {
			from := j.From + int64(at)
			n := min(int(j.BatchEnd(from, w.rowsAtOnce(j))-from), most)
			return n, w.batch(j, column.AllRows(from, n))
		})
	}
	return w.fitting(j, int(j.To-j.From), func(at, most int) (int, error) {
		n := min(int(j.To-j.From)-at, most, max(windowRows, w.rowsAtOnce(j)))
		rows, err := w.filter.selection(j.From+int64(at), n)
		if err != nil {
			return n, err
		}
		defer w.filter.release()
		rows.Sparse = n < j.Group.BatchRows // pruning may have left no more
		w.scan.Env.Stats.Selection.Rows.Add(int64(rows.N - rows.Count))
		return n, w.fitting(j, rows.Count, func(at, most int) (int, error) {
			count := min(rows.Count-at, most, w.rowsAtOnce(j))
			from := rows.Find(0, at)
			to := rows.Find(from, count-1) + 1
			if 2*rows.Count > rows.N { // batches are large enough to end with pages, and so stay in cache
				to = int(j.BatchEnd(rows.First+int64(from), to-from) - rows.First)
			}
			part := rows.Part(from, to, &w.part)
			return part.Count, w.batch(j, part)
		})
	})
}

// rowsAtOnce is a batch, or as many as fit if each read pays for whole pages.
func (w *worker) rowsAtOnce(j job) int {
	if w.scan.Env.Reloading() {
		return j.Group.BulkRows
	}
	return j.Group.BatchRows
}

// fitting calls step, which takes on at most most of the rows from at, until all n are done. A step that
// is too big is tried again with half the rows, and a single row with all of the memory limit.
func (w *worker) fitting(j job, n int, step func(at, most int) (int, error)) error {
	most := n
	for at, last := 0, false; at < n; {
		if err := w.scan.ctx.Err(); err != nil {
			return err
		}
		if w.columns.Begin(w.scan.BatchBytes); last {
			if err := w.scan.queue.awaitTurn(j.slot); err != nil {
				return err
			}
			w.columns.BeginLast()
		}
		tried, err := step(at, most)
		switch {
		case err == nil:
			if at, last = at+tried, false; w.columns.Room() > w.scan.BatchBytes*2/3 {
				most = min(2*most, n)
			}
		case errors.Is(err, column.ErrTooBig) && !last:
			most, last = max(tried/2, 1), tried == 1
		default:
			return err
		}
		if last {
			most = 1
		}
	}
	return nil
}

// batch decodes rows and sends them on.
func (w *worker) batch(j job, rows column.Rows) error {
	b := plan.Batch{Columns: make([]arrow.ArrayData, len(w.readers)), Len: rows.Count, Rows: rows}
	b.Rows.First += j.Group.FirstRow
	room := w.columns.Room()
	for step := range w.readers {
		// Workers start at different columns, or they would queue for the same dictionaries and pages.
		i := (step + w.id*len(w.readers)/w.scan.Workers) % len(w.readers)
		data, err := w.readers[i].Read(rows)
		if err != nil {
			for _, done := range b.Columns {
				if done != nil {
					done.Release()
				}
			}
			return err
		}
		b.Columns[i] = data
	}
	bytes := room - w.columns.Room()
	if b.Len <= j.Group.BatchRows {
		return w.send(j, b, bytes)
	}
	defer b.Release()
	var mask levels.Bits
	for at, from := 0, 0; at < b.Len; at += j.Group.BatchRows {
		n := min(j.Group.BatchRows, b.Len-at)
		to := b.Rows.Find(from, n-1) + 1
		part := plan.Batch{Columns: make([]arrow.ArrayData, len(b.Columns)), Len: n, Rows: b.Rows.Part(from, to, &mask)}
		for i, data := range b.Columns {
			part.Columns[i] = take.Range(data, at, at+n, w.scan.Env.Mem)
		}
		if err := w.send(j, part, bytes*int64(n)/int64(b.Len)); err != nil {
			return err
		}
		from = to
	}
	return nil
}

// send finishes a batch of about this many bytes, and hands it over.
func (w *worker) send(j job, b plan.Batch, bytes int64) error {
	emit := func(b plan.Batch) error {
		switch {
		case b.Len == 0:
			b.Release()
			return nil
		case w.scan.Sink != nil:
			defer b.Release()
			return w.scan.Sink(w.id, b)
		}
		if w.file.Finish != nil { // it may have added columns
			return w.scan.queue.put(j.slot, b, max(bytes, sizeOf(b)))
		}
		return w.scan.queue.put(j.slot, b, bytes)
	}
	if w.file.Finish != nil {
		return w.file.Finish(b, w.scan.Env.Mem, emit)
	}
	return emit(b)
}
