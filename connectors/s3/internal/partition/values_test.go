package partition

import (
	"errors"
	"testing"

	"github.com/millrace-cdc/millrace/connect"
)

func recordWith(column *connect.Schema, v connect.Value) *connect.Record {
	schema := &connect.Schema{Type: connect.TypeStruct, Fields: []connect.Field{{Name: "n", Schema: column}}}
	return &connect.Record{ValueSchema: schema, Value: (&connect.Struct{Schema: schema, Values: []connect.Value{v}}).Value()}
}

func TestAnUnsignedNumberNamesADirectoryButNoTime(t *testing.T) {
	r := recordWith(&connect.Schema{Type: connect.TypeInt64}, connect.Uint64(1<<63))
	p := configure(t, connect.Props{"partitioner.class": "FieldPartitioner", "partition.field.name": "n"}).New()
	if place, err := p.Place(r, 0); place.Path != "n=9223372036854775808" {
		t.Errorf("got %q, %v", place.Path, err)
	}
	if _, err := newField("n").instant(r); !errors.Is(err, connect.ErrUint64) {
		t.Errorf("got %v", err)
	}
}
