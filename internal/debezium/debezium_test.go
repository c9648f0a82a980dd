package debezium

import (
	"testing"

	"github.com/millrace-cdc/millrace/connect"
)

func TestRecordsAreRecognisedByTheirSchemaName(t *testing.T) {
	record := func(name string) *connect.Record {
		schema := &connect.Schema{Type: connect.TypeStruct, Name: name, Fields: []connect.Field{{Name: "op", Schema: &connect.Schema{Type: connect.TypeString}}}}
		return &connect.Record{ValueSchema: schema, Value: (&connect.Struct{Schema: schema, Values: []connect.Value{connect.String("d")}}).Value()}
	}
	event, change := record("east.shop.orders.Envelope"), record("io.debezium.connector.mysql.SchemaChangeValue")
	if ChangeEvent(event) == nil || Operation(ChangeEvent(event)) != OpDelete || SchemaChange(event) != nil {
		t.Error("the change event was not recognised as a delete")
	}
	if SchemaChange(change) == nil || ChangeEvent(change) != nil {
		t.Error("the schema change was not recognised")
	}
	for name, other := range map[string]*connect.Record{
		"a row": record("east.shop.Envelope.Value"), "a tombstone": {}, "a null with an envelope's schema": {ValueSchema: event.ValueSchema},
	} {
		if ChangeEvent(other) != nil || SchemaChange(other) != nil {
			t.Errorf("%s was taken for an event", name)
		}
	}
}

func TestOnlyTheSnapshotFieldLosesItsNullByDefault(t *testing.T) {
	column := SnapshotSchema()
	column.Parameters[0].Value = "true,false"
	for _, c := range []struct {
		isSet, replace           bool
		wantSnapshot, wantColumn bool
	}{
		{wantSnapshot: true},
		{isSet: true},
		{isSet: true, replace: true, wantSnapshot: true, wantColumn: true},
	} {
		policy := NullPolicyOf(c.isSet, c.replace)
		replaces := func(schema *connect.Schema) bool { return policy.Replacement(schema).Equal(connect.String("false")) }
		if replaces(SnapshotSchema()) != c.wantSnapshot || replaces(column) != c.wantColumn {
			t.Errorf("%+v: source.snapshot is replaced: %t; an ENUM column: %t", c, replaces(SnapshotSchema()), replaces(column))
		}
	}
}
