package config

import (
	"slices"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
	"github.com/millrace-cdc/millrace/internal/testkit/testcert"
)

var required = connect.Props{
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
		if c.Filter.Captures(tabledef.TableID{Database: "shop", Name: name}) != want {
			t.Errorf("capturing %s should be %t", name, want)
		}
	}
}

func TestEachBadSettingIsNamed(t *testing.T) {
	bad := connect.Props{
		"database.port": "mysql", "database.server.id": "0", "database.ssl.mode": "yes", "topic.prefix": "east/1",
		"table.exclude.list": "shop.b", "database.include.list": "shop(", "message.key.columns": "shop.t",
		"skipped.operations": "x", "snapshot.mode": "custom", "snapshot.select.statement.overrides": "shop.t",
		"post.processors": "reselect", "guardrail.collections.limit.action": "fail",
		"signal.enabled.channels": "file", "signal.data.collection": "signals", "notification.enabled.channels": "mail",
		"snapshot.max.threads": "0", "incremental.snapshot.chunk.size": "0",
	}
	var named []string
	for _, problem := range connect.Validate(&Config{}, required.With(bad).With(connect.Props{"table.include.list": "shop.a", "guardrail.collections.max": "9"})) {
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
	const resumable = "millrace.snapshot.resumable"
	for _, c := range []struct {
		props connect.Props
		named string
	}{
		{connect.Props{resumable: "true", "snapshot.mode": "initial_only"}, resumable},
		{connect.Props{resumable: "true", "snapshot.locking.mode": "extended"}, resumable},
		{connect.Props{"signal.enabled.channels": "kafka"}, "signal.kafka.bootstrap.servers"},
		{connect.Props{"notification.enabled.channels": "sink"}, "notification.sink.topic.name"},
	} {
		if problems := connect.Validate(&Config{}, required.With(c.props)); len(problems) != 1 || problems[0].Key != c.named {
			t.Errorf("%v has the problems %v; want one with %s", c.props, problems, c.named)
		}
	}
}

func TestWhatJavaRunsIsAccepted(t *testing.T) {
	for key, value := range map[string]string{
		"snapshot.new.tables": "parallel", "binlog.buffer.size": "100", "gtid.new.channel.position": "latest", "source.struct.version": "v1",
		"snapshot.events.as.inserts": "true", "binlog.metadata.based.schema": "true", "resolve.create.table.like.schema": "true",
		"guardrail.collections.limit.action": "fail", "database.history.ddl.filter": "DROP.*", "snapshot.tables.order.by.row.count": "Ascending",
		"snapshot.max.threads": "1000", "snapshot.mode": "configuration_based", "signal.enabled.channels": "source,in-process",
	} {
		if err := connect.Parse(&Config{}, required.With(connect.Props{key: value})); err != nil {
			t.Error(err)
		}
	}
}

func TestNewTablesAreLoadedUnlessRowsAreUnwanted(t *testing.T) {
	for setting, want := range map[[2]string]bool{
		{"snapshot.mode", "initial"}: true, {"snapshot.mode", "schema_only"}: false, {"snapshot.mode", "never"}: false,
		{"snapshot.new.tables", "parallel"}: true, {"snapshot.new.tables", "OFF"}: false, {"millrace.snapshot.new.tables", "false"}: false,
	} {
		var c Config
		if err := connect.Parse(&c, required.With(connect.Props{setting[0]: setting[1]})); err != nil || c.Snapshot.NewTables != want {
			t.Errorf("with %q, loading should be %t (%v)", setting, want, err)
		}
	}
}

func TestATrustStoreRulesOutPlainText(t *testing.T) {
	trust := testcert.File(t, testcert.NewAuthority(t, "database").ChainPEM())
	for _, flavor := range []Flavor{MySQL, MariaDB} {
		c := Config{Flavor: flavor}
		err := connect.Parse(&c, required.With(connect.Props{"database.ssl.truststore": trust}))
		if options, _ := c.Connection.Options(); err != nil || options.TLS == nil || options.TLSOptional {
			t.Errorf("the class for %s may go without TLS (%v)", flavor, err)
		}
	}
}
