package incremental

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/capture"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/mend"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/report"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/stream"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

// journalInterval is how often the mender looks for the requests of sinks.
const journalInterval = time.Second

// mender is the goroutine that follows the journal of gaps. It shows the stale tables, and queues the mends that sinks request.
type mender struct {
	source capture.Source
	shown  *report.StaleTables
	// captured lists the tables as of a value of [connect.Gaps.Definitions], for a gap that concerns them all.
	captured    []tabledef.TableID
	definitions int64
	// rows holds the estimates for the tables whose mends are requested.
	rows map[connect.TableName]int64
	// settled is the last state of the journal that requested no mend. While it stays, there is nothing new to show.
	settled *connect.Gaps
}

func idOf(name connect.TableName) tabledef.TableID {
	return tabledef.TableID{Database: name.Database, Name: name.Table}
}

func (m *mender) run(ctx context.Context, shared guardedState, mendEnded <-chan struct{}) error {
	tick := time.Tick(journalInterval)
	for {
		// Capture does not depend on the mender, so it goes on after most of the mender's errors.
		switch err := m.step(ctx, shared); {
		case ctx.Err() != nil:
			return nil //nolint:nilerr // Stopping closes the connections, and their errors are no failure.
		case isFatal(err):
			return err
		case err != nil:
			m.source.Report.Warn(report.DelayedMend, "", "cannot look after the stale tables, and trying again", "cause", err.Error())
		}
		select {
		case <-ctx.Done():
			return nil
		case <-tick:
			if err := m.source.Gaps.Read(ctx); err != nil && ctx.Err() == nil {
				m.source.Report.Warn(report.DelayedMend, "", "cannot read the requests for mends, and trying again", "cause", err.Error())
			}
		case <-mendEnded:
		}
	}
}

func (m *mender) step(ctx context.Context, shared guardedState) error {
	known := m.source.Gaps.Known()
	if known == m.settled {
		return nil
	}
	if len(known.Others.Stale) > 0 && (m.captured == nil || known.Definitions != m.definitions) {
		err := shared.atAnyBoundary(ctx, func(_ *stream.Boundary, st *state) error {
			m.captured, m.definitions = st.schema.CapturedTables(), known.Definitions
			return nil
		})
		if err != nil {
			return err
		}
	}
	stale := m.staleTables(known)
	if !slices.ContainsFunc(stale, func(t mend.Table) bool { return t.Gaps.MendRequested }) {
		m.rows, m.settled = nil, known
		m.show(stale, mend.Plan{})
		return nil
	}
	if err := m.estimateRows(ctx, stale); err != nil {
		m.show(stale, mend.Plan{})
		return err
	}
	return shared.atAnyBoundary(ctx, func(b *stream.Boundary, st *state) error { return m.plan(ctx, b, st) })
}

// staleTables returns the stale tables that are captured, in the order of their names.
func (m *mender) staleTables(known *connect.Gaps) (stale []mend.Table) {
	for name, gaps := range known.ByTable {
		if len(gaps.Stale) > 0 && m.source.Config.Filter.Captures(idOf(name)) {
			stale = append(stale, mend.Table{Name: name, Gaps: gaps})
		}
	}
	for _, id := range m.captured {
		name := m.source.GapName(id)
		if _, isNamed := known.ByTable[name]; !isNamed && len(known.Others.Stale) > 0 {
			stale = append(stale, mend.Table{Name: name, Gaps: known.Others})
		}
	}
	slices.SortFunc(stale, func(a, b mend.Table) int {
		return cmp.Or(strings.Compare(a.Name.Database, b.Name.Database), strings.Compare(a.Name.Table, b.Name.Table))
	})
	return stale
}

// estimateRows asks the server once for each request.
func (m *mender) estimateRows(ctx context.Context, stale []mend.Table) error {
	session := session{source: m.source}
	defer session.close()
	rows := map[connect.TableName]int64{}
	for _, t := range stale {
		if !t.Gaps.MendRequested {
			continue
		}
		estimate, isKnown := m.rows[t.Name]
		if !isKnown {
			err := session.dial(ctx, 1)
			if err == nil {
				estimate, err = session.conns[0].EstimateRows(idOf(t.Name))
			}
			if err != nil {
				return err
			}
		}
		rows[t.Name] = estimate
	}
	m.rows = rows
	return nil
}

// plan reads the journal's state again, since a mend may have ended while the mender waited for the lock.
func (m *mender) plan(ctx context.Context, b *stream.Boundary, st *state) error {
	stale, queued := m.staleTables(m.source.Gaps.Known()), st.scheduler.queue.mends()
	for i := range stale {
		t, id := &stale[i], idOf(stale[i].Name)
		definition := st.schema.Definition(id)
		t.Rows, t.Queued = m.rows[t.Name], slices.Contains(queued, id)
		// A table without a key goes stale if it changes just as it is read.
		t.GapsRecur = definition != nil && (len(definition.Cascades) > 0 || len(definition.Key) == 0)
		if t.Gaps.MendRequested {
			t.Obstacle = mend.Obstacle(m.source.Config, id, definition, t.Gaps)
		}
	}
	if err := m.source.Config.Filter.Err(); err != nil {
		return fatal(err)
	}
	plan := st.scheduler.mends.Plan(time.Now(), stale)
	m.show(stale, plan)
	if err := refuseMends(ctx, m.source, plan.Refusals); err != nil || plan.Next == nil {
		return err
	}
	m.source.Report.Log.Info("mending a stale table", "table", plan.Next.Name.String(), "cause", plan.Next.Gaps.Stale[0].Cause)
	err := st.scheduler.add(ctx, &request{ID: "mend-" + uuid.NewString(), Kind: kindMend, Tables: targetsOf([]tabledef.TableID{idOf(plan.Next.Name)})})
	if err != nil {
		return err
	}
	return fatal(b.Flush(ctx))
}

// refuseMends records each reason once, for all the tables that have it.
func refuseMends(ctx context.Context, source capture.Source, reasons map[connect.TableName]string) error {
	byReason := map[string][]connect.TableName{}
	for table, reason := range reasons {
		byReason[reason] = append(byReason[reason], table)
		if reason != "" {
			source.Report.Log.Warn("not mending a stale table", "table", table.String(), "reason", reason)
		}
	}
	for reason, tables := range byReason {
		if err := source.Gaps.RefuseMend(ctx, reason, tables...); err != nil {
			return fatal(err)
		}
	}
	return nil
}

func (m *mender) show(stale []mend.Table, plan mend.Plan) {
	shown := make([]report.StaleTable, len(stale))
	for i, t := range stale {
		s := &shown[i]
		*s = report.StaleTable{Table: t.Name.String(), Since: t.Gaps.Stale[0].Recorded, Refusal: t.Gaps.MendRefused, NotBefore: plan.Delayed[t.Name]}
		if refusal, changes := plan.Refusals[t.Name]; changes {
			s.Refusal = refusal
		}
		for _, gap := range t.Gaps.Stale {
			s.Causes = append(s.Causes, gap.Cause)
		}
		switch {
		case s.Refusal != "":
			s.Mend = report.MendRefused
		case t.Queued && m.source.Report.IsScanning(s.Table):
			s.Mend = report.MendRunning
		case t.Gaps.MendRequested:
			s.Mend = report.MendWaiting
		default:
			s.Mend = report.MendNotRequested
		}
	}
	m.shown.Set(shown)
}
