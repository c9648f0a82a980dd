package connect

import "sync/atomic"

// Budget accounts for the bytes that tasks hold in buffers. It never blocks,
// since a task that waits for memory cannot release its own. A task that finds
// the budget exceeded flushes what it holds before it takes more.
type Budget struct {
	limit int64
	used  atomic.Int64
}

// NewBudget returns a budget of limit bytes.
func NewBudget(limit int64) *Budget { return &Budget{limit: limit} }

// Take counts n more bytes as held.
func (b *Budget) Take(n int64) { b.used.Add(n) }

// Release gives back n bytes.
func (b *Budget) Release(n int64) { b.used.Add(-n) }

// Exceeded reports whether more than the limit is held.
func (b *Budget) Exceeded() bool { return b.Used() > b.limit }

// Used returns the bytes held.
func (b *Budget) Used() int64 { return b.used.Load() }

// Limit returns the size of the budget in bytes.
func (b *Budget) Limit() int64 { return b.limit }
