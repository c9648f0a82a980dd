package console

import (
	"fmt"
	"slices"
	"testing"

	"github.com/millrace-cdc/millrace/connect"
)

func TestAProblemNamesItsTables(t *testing.T) {
	notice := func(kind connect.NoticeKind, source, table, message string) connect.Notice {
		reload := connect.Remedy{Action: connect.ActionReload, Connector: source, Tables: []string{table}}
		return connect.Notice{Kind: kind, Table: table, Message: message, Remedies: []connect.Remedy{reload}}
	}
	notices := []connect.Notice{
		notice(connect.NoticeSetAside, "east", "a.bad", "a date"), notice(connect.NoticeStale, "east", "a.bad", "a gap"),
		notice(connect.NoticeSuspect, "west", "a.t1", "a gap"), {Kind: connect.NoticeStalled, Message: "waiting"},
	}
	for i := range 4 {
		notices = append(notices, notice(connect.NoticeSuspect, "east", fmt.Sprint("a.t", i), "a gap"))
	}
	var got []string
	for _, p := range noticeProblems(notices) {
		if p.Remedy != nil {
			p.Text += fmt.Sprint("; ", p.Remedy.Action.Connector, p.Remedy.Action.Tables)
		}
		got = append(got, p.Text)
	}
	want := []string{"a.bad: a date; east[a.bad]", "a.t1: a gap; west[a.t1]", "waiting", "a.t0, a.t1, a.t2 and others: a gap; east[a.t0 a.t1 a.t2 a.t3]"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if tables := notices[4].Remedies[0].Tables; len(tables) != 1 {
		t.Errorf("the report has been changed to %v", tables)
	}
}
