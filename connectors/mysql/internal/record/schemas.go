package record

import (
	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/config"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/history"
	"github.com/millrace-cdc/millrace/internal/debezium"
)

// The fields of the source block, in order.
const (
	sourceVersion = iota
	sourceConnector
	sourceName
	sourceMillis
	sourceSnapshot
	sourceDatabase
	_ // sequence, which MySQL never sets
	sourceMicros
	sourceNanos
	sourceTable
	sourceServerID
	sourceGTID
	sourceFile
	sourcePos
	sourceRow
	sourceThread
	sourceQuery
	sourceOrder // only with millrace.source.order
	sourceFields
)

// The fields of the envelope, in order.
const (
	envelopeBefore = iota
	envelopeAfter
	envelopeSource
	envelopeTransaction
	envelopeOperation
	envelopeMillis
	envelopeMicros
	envelopeNanos
)

// schemas are those that depend on no table.
type schemas struct {
	text, optionalText, long, optionalLong *connect.Schema
	source, transactionBlock, collection   *connect.Schema
	heartbeatKey, heartbeat                *connect.Schema
	transactionKey, transaction            *connect.Schema
	schemaChangeKey, schemaChange          *connect.Schema
	notificationKey, notification, texts   *connect.Schema
	tableChanges                           *connect.Schema
}

func field(name string, schema *connect.Schema) connect.Field {
	return connect.Field{Name: name, Schema: schema}
}

func structOf(name string, fields ...connect.Field) *connect.Schema {
	return &connect.Schema{Type: connect.TypeStruct, Name: name, Version: 1, Fields: fields}
}

func optional(s *connect.Schema) *connect.Schema {
	s.Optional = true
	return s
}

func newSchemas(flavor config.Flavor, ordered bool) schemas {
	const common = "io.debezium.connector.common."
	own := "io.debezium.connector." + string(flavor) + "."
	s := schemas{
		text: &connect.Schema{Type: connect.TypeString}, optionalText: optional(&connect.Schema{Type: connect.TypeString}),
		long: &connect.Schema{Type: connect.TypeInt64}, optionalLong: optional(&connect.Schema{Type: connect.TypeInt64}),
		tableChanges: history.TableChangesSchema(),
	}
	s.source = s.sourceNamed(own + "Source")
	if ordered {
		s.source.Fields = append(s.source.Fields, field(debezium.SourceOrder, s.optionalText))
	}
	s.transactionBlock = optional(structOf("event.block",
		field(debezium.TransactionID, s.text), field(debezium.TransactionTotalOrder, s.long), field(debezium.TransactionTableOrder, s.long)))
	s.collection = optional(structOf("event.collection", field("data_collection", s.text), field("event_count", s.long)))
	s.heartbeatKey = structOf(common+"ServerNameKey", field("serverName", s.text))
	s.heartbeat = structOf(common+"Heartbeat", field(debezium.FieldMillis, s.long))
	s.transactionKey = structOf(common+"TransactionMetadataKey", field("id", s.text))
	s.transaction = structOf(common+"TransactionMetadataValue",
		field("status", s.text), field("id", s.text), field("event_count", s.optionalLong),
		field("data_collections", optional(&connect.Schema{Type: connect.TypeArray, Values: s.collection})), field(debezium.FieldMillis, s.long))
	s.texts = optional(&connect.Schema{Type: connect.TypeMap, Keys: s.text, Values: s.text})
	s.notificationKey = structOf(common+"NotificationKey", field("id", s.text))
	s.notification = structOf(common+"Notification",
		field("id", s.text), field("type", s.text), field("aggregate_type", s.text), field("additional_data", s.texts), field("timestamp", s.long))
	s.schemaChangeKey = structOf(own+"SchemaChangeKey", field("databaseName", s.text))
	s.schemaChange = structOf(own+"SchemaChangeValue",
		field(debezium.FieldSource, s.source), field(debezium.FieldMillis, s.long), field("databaseName", s.optionalText),
		field("schemaName", s.optionalText), field("ddl", s.optionalText), field("tableChanges", s.tableChanges))
	return s
}

func (s *schemas) sourceNamed(name string) *connect.Schema {
	return structOf(name,
		field(debezium.SourceVersion, s.text),
		field(debezium.SourceConnector, s.text),
		field(debezium.SourceName, s.text),
		field(debezium.FieldMillis, s.long),
		field(debezium.SourceSnapshot, debezium.SnapshotSchema()),
		field(debezium.SourceDatabase, s.text),
		field(debezium.SourceSequence, s.optionalText),
		field(debezium.FieldMicros, s.optionalLong),
		field(debezium.FieldNanos, s.optionalLong),
		field(debezium.SourceTable, s.optionalText),
		field(debezium.SourceServerID, s.long),
		field(debezium.SourceGTID, s.optionalText),
		field(debezium.SourceFile, s.text),
		field(debezium.SourcePos, s.long),
		field(debezium.SourceRow, &connect.Schema{Type: connect.TypeInt32}),
		field(debezium.SourceThread, s.optionalLong),
		field(debezium.SourceQuery, s.optionalText))
}

func (s *schemas) envelopeOf(name string, row *connect.Schema) *connect.Schema {
	envelope := structOf(name,
		field(debezium.FieldBefore, row),
		field(debezium.FieldAfter, row),
		field(debezium.FieldSource, s.source),
		field(debezium.FieldTransaction, s.transactionBlock),
		field(debezium.FieldOperation, s.text),
		field(debezium.FieldMillis, s.optionalLong),
		field(debezium.FieldMicros, s.optionalLong),
		field(debezium.FieldNanos, s.optionalLong))
	envelope.Version = 2
	return envelope
}
