package console

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/millrace-cdc/millrace/cluster"
	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/consoleapi"
	"github.com/millrace-cdc/millrace/internal/runtime/sampling"
	"github.com/millrace-cdc/millrace/internal/runtime/spec"
	"github.com/millrace-cdc/millrace/internal/runtime/state"
)

const maxTroubledTables = 5

var shownTarget = map[state.Target]consoleapi.Target{
	state.TargetStarted: consoleapi.TargetRunning, state.TargetPaused: consoleapi.TargetPaused, state.TargetStopped: consoleapi.TargetStopped,
}

// summarize returns a connector's summary, with all its problems.
func (s *survey) summarize(f *facts) consoleapi.Summary {
	summary := consoleapi.Summary{
		Name: f.stored.Name, Kind: f.kind, Class: f.stored.Config.Get(spec.ClassKey), Version: f.stored.Version(),
		Target: shownTarget[f.stored.Target], Tasks: len(f.stored.Tasks),
		Rate: f.overTasks(sum, rateOf), LagSeconds: f.overTasks(math.Max, lagOf), LagRecords: f.overTasks(sum, lagRecordsOf),
	}
	summary.Health, summary.Problems = s.judge(f)
	for id := range f.stored.Tasks {
		summary.Address = cmp.Or(summary.Address, f.tasks[id].figures.Summary.Address)
		if s.judgeTask(f, id).Health == consoleapi.HealthOK {
			summary.TasksRunning++
		}
	}
	reports := s.reportsOf(f)
	if len(f.tasks) == 0 && len(reports) > 0 {
		summary.LagSeconds = figure(reports[0].LagSeconds, s.now)
	}
	for _, report := range reports {
		summary.Snapshot = cmp.Or(summary.Snapshot, snapshotOf(report.Snapshot, s.now))
	}
	summary.Tables = countTables(reports)
	if _, rates := s.plot(f, cluster.RecentSteps, sampling.Point.Rate); slices.ContainsFunc(rates, func(r *float64) bool { return r != nil }) {
		summary.RecentRates = rates
	}
	return summary
}

func sum(a, b float64) float64 { return a + b }

func rateOf(task cluster.TaskFigures) *float64 { return task.Rate }
func lagOf(task cluster.TaskFigures) *float64  { return task.Summary.Report.LagSeconds }

func lagRecordsOf(task cluster.TaskFigures) *float64 {
	if task.Summary.LagRecords == nil {
		return nil
	}
	return new(float64(*task.Summary.LagRecords))
}

// overTasks combines a figure of all the connector's tasks. It is unknown if any task's is.
func (f *facts) overTasks(combine func(a, b float64) float64, of func(cluster.TaskFigures) *float64) *consoleapi.Figure {
	var total *float64
	var at time.Time
	for id := range f.stored.Tasks {
		task := f.tasks[id].figures
		value := of(task)
		switch {
		case value == nil:
			return nil
		case total == nil:
			total, at = value, task.Summary.At
		default:
			total = new(combine(*total, *value))
		}
	}
	return figure(total, at)
}

func figure(value *float64, at time.Time) *consoleapi.Figure {
	if value == nil {
		return nil
	}
	return &consoleapi.Figure{Value: math.Round(*value*100) / 100, At: at.Truncate(time.Millisecond)}
}

// plot returns the last points of a connector's history, and the time of the first.
func (s *survey) plot(f *facts, steps int, of func(sampling.Point) *float64) (start time.Time, values []*float64) {
	// The workers need a moment to take a sample, and their clocks may differ a little.
	last := sampling.SlotOf(s.now.Add(-time.Second).Truncate(sampling.Step))
	first := last + 1 - int64(steps)
	for slot := first; slot <= last; slot++ {
		values = append(values, of(f.history.At(slot)))
	}
	return sampling.TimeOf(first), values
}

func snapshotOf(progress *connect.SnapshotProgress, at time.Time) *consoleapi.Snapshot {
	if progress == nil || progress.State == connect.SnapshotDone {
		return nil
	}
	return &consoleapi.Snapshot{
		Paused: progress.State != connect.SnapshotRunning, TablesDone: progress.TablesDone, Tables: progress.Tables,
		RowsDone: progress.Rows, Rows: progress.EstimatedRows, SecondsLeft: progress.SecondsLeft, At: at,
	}
}

// countTables adds nothing up, since a task that counts tables counts all those of its connector.
func countTables(reports []connect.Report) *consoleapi.TableCounts {
	counts := consoleapi.TableCounts{Troubled: []consoleapi.Table{}}
	for _, report := range reports {
		counts.All = max(counts.All, report.Tables.Total)
		counts.SetAside = max(counts.SetAside, report.Tables.SetAside)
		counts.Suspect = max(counts.Suspect, report.Tables.Stale+report.Tables.Suspect)
		for _, notice := range report.Notices {
			isListed := slices.ContainsFunc(counts.Troubled, func(t consoleapi.Table) bool { return t.Name == notice.Table })
			if tableState := stateOfNotice[notice.Kind]; tableState != "" && notice.Table != "" && !isListed && len(counts.Troubled) < maxTroubledTables {
				counts.Troubled = append(counts.Troubled, consoleapi.Table{Name: notice.Table, State: tableState, Problem: new(problemOf(notice))})
			}
		}
	}
	if counts.All+counts.SetAside+counts.Suspect == 0 {
		return nil
	}
	return &counts
}
