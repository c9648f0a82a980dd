package mend

import (
	"testing"
	"time"

	"pgregory.net/rapid"
)

// TestBudgetBoundsTheWork lets mends work whenever they may, with quiet times in between, and checks every span of time.
func TestBudgetBoundsTheWork(t *testing.T) {
	const longestQuery = 500 * time.Millisecond
	rapid.Check(t, func(t *rapid.T) {
		var b Budget
		var starts []time.Time
		var work []time.Duration
		now := start
		for range 100 {
			if rapid.IntRange(0, 50).Draw(t, "quiet") == 50 {
				now = now.Add(time.Hour)
			}
			now = now.Add(b.Wait(now))
			query := longestQuery / time.Duration(rapid.IntRange(1, 5).Draw(t, "query"))
			starts, work = append(starts, now), append(work, 0)
			b.Spend(now, now.Add(query))
			now = now.Add(query)
			for i, since := range starts {
				work[i] += query
				if span := now.Sub(since); work[i] > span/timeShare+allowance+longestQuery {
					t.Fatalf("%v of work in %v", work[i], span)
				}
			}
		}
	})
}

func TestConnectorsOfAServerShareItsAllowance(t *testing.T) {
	t.Cleanup(budgets.Clear)
	BudgetOf("east").Spend(start, start.Add(allowance))
	now := start.Add(allowance)
	if wait := BudgetOf("east").Wait(now); wait != 0 {
		t.Errorf("work within the allowance leaves a wait of %v", wait)
	}
	BudgetOf("east").Spend(now, now.Add(time.Second))
	if east, west := BudgetOf("east").Wait(now), BudgetOf("west").Wait(now); east != 17*time.Second || west != 0 {
		t.Errorf("the waits are %v and %v", east, west)
	}
}
