package debezium

import (
	"strings"

	"github.com/millrace-cdc/millrace/connect"
)

// The fields of the source block, which says where a change comes from. It also has the three time fields.
const (
	SourceVersion   = "version"
	SourceConnector = "connector"
	SourceName      = "name"
	SourceSnapshot  = "snapshot"
	SourceDatabase  = "db"
	SourceSequence  = "sequence"
	SourceTable     = "table"
	SourceServerID  = "server_id"
	SourceGTID      = "gtid"
	SourceFile      = "file"
	SourcePos       = "pos"
	SourceRow       = "row"
	SourceThread    = "thread"
	SourceQuery     = "query"
	// SourceOrder is Millrace's addition: a string whose greatest value for a key marks that key's latest change.
	SourceOrder = "order"
)

// snapshotValuesStart begins the allowed values of source.snapshot, and tells it from an ENUM column.
const snapshotValuesStart = "true,first,first_in_data_collection,"

// SnapshotSchema returns a new schema for source.snapshot.
func SnapshotSchema() *connect.Schema {
	allowed := snapshotValuesStart + "last_in_data_collection,last,false,incremental"
	return &connect.Schema{
		Type: connect.TypeString, Optional: true, Name: Enum, Version: 1, Default: connect.String("false"),
		Parameters: []connect.Parameter{{Name: AllowedParameter, Value: allowed}},
	}
}

func isSnapshotSchema(schema *connect.Schema) bool {
	allowed, _ := schema.Parameter(AllowedParameter)
	return schema.Name == Enum && strings.HasPrefix(allowed, snapshotValuesStart)
}

// NullPolicy says what a converter does with a null in a field that has a default.
type NullPolicy uint8

const (
	// KeepNulls leaves every null as it is.
	KeepNulls NullPolicy = iota
	// KeepColumnNulls leaves every null but that of source.snapshot. That field is null in a change from the binlog,
	// and consumers expect to read its default, "false".
	KeepColumnNulls
	// ReplaceNulls puts the default in place of every null, as Java does. It turns a column's NULL into a value.
	ReplaceNulls
)

// NullPolicyOf returns the policy for a converter's setting that asks whether to replace nulls.
// A value that the user wrote down applies to every field, source.snapshot included.
func NullPolicyOf(isSet, replace bool) NullPolicy {
	switch {
	case !isSet:
		return KeepColumnNulls
	case replace:
		return ReplaceNulls
	}
	return KeepNulls
}

// Replacement returns the value that stands for a null of the given schema. It is null if the null is kept.
func (p NullPolicy) Replacement(schema *connect.Schema) connect.Value {
	if p == ReplaceNulls || p == KeepColumnNulls && isSnapshotSchema(schema) {
		return schema.Default
	}
	return connect.Value{}
}
