package topk

import (
	"sync"

	"github.com/chevron/chevron/internal/base/errs"
	"github.com/chevron/chevron/internal/exec/budget"
)

// Memory is what one sort may hold. It is safe for concurrent use.
type Memory struct {
	limit  int64
	shared *budget.Account // or nil

	mu             sync.Mutex
	used, borrowed int64
}

// NewMemory returns memory up to a limit. With a budget that others share, that must be able to spare it too.
func NewMemory(limit int64, shared *budget.Budget) *Memory {
	m := &Memory{limit: limit}
	if shared != nil {
		m.shared = shared.Open(limit)
	}
	return m
}

// negligible is what a sort may hold however busy a shared budget is, so that a small one never fails.
const negligible = 1 << 20

func (m *Memory) add(bytes int64) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.used += bytes; m.used > m.limit {
		return errs.Limit("sorting needs more than %d bytes (MemoryLimit, --memory-limit): ask for fewer rows or columns", m.limit)
	}
	if m.shared == nil || m.used <= m.borrowed {
		return nil
	}
	if !m.shared.Borrow(m.used-m.borrowed, m.used <= negligible) {
		return errs.Limit("sorting needs %d bytes or more, which the memory that queries share cannot spare now", m.used)
	}
	m.borrowed = m.used
	return nil
}

// Close gives back what was drawn from a shared budget.
func (m *Memory) Close() {
	if m.borrowed > 0 {
		m.shared.Repay(m.borrowed)
	}
	m.borrowed = 0
}
