// Package mend decides when the source reloads its stale tables. It does no I/O and reads no clock.
// Package incremental carries out its decisions.
package mend

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/millrace-cdc/millrace/connect"
)

const (
	// The wait before a table's next mend doubles from the first interval up to the longest.
	firstInterval, longestInterval = time.Second, time.Hour
	// settleTime is how long after a mend a new gap still counts as connected with it.
	settleTime = time.Minute
	// maxOwnGaps is how many mends in a row may cause a gap of their own.
	maxOwnGaps = 2
)

// Outcome is how a mend has ended.
type Outcome uint8

// The outcomes.
const (
	// Reloaded has raised the table's floor.
	Reloaded Outcome = iota
	// Interrupted was stopped, has failed, or has met another gap.
	Interrupted
	// SkippedRecord could not deliver every record.
	SkippedRecord
)

// Table is a stale table.
type Table struct {
	Name connect.TableName
	Gaps connect.TableGaps
	// Rows is the server's estimate.
	Rows int64
	// Obstacle is the result of [Obstacle].
	Obstacle string
	// GapsRecur means that ordinary writes can make the table stale, as they do through a cascade.
	GapsRecur bool
	// Queued means that its mend has been queued and has not ended.
	Queued bool
}

// Plan is what to do now.
type Plan struct {
	// Next is the table to queue ahead of all other mends, or nil.
	Next *Table
	// Refusals holds the reasons to record. An empty one withdraws a refusal.
	Refusals map[connect.TableName]string
	// Delayed holds, for each table that waits out an interval, when that ends.
	Delayed map[connect.TableName]time.Time
}

// Planner remembers how each table's last mend went. The zero value is ready for use.
type Planner struct {
	last map[connect.TableName]*attempt
}

// attempt is a table's last mend.
type attempt struct {
	ended   time.Time
	outcome Outcome
	// interval is the wait after this mend once hasInterval is set, and until then that after the mend before.
	interval    time.Duration
	hasInterval bool
	// ownGaps counts the mends in a row that have caused a gap, and hasOwnGap says whether this one is among them.
	ownGaps   int
	hasOwnGap bool
}

// Ended records the end of a table's mend.
func (p *Planner) Ended(now time.Time, table connect.TableName, outcome Outcome) {
	if p.last == nil {
		p.last = map[connect.TableName]*attempt{}
	}
	next := &attempt{ended: now, outcome: outcome}
	if previous := p.last[table]; previous != nil {
		next.interval = previous.interval
		if previous.hasOwnGap || previous.outcome == Interrupted {
			next.ownGaps = previous.ownGaps
		}
	}
	p.last[table] = next
}

// Plan decides about all stale tables.
func (p *Planner) Plan(now time.Time, stale []Table) Plan {
	maps.DeleteFunc(p.last, func(_ connect.TableName, a *attempt) bool { return now.Sub(a.ended) > 3*longestInterval })
	plan := Plan{Refusals: map[connect.TableName]string{}, Delayed: map[connect.TableName]time.Time{}}
	var candidates []Table
	for _, t := range stale {
		if t.Queued {
			candidates = append(candidates, t)
			continue
		}
		var due time.Time
		refusal := standingRefusal(t)
		if last := p.last[t.Name]; last != nil {
			last.observe(now, t)
			due = last.ended.Add(last.interval)
			if last.ownGaps >= maxOwnGaps {
				refusal = ownGapRefusal(t)
				delete(p.last, t.Name) // The journal keeps the refusal. Once that is cleared, the count begins anew.
			}
		}
		switch {
		case refusal != t.Gaps.MendRefused:
			plan.Refusals[t.Name] = refusal
		case refusal != "", !t.Gaps.MendRequested:
		case now.Before(due):
			plan.Delayed[t.Name] = due
		default:
			candidates = append(candidates, t)
		}
	}
	if len(candidates) > 0 {
		if smallest := slices.MinFunc(candidates, compareUrgency); !smallest.Queued {
			plan.Next = &smallest
		}
	}
	return plan
}

// compareUrgency puts the smaller table first. Of two that are as large, one that is queued keeps its turn.
func compareUrgency(a, b Table) int {
	switch {
	case a.Rows != b.Rows:
		return cmp.Compare(a.Rows, b.Rows)
	case a.Queued == b.Queued:
		return cmp.Or(cmp.Compare(a.Name.Database, b.Name.Database), cmp.Compare(a.Name.Table, b.Name.Table))
	case a.Queued:
		return -1
	}
	return 1
}

// observe takes in that the table is stale after this mend.
func (a *attempt) observe(now time.Time, t Table) {
	since := now.Sub(a.ended)
	// A floor covers the losses from before its reload, so any that is left was reported during or after it.
	hasLoss := slices.ContainsFunc(t.Gaps.Stale, func(g connect.Gap) bool { return g.Sink != "" })
	causedGap := a.outcome == SkippedRecord || a.outcome == Reloaded && hasLoss && since <= settleTime
	if causedGap && !a.hasOwnGap {
		a.hasOwnGap = true
		a.ownGaps++
	}
	if a.hasInterval {
		return
	}
	a.hasInterval = true
	willRepeat := t.GapsRecur || causedGap || a.outcome != Reloaded
	if willRepeat && since <= max(2*a.interval, settleTime) {
		a.interval = min(max(2*a.interval, firstInterval), longestInterval)
	} else {
		a.interval = 0
	}
}
