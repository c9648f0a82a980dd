package config

import (
	"cmp"
	"errors"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/patterns"
	"github.com/millrace-cdc/millrace/internal/codec/avroname"
	"github.com/millrace-cdc/millrace/internal/debezium"
)

// Records holds the settings that say which records are written, and to which topics. Column values are in [column.Options].
type Records struct {
	Prefix, Delimiter                 string
	HeartbeatTopic, TransactionTopic  string
	SchemaNames                       avroname.Mode
	Tombstones, ContextHeaders, Query bool
	SchemaChanges, Comments           bool
	Transactions, SkipUnchanged       bool
	// EscapeNames gives each table a topic of its own, whatever its name.
	EscapeNames bool
	// Order adds source.order.
	Order bool
	// Skipped holds the letters of the operations to leave out.
	Skipped string
}

func (r *Records) define(d *connect.ConfigDef) {
	r.defineTopics(d)
	r.SchemaNames.Define(d, "schema.name.adjustment.mode", "How to make schema names safe for Avro.")
	d.Bool(&r.Tombstones, "tombstones.on.delete", "Follow each delete with a tombstone.").Default("true")
	d.Bool(&r.ContextHeaders, "extended.headers.enabled", "Add the __debezium.context headers.").Default("true")
	d.Bool(&r.Query, "include.query", "Put the statement in source.query, if the server logs it.").Default("false")
	d.Bool(&r.SchemaChanges, "include.schema.changes", "Write DDL to the topic whose name is topic.prefix.").Default("true")
	d.Bool(&r.Comments, "include.schema.comments", "Keep the comments of tables and columns.").Default("false")
	d.Bool(&r.Transactions, "provide.transaction.metadata", "Write BEGIN and END records, and number each row.").Default("false")
	d.Bool(&r.SkipUnchanged, "skip.messages.without.change", "Leave out updates that change no captured column.").Default("false")
	d.Bool(&r.Order, "millrace.source.order", "Add source.order, a string whose greatest value for a key marks its latest state.").Default("false")
	connect.Parsed(d, &r.Skipped, "skipped.operations", "Operations to leave out: any of c, u, d and t, or none.",
		parseOperations).Default("t")
}

func (r *Records) defineTopics(d *connect.ConfigDef) {
	var heartbeatPrefix, transaction, oldTransactionTopic string
	name := func(dst *string, key, doc string) *connect.Key {
		return connect.Parsed(d, dst, key, doc, parseTopicPart)
	}
	name(&r.Prefix, "topic.prefix", "Name of this server in topics and offsets.").Alias("database.server.name").Required()
	name(&r.Delimiter, "topic.delimiter", "Separator between the parts of a topic's name.").Default(".")
	d.Bool(&r.EscapeNames, "millrace.topic.escape.names", "In topics, write each character of a database's or table's name "+
		"other than an ASCII letter, a digit, _ or - as _uXXXX, or at its start as uXXXX, so that no two tables share a topic.").Default("false")
	name(&heartbeatPrefix, "topic.heartbeat.prefix", "Start of the heartbeat topic's name.").
		Alias("heartbeat.topics.prefix").Default("__debezium-heartbeat")
	name(&r.HeartbeatTopic, "topic.heartbeat.name", "Whole name of the heartbeat topic.")
	name(&transaction, "topic.transaction", "End of the transaction topic's name.").Default("transaction")
	d.String(&oldTransactionTopic, "transaction.topic", "Whole name of the transaction topic, as in Debezium 1.x.")
	d.Rule(func() {
		r.HeartbeatTopic = cmp.Or(r.HeartbeatTopic, heartbeatPrefix+r.Delimiter+r.Prefix)
		r.TransactionTopic = r.Prefix + r.Delimiter + transaction
		if oldTransactionTopic != "" && !d.IsSet("topic.transaction") {
			r.TransactionTopic = strings.ReplaceAll(oldTransactionTopic, "${database.server.name}", r.Prefix)
		}
	})
}

// IsTopicRune reports whether Kafka allows c in a topic's name.
func IsTopicRune(c rune) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || c == '.' || c == '_' || c == '-'
}

func parseTopicPart(text string) (string, error) {
	if strings.ContainsFunc(text, func(c rune) bool { return !IsTopicRune(c) }) {
		return "", errors.New("expected only letters, digits, dots, hyphens and underscores")
	}
	return text, nil
}

func parseOperations(text string) (letters string, err error) {
	for _, operation := range patterns.Split(strings.ToLower(text), ",", `\,`) {
		switch operation {
		case debezium.OpCreate, debezium.OpUpdate, debezium.OpDelete, debezium.OpTruncate:
			letters += operation
		case "none", debezium.OpRead: // Debezium accepts r, and skips no snapshot row for it.
		default:
			return "", errors.New("expected any of c, u, d and t, or none")
		}
	}
	return letters, nil
}

// Skips reports whether the operation with the given letter is left out.
func (r *Records) Skips(operation byte) bool { return strings.IndexByte(r.Skipped, operation) >= 0 }
