package mend

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/millrace-cdc/millrace/connect"
)

var start = time.Unix(1e9, 0)

func requested(name string, rows int64) Table {
	return Table{
		Name: connect.TableName{Database: "shop", Table: name}, Rows: rows,
		Gaps: connect.TableGaps{Stale: []connect.Gap{{Cause: "the cause"}}, MendRequested: true},
	}
}

func with(t Table, change func(*Table)) Table {
	change(&t)
	return t
}

func TestWhichTableIsNext(t *testing.T) {
	queued := func(t *Table) { t.Queued = true }
	for want, stale := range map[string][]Table{
		"smallest":   {requested("large", 9), requested("smallest", 1)},
		"overtakes":  {with(requested("large", 9), queued), requested("overtakes", 1)},
		"":           {requested("a", 5), with(requested("b", 5), queued), requested("c", 9)},
		"is_wanted":  {with(requested("a", 1), func(t *Table) { t.Gaps.MendRequested = false }), requested("is_wanted", 9)},
		"is_allowed": {with(requested("a", 1), func(t *Table) { t.Gaps.MendRefused = "no" }), requested("is_allowed", 9)},
	} {
		got := ""
		if next := new(Planner).Plan(start, stale).Next; next != nil {
			got = next.Name.Table
		}
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

// intervals returns the wait after each of some mends, if the table is stale again after a pause.
func intervals(table Table, outcome Outcome, pauses ...time.Duration) (waits []time.Duration) {
	var p Planner
	now := start
	for _, pause := range pauses {
		p.Ended(now, table.Name, outcome)
		ended := now
		now = now.Add(pause)
		if due, isDelayed := p.Plan(now, []Table{table}).Delayed[table.Name]; isDelayed {
			now = due
		}
		if p.Plan(now, []Table{table}).Next == nil {
			return nil
		}
		waits = append(waits, now.Sub(ended)-pause)
	}
	return waits
}

func TestIntervals(t *testing.T) {
	const s = time.Second
	plain := requested("items", 1)
	cascade := with(plain, func(t *Table) { t.GapsRecur = true })
	for name, c := range map[string]struct{ got, want []time.Duration }{
		"separate gaps":          {intervals(plain, Reloaded, 0, 0, 0), []time.Duration{0, 0, 0}},
		"failures":               {intervals(plain, Interrupted, 0, 0, 0), []time.Duration{s, 2 * s, 4 * s}},
		"cascade that calms":     {intervals(cascade, Reloaded, 0, 0, 0, time.Hour, 0), []time.Duration{s, 2 * s, 4 * s, 0, s}},
		"cascade without an end": {intervals(cascade, Reloaded, make([]time.Duration, 20)...)[18:], []time.Duration{time.Hour, time.Hour}},
	} {
		if !slices.Equal(c.got, c.want) {
			t.Errorf("%s: got %v, want %v", name, c.got, c.want)
		}
	}
}

func TestMendsThatCauseTheirOwnGap(t *testing.T) {
	type mend struct {
		outcome Outcome
		// lossAfter is how long after its end a loss is reported, or 0 if the next gap is no loss.
		lossAfter time.Duration
	}
	skip, loss, lateLoss, clean := mend{SkippedRecord, 0}, mend{Reloaded, time.Second}, mend{Reloaded, time.Hour}, mend{Reloaded, 0}
	failure := mend{Interrupted, time.Second}
	for name, c := range map[string]struct {
		mends   []mend
		refused bool
	}{
		"two skips":              {[]mend{skip, skip}, true},
		"two losses":             {[]mend{loss, loss}, true},
		"a failure in between":   {[]mend{skip, failure, loss}, true},
		"a good mend in between": {[]mend{skip, clean, skip}, false},
		"losses much later":      {[]mend{lateLoss, lateLoss}, false},
		"a loss that is not new": {[]mend{failure, failure}, false},
	} {
		var p Planner
		var refusal string
		now := start
		for _, m := range c.mends {
			table := requested("items", 1)
			if m.lossAfter > 0 {
				table.Gaps.Stale[0].Sink = "lake"
			}
			p.Ended(now, table.Name, m.outcome)
			now = now.Add(m.lossAfter)
			for range 3 { // One gap counts once, however often it is seen.
				refusal += p.Plan(now, []Table{table}).Refusals[table.Name]
			}
		}
		if strings.Contains(refusal, "the cause") != c.refused {
			t.Errorf("%s: the refusal is %q", name, refusal)
		}
	}
}

func TestOnlyARefusalBySettingsIsWithdrawn(t *testing.T) {
	for recorded, isWithdrawn := range map[string]bool{bySettings + "a setting": true, UnchunkedRefusal(1e9): false} {
		table := with(requested("items", 1), func(t *Table) { t.Gaps.MendRefused = recorded })
		plan := new(Planner).Plan(start, []Table{table})
		if refusal, changes := plan.Refusals[table.Name]; changes != isWithdrawn || refusal != "" || plan.Next != nil {
			t.Errorf("%q gives %+v", recorded, plan)
		}
	}
}
