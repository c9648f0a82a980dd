package state

import (
	"fmt"
	"log/slog"
	"testing"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/consoleapi"
)

func TestAStoredChangeIsRead(t *testing.T) {
	s := newStatusStore(slog.New(slog.DiscardHandler))
	err := s.applyRecord("millrace-change-X:connector-a:connector-b", []byte(
		`{"at":"2026-03-01T08:00:00Z","user":"ann","address":"10.0.0.1","action":"edit","detail":"d","differences":[{"key":"k","before":"1","after":"2"}]}`))
	c := s.Changes("a:connector-b")[0]
	got := fmt.Sprintln(c.At.Hour(), c.User, c.Address, c.Action, c.Detail, c.Differences[0].Key, *c.Differences[0].Before, *c.Differences[0].After)
	if err != nil || got != "8 ann 10.0.0.1 edit d k 1 2\n" {
		t.Error(got, err)
	}
}

func TestChangesAreBoundedAndRepeatsKeepTheEdits(t *testing.T) {
	all, count := map[string]map[string]consoleapi.Change{}, 0
	configs := &Snapshot{Connectors: map[string]Connector{"kept": {Config: connect.Props{}}}}
	add := func(connector, action string) {
		count++
		change := consoleapi.Change{At: time.Unix(int64(count), 0), Action: action}
		for _, key := range outdatedChanges(all, connector, change, configs) {
			for name := range all {
				applyNested(all, name, key, change, nil)
			}
		}
		setNested(all, connector, fmt.Sprint(count), change)
	}
	for i := range 50 {
		add("kept", fmt.Sprint(i))
	}
	for range 50 {
		add("kept", "restart")
	}
	for i := range 300 {
		add(fmt.Sprint("removed", i), "remove")
	}
	keys := newestFirst(all["kept"])
	if len(keys) != changesKept || keys[0] != "100" || keys[1] != "50" || len(all) != 1+removedChangesKept+1 || all["removed299"] == nil {
		t.Errorf("%d connectors have changes, and the one that exists has %v", len(all), keys)
	}
}
