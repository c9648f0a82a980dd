package config

import (
	"slices"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/catalog"
)

var least = connect.Props{
	"database.hostname": "db", "database.user": "cdc", "topic.prefix": "east",
	historyPrefix + "kafka.topic": "history", historyPrefix + "kafka.bootstrap.servers": "kafka:9092",
}

func TestOldNamesAsPeopleSaveThem(t *testing.T) {
	var c Config
	if err := connect.Parse(&c, connect.Props{
		"database.hostname": "db \r", "database.user": "cdc", "database.server.name": " east\r",
		"database.history.kafka.topic": "history", "database.history.kafka.bootstrap.servers": "kafka:9092",
		"database.history.producer.security.protocol": "SSL", "database.history.store.only.monitored.tables.ddl": "TRUE",
		"table.whitelist": "shop.orders_[0-9]{1\\,2} , shop.users,\r", "snapshot.mode": "Schema_Only ",
		"heartbeat.topics.prefix": "beat", "transaction.topic": "${database.server.name}-tx", "skipped.operations": "D, u",
	}); err != nil {
		t.Fatal(err)
	}
	got := []any{
		c.Records.Prefix, c.History.Topic, c.History.Producer.Get("security.protocol"), c.History.Consumer.Get("security.protocol"),
		c.History.OnlyTables, c.Snapshot.Mode, c.Records.HeartbeatTopic, c.Records.TransactionTopic, c.Records.Skipped,
	}
	if want := []any{"east", "history", "SSL", "", true, NoData, "beat.east", "east-tx", "du"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	for name, want := range map[string]bool{"Orders_12": true, "orders_123": false, "users": true, "users_old": false} {
		if c.Filter.Captures(catalog.TableID{Database: "shop", Name: name}) != want {
			t.Errorf("capturing %s should be %t", name, want)
		}
	}
}

func TestEachBadSettingIsNamed(t *testing.T) {
	bad := connect.Props{
		"database.port": "mysql", "database.server.id": "0", "database.ssl.mode": "yes", "topic.prefix": "east/1",
		"table.exclude.list": "shop.b", "database.include.list": "shop(", "message.key.columns": "shop.t",
		"skipped.operations": "x", "snapshot.mode": "custom", "snapshot.select.statement.overrides": "shop.t",
		"post.processors": "reselect", "binlog.buffer.size": "100",
		"signal.enabled.channels": "file", "signal.data.collection": "signals", "notification.enabled.channels": "mail",
		"snapshot.max.threads": "0", "incremental.snapshot.chunk.size": "0",
	}
	var named []string
	for _, problem := range connect.Validate(&Config{}, least.With(bad).With(connect.Props{"table.include.list": "shop.a"})) {
		named = append(named, problem.Key)
	}
	for key := range bad {
		if !slices.Contains(named, key) {
			t.Errorf("%s is not among the problems", key)
		}
	}
	if len(named) != len(bad) {
		t.Errorf("the problems are %s", strings.Join(named, ", "))
	}
}

func TestSnapshotSettingsThatContradict(t *testing.T) {
	const resumable, flags = "millrace.snapshot.resumable", "snapshot.mode.configuration.based."
	for _, c := range []struct {
		props connect.Props
		named string
	}{
		{connect.Props{resumable: "true", "snapshot.mode": "initial_only"}, resumable},
		{connect.Props{resumable: "true", "snapshot.locking.mode": "extended"}, resumable},
		{connect.Props{"signal.enabled.channels": "kafka"}, "signal.kafka.bootstrap.servers"},
		{connect.Props{"notification.enabled.channels": "sink"}, "notification.sink.topic.name"},
		{connect.Props{"snapshot.mode": "configuration_based"}, flags + "snapshot.schema"},
	} {
		if problems := connect.Validate(&Config{}, least.With(c.props)); len(problems) != 1 || problems[0].Key != c.named {
			t.Errorf("%v has the problems %v; want one with %s", c.props, problems, c.named)
		}
	}
}
