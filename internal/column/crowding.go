package column

import (
	"errors"

	"github.com/chevron/chevron/internal/base/errs"
)

// Loaded pages get half of the memory limit. A page past that is loaded only by the one goroutine that
// holds the overdraft, and dropped after each use, so the excess is one leaf's pages at any parallelism.

// errCrowded says that a page can be loaded only on the overdraft.
var errCrowded = errors.New("no room for the page")

// crowded reports whether loaded pages should be dropped after each use, and loaded again if need be.
func (e *Env) crowded() bool { return e.pinned.Load() > e.MemoryLimit/2 }

// Reloading reports whether pages have not all fitted, so that each read may load its pages again.
func (e *Env) Reloading() bool { return e.everCrowded.Load() }

// mayPin reports whether a batch may point into pages. Once pages are being dropped and loaded again,
// each batch would keep whole copies of them alive.
func (w *Worker) mayPin() bool { return !w.env.Reloading() }

// reserve raises the page's account to bytes, before they are allocated.
func (l *loaded) reserve(bytes int64, overdraft bool) error {
	if bytes > l.env.MemoryLimit {
		return errs.Limit("the page needs %d bytes, and MemoryLimit (--memory-limit) is %d", bytes, l.env.MemoryLimit)
	}
	if l.account(max(bytes, l.bytes)); l.env.crowded() {
		if l.env.everCrowded.Store(true); !overdraft {
			return errCrowded
		}
	}
	return nil
}

func (l *loaded) account(bytes int64) {
	l.env.pinned.Add(bytes - l.bytes)
	l.bytes = bytes
}

// open returns the loaded page, which the caller releases. The worker may come to hold the overdraft.
func (w *Worker) open(p *Page) (*loaded, error) {
	data, err := p.open(w.overdrawn)
	if errors.Is(err, errCrowded) {
		w.env.overdraft.Lock()
		w.overdrawn = true
		return p.open(true)
	}
	return data, err
}

// repay gives up the overdraft, once a leaf has been read.
func (w *Worker) repay() {
	if w.overdrawn {
		w.overdrawn = false
		w.env.overdraft.Unlock()
	}
}

// Count loads the page to learn its rows, unless they are known.
func (p *Page) Count() {
	if !p.count(false) {
		p.chunk.env.overdraft.Lock()
		defer p.chunk.env.overdraft.Unlock()
		p.count(true)
	}
}
