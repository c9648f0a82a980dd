package config

import "github.com/millrace-cdc/millrace/connect"

// History says where the schema history is kept, and what goes in it.
type History struct {
	Topic string
	// Producer and Consumer are Kafka client properties.
	Producer, Consumer                         connect.Props
	SkipUnparseable, OnlyTables, OnlyDatabases bool
}

const historyPrefix, oldHistoryPrefix = "schema.history.internal.", "database.history."

func (h *History) define(d *connect.ConfigDef) {
	var servers string
	text := func(dst *string, name, doc string) {
		d.String(dst, historyPrefix+name, doc).Alias(oldHistoryPrefix + name).Required()
	}
	flag := func(dst *bool, name, doc string) *connect.Key {
		return d.Bool(dst, historyPrefix+name, doc).Alias(oldHistoryPrefix + name).Default("false")
	}
	text(&h.Topic, "kafka.topic", "Topic that keeps this connector's table definitions.")
	text(&servers, "kafka.bootstrap.servers", "Brokers of the schema history topic.")
	flag(&h.SkipUnparseable, "skip.unparseable.ddl", "Skip DDL that the source cannot follow, with a warning.")
	flag(&h.OnlyTables, "store.only.captured.tables.ddl", "Record the DDL of captured tables only.").
		Alias(oldHistoryPrefix + "store.only.monitored.tables.ddl")
	flag(&h.OnlyDatabases, "store.only.captured.databases.ddl", "Record the DDL of captured databases only.")
	d.Rule(func() {
		client := func(role string) connect.Props {
			return connect.Props{"bootstrap.servers": servers}.
				With(d.Props().Under(oldHistoryPrefix + role)).With(d.Props().Under(historyPrefix + role))
		}
		h.Producer, h.Consumer = client("producer."), client("consumer.")
	})
}
