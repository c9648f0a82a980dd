package console

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/millrace-cdc/millrace/cluster"
	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/consoleapi"
	"github.com/millrace-cdc/millrace/internal/runtime/state"
	"github.com/millrace-cdc/millrace/internal/taskreport"
)

var noon = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

func newSurvey() *survey {
	return &survey{now: noon, connectors: map[string]*facts{}, workers: []consoleapi.Worker{{ID: "w", State: consoleapi.WorkerAnswered}}}
}

// addRunning adds a connector with one task, which runs on the worker w and is one second behind.
func (s *survey) addRunning(name string, kind consoleapi.Kind, topics ...string) *facts {
	running := state.Status{State: state.Running, WorkerID: "w"}
	f := &facts{
		stored: state.Connector{Name: name, Config: connect.Props{}, Target: state.TargetStarted, Tasks: []connect.Props{{}}}, kind: kind,
		recorded: cluster.Recorded{Statuses: map[int]state.Status{state.ConnectorItself: running, 0: running}, Topics: topics},
		tasks: map[int]reportedTask{0: {"w", cluster.TaskFigures{
			State: state.Running, Rate: new(20.0), Summary: taskreport.Summary{At: noon, CountedSince: noon, Report: connect.Report{LagSeconds: new(1.0)}},
		}}},
		idle: connect.Report{LagSeconds: new(90.0)},
	}
	s.connectors[name] = f
	return f
}

func (f *facts) changeTask(change func(*cluster.TaskFigures)) {
	task := f.tasks[0]
	change(&task.figures)
	f.tasks[0] = task
}

func shown(f *consoleapi.Figure) string {
	if f == nil {
		return "?"
	}
	return fmt.Sprint(f.Value)
}

func TestHealthAndItsReason(t *testing.T) {
	type task = cluster.TaskFigures
	onTask := func(change func(*task)) func(*survey, *facts) {
		return func(_ *survey, f *facts) { f.changeTask(change) }
	}
	unreported := func(worker consoleapi.WorkerState, status state.Status) func(*survey, *facts) {
		return func(s *survey, f *facts) {
			clear(f.tasks)
			s.workers[0].State, f.recorded.Statuses[0] = worker, status
		}
	}
	notice := func(n connect.Notice) func(*survey, *facts) {
		return onTask(func(t *task) { t.Summary.Report.Notices = []connect.Notice{n} })
	}
	stopped := func(_ *survey, f *facts) {
		clear(f.tasks)
		f.stored.Target, f.stored.Tasks = state.TargetStopped, nil
	}
	failure := &taskreport.Error{Message: "purged", Remedies: []connect.Remedy{{Action: connect.ActionReload}, {Action: connect.ActionReset}}}
	running := state.Status{State: state.Running, WorkerID: "w"}
	gone := unreported(consoleapi.WorkerAnswered, state.Status{State: state.Running, WorkerID: "gone"})
	for _, c := range []struct {
		name string
		// want starts the health, the rate, the lag, the remedy and the reason.
		want   string
		change func(*survey, *facts)
	}{
		{"running", "ok 20 1", func(*survey, *facts) {}},
		{"failed", "failed 20 1 reset purged", onTask(func(t *task) { t.State, t.Summary.Failure = state.Failed, failure })},
		{"retrying", "failed 20 1 reset It keeps trying: purged", onTask(func(t *task) { t.State, t.Summary.Failure = state.Restarting, failure })},
		{"failed before an edit", "starting", onTask(func(t *task) { t.State, t.IsReplaced = state.Failed, true })},
		{"just resumed", "starting", onTask(func(t *task) { t.State = state.Paused })},
		{"slow to start", "warning 20 1 It has been starting", onTask(func(t *task) { t.State, t.Summary.CountedSince = "", noon.Add(-time.Hour) })},
		{"just created", "starting", func(_ *survey, f *facts) { *f = facts{stored: state.Connector{Target: state.TargetStarted}} }},
		{"paused", "paused", func(_ *survey, f *facts) { f.stored.Target = state.TargetPaused }},
		{"stopped", "stopped ? 90", stopped},
		{"stopped until its binlog expires", "warning ? 90 From 2026-03-01T13:00:00Z", func(s *survey, f *facts) {
			stopped(s, f)
			f.idle.LogExpires = noon.Add(time.Hour)
		}},
		{"far behind", "warning 20 700 It is more than", onTask(func(t *task) { t.Summary.Report.LagSeconds = new(700.0) })},
		{"in a long snapshot", "ok", onTask(func(t *task) {
			t.Summary.Report = connect.Report{LagSeconds: new(700.0), Snapshot: &connect.SnapshotProgress{}}
		})},
		{"a table set aside", "warning 20 1 aside", notice(connect.Notice{Message: "aside"})},
		{"a reload on its way", "ok 20 1 soon", notice(connect.Notice{Message: "soon", Passing: true})},
		{"skipped records", "ok 20 1 Task 0 has skipped", onTask(func(t *task) { t.Summary.Skipped = 3 })},
		{"missed records", "warning 20 1 acknowledge missed", func(_ *survey, f *facts) { f.recorded.Missed = "missed" }},
		{"a misspelt key", "warning 20 1 typo", func(_ *survey, f *facts) {
			f.recorded.Statuses[state.ConnectorItself] = state.Status{State: state.Running, WorkerID: "w", Trace: new("typo")}
		}},
		{"a failed connector", "failed 20 1 restart bad", func(_ *survey, f *facts) {
			f.recorded.Statuses[state.ConnectorItself] = state.Status{State: state.Failed, WorkerID: "w", Trace: new("bad")}
		}},
		{"one of two tasks unknown", "starting ? ?", func(_ *survey, f *facts) { f.stored.Tasks = []connect.Props{{}, {}} }},
		{"Kafka down", "unknown 20 1 Kafka", func(s *survey, _ *facts) { s.roster.KafkaDown = true }},
		{"on a frozen worker", "unknown ? 90 Its worker w does not", unreported(consoleapi.WorkerSilent, running)},
		{"on a Java worker", "ok ? ?", unreported(consoleapi.WorkerNoFigures, running)},
		{"failed on a Java worker", "failed ? 90 restart NPE", unreported(consoleapi.WorkerNoFigures, state.Status{State: state.Failed, WorkerID: "w", Trace: new("NPE")})},
		{"moving", "starting ? 90", gone},
		{"delayed", "failed ? 90 Its worker gone has left, and the cluster waits for it until 12:05:00 UTC", func(s *survey, f *facts) {
			gone(s, f)
			s.roster.DelayedUntil = noon.Add(5 * time.Minute)
		}},
	} {
		s := newSurvey()
		f := s.addRunning("c", consoleapi.KindSource)
		c.change(s, f)
		summary := s.summarize(f)
		got := fmt.Sprint(summary.Health, " ", shown(summary.Rate), " ", shown(summary.LagSeconds))
		for _, problem := range summary.Problems {
			if problem.Remedy != nil {
				got += " " + string(problem.Remedy.Action.Kind)
			}
			got += " " + problem.Text
		}
		if !strings.HasPrefix(got, c.want) {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestATableThatEveryTaskReportsCountsOnce(t *testing.T) {
	report := connect.Report{
		Tables:  connect.TableCounts{Total: 3, Suspect: 1},
		Notices: []connect.Notice{{Kind: connect.NoticeSuspect, Table: "shop.a"}, {Kind: connect.NoticeStalled}},
	}
	if counts := countTables([]connect.Report{report, report, {}}); counts.All != 3 || counts.Suspect != 1 || len(counts.Troubled) != 1 {
		t.Errorf("%+v", counts)
	}
}

func (s *survey) pipelines() []consoleapi.Pipeline {
	summaries := map[string]consoleapi.Summary{}
	for name, f := range s.connectors {
		summaries[name] = shortened(s.summarize(f))
	}
	return pipelinesOf(summaries, s.links())
}

func TestConnectorsAreGroupedIntoPipelinesWithTroubleFirst(t *testing.T) {
	s := newSurvey()
	for _, name := range []string{"east", "west", "crm", "new", "alone"} {
		s.addRunning(name, consoleapi.KindSource, name+".orders")
	}
	s.addRunning("lake", consoleapi.KindSink, "east.orders", "west.orders")
	s.addRunning("copy", consoleapi.KindSink).stored.Config["topics"] = "other, west.orders"
	s.addRunning("by-regex", consoleapi.KindSink).stored.Config["topics.regex"] = `crm\..*`
	s.addRunning("by-name", consoleapi.KindSink).stored.Config["Millrace.Mirror.Sources"] = "new,absent,lake"
	s.addRunning("bad-regex", consoleapi.KindSink).stored.Config["topics.regex"] = "("
	s.connectors["west"].changeTask(func(t *cluster.TaskFigures) { t.State = state.Failed })
	s.connectors["new"].recorded.Missed = "missed"
	s.connectors["crm"].stored.Target = state.TargetPaused
	got := ""
	for _, p := range s.pipelines() {
		got += fmt.Sprint(p.Name, " ", p.Health, ":")
		for _, c := range append(p.Sources, p.Sinks...) {
			got += " " + c.Name
		}
		got += "\n"
	}
	if want := "copy failed: west east copy lake\nby-name warning: new by-name\nalone ok: alone\nbad-regex ok: bad-regex\nby-regex paused: crm by-regex\n"; got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestAnOverviewOfManyFailuresStaysSmall(t *testing.T) {
	s := newSurvey()
	failure := &taskreport.Error{Message: strings.Repeat("long ", 800) + "\n" + strings.Repeat("at Java.main\n", 500)}
	for i := range 500 {
		s.addRunning(fmt.Sprint(i), consoleapi.KindSource).changeTask(func(t *cluster.TaskFigures) { t.State, t.Summary.Failure = state.Failed, failure })
	}
	if text, err := json.Marshal(s.pipelines()); err != nil || len(text) > 500<<10 {
		t.Errorf("it has %d bytes (%v)", len(text), err)
	}
}
