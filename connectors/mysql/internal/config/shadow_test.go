package config

import (
	"slices"
	"testing"

	"github.com/millrace-cdc/millrace/connect"
)

func TestAShadowHasNoSettingThatWrites(t *testing.T) {
	live := &Config{Flavor: MySQL}
	if err := connect.Parse(live, connect.Props{
		"database.hostname": "unused.invalid", "database.user": "u", "topic.prefix": "db", "database.server.id": "7", "snapshot.mode": "always",
		"database.history.kafka.topic": "h", "database.history.kafka.bootstrap.servers": "unused.invalid:1",
		"heartbeat.interval.ms": "1", "heartbeat.action.query": "DELETE FROM t", "signal.data.collection": "shop.signals",
		"database.initial.statements": "set wait_timeout=9;DELETE FROM t;SET @@global.read_only=1;SET STATEMENT a=1 FOR DELETE FROM t;FLUSH LOGS",
	}); err != nil {
		t.Fatal(err)
	}
	shadow := live.Shadow()
	options, err := shadow.Connection.Options()
	if want := []string{"SET SESSION TRANSACTION READ ONLY", "set wait_timeout=9"}; err != nil || !slices.Equal(options.Statements, want) {
		t.Errorf("got %q, %v", options.Statements, err)
	}
	if shadow.Stream != (Stream{Silence: live.Stream.Silence}) || shadow.Signals.Table != "" || shadow.Snapshot.Mode != NoData || shadow.Snapshot.Renews {
		t.Errorf("got %+v, %+v and %+v", shadow.Stream, shadow.Signals, shadow.Snapshot)
	}
}
