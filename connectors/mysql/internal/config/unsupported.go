package config

import (
	"strconv"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
)

// refuseUnsupported rejects the settings that change Debezium's output and that Millrace lacks. Others
// are not declared, and so ignored: those that tune the JVM or the JDBC driver, those that
// Debezium has dropped, and those that only turn on what is always done here.
func refuseUnsupported(d *connect.ConfigDef) {
	const remove = "remove it"
	d.Unsupported("schema.history.internal", "keep the history in Kafka by removing it",
		"io.debezium.storage.kafka.history.KafkaSchemaHistory", "io.debezium.relational.history.KafkaDatabaseHistory").
		Alias("database.history")
	d.Unsupported("internal."+historyPrefix+"ddl.filter", remove)
	d.Unsupported("topic.naming.strategy", "rename topics with a transform such as ByLogicalTableRouter",
		"io.debezium.schema.SchemaTopicNamingStrategy", "io.debezium.schema.DefaultTopicNamingStrategy")
	d.Unsupported("sourceinfo.struct.maker", remove,
		"io.debezium.connector.mysql.MySqlSourceInfoStructMaker", "io.debezium.connector.mariadb.MariaDbSourceInfoStructMaker")
	d.Unsupported("transaction.metadata.factory", remove, "io.debezium.pipeline.txmetadata.DefaultTransactionMetadataFactory")
	d.Unsupported("post.processors", remove)
	d.Unsupported("snapshot.query.mode", remove, "select_all")
	d.Rule(func() {
		const action = "guardrail.collections.limit.action"
		if limit, _ := strconv.Atoi(d.Props().Get("guardrail.collections.max")); limit > 0 && strings.EqualFold(d.Props().Get(action), "fail") {
			d.Reject(action, "not supported by Millrace; remove it")
		}
	})
}
