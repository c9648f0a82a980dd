package console

import (
	"fmt"
	"reflect"
	"testing"
	"time"

	"github.com/millrace-cdc/millrace/cluster"
	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/consoleapi"
	"github.com/millrace-cdc/millrace/internal/runtime/sampling"
	"github.com/millrace-cdc/millrace/internal/runtime/state"
	"github.com/millrace-cdc/millrace/internal/taskreport"
)

func TestFreshnessAddsTheSourcesLagToTheSinks(t *testing.T) {
	ago := func(seconds int) time.Time { return noon.Add(-time.Duration(seconds) * time.Second) }
	s := newSurvey()
	source, sink := s.addRunning("source", consoleapi.KindSource), s.addRunning("sink", consoleapi.KindSink)
	source.history = sampling.Joined{{First: sampling.SlotOf(ago(60)), Points: []sampling.Point{{LagMax: 30, Lags: 1, Tasks: 1}}}}
	var sources, sinks []connect.TableReport
	add := func(name string, read, landed, complete time.Time) {
		sources = append(sources, connect.TableReport{Name: name, Topics: []string{name}, CompleteUntil: read})
		sinks = append(sinks, connect.TableReport{Name: name, Topics: []string{name}, LandedUntil: landed, CompleteUntil: complete})
	}
	add("aside", ago(500), noon, time.Time{})
	add("current", ago(1), ago(2), time.Time{})
	add("lag of its time", ago(1), ago(60), time.Time{})
	add("lag unknown", ago(1), ago(600), time.Time{})
	add("mirrored", ago(1), time.Time{}, ago(7))
	add("not landed", ago(1), time.Time{}, time.Time{})
	add("not read", time.Time{}, noon, time.Time{})
	source.changeTask(func(t *cluster.TaskFigures) { t.Tables = taskreport.Tables{At: noon, Tables: sources} })
	sink.changeTask(func(t *cluster.TaskFigures) {
		t.Tables, t.TableRates = taskreport.Tables{At: noon, Tables: sinks}, map[string]float64{"aside": 5}
	})
	freshness := func(f *facts, related string) (text string) {
		for _, table := range s.tablesOf(f, []string{related}) {
			text += shown(table.FreshnessSeconds) + " "
		}
		return text
	}
	if ofSource, ofSink := freshness(source, "sink"), freshness(sink, "source"); ofSource != "500 3 90 ? 7 ? ? " || ofSink != ofSource {
		t.Errorf("the source's tables have %s, and the sink's %s", ofSource, ofSink)
	}
	if first := s.tablesOf(sink, []string{"source"})[0]; shown(first.Rate) != "5" || fmt.Sprint(first.Origins) != "[{source aside}]" {
		t.Errorf("the sink's table is %+v", first)
	}

	sink.stored.Tasks = append(sink.stored.Tasks, nil) // No worker reports this task, which may be the slowest.
	if ofSource, ofSink := freshness(source, "sink"), freshness(sink, "source"); ofSource != "? ? ? ? ? ? ? " || ofSink != ofSource {
		t.Errorf("without a task, the source's tables have %s, and the sink's %s", ofSource, ofSink)
	}
}

func TestAStoppedConnectorListsItsTablesInTrouble(t *testing.T) {
	s := newSurvey()
	f := s.addRunning("c", consoleapi.KindSource)
	f.stored.Target, f.stored.Tasks, f.tasks = state.TargetStopped, nil, nil
	f.idle = connect.Report{Tables: connect.TableCounts{SetAside: 1}, Notices: []connect.Notice{{Kind: connect.NoticeSetAside, Table: "shop.b", Message: "aside"}}}
	stale := connect.TableReport{Name: "shop.a", Notices: []connect.Notice{{Kind: connect.NoticeStale, Table: "shop.a", Message: "stale"}}}
	for _, worker := range []string{"w", "other"} {
		f.add(worker, &cluster.Figures{Doubts: taskreport.Tables{Tables: []connect.TableReport{stale}}})
	}
	f.joinIdle()
	summary := s.summarize(f)
	got := fmt.Sprint(summary.Health, " ", summary.Tables.SetAside, " ", summary.Tables.Suspect)
	for _, table := range s.tablesOf(f, nil) {
		got += fmt.Sprint(", ", table.Name, " ", table.State, " ", shown(table.Rate), " ", shown(table.LagSeconds))
	}
	if got != "warning 1 1, shop.b set_aside ? ?, shop.a stale ? ?" {
		t.Error(got)
	}
}

func TestMissedRecordsOfferAReloadOfTheirTables(t *testing.T) {
	s := newSurvey()
	sink := s.addRunning("sink", consoleapi.KindSink)
	sink.recorded.MissedTopics, sink.stored.Config["millrace.sources"] = []string{"orders"}, "named"
	for source, topics := range map[string][]string{"east": {"orders", "users", "orders"}, "named": {"orders"}, "whole": {"users"}} {
		s.addRunning(source, consoleapi.KindSource).changeTask(func(t *cluster.TaskFigures) {
			for i, topic := range topics {
				t.Tables.Tables = append(t.Tables.Tables, connect.TableReport{Name: fmt.Sprint("shop.t", i), Topics: []string{topic}})
			}
		})
	}
	problems := s.reloadsForMissed(sink, []string{"east", "named", "whole"})
	want := consoleapi.Action{Kind: consoleapi.ActionReload, Connector: "east", Tables: []string{"shop.t0", "shop.t2"}}
	if len(problems) != 1 || !reflect.DeepEqual(problems[0].Remedy.Action, want) {
		t.Errorf("got %+v", problems)
	}
}
