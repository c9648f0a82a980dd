package mirror

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/internal/warehouse"
	"github.com/millrace-cdc/millrace/internal/table"
)

// maxTraced is how many tables the trace names. The route has all.
const maxTraced = 3

var errNoTables = errors.New("no table of the sources reaches the sink as rows; have topics or topics.regex match their topics, " +
	"which are named PREFIX.DATABASE.TABLE, and give the sink the value.converter that the sources have")

// display shows the tables' troubles in the task's trace, its route of suspects and its metrics.
type display struct {
	outage   warehouse.Outage
	complete connect.Gauge
	shown    time.Time
	// isStale means that the model has changed since.
	isStale bool
	// completeUntil is by table. It is the one field that other goroutines read.
	completeUntil *atomic.Pointer[map[string]time.Time]
}

func newDisplay(env *connect.TaskEnv) display {
	return display{
		completeUntil: new(atomic.Pointer[map[string]time.Time]),
		outage:        warehouse.Outage{Env: env, What: "some tables to become writable"},
		complete: env.Metrics.Gauge("millrace_iceberg_mirror_complete_until_seconds",
			"A time in MySQL before which all of the task's tables have every change. It is 0 while a table has no such time."),
	}
}

func (d *display) show(sources *sourceTables, tables map[string]*mirrored, now time.Time) {
	if !d.isStale && now.Sub(d.shown) < time.Second {
		return
	}
	d.isStale, d.shown = false, now
	var suspects []warehouse.Suspect
	failures := sources.model.Unplaced()
	if len(failures) == 0 && sources.model.LandsNothing() {
		failures = append(failures, errNoTables)
	}
	complete := make(map[string]time.Time, len(tables))
	states := sources.model.Tables()
	for _, name := range slices.Sorted(maps.Keys(states)) {
		state, m := states[name], tables[name]
		err := sources.refusal(state)
		if err == nil && m != nil {
			err = m.trouble(now)
			complete[name] = m.completeUntil(now)
		}
		switch {
		case err != nil && !isGone(state):
			failures = append(failures, fmt.Errorf("%s: %w", name, err))
			suspects = appendSuspects(suspects, state, table.Blocked, "the sink cannot write it: "+err.Error())
		case m != nil && m.isPlanned() && len(state.Suspects) == 0:
			if cause := m.unsettled(now); cause != "" {
				suspects = appendSuspects(suspects, state, table.Landing, cause)
			}
		}
	}
	sources.model.Show(suspects)
	if len(failures) > maxTraced {
		failures = append(failures[:maxTraced], fmt.Errorf("and %d more, which the task's route suspect lists", len(failures)-maxTraced))
	}
	d.outage.Set(errors.Join(failures...), now)
	if len(complete) > 0 {
		earliest := slices.MinFunc(slices.Collect(maps.Values(complete)), time.Time.Compare)
		d.complete.Set(float64(max(earliest.Unix(), 0)))
	}
	d.completeUntil.Store(&complete)
}

// appendSuspects adds nothing for shards that make no table, since the model lists those.
func appendSuspects(suspects []warehouse.Suspect, state *warehouse.TableState, kind table.SuspicionKind, cause string) []warehouse.Suspect {
	if state.Table == nil {
		return suspects
	}
	for _, s := range state.Table.LiveShards() {
		suspects = append(suspects, warehouse.Suspect{Table: state.Name, Source: s.Source.Connector, SourceTable: s.ID.QualifiedName(), Kind: kind, Cause: cause})
	}
	return suspects
}

func (d *display) close() { d.outage.End() }
