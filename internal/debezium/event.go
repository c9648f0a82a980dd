package debezium

import (
	"slices"

	"github.com/millrace-cdc/millrace/connect"
)

// RowFieldOf returns the field of the envelope that holds the row that an operation is about.
func RowFieldOf(operation string) string {
	if operation == OpDelete {
		return FieldBefore
	}
	return FieldAfter
}

// NewChangeEvent copies a change event that has no row or key, and makes it an insert or a delete.
// The caller fills in the values of key, which is empty for a table without one, and of row.
func NewChangeEvent(arena *connect.Arena, template connect.Record, operation string) (event connect.Record, key, row []connect.Value) {
	event = template
	event.Headers = slices.Clip(template.Headers)

	envelope := arena.Struct(template.ValueSchema)
	copy(envelope.Values, template.Value.Struct().Values)
	rowField := envelope.Schema.FieldIndex(RowFieldOf(operation))
	columns := arena.Struct(envelope.Schema.Fields[rowField].Schema)
	envelope.Values[rowField] = columns.Value()
	envelope.Values[envelope.Schema.FieldIndex(FieldOperation)] = connect.String(operation)
	event.Value = envelope.Value()

	if template.KeySchema != nil {
		keyColumns := arena.Struct(template.KeySchema)
		event.Key, key = keyColumns.Value(), keyColumns.Values
	}
	return event, key, columns.Values
}
