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

func TestATimeLandsInItsOwnHour(t *testing.T) {
	p := configure(t, connect.Props{"timestamp.extractor": "RecordField", "timestamp.field": "n", "timezone": "UTC"}).New()
	for _, c := range []struct {
		name string
		v    connect.Value
		// want is empty for a stop.
		want string
	}{
		{"", connect.Int64(-1), "dt=1969-12-31/hour=23"},
		{"io.debezium.time.Timestamp", connect.Int64(1700000000e3), "dt=2023-11-14/hour=22"},
		{"io.debezium.time.MicroTimestamp", connect.Int64(1700000000e6), "dt=2023-11-14/hour=22"},
		{"io.debezium.time.NanoTimestamp", connect.Int64(-1), "dt=1969-12-31/hour=23"},
		{"io.debezium.time.Date", connect.Int32(19675), ""},
		{"io.debezium.time.MicroTime", connect.Int64(1), ""},
	} {
		place, err := p.Place(recordWith(&connect.Schema{Type: c.v.Type(), Name: c.name}, c.v), 0)
		if place.Path != c.want || (err != nil) != (c.want == "") {
			t.Errorf("%s %v: got %q, %v", c.name, c.v, place.Path, err)
		}
	}
}
