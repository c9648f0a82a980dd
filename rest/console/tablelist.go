package console

import (
	"cmp"
	"slices"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/consoleapi"
	"github.com/millrace-cdc/millrace/internal/runtime/sampling"
	"github.com/millrace-cdc/millrace/internal/taskreport"
)

var (
	stateOfNotice = map[connect.NoticeKind]consoleapi.TableState{
		connect.NoticeSetAside: consoleapi.TableSetAside, connect.NoticeStale: consoleapi.TableStale, connect.NoticeSuspect: consoleapi.TableSuspect,
	}
	worstTableFirst = []consoleapi.TableState{
		consoleapi.TableSetAside, consoleapi.TableSuspect, consoleapi.TableStale, consoleapi.TableLoading, consoleapi.TableQueued, consoleapi.TableOK,
	}
)

func compareTableStates(a, b consoleapi.TableState) int {
	return slices.Index(worstTableFirst, a) - slices.Index(worstTableFirst, b)
}

// ownedTable is a table with the connector that has reported it.
type ownedTable struct {
	owner  *facts
	report connect.TableReport
}

// isWhole reports whether every task has been reported. Otherwise a table's figures may lack a part.
func (f *facts) isWhole() bool { return len(f.tasks) > 0 && len(f.tasks) == len(f.stored.Tasks) }

// mergedTables returns the tables of all the reported tasks, and the rates that all their tasks know.
func (f *facts) mergedTables() (all taskreport.Tables, rates map[string]*float64) {
	var lists []taskreport.Tables
	rates = map[string]*float64{}
	for id := range f.stored.Tasks {
		task := f.tasks[id].figures
		lists = append(lists, task.Tables)
		for _, table := range task.Tables.Tables {
			rate, isKnown := task.TableRates[table.Name]
			switch others, isShared := rates[table.Name]; {
			case !isKnown || !f.isWhole():
				rates[table.Name] = nil
			case !isShared:
				rates[table.Name] = &rate
			case others != nil:
				*others += rate
			}
		}
	}
	return taskreport.Merge(lists...), rates
}

// tablesOf lists a connector's tables with trouble first. related are the sinks of a source, or the sources of a sink.
func (s *survey) tablesOf(f *facts, related []string) []consoleapi.Table {
	byTopic, isAllKnown := map[string][]ownedTable{}, f.isWhole()
	for _, name := range related {
		other := s.connectors[name]
		isAllKnown = isAllKnown && other.isWhole()
		list, _ := other.mergedTables()
		for _, table := range list.Tables {
			for _, topic := range table.Topics {
				byTopic[topic] = append(byTopic[topic], ownedTable{other, table})
			}
		}
	}
	own, rates := f.mergedTables()
	if len(f.tasks) == 0 {
		own = f.idleTables
	}
	tables := make([]consoleapi.Table, len(own.Tables))
	for i, report := range own.Tables {
		table := stateOfTable(report, own.At)
		table.Rate = figure(rates[report.Name], own.At)
		var counterparts []ownedTable
		for _, topic := range report.Topics {
			counterparts = append(counterparts, byTopic[topic]...)
		}
		var complete []time.Time
		for _, other := range counterparts {
			if f.kind == consoleapi.KindSource {
				complete = append(complete, completeUntil(ownedTable{f, report}, other.report))
			} else {
				complete = append(complete, completeUntil(other, report))
			}
		}
		if f.kind == consoleapi.KindSource {
			table.LagSeconds = secondsSince(report.CompleteUntil, own.At)
		} else {
			table.Origins = originsOf(report, counterparts)
		}
		if f.kind == consoleapi.KindSink && f.isWhole() && !report.CompleteUntil.IsZero() {
			table.FreshnessSeconds = secondsSince(report.CompleteUntil, own.At)
		} else if isAllKnown && len(complete) > 0 {
			table.FreshnessSeconds = secondsSince(slices.MinFunc(complete, time.Time.Compare), own.At)
		}
		tables[i] = table
	}
	slices.SortFunc(tables, func(a, b consoleapi.Table) int {
		return cmp.Or(compareTableStates(a.State, b.State), cmp.Compare(a.Name, b.Name))
	})
	return tables
}

func stateOfTable(report connect.TableReport, at time.Time) consoleapi.Table {
	table := consoleapi.Table{Name: report.Name, State: consoleapi.TableOK}
	if progress := report.Snapshot; progress != nil && progress.State != connect.SnapshotDone {
		table.State = consoleapi.TableQueued
		if progress.State != connect.SnapshotWaiting {
			table.State, table.Snapshot = consoleapi.TableLoading, snapshotOf(progress, at)
		}
	}
	for _, notice := range report.Notices {
		noticed := cmp.Or(stateOfNotice[notice.Kind], table.State)
		if table.Problem == nil || compareTableStates(noticed, table.State) < 0 {
			table.State, table.Problem = noticed, new(problemOf(notice))
		}
	}
	return table
}

// completeUntil returns the time on the source's server before which a sink has landed every change of a table, or zero.
func completeUntil(source ownedTable, sink connect.TableReport) time.Time {
	if !sink.CompleteUntil.IsZero() {
		return sink.CompleteUntil
	}
	// The sink has landed what Kafka had at LandedUntil, and Kafka was then behind the server by the source's lag.
	slot := sampling.SlotOf(sink.LandedUntil)
	lag := cmp.Or(source.owner.history.At(slot).Lag(), source.owner.history.At(slot-1).Lag())
	if lag == nil {
		present := source.owner.overTasks(sum, lagOf)
		if present == nil || present.At.Sub(sink.LandedUntil) > 2*sampling.Step {
			return time.Time{}
		}
		lag = &present.Value
	}
	landed := sink.LandedUntil.Add(-time.Duration(*lag * float64(time.Second)))
	return slices.MinFunc([]time.Time{landed, source.report.CompleteUntil}, time.Time.Compare)
}

func secondsSince(t, now time.Time) *consoleapi.Figure {
	if t.IsZero() {
		return nil
	}
	return figure(new(max(0, now.Sub(t).Seconds())), now)
}

func originsOf(sink connect.TableReport, sources []ownedTable) (origins []consoleapi.Origin) {
	for _, shard := range sink.Shards {
		origins = append(origins, consoleapi.Origin{Connector: shard.Source, Table: shard.Table})
	}
	if len(origins) > 0 {
		return origins
	}
	for _, source := range sources {
		origins = append(origins, consoleapi.Origin{Connector: source.owner.stored.Name, Table: source.report.Name})
	}
	return origins
}
