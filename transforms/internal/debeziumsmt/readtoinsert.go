package debeziumsmt

import (
	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/debezium"
	"github.com/millrace-cdc/millrace/transforms/internal/smt"
)

// readToInsert is Debezium's ReadToInsertEvent.
type readToInsert struct{ smt.Stateless }

func (*readToInsert) Define(*connect.ConfigDef) {}

func (*readToInsert) Apply(arena *connect.Arena, r *connect.Record) (bool, error) {
	if event := debezium.ChangeEvent(r); event != nil && debezium.Operation(event) == debezium.OpRead {
		insert := smt.CopyStruct(arena, event, event.Schema)
		insert.Values[event.Schema.FieldIndex(debezium.FieldOperation)] = connect.String(debezium.OpCreate)
		r.Value = insert.Value()
	}
	return true, nil
}
