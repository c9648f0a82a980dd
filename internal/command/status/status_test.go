package status

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"
	"unicode"

	"github.com/millrace-cdc/millrace/internal/consoleapi"
)

var now = time.Date(2026, 3, 1, 8, 0, 0, 0, time.UTC)

func clusterOf(connectors ...consoleapi.Summary) state {
	overview := consoleapi.Overview{Now: now, Group: "g"}
	for _, c := range connectors {
		c.Kind = consoleapi.KindSource
		overview.Pipelines = append(overview.Pipelines, consoleapi.Pipeline{Name: c.Name, Sources: []consoleapi.Summary{c}})
	}
	return state{Cluster: &overview}
}

func troubled(name string, health consoleapi.Health, text string, remedy *consoleapi.Remedy) consoleapi.Summary {
	return consoleapi.Summary{Name: name, Health: health, Problems: []consoleapi.Problem{{Health: health, Text: text, Remedy: remedy}}}
}

func wantInOrder(t *testing.T, text string, wants ...string) {
	t.Helper()
	rest := strings.Join(strings.Fields(text), " ")
	for _, want := range wants {
		_, after, found := strings.Cut(rest, want)
		if !found {
			t.Fatalf("no %q in its place in\n%s", want, text)
		}
		rest = after
	}
}

func TestTroubleComesFirstAndASharedCauseOnce(t *testing.T) {
	var connectors []consoleapi.Summary
	for i := range 499 {
		connectors = append(connectors, troubled(fmt.Sprint("c", i), consoleapi.HealthUnknown, "Its worker does not answer.", nil))
	}
	reload := &consoleapi.Remedy{Action: consoleapi.Action{Kind: consoleapi.ActionReload, Connector: "the east", Tables: []string{"shop.a$b"}}}
	s := clusterOf(append(connectors, troubled("the east", consoleapi.HealthFailed, "It is broken.", reload))...)
	text := Printer{flags: " --url http://w:1"}.state(s)
	wantInOrder(t, text, "500 connectors (1 failed, 499 unknown)", "the east: failed It is broken. To mend it: millrace reload 'the east' 'shop.a$b' --url http://w:1",
		"c0, c1, c2, c3, c4 and 494 more: unknown", "c498 source unknown 0/0 unknown unknown")
	if lines := strings.Count(text, "\n"); lines > 515 || s.verdict() == nil {
		t.Errorf("%d lines end in %v", lines, s.verdict())
	}
}

func TestFigures(t *testing.T) {
	suspect := consoleapi.Table{Name: "shop.t", Problem: &consoleapi.Problem{Health: consoleapi.HealthOK, Text: "it is being reloaded"}}
	s := clusterOf(consoleapi.Summary{
		Name: "east", Health: consoleapi.HealthOK, Tasks: 1, TasksRunning: 1,
		LagSeconds: &consoleapi.Figure{Value: 3725, At: now.Add(-2 * time.Minute)}, Rate: &consoleapi.Figure{Value: 0.2, At: now},
		Snapshot: &consoleapi.Snapshot{Tables: 4, TablesDone: 1, RowsDone: 50, Rows: new(int64(50)), SecondsLeft: new(90.0)},
		Tables:   &consoleapi.TableCounts{Suspect: 1, Troubled: []consoleapi.Table{suspect}},
	})
	wantInOrder(t, Printer{}.state(s), "east: a note shop.t: it is being reloaded",
		"1/1 1h02m (2m00s ago) <1 1 table suspect; snapshot: 1 of 4 tables, 50 rows (99%), 1m30s left")
}

func TestATablesProblemIsGivenOnce(t *testing.T) {
	cause := strings.Repeat("why ", 100)
	connector := troubled("east", consoleapi.HealthWarning, ("shop.t: " + cause)[:len(cause)]+"…", nil)
	connector.Tables = &consoleapi.TableCounts{Troubled: []consoleapi.Table{{Name: "shop.t", Problem: &consoleapi.Problem{Text: cause + "…"}}}}
	if problems := problemsOf(connector); len(problems) != 1 {
		t.Errorf("the problems are %v", problems)
	}
}

func TestWhatCountsAsTrouble(t *testing.T) {
	calm := func() state {
		return clusterOf(consoleapi.Summary{Health: consoleapi.HealthPaused}, consoleapi.Summary{Health: consoleapi.HealthStarting})
	}
	noKafka, silentWorker := calm(), calm()
	noKafka.Cluster.KafkaDown = true
	silentWorker.Cluster.Problems = []consoleapi.Problem{{Health: consoleapi.HealthUnknown}}
	if calm().verdict() != nil || noKafka.verdict() == nil || silentWorker.verdict() == nil {
		t.Errorf("got %v, %v and %v", calm().verdict(), noKafka.verdict(), silentWorker.verdict())
	}
}

func TestEachRemedyIsACommand(t *testing.T) {
	for want, action := range map[string]consoleapi.Action{
		"millrace reload east a.b":                       {Kind: consoleapi.ActionReload, Tables: []string{"a.b"}},
		"millrace reset east":                            {Kind: consoleapi.ActionReset},
		"millrace rewind east --to TIME":                 {Kind: consoleapi.ActionRewind},
		"millrace rewind east --to 2026-03-01T08:00:00Z": {Kind: consoleapi.ActionRewind, Time: &now},
		"millrace rewind east --to t:1:20":               {Kind: consoleapi.ActionRewind, Offset: &consoleapi.SinkOffset{Topic: "t", Partition: 1, Offset: 20}},
	} {
		action.Connector = "east"
		if got := mend(&consoleapi.Remedy{Action: action}); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestNoTextOfAServerControlsTheTerminal(t *testing.T) {
	const bad = "\x1b[2J\r\t\a"
	remedy := &consoleapi.Remedy{Action: consoleapi.Action{Kind: bad, Connector: bad, Tables: []string{bad}}}
	summary := troubled(bad, bad, bad, remedy)
	summary.Kind, summary.Class, summary.Address = bad, bad, bad
	all := clusterOf(summary)
	all.Cluster.Group, all.Cluster.Problems = bad, summary.Problems
	one := all
	one.Connector = &consoleapi.Connector{Summary: summary, Related: []string{bad}, Tasks: []consoleapi.Task{{Health: bad, Worker: bad}}}
	one.Tables = &consoleapi.Tables{Problem: bad, Tables: []consoleapi.Table{{Name: bad, State: bad, Problem: &summary.Problems[0]}}}
	for _, s := range []state{all, one, {err: errors.New(bad)}} {
		text := new(watcher).text(Printer{}, s, now)
		if strings.ContainsFunc(text, func(r rune) bool { return r != '\n' && unicode.IsControl(r) }) || !strings.Contains(text, `\x1b`) {
			t.Errorf("got %q", text)
		}
	}
}

func TestAWatchSaysSinceWhenItKnowsNothing(t *testing.T) {
	var w watcher
	down, later := state{err: errors.New("connection refused")}, now.Add(time.Minute)
	w.text(Printer{}, down, now)
	wantInOrder(t, w.text(Printer{}, down, later), "since "+clock(now), "connection refused")
	w.text(Printer{}, clusterOf(), later)
	wantInOrder(t, w.text(Printer{}, down, later), "since "+clock(later))
}

func TestAScreenKeepsItsFirstLines(t *testing.T) {
	text := red + "0123456789" + plain + "\n" + strings.Repeat("x", 25) + "\nthird\nfourth\n"
	if got := fit(text, 10, 6); got != strings.TrimSuffix(text, "third\nfourth\n")+"… 2 more lines\n" {
		t.Errorf("got %q", got)
	}
}
