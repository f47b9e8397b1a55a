package main

import (
	"os"
	"sync"
	"time"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// showProgress draws a bar on standard error, if that is a terminal and the work lasts. done counts the
// rows so far, from another goroutine; total is -1 if unknown. stop erases the bar, and may be called twice.
func showProgress(total int64, done func() int64) (stop func()) {
	if !isTerminal(os.Stderr) || total == 0 {
		return func() {}
	}
	stopped := make(chan struct{})
	var drawing sync.WaitGroup
	drawing.Go(func() {
		bar := progressbar.NewOptions64(total, progressbar.OptionSetWriter(os.Stderr), progressbar.OptionSetDescription("rows"),
			progressbar.OptionShowCount(), progressbar.OptionSetWidth(20), progressbar.OptionSetSpinnerChangeInterval(0))
		for wait := 500 * time.Millisecond; ; wait = 100 * time.Millisecond {
			select {
			case <-stopped:
				_ = bar.Clear()
				return
			case <-time.After(wait):
				_ = bar.Set64(done()) // a bar that cannot be drawn is no failure
			}
		}
	})
	return sync.OnceFunc(func() {
		close(stopped)
		drawing.Wait()
	})
}

// watchedRows erases a progress bar before anything else can be printed.
type watchedRows struct {
	array.RecordReader
	stop       func()
	atFirstRow bool // the rows themselves are about to be shown
}

func (r watchedRows) Next() bool {
	more := r.RecordReader.Next()
	if !more || r.atFirstRow {
		r.stop()
	}
	return more
}

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

func isPipe(f *os.File) bool {
	info, err := f.Stat()
	return err == nil && info.Mode()&os.ModeNamedPipe != 0
}
