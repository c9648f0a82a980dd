package console

import (
	"fmt"
	"testing"
	"time"

	"github.com/millrace-cdc/millrace/cluster"
	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/consoleapi"
	"github.com/millrace-cdc/millrace/internal/runtime/sampling"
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
