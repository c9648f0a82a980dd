package capture

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/gaps"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/server"
)

func TestChooseEpoch(t *testing.T) {
	const last, now = 100, 900
	purge := func(f *epochFacts) { f.files = f.files[1:] }
	for _, c := range []struct {
		name       string
		continuity Continuity
		edit       func(*epochFacts)
		number     uint32
		store      bool
	}{
		{"restart", OwnOffset, func(*epochFacts) {}, last, false},
		{"edited offset in the same binlog", ForeignOffset, func(*epochFacts) {}, last, false},
		{"new snapshot", FreshStart, func(*epochFacts) {}, now, true},
		{"lost history", OwnOffset, func(f *epochFacts) { f.last = epoch{} }, now, true},
		{"failover", OwnOffset, func(f *epochFacts) { f.server = "west" }, now, true},
		{"failover to a server with later files", OwnOffset, func(f *epochFacts) { purge(f); f.server = "west" }, now, true},
		{"file made again after a reset", OwnOffset, func(f *epochFacts) { f.created++ }, now, true},
		{"file restored from a backup", OwnOffset, func(f *epochFacts) { f.files[0].Size = 499 }, now, true},
		{"reset to earlier files", OwnOffset, func(f *epochFacts) { f.files = []server.File{{Name: "binlog.000001"}} }, now, true},
		{"purged file", OwnOffset, purge, last, true},
		{"purged file and an edited offset", ForeignOffset, purge, now, true},
		{"clock set back", FreshStart, func(f *epochFacts) { f.last.Number = now + 5 }, now + 6, true},
	} {
		f := epochFacts{
			continuity: c.continuity, last: epoch{Number: last, Server: "east", File: "binlog.000002", Size: 500, Created: 50},
			server: "east", files: []server.File{{Name: "binlog.000002", Size: 700}, {Name: "binlog.000003", Size: 200}}, created: 50,
		}
		c.edit(&f)
		if number, store := f.choose(time.Unix(now, 0)); number != c.number || store != c.store {
			t.Errorf("%s: got %d and store %v, want %d and %v", c.name, number, store, c.number, c.store)
		}
	}
}

func TestStoredFormOfAnEpoch(t *testing.T) {
	r := epochRecord{Epoch: epoch{Number: 7, Server: "east", File: "binlog.000002", Size: 500, Created: 50}}
	r.Source.Server = epochServerPrefix + "shop"
	const want = `{"source":{"server":"millrace-order:shop"},"position":{},` +
		`"millrace":{"epoch":7,"server":"east","file":"binlog.000002","size":500,"created":50}}`
	if got, err := json.Marshal(r); string(got) != want {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestLogReplaced(t *testing.T) {
	for name, c := range map[string]struct {
		edit func(*epochFacts)
		want bool
	}{
		"new snapshot of the same binlog": {func(*epochFacts) {}, false},
		"first start":                     {func(f *epochFacts) { f.last, f.stop = epoch{}, nil }, false},
		"purged file":                     {func(f *epochFacts) { f.files = f.files[1:] }, false},
		"failover":                        {func(f *epochFacts) { f.server = "west" }, true},
		"failover before the first epoch": {func(f *epochFacts) { f.last, f.serverID = epoch{}, 2 }, true},
		"reset":                           {func(f *epochFacts) { f.created++ }, true},
		"reset and purged":                {func(f *epochFacts) { f.files, f.stop.File = f.files[1:], "binlog.000009" }, true},
	} {
		f := epochFacts{
			last: epoch{Number: 7, Server: "east", File: "binlog.000002", Created: 50}, stop: &gaps.Stop{ServerID: 1, File: "binlog.000003"},
			server: "east", serverID: 1, files: []server.File{{Name: "binlog.000002"}, {Name: "binlog.000003"}}, created: 50,
		}
		c.edit(&f)
		if got := f.logReplaced(); got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
