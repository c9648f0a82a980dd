// Package debezium defines the parts of Debezium's formats on which the source, the transforms, the converters and
// the sinks must agree: the envelope of a change event, the logical types, and the names of signals and offset keys.
package debezium

import (
	"strings"

	"github.com/millrace-cdc/millrace/connect"
)

// The ends of schema names, by which Debezium's records are recognised.
const (
	EnvelopeSuffix     = ".Envelope"
	RowSuffix          = ".Value"
	KeySuffix          = ".Key"
	SchemaChangeSuffix = ".SchemaChangeValue"
)

// The fields of the envelope, which is the value of a change event.
const (
	FieldBefore      = "before"
	FieldAfter       = "after"
	FieldSource      = "source"
	FieldTransaction = "transaction"
	FieldOperation   = "op"
)

// The time fields. In the envelope they say when the connector read the change, and in the source block when the
// database made it.
const (
	FieldMillis = "ts_ms"
	FieldMicros = "ts_us"
	FieldNanos  = "ts_ns"
)

// The fields of the transaction block.
const (
	TransactionID         = "id"
	TransactionTotalOrder = "total_order"
	TransactionTableOrder = "data_collection_order"
)

// The values of the envelope's op field.
const (
	OpCreate   = "c"
	OpUpdate   = "u"
	OpDelete   = "d"
	OpRead     = "r" // a row of a snapshot
	OpTruncate = "t"
	OpMessage  = "m" // only from Debezium's PostgreSQL connector
)

// IsEnvelope reports whether schema, which may be nil, is that of a change event.
func IsEnvelope(schema *connect.Schema) bool {
	return schema != nil && schema.Type == connect.TypeStruct && strings.HasSuffix(schema.Name, EnvelopeSuffix)
}

// IsRowField reports whether a field of the envelope holds a table's row.
func IsRowField(name string) bool { return name == FieldBefore || name == FieldAfter }

// ChangeEvent returns a record's value if it is a change event, and nil otherwise.
func ChangeEvent(r *connect.Record) *connect.Struct {
	if !IsEnvelope(r.ValueSchema) || r.Value.Type() != connect.TypeStruct {
		return nil
	}
	return r.Value.Struct()
}

// SchemaChange returns a record's value if it is a schema change event, and nil otherwise.
func SchemaChange(r *connect.Record) *connect.Struct {
	if r.ValueSchema == nil || !strings.HasSuffix(r.ValueSchema.Name, SchemaChangeSuffix) || r.Value.Type() != connect.TypeStruct {
		return nil
	}
	return r.Value.Struct()
}

// Operation returns the op field of a change event, or "" if it has none.
func Operation(event *connect.Struct) string {
	operation := event.Get(FieldOperation)
	if operation.Type() != connect.TypeString {
		return ""
	}
	return operation.Text()
}
