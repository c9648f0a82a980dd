package transforms

import (
	"strings"

	"github.com/millrace-cdc/millrace/connect"
)

// isEnvelope reports whether schema is that of a Debezium change event.
func isEnvelope(schema *connect.Schema) bool {
	return schema != nil && schema.Type == connect.TypeStruct && strings.HasSuffix(schema.Name, ".Envelope")
}

// changeEvent returns a record's value if it is a Debezium change event, or nil.
func changeEvent(r *connect.Record) *connect.Struct {
	if !isEnvelope(r.ValueSchema) {
		return nil
	}
	return structOrNil(r.Value)
}

// schemaChange returns a record's value if it is a Debezium schema change, or nil.
func schemaChange(r *connect.Record) *connect.Struct {
	if r.ValueSchema == nil || !strings.HasSuffix(r.ValueSchema.Name, ".SchemaChangeValue") {
		return nil
	}
	return structOrNil(r.Value)
}

// operationOf returns the one letter that says what kind of change an event is.
func operationOf(event *connect.Struct) string { return textOf(event.Get("op")) }
