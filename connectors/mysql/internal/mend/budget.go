package mend

import (
	"sync"
	"time"
)

const (
	// Mends take one part in timeShare of a server's time.
	timeShare = 20
	// allowance is how much work may be done at once after a quiet time, so that a small table need not wait.
	allowance = 3 * time.Second
)

// Budget limits the time for which mends query one server. It is safe for concurrent use.
type Budget struct {
	mu sync.Mutex
	// earnedAt is when enough time will have passed to make up for all the work so far.
	earnedAt time.Time
}

// budgets holds the *Budget of each server. It belongs to the process, so that a task's restart gives no new allowance.
var budgets sync.Map

// BudgetOf returns the budget that all of this worker's connectors share for a server.
func BudgetOf(server string) *Budget {
	budget, _ := budgets.LoadOrStore(server, new(Budget))
	return budget.(*Budget)
}

// Spend records work from one time until another.
func (b *Budget) Spend(from, until time.Time) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.earnedAt.Before(from) {
		b.earnedAt = from
	}
	b.earnedAt = b.earnedAt.Add(timeShare * until.Sub(from))
}

// Wait returns how long it is until the next query may begin.
func (b *Budget) Wait(now time.Time) time.Duration {
	b.mu.Lock()
	defer b.mu.Unlock()
	return max(b.earnedAt.Add(-timeShare*allowance).Sub(now), 0)
}
