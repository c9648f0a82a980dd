// Package debeziumsmt holds Debezium's single message transforms (SMTs), which work on change events.
package debeziumsmt

import (
	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/transforms/internal/smt"
)

const debeziumPackage = "io.debezium.transforms."

// Plugins returns the transforms under their Java class names.
func Plugins() []connect.Plugin {
	return []connect.Plugin{
		smt.Plugin[unwrap](debeziumPackage+"ExtractNewRecordState", "Replaces a change event with its row.", debeziumPackage+"UnwrapFromEnvelope"),
		smt.Factory(debeziumPackage+"ByLogicalTableRouter", "Merges the topics of sharded tables, and keeps their keys apart.",
			func() connect.Transform { return &logicalRouter{defaultKeyField: "__dbz__physicalTableIdentifier"} }),
		smt.Factory(debeziumPackage+"ToLogicalTopicRouter", "ByLogicalTableRouter with another default for key.field.name.",
			func() connect.Transform { return &logicalRouter{defaultKeyField: "__dbz__sourceIdentifier"} }),
		smt.Plugin[changedFields](debeziumPackage+"ExtractChangedRecordState", "Lists in headers which columns an update changed."),
		smt.Plugin[headerToValue](debeziumPackage+"HeaderToValue", "Moves or copies headers into fields of the value."),
		smt.Plugin[partitionRouting](debeziumPackage+"partitions.PartitionRouting", "Chooses a change event's partition by a hash of its fields."),
		smt.Plugin[timezoneConverter](debeziumPackage+"TimezoneConverter", "Moves the times in a change event to another zone."),
		smt.Plugin[schemaChangeFilter](debeziumPackage+"SchemaChangeEventFilter", "Drops schema change events by their type."),
		smt.Plugin[readToInsert]("io.debezium.connector.mysql.transforms.ReadToInsertEvent", "Marks the rows of a snapshot as inserts."),
		smt.Plugin[outboxRouter](debeziumPackage+"outbox.EventRouter", "Turns the rows of an outbox table into events on topics of their own."),
	}
}
